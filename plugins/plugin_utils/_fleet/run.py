"""What a planning step sees and does. It runs once for all hosts, and gives each host its stages."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from ...module_utils._host.stages import Effect, Reply, Request, Stage
from ...module_utils._host.stamp import Stamp
from .._problems import HostProblem, refuse_any
from .._reports.output import Output
from .._reports.report import Report
from . import inventory, registry
from .inventory import Connection, Inventory, Members
from .store import Store

Kept = TypeVar("Kept")
# Every subject has this stage. It fails its host with a message.
FAIL: Stage[str, None] = Stage("fail", Effect.NONE)


class HasState(Protocol):
    @property
    def state(self) -> str: ...


SettingsT = TypeVar("SettingsT", bound=HasState)


@dataclass(frozen=True)
class Outcome:
    """Of one stage on one host."""

    reply: Any = None
    error: str | None = None


@dataclass
class Run(Generic[SettingsT]):
    subject: str
    # The hosts that are still in the play, in its order.
    hosts: list[str]
    # Of those, and of any that have dropped out since the settings were read.
    settings: Mapping[str, SettingsT]
    connections: Mapping[str, Connection]
    inventory: Inventory
    check_mode: bool
    output: Output
    store: Store
    # Each stage's request for each host. They hold until the next step.
    given: dict[Stage[Any, Any], dict[str, Any]] = field(default_factory=dict)
    # For the role to register.
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def common(self) -> SettingsT:
        """The first host's settings, for those that are the same on all."""
        return self.settings[self.hosts[0]]

    def members(self, *groups: str) -> Members:
        states = {host: settings.state for host, settings in self.settings.items()}
        variable = f"{registry.SUBJECTS[self.subject].role}_state"
        return inventory.members(self.inventory, list(groups), states, variable)

    def refuse_outsiders(self, group: str) -> None:
        listed = set(self.inventory.groups.get(group, []))
        remedy = "Add it to that group, or give each group a play of its own."
        refuse_any(
            HostProblem(host, f"It is not in {group}.", remedy) for host in self.hosts if host not in listed
        )

    def give(self, stage: Stage[Request, Any], requests: Mapping[str, Request]) -> None:
        """The role's task for a stage is skipped on every host that was not given it."""
        if requests:
            self.given.setdefault(stage, {}).update(requests)

    def give_each(self, stage: Stage[Request, Any], hosts: Iterable[str], request: Request) -> None:
        self.give(stage, dict.fromkeys(hosts, request))

    def replies(self, stage: Stage[Any, Reply]) -> dict[str, Reply]:
        """Of the hosts that are still in the play, from the last time that the stage was given."""
        outcomes = self._outcomes(stage, self.hosts)
        return {host: outcome.reply for host, outcome in outcomes.items() if outcome.error is None}

    def errors(self, stage: Stage[Any, Any]) -> dict[str, str]:
        """Of the hosts on which the stage failed, or that could not be reached for it."""
        outcomes = self._outcomes(stage, self.settings)
        return {host: outcome.error for host, outcome in outcomes.items() if outcome.error is not None}

    def others_have_claimed(self) -> bool:
        """Whether another subject has changed the budget of one of these hosts, during this run."""
        others = [self.store.part(name, "claims") for name in registry.SUBJECTS if name != self.subject]
        return any(claims.get(host) for claims in others for host in self.hosts)

    def stamp(self, host: str, home: str | None) -> Stamp | None:
        """From the host's last reply to any subject during this run, if it has given one."""
        found: Stamp | None = self.store.part("stamps").get(f"{host} {home}")
        return found

    def keep(self, value: object) -> None:
        """For a later step, which recalls it by its class."""
        self.store.part(self.subject).put(type(value).__qualname__, value)

    def recall(self, kind: type[Kept]) -> Kept:
        value = self.store.part(self.subject).get(kind.__qualname__)
        assert isinstance(value, kind)
        return value

    def publish(self, report: Report) -> None:
        """For the role to register, and for the playbook to print and save at its end."""
        self.result["report"] = report.as_dict()
        self.store.put("reports", {**(self.store.get("reports") or {}), self.subject: report})

    def _outcomes(self, stage: Stage[Any, Any], hosts: Iterable[str]) -> dict[str, Outcome]:
        stored = self.store.part(self.subject, "outcomes", stage.name)
        found = ((host, stored.get(host)) for host in hosts)
        return {host: outcome for host, outcome in found if outcome}
