"""Who mounts what from where, and what the server exports to whom."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import TAILNET, Address
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.contract import Observed, Setup
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._storage.plan import plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._storage.routes import Host
from ansible_collections.meshfleet.compute.plugins.plugin_utils._storage.settings import Settings

DEFAULTS = Settings("present", "storage", [], Setup("/fleet", False, None, []), None, 300, False)


def host(number, *, tailnet=True, fabric=(), **settings):
    addresses = [Address(f"192.168.1.{number}", "eth0", True)]
    addresses += [Address(one.partition("/")[0], "cx7") for one in fabric]
    if tailnet:
        addresses.append(Address(f"100.64.0.{number}", TAILNET))
    machine = Machine(addresses, [], {}, None, True, [])
    seen = Observed(False, None, None, False, True, machine, list(fabric), "/fleet.data")
    return Host(replace(DEFAULTS, **settings), seen)


def planned(hosts, absent=(), check_mode=False):
    return plan(hosts, server="s", absent=set(absent), check_mode=check_mode)


def after(hosts):
    """The hosts once their plan has been carried out."""
    done = planned(hosts)
    state = {"is_set_up": True, "is_published": True}
    return {
        name: replace(
            one,
            seen=replace(
                one.seen, node=done.nodes[name], export=done.export if name == "s" else None, **state
            ),
        )
        for name, one in hosts.items()
    }


def test_each_client_takes_a_cable_before_the_tailnet_and_the_server_loopback():
    done = planned(
        {
            "s": host(1, fabric=["10.222.0.1/30", "10.222.1.1/30"]),
            "neighbour": host(2, fabric=["10.222.1.2/30"]),
            "opposite": host(3, fabric=["10.222.2.1/30"]),
        }
    )
    assert {name: node.remote for name, node in done.nodes.items()} == {
        "s": "127.0.0.1:/fleet.data/files",
        "neighbour": "10.222.1.1:/fleet.data/files",
        "opposite": "100.64.0.1:/fleet.data/files",
    }
    assert done.export.addresses == ["10.222.1.2", "100.64.0.3", "127.0.0.1"]


def test_a_lan_is_used_only_when_named_for_both():
    with pytest.raises(Refusal, match="c: It shares neither the tailnet nor a fabric"):
        planned({"s": host(1), "c": host(2, tailnet=False)})
    with pytest.raises(Refusal, match="c: storage_address is set here, but not for the server"):
        planned({"s": host(1), "c": host(2, address="eth0")})
    done = planned({"s": host(1, address="192.168.1.0/24"), "c": host(2, address="eth0"), "d": host(3)})
    assert done.export.addresses == ["100.64.0.3", "127.0.0.1", "192.168.1.2"]


def test_check_mode_plans_for_hosts_that_have_not_joined_yet():
    done = planned({"s": host(1, tailnet=False), "c": host(2, tailnet=False)}, check_mode=True)
    assert (done.mounting, done.export.addresses) == (["s", "c"], ["127.0.0.1"])


def test_without_the_server_clients_keep_their_mounts_and_a_new_one_waits():
    hosts = after({"s": host(1), "c": host(2)})
    assert planned({"c": hosts["c"]}).is_converged
    done = planned({"c": hosts["c"], "new": host(3)})
    assert (done.waiting, done.mounting, done.unmounting, done.proving) == (["new"], [], [], [])


def test_a_new_path_unmounts_only_its_client():
    hosts = after({"s": host(1), "c": host(2), "d": host(3)})
    for name, cabled in {"s": host(1, fabric=["10.0.0.1/30"]), "c": host(2, fabric=["10.0.0.2/30"])}.items():
        seen = replace(hosts[name].seen, machine=cabled.seen.machine, fabric=cabled.seen.fabric)
        hosts[name] = replace(hosts[name], seen=seen)
    done = planned(hosts)
    assert (done.unmounting, done.mounting, done.proving, done.serves) == (["c"], ["c"], ["s", "c"], True)


def test_a_renamed_client_is_still_one():
    hosts = after({"s": host(1), "old": host(2)})
    assert set(planned({"s": hosts["s"], "new": hosts["old"]}).export.clients) == {"s", "new"}


def test_the_server_stays_while_a_client_sleeps_unless_told():
    server = after({"s": host(1), "c": host(2)})["s"]
    with pytest.raises(Refusal, match="c: It may still use the share on s"):
        planned({"s": server}, absent="sc")
    told = replace(server, settings=replace(DEFAULTS, interrupt_work=True))
    assert planned({"s": told}, absent="sc").leaving == ["s"]


def test_an_existing_share_is_checked_but_not_served():
    setup = replace(DEFAULTS.setup, existing=True)
    hosts = {"s": host(1, setup=setup), "c": host(2, tailnet=False, setup=setup)}
    assert (planned(hosts).export, planned(hosts).proving) == (None, ["s", "c"])
    assert planned(after(hosts), absent="sc").unmounting == []


@given(st.lists(st.sampled_from(["awake", "asleep", "absent", "absent and asleep"]), max_size=8))
def test_the_export_admits_exactly_the_hosts_that_stay(fates):
    fate = {f"c{number}": one for number, one in enumerate(fates, 2)}
    hosts = after({"s": host(1), **{name: host(int(name[1:])) for name in fate}})
    absent = [name for name in fate if "absent" in fate[name]]
    done = planned({name: one for name, one in hosts.items() if "asleep" not in fate.get(name, "")}, absent)
    assert set(done.export.addresses) == {
        "127.0.0.1",
        *(f"100.64.0.{n[1:]}" for n in fate if n not in absent),
    }
    assert done.unmounting == [name for name in fate if fate[name] == "absent"]
    assert done.is_converged == (not absent)
