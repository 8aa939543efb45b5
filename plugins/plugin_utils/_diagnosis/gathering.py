"""What diagnose.yml collects while the roles run in check mode."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...module_utils._host import messages
from ...module_utils._survey import secrets
from ...module_utils._survey.contract import Wanted
from .._fleet import registry
from .._fleet.store import Store

OUR_UNITS = "meshfleet-*"


@dataclass(frozen=True)
class Gathering:
    """Kept in the run's store, from `begin` to `end`."""

    store: Store

    @classmethod
    def of(cls, run_store: Store) -> Gathering:
        return cls(run_store.part("diagnosis"))

    @property
    def is_on(self) -> bool:
        return self.store.has("on")

    def begin(self) -> None:
        self.store.put("on", True)

    def end(self) -> None:
        self.store.clear()

    def add_calls(self, host: str, calls: list[dict[str, Any]]) -> None:
        """`host` is the task's. A delegated call names another."""
        self._add("calls", host, calls)

    def add_failure(self, host: str, task: str, error: str) -> None:
        if error not in (failure["error"] for failure in self.read("failures", [host])):
            self._add("failures", host, [{"host": host, "task": task, "error": error}])

    def note_silence(self, host: str, error: str) -> None:
        self.store.part("silent").put(host, error)

    def silence_of(self, host: str) -> str | None:
        """Why it could not be reached earlier. Each further try would cost a time-out."""
        error: str | None = self.store.part("silent").get(host)
        return error

    def read(self, kind: str, hosts: Iterable[str]) -> list[dict[str, Any]]:
        """The calls or the failures."""
        return [entry for host in hosts for entry in self.store.part(kind).get(host) or []]

    def _add(self, kind: str, host: str, entries: list[dict[str, Any]]) -> None:
        # A file for each host, since their tasks run side by side.
        self.store.part(kind).put(host, [*self.read(kind, [host]), *entries])


def describe_call(
    stage: str, request: object, answer: dict[str, Any], sent: dict[str, str]
) -> dict[str, Any]:
    """One call of a stage, as JSON. `sent` are the secrets that it was given."""
    known: dict[str, str] = {}
    for name, text in sent.items():
        is_mapping = secrets.ENVIRONMENT.search(name) and text.startswith("{")
        secrets.take_out(json.loads(text) if is_mapping else text, known, name, is_secret=not is_mapping)
    outcome = {"error": answer.get("msg")} if answer.get("failed") else {"reply": answer.get("reply")}
    exchange = secrets.take_out({"request": json.loads(messages.dumps(request)), **outcome}, known)
    return dict(without_secrets({"stage": stage, **exchange, "record": answer.get("record")}, known))


def without_secrets(document: Any, known: dict[str, str]) -> Any:
    """A short value, such as `4096`, is hidden only in errors. Elsewhere it would garble what we parse."""
    long = {text: name for text, name in known.items() if len(text) >= 8}

    def clean(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: clean(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [clean(inner, key) for inner in value]
        is_prose = key in ("error", "stderr", "cause")
        return secrets.hide(value, known if is_prose else long) if isinstance(value, str) else value

    return clean(document)


def wanted(run_store: Store, host: str) -> Wanted:
    homes = ((run_store.part(subject).get("homes") or {}).get(host) for subject in registry.SUBJECTS)
    units = [unit for entry in registry.SUBJECTS.values() for unit in entry.other_units]
    return Wanted(sorted(set(filter(None, homes))), [OUR_UNITS, *units])


def hosts_with_root(run_store: Store, groups: dict[str, list[str]], roles: list[str]) -> list[str]:
    """Those on which one of these roles takes root. Elsewhere, such as at a Slurm site, sudo is not tried."""
    found: set[str] = set()
    for subject, entry in registry.SUBJECTS.items():
        if entry.role in roles:
            homes = run_store.part(subject).get("homes") or {}
            found.update(
                host for group in entry.groups for host in groups.get(group, []) if not homes.get(host)
            )
    return sorted(found)
