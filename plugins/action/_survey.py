from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._host import messages
from ..module_utils._survey import contract
from ..plugin_utils._diagnosis import gathering, inventory_secrets
from ..plugin_utils._diagnosis.task import hide_raw_replies
from ..plugin_utils._fleet import absence
from ..plugin_utils._fleet.action import remote_of, run_store
from ..plugin_utils._fleet.remote import Remote, StageFailed

Values = dict[str, Any]


class ActionModule(ActionBase):
    """The stages of a playbook that belong to no subject. A host that cannot be asked stays in the run."""

    def run(self, tmp: None = None, task_vars: Values | None = None) -> Values:
        super().run(tmp, task_vars)
        remote = remote_of(self, task_vars or {}, "_survey")
        stage = {"remains": self._remains, "system": self._system}[self._task.args["stage"]]
        result: Values = {"changed": False}
        try:
            stage(remote, result)
        except (AnsibleError, StageFailed) as error:
            result.update(error=str(error), is_unreachable=isinstance(error, AnsibleConnectionFailure))
        finally:
            remote.close()
        return result

    def _remains(self, remote: Remote, result: Values) -> None:
        if absent := absence.marked(run_store()).get(remote.host):
            result["remains"] = remote.call(contract.REMAINS, absent)

    def _system(self, remote: Remote, result: Values) -> None:
        """Its result has secrets, so the task needs no_log."""
        hide_raw_replies(self)
        result["secrets"] = list(inventory_secrets.of_host(self, remote.variables).items())
        result["system"] = messages.dumps(
            remote.call(contract.SYSTEM, gathering.wanted(run_store(), remote.host))
        )
