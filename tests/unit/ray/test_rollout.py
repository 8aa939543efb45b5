"""When a cluster counts as converged, which nodes restart, and which changes are refused or undone."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._ray.contract import Preview
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import rollout
from tests.unit.ray.fleets import SETUP, converged, planned

NAMES = ["head", "a", "b", "c"]
UP = converged(NAMES)
some = st.sets(st.sampled_from(NAMES))


def running(names=NAMES, **settings):
    """The plan for a fleet that is up, when these of its hosts are in the run."""
    return planned(
        **{name: replace(UP[name], settings=replace(UP[name].settings, **settings)) for name in names}
    )


def previews(names, changed=()):
    return {name: Preview([], name in changed, name in changed, [], None) for name in names}


def with_preview(seen, **changes):
    return replace(seen, preview=replace(seen.preview, **changes))


def with_probes(seen, **changes):
    return with_preview(seen, probes=[replace(probe, **changes) for probe in seen.preview.probes])


DRIFT = {
    "another node": lambda seen: replace(seen, node=replace(seen.node, cpus=1)),
    "another roster": lambda seen: replace(seen, roster_digest="old"),
    "another token": lambda seen: replace(seen, token_sha256="1"),
    "not serving": lambda seen: replace(seen, preview=None),
    "pending work": lambda seen: with_preview(seen, pending=["start"]),
    "a blocked path": lambda seen: with_probes(seen, outcome="unreachable"),
    "another source": lambda seen: with_probes(seen, source="10.9.9.9"),
}


@pytest.mark.parametrize("name", ["head", "b"])
@pytest.mark.parametrize("drift", DRIFT)
def test_any_drift_on_any_host_takes_the_long_way(name, drift):
    assert rollout.converged_cluster(planned(**UP))
    drifted = replace(UP[name], seen=DRIFT[drift](UP[name].seen))
    assert not rollout.converged_cluster(planned(**{**UP, name: drifted}))


def test_a_new_token_or_a_missing_member_takes_the_long_way_and_a_sleeper_does_not():
    assert not rollout.converged_cluster(running(rotate_token=True))
    cluster = replace(UP["head"].seen.preview.cluster, missing={"c": "it has not joined"})
    head = replace(UP["head"], seen=with_preview(UP["head"].seen, cluster=cluster))
    assert not rollout.converged_cluster(planned(**{**UP, "head": head}))
    assert rollout.converged_cluster(planned(head=head, a=UP["a"], b=UP["b"]))
    assert not rollout.converged_cluster(planned(head=head, a=UP["a"], b=UP["b"], absent=["c"]))


@pytest.mark.parametrize(
    "change",
    [
        {"setup": replace(SETUP, version="2.62.0")},
        {"setup": replace(SETUP, python_version="3.13")},
        {"port": 6400},
        {"rotate_token": True},
    ],
)
def test_a_change_that_would_lock_a_member_out_needs_them_all(change):
    rollout.review(running(**change), previews(NAMES))
    for plan in (running(NAMES[:-1], **change), running(**change)):
        with pytest.raises(Refusal, match=r"^c: .* would lock it out"):
            rollout.review(plan, previews(NAMES[:-1]))


def test_any_other_change_goes_ahead_without_a_sleeper():
    work = rollout.review(running(NAMES[:-1], num_cpus=1), previews(NAMES[:-1], ["a"]))
    assert (work.restarting, list(work.previews)) == (["a"], NAMES[:-1])


def test_a_path_from_another_source_address_is_refused():
    found = {**previews(NAMES), "a": with_probes(UP["a"].seen, source="10.9.9.9").preview}
    with pytest.raises(Refusal, match=r"Set ray_node_address to 10\.9\.9\.9"):
        rollout.review(running(), found)


@given(changed=some, missing=some)
def test_only_a_changed_node_that_is_missing_undoes_a_change(changed, missing):
    plan = running()
    work = rollout.review(plan, previews(NAMES, changed))
    affected = set(NAMES) if "head" in changed else changed
    assert set(work.restarting) == affected
    verdict = rollout.judge(plan, work, dict.fromkeys(missing, "gone"))
    assert set(verdict.going_back) == (affected if changed & missing else set())
