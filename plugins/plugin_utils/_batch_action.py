"""What the batch role's steps share: a host reached without root, and its jobs as planned."""

from __future__ import annotations

import base64
import shlex
from dataclasses import asdict
from pathlib import Path

from ._action import Values
from ._batch import login
from ._batch.plan import Plan, plan
from ._batch.site import Site
from ._host_action import HostAction


class BatchAction(HostAction):
    def on_host(self, arguments: Values) -> Values:
        self.settings: Values = arguments["settings"]
        self._reuse_open_connection()
        self.python = login.Python(**arguments["python"]) if arguments.get("python") else self._find_python()
        self.variables = {**self.variables, "ansible_python_interpreter": self.python.path}
        if self.python.libraries:
            self._task.environment = [{"LD_LIBRARY_PATH": self.python.libraries}]
        return {**self.work(arguments), "python": asdict(self.python)}

    def work(self, arguments: Values) -> Values:
        raise NotImplementedError

    def plan(self, **overrides: object) -> Plan:
        definitions = self.as_meant("batch_jobs") or []
        folders = [Path.cwd(), self.variables.get("inventory_dir"), self.variables["playbook_dir"]]
        home = self.settings["ray_home"]
        site = Site(
            host=self.host,
            hosts=[
                *self.variables["groups"].get(self.settings["group"], []),
                *self.variables["ansible_play_hosts_all"],
            ],
            home=self.python.home,
            is_local=self._connection.transport == "local",
            python=self.python.command,
            search=[Path(folder) for folder in folders if folder],
            fetch=self._read,
        )
        launchers = [
            f"{site.host_path(home, 'meshfleet_home')}/bin/meshfleet-run",
            "/usr/local/bin/meshfleet-run",
        ]
        site.ray_launchers.extend(launchers)
        return plan(definitions, site, output=self.output_folder, overrides=overrides)

    def _read(self, path: str) -> bytes | None:
        result = self.try_module("ansible.builtin.slurp", {"src": path})
        return None if result.get("failed") else base64.b64decode(result["content"])

    def _find_python(self) -> login.Python:
        named = self._templar.template(self.variables.get("ansible_python_interpreter", "auto"))
        named = None if named.startswith("auto") else named.removeprefix("/usr/bin/env ")
        script = login.search_script(named, self.settings["python_setup"])
        done = self._low_level_execute_command("/bin/sh", in_data=script.encode(), sudoable=False)
        return login.found_python(done["stdout"], done["stderr"], named)

    def _reuse_open_connection(self) -> None:
        """Ansible would open a connection of its own, which a second factor does not allow."""
        if self._connection.transport != "ssh":
            return
        option = self._connection.get_option
        ssh = [option("ssh_executable")]
        for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
            ssh += shlex.split(option(name) or "")
        for flag, name in (("-p", "port"), ("-l", "remote_user")):
            ssh += [flag, str(option(name))] if option(name) else []
        if socket := login.open_connection([*ssh, option("host")]):
            setting = shlex.quote(f'ControlPath="{socket.replace("%", "%%")}"')
            self._connection.set_option("ssh_args", f"-o {setting} {option('ssh_args') or ''}")


def summary(made: Plan, states: list[Values], host: str) -> Values:
    """What later steps and the report need. It is registered, so it holds no secret."""
    jobs = [
        {
            "name": one.request.job.name,
            "scheduler": one.request.job.scheduler,
            "points": one.request.job.size,
            "nodes": one.request.job.nodes,
            "layout": one.remark,
            "wanted": one.request.state,
            "fetch_to": one.fetch_to and str(one.fetch_to),
            "owner": f"{host}:{one.request.provenance['definition']['name']}",
            **state,
        }
        for one, state in zip(made.jobs, states)
    ]
    return {"jobs": jobs, "unfit": made.skipped}
