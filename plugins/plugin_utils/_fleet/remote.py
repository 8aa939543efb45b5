"""One host, for the length of one task: its stages can be called, and files sent and fetched."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ...module_utils._host import messages
from ...module_utils._host.stages import Reply, Request, Stage
from ...module_utils._host.stamp import Stamp
from .._diagnosis.gathering import describe_call
from .._reports.output import Output
from .spelling import Spelling
from .templating import render


class StageFailed(Exception):
    """With the module's own message, which has its remedy."""

    def __init__(self, result: dict[str, Any]) -> None:
        cause = result.get("msg") or result.get("exception") or "A module failed without a word."
        super().__init__(f"{cause} {result.get('module_stderr', '')}".strip())


@dataclass
class Remote:
    host: str
    # Ansible's action plugin, and the task's variables.
    action: Any
    variables: dict[str, Any]
    module: str
    home: str | None
    # A secret by its name, or None if it is not set.
    secret: Callable[[str], str | None]
    output: Output
    # A private folder on the controller that this run's hosts share. Ansible removes it at the end.
    shared_folder: Path
    # The task's result, to which each call adds.
    result: dict[str, Any] = field(default_factory=lambda: {"changed": False})
    budget_changed: bool = False
    # From the last call.
    stamp: Stamp | None = None
    # During a diagnosis: each call, with what the host ran and read for it.
    calls: list[dict[str, Any]] | None = None

    @property
    def check_mode(self) -> bool:
        return bool(self.action._task.check_mode)

    def variable(self, name: str) -> Any:
        """One of those that `Subject.unread` leaves to a transfer. None if it is not set."""
        value = render(self.action._templar, name, self.variables.get(name), is_secret=True)
        return Spelling(self.action._loader.get_text_file_contents).as_meant(value, name)

    def call(self, stage: Stage[Request, Reply], request: Request) -> Reply:
        secrets = {name: value for name in stage.secrets if (value := self.secret(name))}
        arguments = {
            "stage": stage.name,
            "request": messages.dumps({"request": request}),
            "secrets": secrets,
            "record": self.calls is not None,
            "home": self.home,
        }
        answer = self.run_module(self.module, arguments)
        if self.calls is not None and not stage.returns_secret:
            self.calls.append(describe_call(stage.name, request, answer, secrets))
        if answer.get("failed"):
            raise StageFailed(answer)
        self.budget_changed |= answer.get("budget_changed", False)
        self.stamp = messages.loads(json.dumps(answer.get("stamp")))
        return cast("Reply", messages.loads(json.dumps(answer["reply"])))

    def run_module(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        answer = dict(self.action._execute_module(name, arguments, task_vars=self.variables))
        self.result["changed"] |= answer.get("changed", False)
        for key in ("diff", "warnings", "deprecations"):
            if answer.get(key):
                self.result[key] = [*self.result.get(key, []), *answer[key]]
        if answer.get("ansible_facts"):
            self.result["ansible_facts"] = {**self.result.get("ansible_facts", {}), **answer["ansible_facts"]}
        return answer

    def scratch(self, name: str) -> str:
        """A path on the host, which goes when the task ends."""
        shell = self.action._connection._shell
        if not shell.tmpdir:
            self.action._make_tmp_path()
        return str(shell.join_path(shell.tmpdir, name))

    def send(self, file: str | Path, name: str) -> str:
        """Copy a controller's file to a scratch path, and return that."""
        return str(self.action._transfer_file(str(file), self.scratch(name)))

    def fetch(self, path: str, file: Path) -> None:
        self.action._connection.fetch_file(path, str(file))

    def close(self) -> None:
        self.action._remove_tmp_path(self.action._connection._shell.tmpdir)
