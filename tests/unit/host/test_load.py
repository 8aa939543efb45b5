import json
import os
from dataclasses import asdict

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._compute import load, load_text
from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import (
    Disk,
    GpuLoad,
    Load,
    Sensor,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import TIMED_OUT, Completed, Host
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import hardware

GIB = 1 << 30
BASE = {
    "/proc/meminfo": "MemTotal: 127600748 kB\nMemAvailable: 100000000 kB\nActive(anon): 5 kB",
    "/proc/stat": "cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1\ncpu1 1\nintr 5",
}
TOTAL, USED = 127600748 << 10, 27600748 << 10
CARD = "/sys/bus/pci/devices/0000:03:00.0"


def measure(host):
    return load.measure(host, seconds=0)


def test_cpu_use_is_of_the_sample_and_waiting_for_a_disk_is_idle(recorded_host, monkeypatch):
    host = recorded_host(BASE)
    later = "cpu  150 0 110 720 120 0 0 0 90 0\ncpu0 1\ncpu1 1"
    monkeypatch.setattr(load.time, "sleep", lambda _: host.path("/proc/stat").write_text(later))
    found = measure(host)
    assert (found.cpus, found.cpu_percent, found.memory_bytes, found.memory_used_bytes) == (
        2,
        60,
        TOTAL,
        USED,
    )


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("NVIDIA GB10, [N/A], [N/A], 0, 35", GpuLoad("nvidia", "NVIDIA GB10", 0, TOTAL, USED, True, 35)),
        ("RTX 4090, 24564, 1024, 97, 71", GpuLoad("nvidia", "RTX 4090", 97, 24564 << 20, GIB, False, 71)),
        ("A100, 40960, 0, [N/A], [N/A]", GpuLoad("nvidia", "A100", None, 40 * GIB, 0, False, None)),
    ],
)
def test_nvidia_gpus(recorded_host, answer, expected):
    assert measure(recorded_host(BASE, nvidia_smi=Completed(0, f"{answer}\n"))).gpus == [expected]


@pytest.mark.parametrize(
    "done", [Completed(TIMED_OUT), Completed(9, "NVML: a, b, c, d, e"), Completed(0, "?")]
)
def test_a_broken_nvidia_smi_costs_only_its_gpus(recorded_host, done):
    found = measure(recorded_host(BASE, nvidia_smi=done))
    assert (found.gpus, found.memory_used_bytes) == ([], USED)


@pytest.mark.parametrize(("label", "size", "used"), [("vddnb", 8 * GIB, 3 * GIB), ("vddmem", 2 * GIB, GIB)])
def test_an_amd_apu_also_counts_what_it_borrows(recorded_host, label, size, used):
    files = {
        "vendor": "0x1002",
        "class": "0x030000",
        "product_name": "Radeon",
        "mem_info_vram_total": 2 * GIB,
        "mem_info_vram_used": GIB,
        "mem_info_gtt_total": 6 * GIB,
        "mem_info_gtt_used": 2 * GIB,
        "gpu_busy_percent": 42,
        "hwmon/hwmon3/in1_label": label,
        "hwmon/hwmon3/temp1_input": 55500,
    }
    host = recorded_host(BASE | {f"{CARD}/{name}": f"{text}\n" for name, text in files.items()})
    assert measure(host).gpus == [GpuLoad("amd", "Radeon", 42, size, used, label == "vddnb", 55.5)]


def test_the_hottest_sensor_is_one_that_can_be_believed(recorded_host):
    sensors = {
        "hwmon0/name": "k10temp",
        "hwmon0/temp1_input": "68250",
        "hwmon0/temp1_label": "Tctl",
        "hwmon1/name": "nct6798",
        "hwmon1/temp3_input": "104000",
        "hwmon1/temp3_label": "AUXTIN1",
        "hwmon1/temp4_input": "127000",
        "hwmon1/temp5_input": "-40000",
    }
    files = BASE | {f"/sys/class/hwmon/{name}": text for name, text in sensors.items()}
    assert measure(recorded_host(BASE)).hottest is None
    assert measure(recorded_host(files)).hottest == Sensor("k10temp Tctl", 68.2)
    hot_gpu = Completed(0, "RTX 4090, 24564, 1024, 97, 81")
    assert measure(recorded_host(files, nvidia_smi=hot_gpu)).hottest == Sensor("RTX 4090", 81)


def test_each_local_disk_is_looked_at_once_and_a_share_never(recorded_host, monkeypatch):
    table = [
        ("/", "ext4 /dev/nvme0n1p2 rw"),
        ("/boot", "ext4 /dev/nvme0n1p1 rw"),
        ("/my\\040data", "xfs /dev/sda1 rw"),
        ("/var/lib/meshfleet/share", "xfs /dev/sda1 rw"),
        ("/fleet", "nfs4 server:/ rw"),
        ("/fleet/below", "ext4 /dev/sdb1 rw"),
        ("/covered", "ext4 /dev/sdc1 rw"),
        ("/covered", "cifs //nas/x rw"),
        ("/archive", "ext4 /dev/sdd1 ro,noatime"),
        ("/tank", "zfs tank rw"),
        ("/tank/runs", "zfs tank/runs rw"),
        ("/dev/shm", "tmpfs tmpfs rw"),
    ]
    lines = [f"1 1 8:1 / {point} ro - {origin}" for point, origin in table]
    folders = {point.replace("\\040", " ") + "/file": "" for point, _ in table}
    host, asked = recorded_host({**folders, "/proc/self/mountinfo": "\n".join(lines)}), []

    def statvfs(path):
        asked.append(path)
        return os.statvfs_result((4096, 4096, 1000, 150, 100, 0, 0, 0, 0, 255))

    monkeypatch.setattr(load.os, "statvfs", statvfs)
    found = load.disks(host)
    assert [disk.path for disk in found] == ["/", "/my data", "/tank"]
    assert sorted(asked) == [host.path(disk.path) for disk in found]
    assert (found[0].size_bytes, found[0].free_bytes) == (950 * 4096, 100 * 4096)


def test_this_machine_is_measured_and_crosses_as_a_message():
    found = load.measure(Host(), seconds=0.05)
    assert found.cpus == os.cpu_count()
    assert 0 < found.memory_used_bytes < found.memory_bytes
    assert messages.loads(messages.dumps(found)) == found
    assert load_text.summary(json.loads(json.dumps(asdict(found)))).startswith("CPU ")


def test_the_hardware_report_shows_the_load_and_has_it_in_its_items():
    gpu, disks = GpuLoad("nvidia", "GB10", 97, 8, 2, True, 71), [Disk("/", 100, 60), Disk("/data", 100, 9)]
    used = asdict(Load(20, 12.4, 8, 2, [gpu], Sensor("GB10", 71), disks))
    facts = {"cpus": 20, "memory_bytes": 8, "total_memory_bytes": 8, "accelerators": [], "problems": []}
    report = hardware.report({"spark": {"ansible_facts": {"compute": {**facts, "load": used}}}})
    assert report.table.rows[0][-1] == "CPU 12%, memory 25%, GPU 97%, disk 91%, 71 C"
    assert report.items[0]["load"] == used
