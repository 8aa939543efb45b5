"""Which models are saved, stopped, awaited and rolled back."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import PartPreview, Preview
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.state import State
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import rollout
from tests.unit.llm.hosts import member, observed, planned, running

HOSTS = [member("a", 64), member("bb", 64), member("ccc", 64)]
MODELS = {
    "split": {"model": "20.gguf", "hosts": ["a", "bb"], "split": {"a": 10, "bb": 10}},
    "beside": {"model": "10.gguf", "hosts": ["bb"]},
    "apart": {"model": "10.gguf", "hosts": ["ccc"]},
}
PLAN = planned(*HOSTS, models=MODELS)
SEEN = {one.name: replace(one.seen, preview=Preview([])) for one in running(HOSTS, PLAN)}
some = st.sets(st.sampled_from(sorted(MODELS)))


def review(plan, restarting=(), unconfirmed=(), seen=SEEN, untouched=()):
    previews = {
        host: Preview([], {slug: PartPreview(slug in restarting, slug in unconfirmed) for slug in own.parts})
        for host, own in plan.desired.items()
    }
    return rollout.review(plan.desired, previews, seen, untouched)


def changed(models):
    """The work that leads to these models, with those restarting whose nodes differ."""
    plan = planned(*running(HOSTS, PLAN), models=models)
    return review(plan, {slug for slug, nodes in plan.nodes.items() if nodes != PLAN.nodes.get(slug)})


def with_state(host, slug, phase):
    parts = {**SEEN[host].parts, slug: replace(SEEN[host].parts[slug], state=State(phase))}
    return {**SEEN, host: replace(SEEN[host], parts=parts)}


@given(restarting=some, unconfirmed=some)
def test_only_what_changes_stops_and_all_that_stops_is_saved_and_awaited(restarting, unconfirmed):
    work = review(PLAN, restarting, unconfirmed)
    assert work.stopping == restarting
    assert work.switching == work.awaited == restarting | unconfirmed


def test_a_model_that_has_given_up_gets_another_try_and_nothing_is_saved():
    work = review(PLAN, seen=with_state("ccc", "apart", "failed"))
    assert (work.stopping, work.awaited, work.switching) == ({"apart"}, {"apart"}, set())


def test_a_model_that_lacks_a_host_is_left_alone():
    plan = planned(*running(HOSTS, PLAN), models={"apart": MODELS["apart"]}, untouched={"split"})
    work = review(plan, untouched={"split"})
    assert (work.stopping, set(work.before)) == ({"beside"}, {"beside", "apart"})


def test_a_removal_stops_all_and_saves_nothing():
    work = rollout.review({}, {}, SEEN, ())
    assert (work.stopping, work.switching, work.awaited) == (set(MODELS), set(), set())


LARGER, SMALLER = {"model": "30.gguf"}, {"model": "5.gguf"}


@pytest.mark.parametrize(
    ("edits", "failed", "back"),
    [
        ({"beside": LARGER, "apart": LARGER}, set(), set()),
        ({"beside": LARGER, "apart": LARGER}, {"beside"}, {"beside"}),
        # The earlier one needs no memory that its neighbour has taken.
        ({"beside": LARGER, "split": {"context": 8192}}, {"beside"}, {"beside"}),
        ({"beside": SMALLER, "split": {"context": 8192}, "apart": LARGER}, {"beside"}, {"beside", "split"}),
        ({"new": {**SMALLER, "hosts": ["ccc"]}}, {"new"}, set()),
        ({"new": {**SMALLER, "hosts": ["ccc"]}, "apart": None, "beside": None}, {"new"}, {"new", "apart"}),
        ({"beside": LARGER}, {"apart"}, set()),
    ],
)
def test_a_failed_change_goes_back_with_what_has_taken_its_memory(edits, failed, back):
    kept = (name for name in {**MODELS, **edits} if edits.get(name, {}) is not None)
    work = changed({name: {**MODELS.get(name, {}), **edits.get(name, {})} for name in kept})
    earlier = {slug: nodes for slug, nodes in PLAN.nodes.items() if slug in work.switching}
    assert rollout.going_back(work, failed, earlier, SEEN) == back


def test_going_back_takes_every_earlier_host_at_its_earlier_address():
    work, earlier = review(PLAN, {"split"}), {"split": PLAN.nodes["split"]}
    assert rollout.going_back(work, {"split"}, earlier, SEEN) == {"split"}
    assert not rollout.going_back(work, {"split"}, earlier, {**SEEN, "bb": observed(9)})
    assert not rollout.going_back(work, {"split"}, {"split": {"a": earlier["split"]["a"]}}, SEEN)


@pytest.mark.parametrize(
    "drift",
    [
        with_state("a", "split", "waiting"),
        {"a": replace(SEEN["a"], parts={"split": replace(SEEN["a"].parts["split"], record=None)})},
        {"bb": replace(SEEN["bb"], preview=Preview(["start"]))},
        {"bb": replace(SEEN["bb"], preview=Preview([], {"split": PartPreview(False, True)}))},
        {"bb": replace(SEEN["bb"], preview=None)},
        {"bb": replace(SEEN["bb"], room={"CPU": 1})},
        {"spare": SEEN["ccc"]},
        {"spare": observed(5, preview=Preview(["remove"]))},
    ],
)
def test_any_drift_takes_the_long_way(drift):
    assert rollout.is_converged(PLAN.desired, SEEN, ())
    assert not rollout.is_converged(PLAN.desired, {**SEEN, **drift}, ())
