"""Which nodes restart, which changes are refused, and which are undone."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import rollout
from tests.unit.test_ray_plan import host, node, planned

NAMES = ["head", "a", "b", "c"]
some = st.sets(st.sampled_from(NAMES))


def running(names=NAMES, **settings):
    """The plan for a fleet that is up, when these of its hosts are in the run."""
    first = planned(**{name: host(number) for number, name in enumerate(NAMES, 1)})
    up = {"active": True, "serving": True, "roster": json.loads(first["roster"]), "token_sha256": "0"}
    seen = {name: {**up, "node": node(first, name)} for name in NAMES}
    return planned(**{name: host(NAMES.index(name) + 1, seen=seen[name], **settings) for name in names})


def previews(names, changed=()):
    return {
        name: {"probes": [], "restarts": name in changed, "switches": name in changed, "pending": []}
        for name in names
    }


@pytest.mark.parametrize(
    "change", [{"version": "2.62.0"}, {"python_version": "3.13"}, {"port": 6400}, {"rotate_token": True}]
)
def test_a_change_that_would_lock_a_member_out_needs_them_all(change):
    rollout.review(running(**change), previews(NAMES), head="head")
    for plan in (running(NAMES[:-1], **change), running(**change)):
        with pytest.raises(Refusal, match=r"^c: .* would lock it out"):
            rollout.review(plan, previews(NAMES[:-1]), head="head")


def test_any_other_change_goes_ahead_without_a_sleeper():
    work = rollout.review(running(NAMES[:-1], num_cpus=1), previews(NAMES[:-1], ["a"]), head="head")
    assert (work["restarting"], list(work["awaited"])) == (["a"], NAMES[:-1])


@given(changed=some, missing=some)
def test_only_a_changed_node_that_is_missing_undoes_a_change(changed, missing):
    plan = running()
    work = rollout.review(plan, previews(NAMES, changed), head="head")
    affected = set(NAMES) if "head" in changed else changed
    assert set(work["restarting"]) == affected
    verdict = rollout.judge(plan, work, {}, {"missing": dict.fromkeys(missing, "gone")}, head="head")
    assert set(verdict["going_back"]) == (affected if changed & missing else set())
