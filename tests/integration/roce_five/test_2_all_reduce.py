"""The all-reduce's stages with real torch over Gloo, on containers, which can hold it."""

from dataclasses import replace

from ansible_collections.meshfleet.compute.plugins.module_utils._roce.collective import LOG, UNIT
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import Rank, Torch
from tests.integration.spark_steps import reply_to
from tests.integration.steps import on, try_on
from tests.lab import machines, vllm
from tests.lab.layout import LOGIN_USER, MACHINES, REPOSITORY

HOSTS = ["server", "head", "laptop"]
TORCH = Torch(str(vllm.PYTHON), "gloo")


def rank_of(host):
    environment = {
        "RANK": str(HOSTS.index(host)),
        "WORLD_SIZE": str(len(HOSTS)),
        "MASTER_ADDR": MACHINES[HOSTS[0]].address,
        "MASTER_PORT": "18600",
        "GLOO_SOCKET_IFNAME": "eth0",
        "OMP_NUM_THREADS": "1",
    }
    source = (REPOSITORY / "roles/roce_mesh/files/all_reduce.py").read_text()
    return Rank(TORCH, source, environment, [MACHINES[name].address for name in HOSTS], timeout=120)


def test_a_python_without_torch_or_a_torch_without_nccl_says_so():
    machines.create(HOSTS)
    assert reply_to("head", "find_torch", TORCH) is None
    assert reply_to("head", "find_torch", replace(TORCH, backend="nccl")) == "its torch lacks nccl"
    assert "No module named 'torch'" in reply_to("head", "find_torch", Torch("python3", "nccl"))
    assert "No such file" in reply_to("head", "find_torch", Torch("/nowhere/python", "nccl"))


def test_three_hosts_sum_their_ranks_and_leave_nothing():
    for host in HOSTS:
        assert reply_to(host, "start_rank", rank_of(host)) is None
        if host == HOSTS[0]:
            assert on(host, f"ps -o user= $(systemctl show --value --property=MainPID {UNIT})") == LOGIN_USER
    for host in HOSTS:
        reduced = reply_to(host, "await_rank", rank_of(host))
        assert reduced.error is None
        assert reduced.gbps > 0
        assert try_on(host, f"sudo test -e {LOG} || systemctl is-active {UNIT}").status != 0


def test_a_wrong_sum_is_an_error():
    for host in HOSTS:
        rank = rank_of(host)
        if host == "laptop":
            rank = replace(rank, source=rank.source.replace("rank + 1,", "rank + 2,"))
        reply_to(host, "start_rank", rank)
    assert reply_to("server", "await_rank", rank_of("server")).error == "the sum is wrong"


def test_a_rank_whose_peers_never_come_gives_up():
    alone = replace(rank_of("server"), timeout=3)
    reply_to("server", "start_rank", alone)
    assert "1/3 clients joined" in reply_to("server", "await_rank", alone).error
