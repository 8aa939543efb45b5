"""Hosts as their owners have set them up: network files, MTUs and kernels."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, run_command
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import (
    claims,
    keeper,
    layout,
    netplan,
    sysfs,
    takeover,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import MeshPlan
from tests.unit.roce.fabrics import (
    NETDEVS,
    P0,
    P0_SECOND,
    P1,
    P1_SECOND,
    RING,
    applied,
    causes,
    plan_run,
    refusal,
    surveys_for,
    update,
    update_port,
    verified,
)

CASES = Path(__file__).with_name("cases") / "netplan"
FILE = "/etc/netplan/40-cx7.yaml"
OFFER = f"Or set roce_mesh_take_over: true, which sets {FILE} aside until removal."
ETHERNETS = "network:\n  ethernets:\n"


@pytest.fixture
def read(spark):
    """Puts a file on the spark, and returns what a survey says of the user's files."""

    def run(argv, **options):
        if argv[0] == netplan.SYSTEM_PYTHON:
            return run_command([sys.executable, *argv[1:]])
        return spark.run(argv, **options)

    def survey(text, file=FILE):
        spark.write(file, text)
        host = replace(spark.host, run=run)
        found = claims.by_port(host, list(sysfs.find(host, {})))
        return {"claims": found, "movable": claims.movable(host, found)}

    spark.write("/sys/class/net/enP7s7/address", "02:00:00:00:07:07")
    return survey


def with_files(cables, seen, addresses=None, *, mtu=1500, **variables):
    """Each host has the file, and what it gives the ports: an address with {} for the host's number."""
    hosts = surveys_for(cables, **variables)
    for number, name in enumerate(hosts, 1):
        update(hosts, name, **seen)
        for netdev, ipv4 in (addresses or {}).items():
            update_port(
                hosts, name, netdev, ipv4=ipv4.format(number), mtu=mtu, gid_index=3, settled_gid_index=3
            )
    return hosts


def vendor_pair(read, **options):
    addresses = {P1: "192.0.2.{}/24", P1_SECOND: "198.51.100.{}/24"}
    return with_files(["a1-b1"], read((CASES / "vendor-pair.yaml").read_text()), addresses, **options)


def vendor_script(read, **variables):
    addresses = {P0: "192.0.2.{}1/24", P0_SECOND: "192.0.2.{}2/24"}
    return with_files(["a0-b0"], read((CASES / "vendor-script.yaml").read_text()), addresses, **variables)


def mtus(planned, name):
    return [port.mtu for port in planned.desired[name].mesh.ports.values()]


@pytest.mark.parametrize("mtu", [1500, 4200, 9000, 9216])
def test_the_vendors_pair_is_used_as_it_stands(read, mtu):
    hosts = vendor_pair(read, mtu=mtu)
    planned = plan_run(hosts)
    assert (planned.desired["a"].addresses, planned.desired["a"].take_over) == ({}, {})
    assert mtus(planned, "b") == [mtu, mtu]
    assert causes(verified(applied(planned, hosts))) == []


def test_a_host_holds_a_plan_with_another_mtu(spark, wanted):
    for netdev in NETDEVS:
        spark.write(f"/sys/class/net/{netdev}/mtu", 1500)
    ports = {netdev: replace(port, mtu=1500) for netdev, port in wanted.mesh.ports.items()}
    spark.call("relay", replace(wanted, mesh=MeshPlan(ports)))
    assert keeper.restore(spark.host) == []
    spark.write(f"/sys/class/net/{P0}/mtu", 9000)
    assert "has MTU 9000, not 1500" in keeper.restore(spark.host)[0]


def test_a_bare_far_end_gets_the_files_subnets_and_mtu(read):
    hosts = vendor_pair(read) | {"b": surveys_for(["a1-b1"])["b"]}
    ours = plan_run(hosts).desired["b"].addresses
    assert [(one.ipv4, one.mtu) for one in ours.values()] == [
        ("192.0.2.2/24", 1500),
        ("198.51.100.2/24", 1500),
    ]


def test_unequal_ends_are_refused_by_name(read):
    hosts = vendor_pair(read)
    update_port(hosts, "b", P1, mtu=9000)
    assert refusal(hosts) == (
        f"a: {P1} has MTU 1500, and b {P1} on the same link has 9000.\n"
        f"  Remedy: Give both ends the same MTU. {OFFER}"
    )


@pytest.mark.parametrize(("cables", "expected"), [(["a0-b0"], 1500), (RING, 9000)])
def test_a_link_that_was_set_up_by_hand_keeps_its_mtu_unless_a_relay_outgrows_it(cables, expected):
    hosts = surveys_for(cables, addressed=True)
    for name in hosts:
        for netdev in NETDEVS:
            update_port(hosts, name, netdev, mtu=1500)
    planned = plan_run(hosts)
    assert set(mtus(planned, "a")) == {expected}
    assert plan_run(applied(planned, hosts)).desired == planned.desired


