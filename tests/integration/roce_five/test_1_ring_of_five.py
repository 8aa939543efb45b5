"""Five Sparks with bare ports, cabled out of the inventory's order and with two of them turned."""

from tests.integration.spark_steps import environment, proven_paths, stored_plan
from tests.integration.steps import Fleet, on, put, saved_report
from tests.lab import cables, sparks
from tests.lab.layout import ALL_SPARKS, LOGIN_USER

fleet = Fleet("roce_five")
RANKS = ["spark1", "spark4", "spark2", "spark5", "spark3"]
CABLES = [
    "spark1:0-spark4:0",
    "spark4:1-spark2:1",
    "spark2:0-spark5:1",
    "spark5:0-spark3:0",
    "spark3:1-spark1:1",
]
# torch does not fit on an emulated Spark, so this records what a rank is given. test_2 runs the real one.
STAND_IN = """#!/bin/sh
grep -q 'def measure' || exit 0
echo "$(id -un) $RANK $MESHFLEET_RANK $WORLD_SIZE $MASTER_ADDR $NCCL_ALGO" > /tmp/given
echo "bus bandwidth: 1$RANK Gb/s"
"""


def test_ranks_follow_the_cables_and_there_are_no_relays():
    sparks.create(sorted(RANKS))
    cables.lay(CABLES)
    order = ", ".join(f"{rank} {host}" for rank, host in enumerate(RANKS))
    fleet.play(
        "site", roce_mesh_offload=True, roce_mesh_environment={"NCCL_IB_MERGE_NICS": 1}
    ).succeeded().says(f"Ranks follow the cables, not the inventory's order: {order}")
    for rank, host in enumerate(RANKS):
        expected = {"MESHFLEET_RANK": str(rank), "NCCL_CUMEM_ENABLE": "1", "NCCL_IB_MERGE_NICS": "1"}
        assert expected.items() <= environment(host).items()
        assert not stored_plan(host)["rules"]


def test_verify_crosses_every_cable_and_starts_all_ranks_with_fewer_forks_than_hosts():
    for host in RANKS:
        put(host, "/usr/local/bin/torch-python", STAND_IN, "755")
    torch = {"roce_mesh_verify_python": "/usr/local/bin/torch-python", "roce_mesh_verify_backend": "gloo"}
    fleet.play("verify", "--forks=3", **torch).succeeded().says("10 Gb/s of bus bandwidth")
    assert len(proven_paths()) == 10
    assert saved_report("verify", "roce_proof")["all_reduce"]["ranks"] == RANKS
    for rank, host in enumerate(RANKS):
        assert (
            on(host, "cat /tmp/given") == f"{LOGIN_USER} {rank} {rank} 5 {ALL_SPARKS['spark1'].address} Ring"
        )
    sparks.destroy(RANKS)
