"""Plans for hosts with GPUs, which the lab lacks. Their facts and their tools' answers are made up."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.budget import Claim
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import firewall, measure, share, toolkit
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import Answer, Benchmark, Status
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import builds, preparing, proof, routes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.report import Survey
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.llm.hosts import GIB, card, found, measured, member, planned, planner, running


def stages(plan):
    return plan.models[""].record.layers.stages


def layers(plan):
    return {f"{s.host}/{s.device}": s.end_layer - s.start_layer for s in stages(plan)}


def claim(plan, host):
    return share.claim({"": plan.nodes[""][host]}, None, {})


def test_devices_are_listed_in_llama_cpps_order_and_a_host_uses_both_gpu_and_ram():
    plan = planned(member("desk", 12, card(12)), member("laptop", 18, card(8, "amd")))
    assert list(layers(plan).items()) == [
        ("desk/CPU", 9),
        ("laptop/ROCm0", 6),
        ("laptop/CPU", 16),
        ("desk/CUDA0", 9),
    ]
    expected = "--rpc 100.64.0.6:20300 --device RPC0,RPC1,CUDA0 --n-gpu-layers 32 --tensor-split 6,16,10"
    assert expected in " ".join(plan.nodes[""]["desk"].argv)
    assert "--device ROCm0,CPU" in " ".join(plan.nodes[""]["laptop"].argv)
    in_ram = 16 * (GIB + 4096 * 4096) + stages(plan)[2].buffer_bytes
    assert claim(plan, "laptop") == Claim(in_ram, gpus=1, ports=["20300-20301"])


def test_unified_memory_counts_once_and_less_rays_store():
    plan = planned(member("spark", 48, card(48, unified=True)))
    assert layers(plan) == {"spark/CUDA0": 40}
    assert 0 < claim(plan, "spark").memory_bytes - (42 * GIB + 40 * 4096 * 4096) < GIB / 100
    assert claim(plan, "spark").gpus == 1
    with_ray = {"budget": {"ray": Claim(reserved_bytes=6 * GIB)}}
    with pytest.raises(Refusal, match=r"spark/CUDA0 40.0 GiB"):
        planned(member("spark", 48, card(48, unified=True), machine=with_ray))


def test_the_context_that_is_offered_fits():
    with pytest.raises(Refusal, match="llm_context: 13056, which fits"):
        planned(member("desk", 45, settings={"context": 100_000}))
    assert planned(member("desk", 45, settings={"context": 13056}))


def test_a_far_host_is_left_out_and_noise_changes_no_plan():
    hosts = [member("desk", 32), member("far-away", 64), member("n", 32)]
    fresh = {
        "desk": measured(32, round_trips={"100.64.0.8": 0.5, "100.64.0.1": 0.001}),
        "far-away": measured(64),
        "n": measured(32),
    }
    first = planned(*hosts, fresh=fresh)
    assert set(first.nodes[""]) == {"desk", "n"}
    hosts = running([member("desk", 32, resources={"available_bytes": GIB}), *hosts[1:]], first)
    assert not preparing.benchmarks(planner(*hosts))
    assert planned(*hosts) == first


def test_each_kind_of_host_builds_once():
    def assigned():
        making, copying = builds.assign(hosts, "source", None)
        return {name: (bool(one.build.recipe), one.is_wanted) for name, one in making.items()}, list(copying)

    hosts = [member("a", 64), member("bb", 8), member("ccc", 8, card(8))]
    assert assigned() == ({"a": (True, True), "ccc": (True, False)}, ["bb"])
    hosts[1] = member("bb", 8, resources={"builds": [hosts[1].build("source")]})
    assert assigned() == ({"bb": (False, True), "ccc": (True, False)}, ["a"])


def test_a_shared_cable_beats_the_tailnet_and_a_bare_lan_is_refused():
    one = member("a", 32, resources={"fabric": {"p0": "10.0.1.1/24"}})
    other = member("bb", 32, resources={"fabric": {"p0": "10.0.2.1/24", "p1": "10.0.1.2/24"}})
    worker = planned(one, other).nodes[""]["bb"]
    assert worker.address == "10.0.1.2"
    chains = firewall.text({"": worker}, None, engine_uid=900, gateway_uid=901)
    assert 'iifname "p1" ip saddr { 10.0.1.1 } tcp dport { 20300-20301 } accept' in chains
    with pytest.raises(Refusal, match="bb: a and bb share no tailnet"):
        planned(one, member("bb", 32, machine={"addresses": []}))


@pytest.mark.parametrize(
    ("settings", "fresh", "phrase"),
    [
        ({"split": {"a": 20, "bb": 19}}, {}, "has 39 layers"),
        ({"split": {"a": 1, "BB/cpu": 39}}, {}, "overfills bb/CPU"),
        ({"split": {"bbb": 40}}, {}, "Did you mean bb"),
        ({"memory": {"CUDA0": GIB}}, {}, "not a device"),
        ({"memory": {"CPU": 1}}, {}, "short of holding the embedding"),
        ({"port": 8265}, {}, r"a: The role ray has port 8265.\s+Remedy: Set llm_port"),
        ({}, {"a": measured(32), "bb": measured(32, version="2")}, "bb: Its llama.cpp is 2"),
        ({}, {"a": measured(32, round_trips={"100.64.0.2": None})}, "ufw allow proto tcp from 100.64.0.1"),
    ],
)
def test_refusals(settings, fresh, phrase):
    leader = member("a", 32, settings=settings, machine={"budget": {"ray": Claim(ports=["8265"])}})
    with pytest.raises(Refusal, match=phrase):
        planned(leader, member("bb", 32, machine={"firewall": "ufw"}), fresh=fresh)


def test_verify_names_a_host_that_holds_more_than_planned():
    leader = member("a", 32, settings={"split": {"a": 20, "bb": 20}})
    plan = planned(leader, member("bb", 32))
    loaded = {"CPU": 21 * GIB, "RPC0[100.64.0.2:20300]": 22 * GIB}
    head = found(plan.models[""].head, plan.models[""].record, loaded=loaded)
    status = Status({"": head}, routes.gateway(leader, plan.nodes, ()), True, [], {"": Answer("x", 1)})
    assert [problem.host for problem in proof.report(Survey({"a": status}, {}, "a", (), {})).problems] == [
        "bb"
    ]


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
        return measure.measure(host, Benchmark("build", "rocm", 1, {}, {}, {}, [])).devices

    monkeypatch.setattr(measure, "_speed", lambda *_: 1.0)
    assert devices("ROCm0: Radeon (TM) (8192 MiB, 60000 MiB free)")["ROCm0"].free_bytes == 8 * GIB
    with pytest.raises(Problem, match="finds no rocm device"):
        devices("CPU: Ryzen (64000 MiB, 64000 MiB free)")