def test_a_files_mtu_that_a_relay_outgrows_is_refused_with_each_way_on():
    def ring(**variables):
        hosts = surveys_for(RING, addressed=True, **variables)
        for name in hosts:
            update(hosts, name, claims={netdev: [FILE] for netdev in NETDEVS}, movable={FILE: []})
            for netdev in NETDEVS:
                update_port(hosts, name, netdev, mtu=1500)
        return hosts

    assert (
        f"relayed packets need at least 4200.\n"
        f"  Remedy: Give it MTU 9000, or set roce_mesh_relays: false. {OFFER}" in refusal(ring())
    )
    assert mtus(plan_run(ring(relays=False)), "c") == [1500] * 4
    taken = plan_run(ring(take_over=True))
    assert mtus(taken, "c") == [9000] * 4
    assert taken.desired["a"].addresses[P0].ipv4 == "10.1.0.1/24"


def test_the_vendors_script_is_taken_over_with_one_variable(read):
    assert all(OFFER in remedy for remedy in refusal(vendor_script(read)).splitlines()[1::2])
    planned = plan_run(vendor_script(read, take_over=True))
    wanted = planned.desired["b"]
    assert wanted.take_over == {FILE: NETDEVS}
    assert [(one.ipv4, one.mtu) for one in wanted.addresses.values()] == [
        ("192.0.2.21/24", 9000),
        ("10.222.0.2/24", 9000),
    ]
    afterwards = plan_run(applied(planned, surveys_for(["a0-b0"]))).desired["b"]
    assert afterwards == replace(wanted, take_over={})


def test_link_local_addresses_are_taken_over_with_one_variable(read):
    seen = read((CASES / "vendor-link-local.yaml").read_text())
    said = refusal(with_files(["a0-b0"], seen))
    assert f"a: {P0} is also configured by {FILE}" in said
    assert OFFER in said
    assert plan_run(with_files(["a0-b0"], seen, take_over=True)).desired["a"].take_over == {FILE: [P0, P1]}


def test_a_leased_address_is_not_made_a_fixed_one(read):
    hosts = vendor_pair(read, take_over=True)
    for name in hosts:
        update(hosts, name, leased=[P1])
    assert plan_run(hosts).desired["a"].addresses[P1].ipv4 == "10.222.0.1/24"


def test_a_fault_that_taking_over_would_not_mend_does_not_offer_it(read):
    hosts = vendor_pair(read)
    update_port(hosts, "a", P1, mac="03:00:00:00:00:01")
    assert "take_over" not in refusal(hosts)


AUTOMATIC = (CASES / "saved-automatic-profile.yaml").read_text()
KEYFILE = f"[connection]\ninterface-name={P1}\nautoconnect-priority=-999\n[ipv4]\nmethod=auto\n"
PROFILE = "/etc/NetworkManager/system-connections/Wired connection 1.nmconnection"


@pytest.mark.parametrize(
    ("file", "text", "is_the_users"),
    [
        ("/etc/netplan/90-NM-1.yaml", AUTOMATIC, False),
        ("/run/netplan/90-NM-1.yaml", AUTOMATIC, False),
        ("/etc/netplan/90-NM-1.yaml", AUTOMATIC.replace("dhcp4: true", "addresses: [192.0.2.1/24]"), True),
        ("/etc/netplan/90-NM-1.yaml", AUTOMATIC.replace('"-999"', '"999"'), True),
        (PROFILE, KEYFILE, False),
        (PROFILE, KEYFILE.replace("auto\n", "manual\naddress1=192.0.2.1/24\n"), True),
    ],
)
def test_an_automatic_profile_gives_way_until_the_user_makes_it_theirs(read, file, text, is_the_users):
    assert read(text, file)["claims"][P1] == ([file] if is_the_users else [])


