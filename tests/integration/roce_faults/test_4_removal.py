from tests.integration.spark_steps import FOREIGN_RULE, leftovers, start_rdma_job
from tests.integration.steps import Fleet, on, try_on
from tests.lab.layout import SPARKS

fleet = Fleet("roce_faults")


def test_nothing_is_removed_while_any_host_uses_rdma():
    start_rdma_job("spark1", "roceP2p1s0f1")
    assert (
        not fleet.play("teardown")
        .failed("spark4: Will not remove the mesh", "spark1's ibv_rc_pingpong")
        .changed
    )
    on("spark1", "systemctl is-active job && sudo systemctl stop job")


def test_removal_takes_all_of_ours_and_leaves_a_foreign_rule_and_route():
    # The reboots took the first ones, so this rule is in a clsact that we made.
    on("spark3", f"sudo tc filter add {FOREIGN_RULE} && sudo ip route add 198.51.100.0/24 via 10.77.0.1")
    on("spark4", "sudo systemctl start model")
    assert fleet.play("teardown").succeeded().changed == set(SPARKS)
    assert "192.0.2.9" in on("spark3", "sudo tc filter show dev enp1s0f0np0 ingress")
    assert on("spark3", "ip route show 198.51.100.0/24")
    on("spark3", "sudo tc qdisc delete dev enp1s0f0np0 clsact")
    on("spark4", "systemctl is-active model && sudo rm /etc/systemd/system/model.service")
    on("spark4", "sudo systemctl stop model; sudo systemctl daemon-reload")
    for host in SPARKS:
        assert leftovers(host) == ""
    assert try_on("spark3", "command -v gcc").status != 0
