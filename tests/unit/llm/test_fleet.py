"""Plans for hosts with GPUs, which the lab lacks. Their facts and their tools' answers are made up."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import measure, toolkit
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.member import Member
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.plan import Fleet
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal

GIB = 2**30
MODEL = {
    "key": "k",
    "name": "m",
    "shards": [{"path": "/m"}],
    "layer_bytes": [GIB] * 40,
    "embedding_bytes": GIB,
    "head_bytes": GIB,
    "tied_bytes": 0,
    "cache_bytes_per_token": 4096,
}
SETTINGS = {
    "threads": None,
    "binaries": None,
    "cmake_options": [],
    "address": None,
    "memory": {},
    "headroom": GIB,
    "split": {},
    "context": 4096,
    "parallel": 1,
    "objective": "latency",
    "port": 8080,
    "rpc_port": 20300,
    "environment": {},
    "name": "",
    "remeasure": False,
}


def card(size, kind="nvidia", unified=False):
    return {
        "kind": kind,
        "name": kind,
        "memory_bytes": size * GIB,
        "unified": unified,
        "dedicated_bytes": 0 if unified else size * GIB,
    }


def member(name, ram, *gpus, settings=None, **seen):
    compute = {"cpus": 8, "memory_bytes": ram * GIB, "accelerators": list(gpus), "problems": []}
    accelerator = toolkit.choose("auto", compute)
    facts = {
        "compute": compute,
        "accelerator": accelerator,
        "kind": accelerator,
        "toolkit": {},
        "problem": None,
        "available_bytes": ram * GIB,
        "ray_store_bytes": 0,
        "tailnet_address": f"100.64.0.{len(name)}",
        "fabric": {},
        "addresses": [],
        "host_firewall": None,
        "foreign_ports": [],
        "builds": [],
        "node": {},
        "kept": {},
        "active": False,
    }
    return Member(name, {**SETTINGS, **(settings or {})}, {**facts, **seen})


def fleet(*members):
    return Fleet(list(members), MODEL, "source", check_mode=False)


def measured(gib, speed=1e10, version="1", **more):
    figures = {"total_bytes": gib * GIB, "free_bytes": gib * GIB, "bytes_per_second": speed}
    return {"version": version, "devices": {"CPU": figures}, **more}


def layers(planned):
    return {
        f"{s['host']}/{s['device']}": s["end_layer"] - s["start_layer"] for s in planned["kept"]["stages"]
    }


def test_devices_are_listed_in_llama_cpps_order_and_a_host_uses_both_gpu_and_ram():
    planned = fleet(member("desk", 12, card(12)), member("laptop", 18, card(8, "amd"))).deployment({})
    assert list(layers(planned).items()) == [
        ("desk/CPU", 9),
        ("laptop/ROCm0", 6),
        ("laptop/CPU", 16),
        ("desk/CUDA0", 9),
    ]
    expected = "--rpc 100.64.0.6:20300 --device RPC0,RPC1,CUDA0 --n-gpu-layers 32 --tensor-split 6,16,10"
    assert expected in " ".join(planned["nodes"]["desk"]["argv"])
    assert "--device ROCm0,CPU" in " ".join(planned["nodes"]["laptop"]["argv"])


def test_unified_memory_counts_once_and_less_rays_store():
    spark = member("spark", 48, card(48, unified=True))
    assert layers(fleet(spark).deployment({})) == {"spark/CUDA0": 40}
    with pytest.raises(Refusal, match=r"spark/CUDA0 40.0 GiB"):
        fleet(member("spark", 48, card(48, unified=True), ray_store_bytes=6 * GIB)).deployment({})


def test_the_context_that_is_offered_fits():
    with pytest.raises(Refusal, match="llm_context: 13056, which fits"):
        fleet(member("desk", 45, settings={"context": 100_000})).deployment({})
    assert fleet(member("desk", 45, settings={"context": 13056})).deployment({})


def test_a_far_host_is_left_out_and_noise_changes_no_plan():
    hosts = [member("desk", 32), member("far-away", 64), member("n", 32)]
    fresh = {
        "desk": measured(32, round_trips={"100.64.0.8": 0.5, "100.64.0.1": 0.001}),
        "far-away": measured(64),
        "n": measured(32),
    }
    first = fleet(*hosts).deployment(fresh)
    assert set(first["nodes"]) == {"desk", "n"}
    hosts[0] = member("desk", 32, available_bytes=GIB, kept=first["kept"], node=first["nodes"]["desk"])
    assert not any(step["measures"] for step in fleet(*hosts).preparation().values())
    assert fleet(*hosts).deployment({}) == first


def test_each_kind_of_host_builds_once():
    hosts = [member("a", 64), member("bb", 8), member("ccc", 8, card(8))]
    steps = fleet(*hosts).preparation()
    assert [(step["makes"], step["gives"]) for step in steps.values()] == [
        (True, True),
        (False, False),
        (True, False),
    ]
    hosts[1] = member("bb", 8, builds=[steps["bb"]["build"]])
    steps = fleet(*hosts).preparation()
    assert [(step["makes"], step["gives"]) for step in steps.values()] == [
        (False, False),
        (False, True),
        (True, False),
    ]


def test_a_shared_cable_beats_the_tailnet_and_a_bare_lan_is_refused():
    one, other = (
        member("a", 32, fabric={"p0": "10.0.1.1/24"}),
        member("bb", 32, fabric={"p0": "10.0.2.1/24", "p1": "10.0.1.2/24"}),
    )
    planned = fleet(one, other).deployment({})
    assert planned["nodes"]["bb"]["address"] == "10.0.1.2"
    assert planned["firewall"]["bb"]["allow"] == [{"interface": "p1", "sources": ["10.0.1.1"]}]
    with pytest.raises(Refusal, match="bb: It shares no tailnet"):
        fleet(one, member("bb", 32, tailnet_address=None)).preparation()


@pytest.mark.parametrize(
    ("settings", "fresh", "phrase"),
    [
        ({"split": {"a": 20, "bb": 19}}, {}, "has 39 layers"),
        ({"split": {"a": 1, "BB/cpu": 39}}, {}, "overfills bb/CPU"),
        ({"split": {"bbb": 40}}, {}, "Did you mean bb"),
        ({"memory": {"CUDA0": GIB}}, {}, "not a device"),
        ({"memory": {"CPU": 1}}, {}, "short of holding the embedding"),
        ({}, {"a": measured(32), "bb": measured(32, version="2")}, "bb: Its llama.cpp is 2"),
        ({}, {"a": measured(32, round_trips={"100.64.0.2": None})}, "ufw allow proto tcp from 100.64.0.1"),
    ],
)
def test_refusals(settings, fresh, phrase):
    with pytest.raises(Refusal, match=phrase):
        fleet(member("a", 32, settings=settings), member("bb", 32, host_firewall="ufw")).deployment(fresh)


def test_verify_names_a_host_that_holds_more_than_planned():
    planned = fleet(member("a", 32, settings={"split": {"a": 20, "bb": 20}}), member("bb", 32)).deployment({})
    loaded = {"CPU": 21 * GIB, "RPC0[100.64.0.2:20300]": 22 * GIB}
    own = {
        "kept": planned["kept"],
        "node": planned["nodes"]["a"],
        "loaded": loaded,
        "completion": {"text": "x"},
    }
    assert [problem.host for problem in report.proof_problems(own, "a")] == ["bb"]


def tools(root, files, answers):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name])
        (root / name).chmod(0o755)
    return Host(
        lambda argv, **_: Completed(
            0, next((text for key, text in answers.items() if key in " ".join(map(str, argv))), "")
        ),
        root,
    )


def test_a_missing_toolkit_or_an_unsupported_gpu_fails_by_name(tmp_path):
    for accelerator, program in (("cuda", "nvcc"), ("rocm", "hipconfig")):
        with pytest.raises(Problem, match=program):
            toolkit.find(tools(tmp_path, {}, {}), accelerator, {})
    cuda = {
        "--version": "release 12.4,",
        "--list-gpu-arch": "compute_86\ncompute_90\n",
        "compute_cap": "12.1\n",
    }
    with pytest.raises(Problem, match=r"CUDA 12.4 cannot build .* sm_121"):
        toolkit.find(tools(tmp_path, {"usr/local/cuda/bin/nvcc": ""}, cuda), "cuda", {})
    assert (
        "-DCMAKE_CUDA_ARCHITECTURES=86"
        in toolkit.find(tools(tmp_path, {}, {**cuda, "compute_cap": "8.6"}), "cuda", {}).options
    )
    rocm = {
        "opt/rocm/bin/hipconfig": "",
        "opt/rocm/lib/rocblas/library/TensileLibrary_lazy_gfx900.dat": "",
        "sys/class/kfd/kfd/topology/nodes/1/properties": "gfx_target_version 90012\ndrm_render_minor 128",
    }
    with pytest.raises(Problem, match="does not support gfx90c"):
        toolkit.find(tools(tmp_path, rocm, {}), "rocm", {})
    assert (
        "-DGPU_TARGETS=gfx900"
        in toolkit.find(tools(tmp_path, {}, {}), "rocm", {"HSA_OVERRIDE_GFX_VERSION": "9.0.0"}).options
    )


def test_a_gpu_has_no_more_free_than_its_total_and_is_never_silently_dropped(tmp_path, monkeypatch):
    def devices(line):
        answers = {
            "--version": "version: 1 (abc)",
            "--host": f"Starting RPC server v5.0.0\nDevices:\n  {line}\n",
        }
        host = tools(tmp_path, {"proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 900 kB"}, answers)
        programs = measure.Programs(host, tmp_path, {})
        return measure.measure(programs, accelerator="rocm", threads=1, known={}, held={})["devices"]

    monkeypatch.setattr(measure, "_speed", lambda *_: 1.0)
    assert devices("ROCm0: Radeon (TM) (8192 MiB, 60000 MiB free)")["ROCm0"]["free_bytes"] == 8 * GIB
    with pytest.raises(Problem, match="finds no rocm device"):
        devices("CPU: Ryzen (64000 MiB, 64000 MiB free)")
