"""From the hosts' previews to the work of a run, and from its outcome to keeping or undoing it.

A change to any host is a change to all: the leader stops first, and all go back together.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm import contract
from ...module_utils._llm.contract import Desired, Observed, Preview
from ...module_utils._llm.node import Leader, Node


@dataclass(frozen=True)
class Work:
    # The hosts that have a part in the new plan.
    running: list[str]
    # Whether the model answered before the change.
    is_serving: bool
    saving: list[str]
    stops_leader: bool
    # Workers, which stop after their leader.
    stopping: list[str]
    starting: list[str]
    confirming: list[str]


@dataclass(frozen=True)
class Verdict:
    # Why the model did not come up. Empty if it did.
    causes: str
    goes_back: bool


def is_converged(desired: Mapping[str, Desired], observed: Mapping[str, Observed]) -> bool:
    """Whether every host already has its plan, and found nothing amiss when it was observed."""
    for host, seen in observed.items():
        if seen.stored != desired.get(host) or not seen.preview or seen.preview.pending:
            return False
        if isinstance(seen.node, Leader) and not seen.preview.is_serving:
            return False
    return True


def review(leader: str, previews: Mapping[str, Preview], with_node: Iterable[str]) -> Work:
    """`previews` are of the new plan's hosts, of which a removal has none. `with_node` are the old plan's."""
    restarting = [host for host, preview in previews.items() if preview.restarts]
    switches = bool(restarting) or any(preview.is_unconfirmed for preview in previews.values())
    stops_leader = bool(restarting) or leader not in previews
    return Work(
        running=list(previews),
        is_serving=any(preview.is_serving for preview in previews.values()),
        saving=list(dict.fromkeys([*previews, *with_node])) if switches else [],
        stops_leader=stops_leader,
        stopping=[host for host in restarting if host != leader],
        starting=[
            host
            for host, preview in previews.items()
            if contract.START.name in preview.pending or (host == leader and stops_leader)
        ],
        confirming=[
            host for host, preview in previews.items() if switches or contract.CONFIRM.name in preview.pending
        ],
    )


def judge(
    leader: str, faults: list[str], earlier: Mapping[str, Node | None], observed: Mapping[str, Observed]
) -> Verdict:
    """`earlier` is what each host that is still in the run has saved."""

    def can_go_back(host: str) -> bool:
        node = earlier.get(host)
        if not node:
            return False
        return node.address in {LOOPBACK, *(entry.address for entry in observed[host].machine.addresses)}

    # Going back takes the leader and every worker that it had, each at the address that it had.
    before = earlier.get(leader)
    is_possible = isinstance(before, Leader) and all(map(can_go_back, [leader, *before.workers]))
    return Verdict(" ".join(dict.fromkeys(faults)), goes_back=bool(faults) and is_possible)
