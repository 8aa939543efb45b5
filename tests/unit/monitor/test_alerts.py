"""Each trouble is told once, whichever hosts are there to tell it."""

import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.webhook import Event
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import state
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor import records
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.report import Report
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.published import Cable
from tests.unit.monitor.simulation import DOWN_AFTER, Fleet

THREE = ["head", "server", "laptop"]
any_network = pytest.mark.parametrize("tailnet", [True, False], ids=["tailnet", "lan"])


@any_network
@pytest.mark.parametrize("size", [2, 3, 5])
@pytest.mark.parametrize("lost", ["a", "b"])
def test_a_host_is_told_down_and_up_once_even_if_it_is_the_sender(size, lost, tailnet):
    fleet = Fleet("abcde"[:size], tailnet=tailnet)
    fleet.down = {lost}
    assert fleet.run(DOWN_AFTER - 10) == []
    assert fleet.run(1000) == [("host_down", lost)]
    fleet.down = set()
    fleet.restart(lost)
    assert fleet.run(1000) == [("host_down", lost), ("host_up", lost)]


@any_network
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("lost", ["a", "b"])
def test_a_host_that_has_lost_its_network_reports_nobody(size, lost, tailnet):
    fleet = Fleet("abc"[:size], tailnet=tailnet)
    fleet.disconnected = {lost}
    fleet.run(1000)
    fleet.disconnected = set()
    assert fleet.run() == [("host_down", lost), ("host_up", lost)]


@pytest.mark.parametrize("lost", THREE)
def test_nor_does_one_that_is_cut_off_without_knowing(lost):
    fleet = Fleet(THREE)
    fleet.cut_off = {lost}
    fleet.run(1000)
    fleet.cut_off = set()
    assert fleet.run() == [("host_down", lost), ("host_up", lost)]


def test_what_a_lone_host_believed_and_could_not_send_is_never_sent():
    fleet = Fleet(["head", "laptop"], tailnet=False)
    fleet.cut_off = fleet.offline = {"laptop"}
    fleet.run(1000)
    fleet.cut_off = fleet.offline = set()
    assert fleet.run() == [("host_down", "laptop"), ("host_up", "laptop")]


def test_the_last_host_reports_those_that_tailscale_has_lost_too():
    fleet = Fleet(THREE)
    fleet.down = {"head", "server"}
    assert sorted(fleet.run()) == [("host_down", "head"), ("host_down", "server")]


def test_hosts_that_go_one_after_the_other_are_all_told():
    fleet = Fleet("abcd", tailnet=False)
    for lost in "abc":
        fleet.down.add(lost)
        fleet.run()
    assert fleet.told == [("host_down", lost) for lost in "abc"]


def test_one_broken_path_makes_no_second_sender():
    fleet = Fleet(THREE)
    fleet.broken_links = {frozenset(("head", "server"))}
    fleet.used["laptop"] = 95
    assert sorted(fleet.run(1000)) == [("disk_full", "laptop"), ("host_down", "server")]


def test_sleep_does_not_count_towards_a_troubles_time():
    fleet = Fleet(["laptop"])
    fleet.models["laptop"] = {"chat": state.WAITING}
    fleet.run(20)
    fleet.down = {"laptop"}
    fleet.run(1000)
    fleet.down = set()
    assert fleet.run(DOWN_AFTER - 10) == []
    assert fleet.run() == [("model_down", "laptop")]


@pytest.mark.parametrize("name", THREE)
@pytest.mark.parametrize("why", ["paused", "paused and closed at once", "removed", "may sleep", "stopped"])
def test_these_are_no_outage(name, why):
    fleet = Fleet(THREE, may_sleep=[name] if why == "may sleep" else [])
    if why == "paused":
        fleet.paused = {name}
        fleet.run(30)
    elif why in ("removed", "paused and closed at once"):
        fleet.take_leave(name)
    (fleet.stopped if why == "stopped" else fleet.down).add(name)
    assert fleet.run(1000) == []


def test_a_host_is_watched_again_after_its_pause():
    fleet = Fleet(THREE)
    fleet.take_leave("laptop")
    fleet.run()
    fleet.down = {"laptop"}
    assert fleet.run() == [("host_down", "laptop")]


