"""Who saves, stops, starts and goes back."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.budget import Claim
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import Preview
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import rollout
from tests.unit.llm.hosts import observed, three_hosts

DESIRED = three_hosts().desired
NODES = {name: desired.node for name, desired in DESIRED.items()}
some = st.sets(st.sampled_from(["a", "bb", "ccc", "dddd"]))


@given(planned=some, had_node=some, changed=some, stopped=some, unconfirmed=some)
def test_no_worker_stops_under_its_leader_and_all_that_stops_is_saved_and_started(
    planned, had_node, changed, stopped, unconfirmed
):
    planned = planned | {"a"}
    previews = {
        name: Preview(["start"] if name in changed | stopped else [], name in changed, name in unconfirmed)
        for name in sorted(planned)
    }
    work = rollout.review("a", previews, sorted(had_node))
    stopping = {*work.stopping, *(["a"] if work.stops_leader else [])}
    assert stopping == (planned & changed | {"a"} if planned & changed else set())
    assert "a" not in work.stopping
    assert set(work.starting) == stopping | planned & stopped
    is_change = bool(planned & (changed | unconfirmed))
    assert set(work.saving) == (planned | had_node if is_change else set())
    assert set(work.confirming) == (planned if is_change else set())


def test_a_removal_stops_the_leader_and_saves_nothing():
    work = rollout.review("a", {}, NODES)
    assert work.stops_leader
    assert work.saving == work.starting == work.running == []


@given(saved=some, had_none=some, moved=some, faults=st.lists(st.sampled_from(["No.", "Never."])))
def test_all_go_back_or_none_and_only_after_a_fault(saved, had_none, moved, faults):
    earlier = {name: None if name in had_none else NODES.get(name) for name in saved}
    seen = {name: observed(9 if name in moved else len(name)) for name in saved}
    verdict = rollout.judge("a", faults, earlier, seen)
    assert verdict.goes_back == (bool(faults) and set(NODES) <= saved - had_none - moved)
    assert sorted(verdict.causes.split()) == sorted(set(faults))


@pytest.mark.parametrize(
    ("name", "drift"),
    [
        ("a", {"preview": Preview([], is_serving=False)}),
        ("a", {"stored": replace(DESIRED["a"], plan=None)}),
        ("bb", {"preview": Preview(["start"])}),
        ("bb", {"preview": None}),
        ("bb", {"stored": replace(DESIRED["bb"], claim=Claim())}),
        ("spare", {"stored": DESIRED["bb"]}),
        ("spare", {"preview": Preview(["retire"])}),
    ],
)
def test_any_drift_takes_the_long_way(name, drift):
    seen = {
        host: observed(
            len(host), NODES.get(host), stored=DESIRED.get(host), preview=Preview([], is_serving=host == "a")
        )
        for host in [*NODES, "spare"]
    }
    assert rollout.is_converged(DESIRED, seen)
    assert not rollout.is_converged(DESIRED, {**seen, name: replace(seen[name], **drift)})
