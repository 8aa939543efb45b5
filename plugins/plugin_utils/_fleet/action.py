"""The action plugin behind every task of a subject's role.

With `step` it plans, once for all hosts. With `stage` it does on its host what the last step gave that host.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ...module_utils._host.problem import Problem
from .._diagnosis.gathering import Gathering
from .._diagnosis.task import RecordedTask, hide_raw_replies
from .._problems import HostProblem, Refusal
from .._reports.output import Output
from .inventory import Inventory
from .remote import Remote, StageFailed
from .run import FAIL, Outcome, Run
from .settings import SettingsReader
from .store import Store
from .subject import Subject
from .sudo import recognise_sudo_rs
from .templating import plain, render

Values = dict[str, Any]


def run_store() -> Store:
    return Store(Path(constants.DEFAULT_LOCAL_TMP, "meshfleet"))


def output_of(action: Any, variables: Values) -> Output:
    folder = action._templar.template(variables.get("meshfleet_output", "meshfleet-output"))
    return Output(
        folder=Path(folder).expanduser().absolute(),
        check_mode=action._task.check_mode,
        show=action._display.display,
        warn=action._display.warning,
    )


def remote_of(
    action: Any,
    variables: Values,
    module: str,
    *,
    home: str | None = None,
    secret: Callable[[str], str | None] = lambda _: None,
) -> Remote:
    """The task's host, for the stages of one of our modules."""
    recognise_sudo_rs(action._connection)
    return Remote(
        host=variables["inventory_hostname"],
        action=action,
        variables=variables,
        module=f"meshfleet.compute.{module}",
        home=home,
        secret=secret,
        output=output_of(action, variables),
        shared_folder=run_store().part(module.removeprefix("_")).folder,
    )


class SubjectAction(ActionBase):
    SUBJECT: ClassVar[Subject[Any]]

    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        super().run(tmp, task_vars)
        self._variables: Values = task_vars or {}
        self._store = run_store().part(self.SUBJECT.name)
        self._recorded = self._as_recorded()
        return self._recorded.run(self._run) if self._recorded else self._run()

    def _as_recorded(self) -> RecordedTask | None:
        """None unless diagnose.yml runs the role."""
        gathering, host = Gathering.of(run_store()), self._variables["inventory_hostname"]
        if not gathering.is_on:
            return None
        hide_raw_replies(self)
        return RecordedTask(
            gathering,
            self._store,
            subject=self.SUBJECT.name,
            name=self._task.args.get("step") or self._task.args["stage"],
            host=host,
            reached=self._task.delegate_to or host,
            is_preview=self._templar.template(self._variables.get("__meshfleet_entry")) == "main",
        )

    def _run(self) -> Values:
        if self._task.args.get("step") != "validate" and not self._store.has("settings"):
            cause = f"The role {self.SUBJECT.role} has not checked its variables in this run."
            return {
                "failed": True,
                "msg": str(Problem(cause, "Run its entry point validate first, or main.")),
            }
        if "stage" in self._task.args:
            return self._do_stage(self._task.args["stage"])
        try:
            return self._do_step(self._task.args["step"])
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}

    def _do_step(self, name: str) -> Values:
        subject, variables = self.SUBJECT, self._variables
        if name == "validate":
            self._refuse_free_strategy()
            self._store.clear()
            self._store.put("settings", SettingsReader(subject, self, variables).read())
        settings, connections = self._store.get("settings")
        run = Run(
            subject=subject.name,
            hosts=self._hosts_in_play(settings),
            settings=settings,
            connections=connections,
            inventory=Inventory(
                variables["groups"],
                variables["ansible_play_hosts_all"],
                lambda host, variable: variables["hostvars"][host].get(variable),
            ),
            check_mode=self._task.check_mode,
            output=output_of(self, variables),
            store=run_store(),
        )
        if name == "validate":
            self._store.put("hosts", run.hosts)
            self._store.put("homes", {host: subject.home(own) for host, own in settings.items()})
        self._store.part("requests").clear()
        getattr(subject.steps, name)(run)
        for stage, requests in run.given.items():
            self._store.part("outcomes", stage.name).clear()
            for host, request in requests.items():
                self._store.part("requests", stage.name).put(
                    host, (stage, request, subject.home(settings[host]))
                )
        return {"changed": False, "stages": [stage.name for stage in run.given], **run.result}

    def _hosts_in_play(self, settings: Values) -> list[str]:
        hosts = [host for host in self._variables["ansible_play_hosts"] if host in settings]
        if self._recorded:
            hosts = [host for host in hosts if not self._recorded.has_dropped(host)]
            if not hosts:
                raise Refusal(
                    [
                        HostProblem(
                            "all", "No host is left for this role.", "Wake its hosts, or mend what failed."
                        )
                    ]
                )
        return hosts

    def _refuse_free_strategy(self) -> None:
        """A step must wait for the stages before it, on all hosts."""
        strategy = self._task.get_play().strategy
        if strategy.endswith(("free", "host_pinned")):
            cause = f"The role {self.SUBJECT.role} cannot run with the strategy {strategy}."
            raise Refusal([HostProblem("all", cause, "Give its play `strategy: linear`.")])

    def _do_stage(self, name: str) -> Values:
        if name not in self.SUBJECT.stage_names:
            return {"failed": True, "msg": f"The contract of {self.SUBJECT.name} has no stage {name}."}
        host, outcomes = self._variables["inventory_hostname"], self._store.part("outcomes", name)
        given = self._store.part("requests", name).get(host)
        if not given:
            return {
                "changed": False,
                "skipped": True,
                "skip_reason": "The plan has no such work for this host.",
            }
        stage, request, home = given
        if stage == FAIL:
            return {"failed": True, "msg": request}
        remote = remote_of(self, self._variables, f"_{self.SUBJECT.name}", home=home, secret=self._secret)
        transfer = self.SUBJECT.transfers.by_name.get(name)
        try:
            if self._recorded:
                self._recorded.raise_if_silent()
                remote.calls = self._recorded.calls
            reply = transfer[1](remote, request) if transfer else remote.call(stage, request)
        except AnsibleConnectionFailure as error:
            outcomes.put(host, Outcome(error=str(error)))
            raise
        except (Problem, Refusal, StageFailed) as error:
            outcomes.put(host, Outcome(error=str(error)))
            # A transfer's error reads like a step's, which names the host.
            message = f"{host}: {error}" if transfer and not isinstance(error, Refusal) else str(error)
            return {**remote.result, "failed": True, "msg": message}
        finally:
            remote.close()
        if remote.budget_changed:
            self._store.part("claims").put(host, True)
        if remote.stamp and not self._task.delegate_to:
            run_store().part("stamps").put(f"{host} {home}", remote.stamp)
        if stage.returns_secret:
            return {**remote.result, "secret": reply}
        outcomes.put(host, Outcome(reply))
        return remote.result

    def _secret(self, name: str) -> str | None:
        """From the task's `secrets`, or else from the role's variable."""
        value, variable = self._task.args.get("secrets", {}).get(name), f"{self.SUBJECT.role}_{name}"
        value = value or render(self._templar, variable, self._variables.get(variable), is_secret=True)
        if not value:
            return None
        # A mapping goes as one text, or Ansible would blot each of its values, even "1", out of replies.
        return str(value) if isinstance(plain(value), str) else json.dumps(plain(value))
