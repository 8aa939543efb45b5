"""Which nodes send packets to which, and what counts as a pass."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._tailscale.contract import Observed
from ansible_collections.meshfleet.compute.plugins.plugin_utils._tailscale import report, steps

RUNNING = Observed("Running", "100.64.0.1", None, None, False)


@given(st.integers(2, 40))
def test_every_node_is_tried_from_both_ends_and_by_few_others(size):
    hosts, pings = [f"h{number}" for number in range(size)], {}
    run = SimpleNamespace(
        settings={
            host: SimpleNamespace(state="absent" if host == "left" else "present")
            for host in [*hosts, "left"]
        },
        replies=lambda _: dict.fromkeys([*hosts, "left"], RUNNING),
        give=lambda _, requests: pings.update(requests),
    )
    steps.plan_proof(run)
    assert sorted(pings) == sorted(hosts)
    for host, peers in pings.items():
        assert len(peers) == min(size - 1, steps.MOST_PEERS)
        assert all(host in pings[peer] for peer in peers)


def test_a_pair_fails_only_if_neither_end_gets_through():
    observed = {**dict.fromkeys("abc", RUNNING), "d": Observed("Stopped", None, None, None, False)}
    pings = {"a": {"b": None, "c": None}, "b": {"a": 0.0, "c": 1.0}, "c": {"a": None, "b": 1.0}}
    assert [(one.host, one.cause) for one in report.proof(observed, {}, pings).problems] == [
        ("d", "Tailscale is in state Stopped."),
        ("a", "No traffic passes over the tailnet between it and c."),
    ]
