"""Where points may run, and how jobs share a host."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import shares
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.job import Job
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.schedulers import local
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.schedulers.ray import offers
from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator, Compute
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.desk import until

GATED = 'until [ -e "$DESK/gate" ]; do sleep 0.02; done'
GIB = 1 << 30


def jobs(desk, script, **more):
    return [desk.counting(script, name=name, directory=str(desk.path / name), **more) for name in "ab"]


def test_two_jobs_share_the_hosts_cpus_and_take_turns(desk):
    script = 'mkdir "$DESK/busy" && sleep 0.3 && echo ${PWD%/*} >> "$DESK/order" && rmdir "$DESK/busy"'
    whole = {"cpus": local._offered().cpus}
    both = jobs(desk, f"{GATED}; {script}", resources=whole)
    desk.apply(*({**job, "state": "submitted"} for job in both))
    until(lambda: len(list(desk.path.glob("*/.meshfleet/locks"))) == 2 and desk.tally())
    assert sum(one.running for one in desk.apply(*both)) == 1
    desk.write("gate", "")
    assert [one.done for one in desk.apply(*({**job, "state": "finished"} for job in both))] == [3, 3]


def test_fractions_of_two_jobs_fill_each_gpu_and_no_more(desk, monkeypatch):
    for name in local.GPU_VARIABLES.values():
        monkeypatch.setenv(name, "4,7")
    script = f'echo $CUDA_VISIBLE_DEVICES-$HIP_VISIBLE_DEVICES >> "$DESK/gpus"; {GATED}'
    # So that the CPUs are no bound.
    both = jobs(desk, script, resources={"gpus": 0.5}, parallel=100)
    desk.apply(*({**job, "state": "submitted"} for job in both))
    file = desk.path / "gpus"
    until(lambda: file.exists() and len(file.read_text().split()) >= 4)
    assert sum(one.running for one in desk.apply(*both)) == 4
    assert sorted(line.replace("4,7", "").strip("-") for line in file.read_text().split()) == list("4477")
    desk.write("gate", "")
    assert [one.done for one in desk.apply(*({**job, "state": "finished"} for job in both))] == [3, 3]


@given(st.lists(st.integers(1, 12) | st.none(), max_size=30))
def test_a_share_is_given_just_when_that_much_is_free(tmp_path_factory, steps):
    file, held = tmp_path_factory.getbasetemp() / "shares", []
    for number, parts in enumerate(steps):
        if parts:
            share = shares.take(file, [shares.Need("CPU", parts, 20)], lambda: True)
            assert bool(share) == (sum(size for size, _ in held) + parts <= 20)
            held += [(parts, share)] if share else []
        elif held:
            held.pop(number % len(held))[1].lock.release()
    for _, share in held:
        share.lock.release()


def test_a_large_point_that_waits_goes_before_later_small_ones_but_holds_up_no_other_kind(tmp_path):
    file, small = tmp_path / "shares", shares.Need("GPU", 1, 2)
    first, meanwhile = shares.take(file, [small], bool), []

    def try_others():
        meanwhile.extend(shares.take(file, [one], lambda: True) for one in (small, shares.Need("CPU", 1, 2)))
        first.lock.release()

    assert shares.take(file, [shares.Need("GPU", 2, 2)], try_others)
    assert list(map(bool, meanwhile)) == [False, True]


def host(*kinds):
    return Compute(8, 16 * GIB, [Accelerator(kind, kind, GIB, False, GIB) for kind in kinds], "ok", [])


@pytest.mark.parametrize(
    ("asked", "count", "variable"),
    [
        ({"gpus": 1}, 1, "CUDA_VISIBLE_DEVICES"),
        ({"gpus": 1, "accelerator": "amd"}, 2, "HIP_VISIBLE_DEVICES"),
        ({"gpus": 1 / 3, "accelerator": "amd"}, 6, "HIP_VISIBLE_DEVICES"),
        ({"gpus": 0.4, "accelerator": "amd"}, 4, "HIP_VISIBLE_DEVICES"),
        ({"gpus": 0.1}, 8, "CUDA_VISIBLE_DEVICES"),
        ({"memory_bytes": 5 * GIB, "parallel": 20}, 3, ""),
    ],
)
def test_a_host_has_a_slot_for_each_point_that_fits(asked, count, variable):
    slots = local.slots(Job("j", "/", [], **asked), host("nvidia", "amd", "amd"), {})
    assert (len(slots), slots[0].gpu_variable) == (count, variable)


@pytest.mark.parametrize("asked", [{"accelerator": "amd"}, {"gpus": 2}, {"memory_bytes": 17 * GIB}])
def test_what_this_host_lacks_is_refused(asked):
    with pytest.raises(Problem, match="this host has"):
        local.slots(Job("j", "/", [], **asked), host("nvidia"), {})


def test_a_models_memory_is_not_offered(monkeypatch):
    whole = local._offered().memory_bytes
    claims = {"llm": local.budget.Claim(memory_bytes=5), "ray": local.budget.Claim(memory_bytes=7)}
    monkeypatch.setattr(local.budget, "read", lambda _: claims)
    assert local._offered().memory_bytes == whole - 5


def shown():
    nodes = [
        offers.Offer("head", "1", True, 4, 0, GIB, "none"),
        offers.Offer("desktop", "2", True, 4, 1, GIB, "nvidia"),
        offers.Offer("laptop", "3", False, 4, 1, GIB, "amd"),
        offers.Offer("removed", "4", False, 64, 8, GIB, "nvidia"),
    ]
    return json.dumps({"members": ["head", "desktop", "laptop", "off"], "offers": list(map(vars, nodes))})


@pytest.mark.parametrize(
    ("asked", "waits_for"),
    [
        ({"gpus": 0.5, "accelerator": "nvidia"}, None),
        ({"hosts": ["head", "laptop"]}, None),
        ({"accelerator": "amd"}, "laptop"),
        ({"hosts": ["off"]}, "off"),
    ],
)
def test_a_ray_job_waits_for_a_node_that_is_only_away(asked, waits_for):
    warnings = offers.check(Job("j", "/", [], **asked), shown())
    assert [one.rpartition(": ")[2] for one in warnings] == ([f"{waits_for}."] if waits_for else [])


@pytest.mark.parametrize(
    "asked", [{"gpus": 2}, {"gpus": 0.5, "hosts": ["head"]}, {"accelerator": "amd", "hosts": ["desktop"]}]
)
def test_what_no_ray_node_can_ever_run_is_refused(asked):
    with pytest.raises(Problem, match=r"No Ray node can run.*laptop has 4 CPUs, 1 GPUs .amd.*off is away"):
        offers.check(Job("j", "/", [], **asked), shown())


def test_a_local_point_gets_the_embedded_nodes_shared_folder(desk):
    launcher = desk.write("home/bin/meshfleet-run", "")
    desk.apply({"command": ["sh", "-c", "echo $MESHFLEET_SHARED > out"]})
    file = desk.runs / ".meshfleet/job.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "ray_launchers": [str(launcher)]}))
    os.spawnl(os.P_WAIT, desk.runs / "submit.sh", "submit.sh")
    until((desk.runs / "run/.meshfleet-exit-0").exists)
    assert (desk.runs / "run/out").read_text() == f"{desk.path}/home/shared\n"