@pytest.mark.parametrize(
    ("file", "text", "others"),
    [
        (FILE, f'\ufeffnetwork:\r\n  ethernets: {{"{P0}": {{}}}}\r\n', []),
        (FILE, f"{ETHERNETS}    {P0}: {{}}\n    enP7s7: {{dhcp4: true}}\n", ["enP7s7"]),
        (FILE, f"{ETHERNETS}    {P0}: {{}}\n    unplugged0: null\n", ["unplugged0"]),
        (FILE, f"{ETHERNETS}    {P0}: {{}}\n  wifis:\n    wlP9s9: {{}}\n", ["wlP9s9"]),
        (FILE, f"network:\n  vlans:\n    v5: {{id: 5, link: {P0}}}\n", ["v5"]),
        (FILE, f"{ETHERNETS}    all: {{match: {{name: 'en*'}}}}\n", ["enP7s7"]),
        (FILE, f"{ETHERNETS}    cx7: {{match: {{name: 'en*np?'}}}}\n", []),
        (FILE, f"{ETHERNETS}    cx7: {{match: {{macaddress: 02:00:00:00:00:01}}}}\n", []),
        (
            FILE,
            f"{ETHERNETS}    {P0}: {{}}\n    lan: {{match: {{macaddress: 02:00:00:00:07:07}}}}\n",
            ["lan"],
        ),
        (
            FILE,
            f"{ETHERNETS}    x: {{match: {{macaddress: 02:00:00:00:00:01}}, set-name: cx0}}\n",
            ["the name cx0"],
        ),
        (FILE, f"{ETHERNETS}    {P0}: {{}}\n  renderer: networkd\n", []),
        (
            FILE,
            f"{ETHERNETS}    {P0}: {{}}\n  renderer: NetworkManager\n",
            ["the renderer of every interface"],
        ),
        (FILE, f"{ETHERNETS}    {P0}: [\n", None),
        ("/lib/netplan/40.yaml", f"{ETHERNETS}    {P0}: {{}}\n", None),
        ("/etc/network/interfaces", f"iface {P0} inet static\n", None),
        (PROFILE, f"[connection]\ninterface-name={P0}\n", []),
        ("/etc/systemd/network/80.network", f"[Match]\nName={P0} {P1}\n", []),
        ("/etc/systemd/network/80.network", f"[Match]\nName={P0} usb0\n", ["usb0"]),
        ("/etc/systemd/network/80.network", "[Match]\nName=en*\n", ["enP7s7"]),
    ],
)
def test_a_file_that_configures_anything_else_is_refused_even_then(read, file, text, others):
    seen = read(text, file)
    assert seen["movable"].get(file) == others
    hosts = with_files(["a0-b0"], seen, take_over=True)
    if others == []:
        assert list(plan_run(hosts).desired["a"].take_over) == [file]
    else:
        assert f"a: roce_mesh_take_over will not set {file} aside" in refusal(hosts)
        assert "take_over" not in refusal(with_files(["a0-b0"], seen))


def test_an_rdma_port_that_leads_elsewhere_is_another_interface(read):
    hosts = vendor_script(read, take_over=True)
    update_port(hosts, "a", P1, state="up")
    assert f"aside: it also configures {P1}." in refusal(hosts)


@pytest.fixture
def take(spark, wanted):
    """Writes the vendor's file, and returns the stage that takes it over."""
    spark.answers |= {
        "netplan": Completed(0),
        "systemd-networkd": Completed(0, "ActiveState=active\n"),
        "networkctl": Completed(0, "".join(f"3 {name} ether routable configured\n" for name in NETDEVS)),
    }
    spark.write(FILE, f"\ufeff# mine\r\n{ETHERNETS}    {P0}: {{}}")
    spark.host.path(FILE).chmod(0o640)
    return lambda **options: spark.call(
        "address", replace(wanted, take_over={FILE: [P0]}), spark.context(**options)
    )


def state_of(spark):
    path = spark.host.path(FILE)
    return path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns, [*path.parent.iterdir()]


def test_removal_puts_the_file_back_byte_for_byte(spark, stages, take):
    before = state_of(spark)
    take(check_mode=True)
    assert state_of(spark) == before
    take()
    assert not any(claims.by_port(spark.host, list(sysfs.find(spark.host, {}))).values())
    assert stages("address") == []
    assert FILE in stages("remove")
    assert state_of(spark) == before


def test_an_address_that_carries_an_nfs_mount_stays(spark, wanted, stages, take):
    ours = {netdev: replace(one, adopted=False) for netdev, one in wanted.addresses.items()}
    spark.write("/proc/net/tcp", "heading\n0: 0100010A:0300 0200010A:0801 01 0:0 0:0 0 0\n")
    spark.call("address", replace(wanted, addresses=ours, take_over={FILE: [P0]}))
    with pytest.raises(Problem, match=r"an NFS mount runs over 10\.1\.0\.1"):
        stages("remove")


def test_a_host_that_ansible_does_not_reach_again_puts_the_file_back_by_itself(spark, take):
    before = state_of(spark)
    take()
    assert not spark.host.path(FILE).exists()
    time.sleep(121)
    keeper.restore(spark.host)
    assert state_of(spark) == before


def test_nothing_is_taken_over_under_running_work_even_without_an_address(spark, take):
    spark.ports[P0]["ipv4"] = None
    spark.start_process(7, "sglang", P0)
    with pytest.raises(Problem, match=f"Will not change the address of {P0}: RDMA is in use"):
        take()
    assert spark.host.path(FILE).exists()


def test_a_file_that_is_written_anew_overwrites_nothing_and_is_not_overwritten(spark, stages, take):
    first = spark.host.read(FILE)
    take()
    spark.write(FILE, "another")
    for change in (take, lambda: stages("remove")):
        with pytest.raises(Problem, match="was written anew"):
            change()
    assert (spark.host.read(takeover.aside(FILE)), spark.host.read(FILE)) == (first, "another")


def test_a_released_record_of_addresses_is_left_working(spark, stages, take):
    stages("address", "tune")
    record = json.loads(spark.host.read(layout.ADDRESSES))
    del record["set_aside"]
    for entry in record["ports"].values():
        del entry["mtu"]
    spark.write(layout.ADDRESSES, json.dumps(record))
    spark.start_process(7, "sglang", P0)
    spark.calls.clear()
    stages("address")
    assert not spark.ran("reconfigure")
