"""Each of the vendor's network files through site.yml, a reboot, verify.yml and teardown."""

from tests.integration.spark_steps import leftovers, proven_paths, stored_plan, wait_until_ready
from tests.integration.steps import Fleet, on, put
from tests.lab import cables, sparks
from tests.lab.layout import REPOSITORY
from tests.lab.shell import wait_until

fleet = Fleet("roce_vendor")
CASES = REPOSITORY / "tests/unit/roce/cases/netplan"
VENDORS = "/etc/netplan/40-cx7.yaml"
# spark2's netplan renders for networkd, and the others' for NetworkManager.
FILES = {
    "spark1": ("vendor-pair.yaml", VENDORS),
    "spark5": (
        "saved-automatic-profile.yaml",
        "/etc/netplan/90-NM-00000000-0000-3000-8000-000000000001.yaml",
    ),
    "spark6": ("vendor-script.yaml", VENDORS),
    "spark2": ("vendor-link-local.yaml", VENDORS),
}
AS_THEY_ARE, TAKEN_OVER = ["spark1", "spark5"], ["spark6", "spark2"]
# What each file gives a cabled port.
ADDRESSES = {"spark1": "192.0.2.10/24", "spark6": "192.0.2.2/24", "spark2": "169.254."}
before = {}


def play(playbook, hosts, *options, **variables):
    return fleet.play(playbook, *options, more={"roce_ring": {"hosts": dict.fromkeys(hosts)}}, **variables)


def netplan_files(host):
    script = "cd /etc/netplan; sha256sum $(ls -A); stat --format='%n %a %U %y' $(ls -A)"
    return set(on(host, "sudo sh", script.encode()).splitlines())


def live(host):
    return on(host, "ip -4 -brief address")


def wait_for_the_files_addresses():
    for host, address in ADDRESSES.items():
        wait_until(lambda host=host, address=address: address in live(host), f"{address} on {host}")


def planned(host):
    return {netdev: (port["ipv4"], port["mtu"]) for netdev, port in stored_plan(host)["ports"].items()}


def test_the_owners_have_followed_the_vendors_guides():
    sparks.create(list(FILES))
    cables.lay(["spark1:1-spark5:1", "spark6:0-spark2:0"])
    for host, (case, file) in FILES.items():
        put(host, file, (CASES / case).read_text(), "600")
        reload = "networkctl reload" if host == "spark2" else "nmcli connection reload"
        on(host, f"sudo netplan generate && sudo {reload}")
        before[host] = netplan_files(host)
    on("spark1", "for dev in enp1s0f1np1 enP2p1s0f1np1; do sudo nmcli connection up netplan-$dev; done")
    on("spark6", "for dev in enp1s0f0np0 enP2p1s0f0np0; do sudo nmcli connection up netplan-$dev; done")
    wait_for_the_files_addresses()


def test_a_working_file_is_used_at_its_mtu_and_an_automatic_profile_gives_way():
    play("site", AS_THEY_ARE).succeeded()
    assert planned("spark1") == {
        "enp1s0f1np1": ("192.0.2.10/24", 1500),
        "enP2p1s0f1np1": ("198.51.100.10/24", 1500),
    }
    assert planned("spark5") == {
        "enp1s0f1np1": ("192.0.2.1/24", 1500),
        "enP2p1s0f1np1": ("198.51.100.1/24", 1500),
    }
    assert netplan_files("spark1") == before["spark1"]
    assert netplan_files("spark5") > before["spark5"]


def test_files_that_must_go_are_refused_with_the_way_on():
    refused = play("site", TAKEN_OVER).failed(
        "both functions (PCIe halves) of port 0 share one subnet",
        f"spark2: enp1s0f0np0 is also configured by {VENDORS}",
        f"set roce_mesh_take_over: true, which sets {VENDORS} aside",
    )
    assert not refused.changed


def test_a_file_that_also_has_the_management_interface_is_refused_even_then():
    shared = "/etc/netplan/50-shared.yaml"
    put("spark2", shared, "network:\n  ethernets:\n    enP7s7: {}\n    enP2p1s0f0np0: {}\n", "600")
    refused = play("site", TAKEN_OVER, roce_mesh_take_over=True)
    on("spark2", f"sudo rm {shared}")
    assert not refused.failed(f"will not set {shared} aside: it also configures enP7s7").changed
    assert [netplan_files(host) for host in TAKEN_OVER] == [before[host] for host in TAKEN_OVER]


def test_one_variable_takes_the_ports_over():
    play("site", TAKEN_OVER, roce_mesh_take_over=True).succeeded()
    assert planned("spark6") == {
        "enp1s0f0np0": ("192.0.2.1/24", 9000),
        "enP2p1s0f0np0": ("10.222.0.1/24", 9000),
    }
    assert ADDRESSES["spark6"] not in live("spark6")
    assert ADDRESSES["spark2"] not in live("spark2")


def test_both_fabrics_are_verified_after_a_reboot_and_need_the_variable_no_more():
    sparks.reboot(list(FILES))
    wait_until_ready(*FILES)
    for pair in (AS_THEY_ARE, TAKEN_OVER):
        play("verify", pair).succeeded().says("No all-reduce was run", "has no GPU")
        assert len(proven_paths()) == 2
        assert not play("site", pair).succeeded().changed


def test_removal_puts_each_file_back_and_into_effect():
    for pair in (AS_THEY_ARE, TAKEN_OVER):
        play("teardown", pair).succeeded()
    assert {host: netplan_files(host) for host in FILES} == before
    wait_for_the_files_addresses()
    for host in FILES:
        assert not [word for word in ("meshfleet", "mtu 9000", "10.222.") if word in leftovers(host)]
    assert "192.0.2." not in live("spark5") + live("spark2")
    sparks.destroy(list(FILES))
