"""The GB10's output is a published capture. The other GPUs follow their drivers' documented formats."""

import os

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._compute import facts as compute
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host

GIB = 1 << 30


def gather(host, *, timeout):
    return compute.gather(host, timeout=timeout).as_facts()


def memory(gibibytes):
    return {"/proc/meminfo": f"MemTotal:       {gibibytes << 20} kB\nMemFree:  1 kB\n"}


def pci(address, vendor, **files):
    files = {"vendor": vendor, "class": "0x030000", "device": "0x164c", **files}
    return {f"/sys/bus/pci/devices/{address}/{name}": f"{text}\n" for name, text in files.items()}


def amd(vram, target, **more):
    sizes = {"mem_info_vram_total": vram, "mem_info_gtt_total": 7 * GIB, "drm/renderD128/dev": "226:128"}
    nodes = "/sys/class/kfd/kfd/topology/nodes"
    return {
        **pci("0000:04:00.0", "0x1002", **sizes, **more),
        f"{nodes}/0/properties": "cpu_cores_count 16\ngfx_target_version 0\ndrm_render_minor 0\n",
        f"{nodes}/1/properties": f"cpu_cores_count 0\ngfx_target_version {target}\ndrm_render_minor 128\n",
    }


def summary(facts):
    return [(gpu["kind"], gpu["name"], gpu["memory_bytes"], gpu["unified"]) for gpu in facts["accelerators"]]


@pytest.fixture
def sixteen_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))


def test_a_discrete_gpu_adds_its_memory(recorded_host):
    facts = gather(
        recorded_host(memory(30), nvidia_smi=Completed(0, "NVIDIA GeForce RTX 4070, 12282\n")), timeout=1
    )
    assert summary(facts) == [("nvidia", "NVIDIA GeForce RTX 4070", 12282 << 20, False)]
    assert facts["total_memory_bytes"] == 30 * GIB + (12282 << 20)


def test_gb10_memory_is_counted_once(recorded_host):
    host = recorded_host(
        {"/proc/meminfo": "MemTotal: 127600748 kB"}, nvidia_smi=Completed(0, "NVIDIA GB10, [N/A]\n")
    )
    facts = gather(host, timeout=1)
    assert summary(facts) == [("nvidia", "NVIDIA GB10", 127600748 << 10, True)]
    assert facts["total_memory_bytes"] == facts["memory_bytes"] == 127600748 << 10


def test_unreadable_memory_is_unknown_and_not_unified(recorded_host):
    host = recorded_host(memory(8), nvidia_smi=Completed(0, "NVIDIA A100, [Insufficient Permissions]\n"))
    assert summary(gather(host, timeout=1)) == [("nvidia", "NVIDIA A100", None, False)]


@pytest.mark.parametrize(
    ("files", "expected", "total"),
    [
        (amd(GIB, 90012), ("amd", "AMD APU gfx90c", 8 * GIB, True), 15),
        (
            amd(GIB, 130001, **{"hwmon/hwmon3/in1_label": "vddnb"}),
            ("amd", "AMD APU gfx1301", 8 * GIB, True),
            15,
        ),
        (amd(24 * GIB, 110000), ("amd", "AMD GPU gfx1100", 24 * GIB, False), 38),
    ],
    ids=["known APU", "future APU", "discrete"],
)
def test_amd_gpus_need_no_tool(recorded_host, files, expected, total):
    facts = gather(recorded_host({**memory(14), **files}), timeout=1)
    assert (summary(facts), facts["total_memory_bytes"], facts["problems"]) == ([expected], total * GIB, [])


def test_a_missing_tool_is_a_problem_only_beside_its_gpu(recorded_host):
    assert gather(recorded_host(memory(4)), timeout=1)["problems"] == []
    facts = gather(recorded_host(pci("0000:01:00.0", "0x10de")), timeout=1)
    assert facts["tools"] == {"nvidia_smi": "missing"}
    assert "no nvidia-smi" in facts["problems"][0]["cause"]


@pytest.mark.parametrize(
    ("script", "outcome", "cause"),
    [
        ("sleep 600", "timeout", "no answer"),
        ("echo Driver/library version mismatch; exit 18", "failed", "mismatch"),
    ],
)
def test_a_broken_tool_is_reported(tmp_path, monkeypatch, script, outcome, cause):
    tool = tmp_path / "nvidia-smi"
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    facts = gather(Host(), timeout=2)
    assert facts["tools"]["nvidia_smi"] == outcome
    assert cause in facts["problems"][0]["cause"]


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/b/memory.max": "max"}, (16, 30)),
        (
            "0::/a/b",
            {"a/cpu.max": "250000 100000", "a/b/memory.max": str(8 * GIB), "a/memory.max": str(4 * GIB)},
            (2, 4),
        ),
        ("0::/", {"cpu.max": "50000 100000"}, (1, 30)),
        (
            "4:memory:/job\n2:cpu,cpuacct:/job",
            {
                "cpu/job/cpu.cfs_quota_us": "300000",
                "cpu/job/cpu.cfs_period_us": "100000",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/job/memory.limit_in_bytes": str(2 * GIB),
                "memory/memory.limit_in_bytes": "9223372036854771712",
            },
            (3, 2),
        ),
    ],
    ids=["unlimited", "on an ancestor", "half a CPU", "version 1"],
)
@pytest.mark.usefixtures("sixteen_cpus")
def test_cgroup_limits_bind(recorded_host, groups, limits, expected):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in limits.items()}
    facts = gather(recorded_host({**memory(30), **files, "/proc/self/cgroup": groups}), timeout=1)
    assert (facts["cpus"], facts["memory_bytes"] / GIB) == expected


def test_amd_gpus_come_in_hips_order_and_not_the_buss(recorded_host):
    files = memory(14)
    for slot, (topology_node, target) in enumerate([(10, 110000), (2, 90012)]):
        own = {"mem_info_vram_total": GIB, f"drm/renderD{128 + slot}/dev": ""}
        properties = f"gfx_target_version {target}\ndrm_render_minor {128 + slot}\n"
        files |= pci(f"0000:0{slot}:00.0", "0x1002", **own)
        files[f"/sys/class/kfd/kfd/topology/nodes/{topology_node}/properties"] = properties
    names = [gpu["name"] for gpu in gather(recorded_host(files), timeout=1)["accelerators"]]
    assert names == ["AMD APU gfx90c", "AMD GPU gfx1100"]
