"""When verify.yml runs an all-reduce, and what it makes of one. The drill roce_five runs a real one."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._roce.collective import parse
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Reduced, Torch
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import collective
from tests.unit.roce.fabrics import converged, ring_of, update

HAS_TORCH = dict.fromkeys("abcd")


def with_gpus(**variables):
    hosts = converged(ring_of("acbd"), **variables)
    for name in hosts:
        update(hosts, name, has_gpu=True)
    return hosts


def outcome(hosts, unusable=HAS_TORCH, results=None, *, links_work=True):
    return collective.judge(collective.plan(hosts, unusable, links_work=links_work), results or {})


def test_ranks_run_in_cable_order_with_the_hosts_own_environment():
    hosts = with_gpus(nccl_library="/opt/libnccl.so.2")
    ranks = collective.plan(hosts, HAS_TORCH, links_work=True).ranks
    assert list(ranks) == [*"acbd"]
    for name, rank in ranks.items():
        shared = {
            "MASTER_ADDR": "192.0.2.97",
            "WORLD_SIZE": "4",
            "NCCL_NET": "IB",
            "LD_PRELOAD": "/opt/libnccl.so.2",
        }
        assert (hosts[name].seen.plan.env | shared).items() <= rank.environment.items()
        assert rank.environment["RANK"] == rank.environment["MESHFLEET_RANK"]
        assert (rank.torch, len(rank.admit)) == (Torch("python3", "nccl"), 4)


def test_the_slowest_rank_gives_the_bandwidth():
    found = outcome(with_gpus(), results=dict.fromkeys("abc", Reduced(180.0)) | {"d": Reduced(171.0)})
    assert (found.line, found.problems) == (
        "All-reduce over nccl on a, c, b, d: 171 Gb/s of bus bandwidth",
        [],
    )


def test_a_rank_that_fails_or_gives_no_answer_fails_the_proof():
    log = "a:7:7 [0] NCCL WARN Call to ibv_modify_qp failed\nall-reduce failed: system error\n"
    found = outcome(with_gpus(), results={"a": Reduced(9.0), "b": parse(log), "c": parse("")})
    assert [(problem.host, problem.cause.partition(": ")[2]) for problem in found.problems] == [
        *(("c", "no answer"), ("b", "NCCL WARN Call to ibv_modify_qp failed"), ("d", "no answer"))
    ]
    assert found.item["gbps"] is None


@pytest.mark.parametrize(
    ("observed", "options", "why"),
    [
        ({"has_gpu": False}, {}, "b has no GPU"),
        ({"users": ["vllm"]}, {}, "RDMA is in use by b's vllm"),
        ({}, {"links_work": False}, "the paths must work first"),
        ({}, {"unusable": HAS_TORCH | {"b": "No module named 'torch'"}}, "b's python3 cannot (No module"),
    ],
)
def test_the_report_says_why_there_was_none(observed, options, why):
    hosts = with_gpus()
    update(hosts, "b", **observed)
    found = outcome(hosts, **options)
    assert (found.item, found.problems) == (None, [])
    assert found.line.startswith(f"No all-reduce was run: {why}")


def test_a_python_that_the_user_named_must_work():
    (problem,) = outcome(
        with_gpus(verify_python="/venv/python"), HAS_TORCH | {"c": "its torch finds no GPU"}
    ).problems
    assert (problem.host, "/venv/python" in problem.cause) == ("c", True)


def test_gloo_needs_no_gpu_and_none_looks_for_no_torch():
    assert collective.torches(with_gpus(verify_backend="none")) == {}
    assert collective.torches(converged(["a0-b0"], verify_backend="gloo"))["a"] == Torch("python3", "gloo")
