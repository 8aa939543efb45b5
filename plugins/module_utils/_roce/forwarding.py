"""Bringing routes and tc rules to a plan: all of the steps, or none."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from .._host.changes import Changes
from .._host.host import Host
from .._host.problem import Problem
from . import routes, rules
from .routes import Route
from .rules import Rule
from .users import Guard

Entry = Union[Route, Rule]
LEDGER = "forwarding"
HOOKS = ("ingress", "egress")
CARD_REFUSED = (
    "The card must take this rule: check hw-tc-offload, the steering mode and `mlnx_qos --trust=pcp`. "
    "To relay on the CPU instead, set roce_mesh_offload: false."
)


@dataclass(frozen=True)
class Step:
    old: Entry | None
    new: Entry | None

    @property
    def entry(self) -> Entry:
        entry = self.new or self.old
        assert entry
        return entry


@contextlib.contextmanager
def applied(
    host: Host,
    changes: Changes,
    guard: Guard,
    wanted: Sequence[Entry],
    possible: Callable[[Entry], bool] = lambda _: True,
) -> Iterator[None]:
    """Make the changes, and take them back if one fails or the `with` block does."""
    steps = _steps(host, changes, wanted, possible)
    for step in steps:
        if step.old and not (isinstance(step.old, Rule) and step.old.is_dead):
            doing = f"{'replace' if step.new else 'remove'} the {step.old.name}"
            guard.mesh_is_idle(doing)
            # The keeper knows of no other host's programs, so the rule itself is asked too.
            if guard.enforced and isinstance(step.old, Rule) and rules.is_relaying(host, step.old):
                raise Problem(f"Will not {doing}: it is relaying traffic.", "Let that work end first.")
    reported = len(changes.diffs)
    with contextlib.ExitStack() as undo:
        undo.callback(changes.diffs.__delitem__, slice(reported, None))
        # What is only added can always be taken back, so it goes first.
        for step in sorted(steps, key=lambda step: step.old is not None):
            if changes.note(step.entry.name, _text(step.old), _text(step.new)):
                _take(host, changes, step, undo)
        yield
        undo.pop_all()
    _tidy(host, changes, wanted)


def _key(entry: Entry) -> str:
    if isinstance(entry, Route):
        return f"route {entry.destination}"
    return f"rule {entry.netdev} {entry.hook} {entry.pref} {entry.protocol}"


def _text(entry: Entry | None) -> str:
    return shlex.join(entry.add[3:]) if entry else ""


def _found(host: Host, key: str) -> tuple[Entry | None, list[Entry]]:
    """What stands in the place that a key names, and what else competes for it."""
    kind, *place = key.split()
    if kind == "route":
        same_destination = routes.to(host, place[0])
        route = next((route for route in same_destination if not route.value("metric")), None)
        return route, [other for other in same_destination if other is not route]
    same_pref = rules.at(host, place[0], place[1], int(place[2]))
    ours = (place[3], int(place[2]), "flower")
    rule = next((rule for rule in same_pref if (rule.protocol, rule.handle, rule.words[0]) == ours), None)
    return rule, [other for other in same_pref if other is not rule]


def _steps(
    host: Host, changes: Changes, wanted: Sequence[Entry], possible: Callable[[Entry], bool]
) -> list[Step]:
    ours, steps, conflicts = set(changes.ledger.names(LEDGER)), [], []
    for entry in filter(possible, wanted):
        found, rivals = _found(host, _key(entry))
        if isinstance(entry, Rule) and entry.hook == "ingress":
            rivals += [rule for rule in rules.ahead_of(host, entry) if _key(rule) not in ours]
        if isinstance(entry, Rule) and entry.hook == "egress" and _qdisc(host, entry.netdev) == "ingress":
            conflicts.append(f"The {entry.name} needs a clsact qdisc, and the port has an ingress qdisc.")
        if found != entry or (isinstance(found, Rule) and found.is_dead):
            if found and _key(entry) not in ours:
                rivals.append(found)
            steps.append(Step(found, entry))
        conflicts += [
            f"The {entry.name} conflicts with one that meshfleet did not make: {_text(rival)}"
            + (" (not_in_hw)" if rival == entry else "")
            for rival in rivals
        ]
    if conflicts:
        raise Problem(
            "\n".join(conflicts),
            "Delete that (ip route del, tc filter delete), or give your own rule another pref.",
        )
    stale = [key for key in sorted(ours - set(map(_key, wanted))) if not key.startswith("qdisc")]
    return steps + [Step(found, None) for key in stale if (found := _found(host, key)[0])]


def _take(host: Host, changes: Changes, step: Step, undo: contextlib.ExitStack) -> None:
    def change(do: list[str], reverse: list[str]) -> None:
        remedy = CARD_REFUSED if "skip_sw" in do else "Run status.yml, which checks the ports."
        host.must(do, doing=f"change the {step.entry.name}", remedy=remedy)
        undo.callback(host.run, reverse)

    def record(key: str) -> None:
        if key not in changes.ledger.names(LEDGER):
            changes.ledger.record(LEDGER, key)
            undo.callback(changes.ledger.forget, LEDGER, key)

    if step.old:
        change(step.old.delete, step.old.add)
    if not step.new:
        return
    if isinstance(step.new, Rule) and not _qdisc(host, step.new.netdev):
        record(f"qdisc {step.new.netdev}")
        change(_clsact("add", step.new.netdev), _clsact("del", step.new.netdev))
    record(_key(step.new))
    change(step.new.add, step.new.delete)
    found, _ = _found(host, _key(step.new))
    if isinstance(found, Rule) and found.is_dead:
        raise Problem(f"The {found.name} is not_in_hw.", CARD_REFUSED)
    if found != step.new:
        raise Problem(
            f"The {step.new.name} was added, and the kernel shows: {_text(found) or 'nothing'}",
            "Check that nothing else on the host manages these ports' routes and rules.",
        )


def _tidy(host: Host, changes: Changes, wanted: Sequence[Entry]) -> None:
    needed = {*map(_key, wanted), *(f"qdisc {entry.netdev}" for entry in wanted if isinstance(entry, Rule))}
    for key in sorted(set(changes.ledger.names(LEDGER)) - needed):
        kind, netdev, *_ = key.split()
        if kind == "qdisc" and not changes.check_mode and _qdisc(host, netdev) == "clsact":
            filters = (host.run(["tc", "filter", "show", "dev", netdev, hook]).stdout for hook in HOOKS)
            if not any(map(str.strip, filters)) and changes.note(f"clsact on {netdev}", "present", "absent"):
                host.must(
                    _clsact("del", netdev), doing=f"remove clsact from {netdev}", remedy="Run this again."
                )
        changes.ledger.forget(LEDGER, key)


def _clsact(verb: str, netdev: str) -> list[str]:
    return ["tc", "qdisc", verb, "dev", netdev, "clsact"]


def _qdisc(host: Host, netdev: str) -> str | None:
    lines = host.run(["tc", "qdisc", "show", "dev", netdev]).stdout.splitlines()
    return next((kind for line in lines for kind in line.split()[1:2] if kind in ("clsact", "ingress")), None)