def test_events_wait_for_the_receiver_in_order_and_outlive_their_sender():
    fleet = Fleet(THREE)
    fleet.receiver_is_up = False
    for used in (95, 50):
        fleet.used["server"] = used
        fleet.run()
    fleet.take_leave("head")
    fleet.down, fleet.receiver_is_up = {"head"}, True
    assert fleet.run() == [("disk_full", "server"), ("disk_ok", "server")]


def test_a_disk_at_its_limit_does_not_flap():
    fleet = Fleet(["head"])
    for used in (89, 90, 88, 91, 87, 86):
        fleet.used["head"] = used
        fleet.run()
    assert [event.message for event in fleet.events] == [
        "head: the disk at / is nearly full: 90% used, 0.0 GiB free.",
        "head: the disk at / has room again: 86% used, 0.0 GiB free.",
    ]


def test_a_model_that_loads_or_unloads_is_not_down_and_a_removed_one_is_forgotten():
    fleet = Fleet(THREE)
    for phase in (state.LOADING, state.READY, state.UNLOADED, state.FAILED, state.LOADING, state.READY):
        fleet.models["server"] = {"chat": phase}
        fleet.run()
    assert [event.details["phase"] for event in fleet.events] == [state.FAILED, state.READY]
    for models in ({"chat": state.STOPPED}, {}, {"chat": state.READY}):
        fleet.models["server"] = models
        fleet.run()
    assert fleet.told[2:] == [("model_down", "server")]


def test_a_cable_is_told_once_for_both_ends_and_not_for_a_host_that_is_down():
    def plug(here, there):
        fleet.cables = {"head": [Cable(0, here, ["x"], ["y"])], "server": [Cable(1, there, ["y"], ["x"])]}
        return fleet.run()

    fleet = Fleet(THREE)
    for links in ((False, False), (True, False), (True, True)):
        plug(*links)
    assert [event.message for event in fleet.events] == [
        f"The cable between head port 0 and server port 1 is {word}." for word in ("down", "up again")
    ]
    fleet.down = {"server"}
    assert plug(False, False)[2:] == [("host_down", "server")]


def test_each_cable_to_a_switch_is_its_hosts():
    fleet = Fleet(THREE)
    fleet.cables = {name: [Cable(0, name != "server", [name], [])] for name in THREE}
    fleet.run()
    assert [event.message for event in fleet.events] == [
        "The cable between server port 0 and the switch is down."
    ]


@settings(max_examples=60)
@given(
    st.integers(2, 5),
    st.lists(st.tuples(st.sampled_from(["power", "disk", "restart", "blip"]), st.integers(0, 4)), max_size=8),
)
def test_the_receiver_gets_exactly_what_happened(size, happenings):
    fleet, expected = Fleet("abcde"[:size]), []
    for what, index in happenings:
        name = "abcde"[index % size]
        if what == "power" and len(fleet.down | {name}) < size:
            expected.append(("host_up" if name in fleet.down else "host_down", name))
            fleet.down ^= {name}
        elif name in fleet.down:
            continue
        elif what == "disk":
            fleet.used[name] = 145 - fleet.used.get(name, 50)
            expected.append(("disk_full" if fleet.used[name] > 90 else "disk_ok", name))
        elif what == "blip":
            fleet.down.add(name)
            fleet.run(DOWN_AFTER // 2)
            fleet.down.remove(name)
        else:
            fleet.restart(name)
        assert fleet.run() == expected
    assert len({event.id for event in fleet.events}) == len(expected)


@given(st.lists(st.sampled_from(["turn", "tell", "forget"]), max_size=10), st.randoms())
def test_copies_of_any_age_merge_to_the_latest_in_any_order(history, random):
    copies = [records.Record(["a"])]
    for number, what in enumerate(history):
        last = copies[-1]
        if what != "tell":
            copies.append(last.turned(Event("kind", str(number), "text", 0) if what == "turn" else None))
        elif last.untold:
            copies.append(last.after_telling())
    sent = [Report("a", "a", records={"key": copy}).as_json() for copy in random.sample(copies, len(copies))]
    assert functools.reduce(records.merge, (Report.from_json(text).records for text in sent)) == {
        "key": copies[-1]
    }


@pytest.mark.parametrize("text", ["", "[1]", "7", '{"version": 2}', '{"version": 1, "disks": 3}'])
def test_another_programs_answer_is_no_report(text):
    with pytest.raises(ValueError):  # noqa: PT011
        Report.from_json(text)
