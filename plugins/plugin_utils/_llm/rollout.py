"""From the hosts' previews to the work of a run, and from its outcome to keeping or undoing it.

A change to any host of a model is a change to all its hosts, and to no other model.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm.contract import Desired, Observed, Part, Preview
from ...module_utils._llm.node import Head, Node, Nodes
from ...module_utils._llm.state import FAILED

# Each model's nodes, by slug and then by host.
Models = dict[str, dict[str, Node]]


@dataclass(frozen=True)
class Work:
    # Of the models that this run may touch.
    before: Models
    after: Models
    # Those that answered before the change.
    serving: set[str]
    # Those whose files change, or changed in a run that never finished. They are saved first.
    switching: set[str]
    stopping: set[str]
    awaited: set[str]

    @property
    def before_or_after(self) -> Models:
        slugs = {*self.before, *self.after}
        return {slug: {**self.before.get(slug, {}), **self.after.get(slug, {})} for slug in slugs}


@dataclass(frozen=True)
class Verdict:
    # By slug.
    faults: dict[str, str]
    back: set[str]
    # The nodes that the hosts end with.
    models: Models


def is_converged(
    desired: Mapping[str, Desired], observed: Mapping[str, Observed], untouched: Collection[str]
) -> bool:
    """Whether every host already has its plan, and found nothing amiss when it was observed."""
    for host, seen in observed.items():
        parts = {slug: found for slug, found in seen.parts.items() if slug not in untouched}
        stored = Desired({slug: Part(found.node, found.record) for slug, found in parts.items()}, seen.room)
        if stored != desired.get(host, Desired({}, {})) or not seen.preview or seen.preview.pending:
            return False
        if any(part.is_unconfirmed for part in seen.preview.parts.values()):
            return False
        if any(isinstance(found.node, Head) and not found.state.can_answer for found in parts.values()):
            return False
    return True


def review(
    desired: Mapping[str, Desired],
    previews: Mapping[str, Preview],
    observed: Mapping[str, Observed],
    untouched: Collection[str],
) -> Work:
    before = by_model({host: seen.nodes for host, seen in observed.items()})
    before = {slug: nodes for slug, nodes in before.items() if slug not in untouched}
    after = by_model(
        {host: {slug: part.node for slug, part in own.parts.items()} for host, own in desired.items()}
    )
    parts = [(slug, part) for preview in previews.values() for slug, part in preview.parts.items()]
    found = [
        (slug, part) for seen in observed.values() for slug, part in seen.parts.items() if slug in before
    ]
    heads = {slug: part.state for slug, part in found if isinstance(part.node, Head)}
    serving = {slug for slug, state in heads.items() if state.can_answer}
    changing = {slug for slug, part in parts if part.restarts} | (before.keys() - after.keys())
    switching = changing | {slug for slug, part in parts if part.is_unconfirmed}
    return Work(
        before=before,
        after=after,
        serving=serving,
        # When all go, there is nothing to come back to.
        switching=switching if after else set(),
        # One that has given up gets another try.
        stopping=changing | {slug for slug, state in heads.items() if state.phase == FAILED},
        awaited=after.keys()
        & (switching | (after.keys() - serving) | {slug for slug, part in found if not part.is_active}),
    )


def going_back(
    work: Work, failed: Collection[str], earlier: Models, observed: Mapping[str, Observed]
) -> set[str]:
    """`earlier` is what the hosts have saved. A model without earlier nodes goes back by being removed."""

    def can_go_back(slug: str) -> bool:
        """That takes its head and every worker that it had, each at the address that it had."""
        nodes = earlier.get(slug, {})
        heads = {host: node for host, node in nodes.items() if isinstance(node, Head)}
        hosts = [*heads, *(worker for head in heads.values() for worker in head.workers)]
        return bool(heads) and all(
            host in nodes and nodes[host].address in _addresses(observed[host]) for host in hosts
        )

    def needs_room_on(slug: str) -> set[str]:
        new = work.after.get(slug, {})
        return {
            host
            for host, node in earlier.get(slug, {}).items()
            if host not in new
            or new[host].unloads > node.unloads
            or any(size > new[host].held.get(pool, 0) for pool, size in node.held.items())
        }

    failed = work.switching.intersection(failed)
    failed_on = {host for slug in failed for host in work.after.get(slug, ())}
    replaced = {
        slug for slug in work.switching - work.after.keys() if failed_on & earlier.get(slug, {}).keys()
    }
    back = set(filter(can_go_back, failed | replaced))
    # What has taken the memory of one that comes back has to go back too.
    while more := {
        slug
        for slug in work.switching - back
        if (can_go_back(slug) or slug not in earlier)
        and any(needs_room_on(other) & work.after.get(slug, {}).keys() for other in back)
    }:
        back |= more
    return back


def by_model(nodes: Mapping[str, Mapping[str, Node | None]]) -> Models:
    """From each host's nodes."""
    found: Models = {}
    for host, own in nodes.items():
        for slug, node in own.items():
            if node:
                found.setdefault(slug, {})[host] = node
    return found


def head_of(nodes: Mapping[str, Node]) -> Head | None:
    return next((node for node in nodes.values() if isinstance(node, Head)), None)


def on_host(models: Models, host: str) -> Nodes:
    return {slug: nodes[host] for slug, nodes in models.items() if host in nodes}


def by_host(
    models: Models, slugs: Collection[str], *, kind: type | tuple[type, ...] = object
) -> dict[str, list[str]]:
    """For each host, those of these models of which it has a node of that kind."""
    found: dict[str, list[str]] = {}
    for slug in sorted(slugs):
        for host, node in models.get(slug, {}).items():
            if isinstance(node, kind):
                found.setdefault(host, []).append(slug)
    return found


def _addresses(seen: Observed) -> set[str]:
    return {LOOPBACK, *(entry.address for entry in seen.machine.addresses)}
