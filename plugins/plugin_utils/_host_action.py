"""Steps that run modules on their host: as many as the work turns out to need."""

from __future__ import annotations

from typing import Any

from ..module_utils._host.problem import Problem
from ._action import ControllerAction, Values
from ._problems import Refusal, refusal


class ModuleFailed(Refusal):
    """A module's own message, which has its remedy."""

    def __init__(self, host: str, result: Values) -> None:
        super().__init__([])
        cause = result.get("msg") or result.get("exception") or "A module failed without a word."
        self.args = (f"{host}: {cause} {result.get('module_stderr', '')}".strip(),)


class HostAction(ControllerAction):
    _requires_connection = True

    def perform(self, arguments: Values) -> Values:
        self.host: str = self.variables["inventory_hostname"]
        self._outcome: Values = {"changed": False, "diff": []}
        try:
            result = self.on_host(arguments)
        except Problem as problem:
            raise refusal(self.host, [problem]) from None
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return {**self._outcome, **result}

    def on_host(self, arguments: Values) -> Values:
        raise NotImplementedError

    def module(self, name: str, /, **arguments: Any) -> Values:
        """What it changes counts as this step's change."""
        result = self.try_module(f"meshfleet.compute.{name}", arguments)
        if result.get("failed"):
            raise ModuleFailed(self.host, result)
        self._outcome["changed"] |= result.get("changed", False)
        self._outcome["diff"] += result.get("diff", [])
        if result.get("warnings"):
            self._outcome["warnings"] = [*self._outcome.get("warnings", []), *result["warnings"]]
        return result

    def try_module(self, name: str, arguments: Values) -> Values:
        return dict(self._execute_module(name, arguments, task_vars=self.variables))

    def remote_scratch(self, name: str) -> str:
        if not self._connection._shell.tmpdir:
            self._make_tmp_path()
        return str(self._connection._shell.join_path(self._connection._shell.tmpdir, name))

    def send(self, file: object, name: str) -> str:
        """Copy a controller's file to the host, for the length of this step."""
        return str(self._transfer_file(str(file), self.remote_scratch(name)))
