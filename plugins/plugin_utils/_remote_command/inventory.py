"""The hosts, and the way to each. Ansible reads the inventory and builds ssh's arguments."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# First, since it prepares the rest of Ansible.
from ansible.cli import CLI  # isort: skip
from ansible import constants, context
from ansible.cli.arguments import option_helpers
from ansible.errors import AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader
from ansible.template import Templar
from ansible.vars.hostvars import HostVars

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fleet import groups, registry
from .._fleet.open_connection import reuse_open_connection
from .._fleet.templating import plain, render
from .._problems import HostProblem, Refusal
from .target import Sudo, Target

COLLECTION = Path(__file__).resolve().parents[3]
DEFAULT_HOME = "~/.local/share/meshfleet"
NO_INVENTORY = Problem(
    "There is no inventory, or it has no hosts.",
    "Give it with -i, in ANSIBLE_INVENTORY, or in your ansible.cfg.",
)


class Inventory(CLI):
    name = "meshfleet"
    USES_CONNECTION = True

    def __init__(self, options: Sequence[str]) -> None:
        super().__init__([self.name, *options])
        try:
            self.run()
        except AnsibleError as error:
            raise _unreadable(error) from None
        if not self.groups["all"]:
            raise NO_INVENTORY
        try:
            groups.check(self.groups, registry.groups_of())
        except Refusal as refusal:
            first = refusal.problems[0]
            raise Problem(first.cause, first.remedy) from None

    def init_parser(self) -> None:
        super().init_parser()
        option_helpers.add_inventory_options(self.parser)
        option_helpers.add_connect_options(self.parser)
        option_helpers.add_runas_options(self.parser)
        option_helpers.add_runtask_options(self.parser)
        option_helpers.add_vault_options(self.parser)

    def post_process_args(self, options: Any) -> Any:
        # So that the inventory plugin is found from any folder.
        is_installed = COLLECTION.parents[1].name == "ansible_collections"
        options.collections_path = [
            str(COLLECTION.parents[2] if is_installed else COLLECTION / ".venv/collections")
        ]
        return super().post_process_args(options)

    def run(self) -> None:
        super().run()
        self._password, self._sudo_password = self.ask_passwords()
        self._loader, self._hosts, self._variables = self._play_prereqs()
        # It makes itself the variable `hostvars`.
        HostVars(inventory=self._hosts, variable_manager=self._variables, loader=self._loader)
        self.groups: dict[str, list[str]] = self._hosts.get_groups_dict()

    def members(self, roles: list[str] | None = None) -> list[str]:
        """The hosts of these roles, or of all."""
        names = registry.groups_in(self.groups, roles)
        return list(dict.fromkeys(str(host) for name in names for host in self.groups[name]))

    def named(self, names: Iterable[str]) -> list[str]:
        """The hosts that --host means."""
        found = []
        for name in names:
            if name not in self.groups["all"] and name not in self.groups:
                remedy = suggest(
                    name, [*self.groups["all"], *self.groups], "See `ansible-inventory --graph`."
                )
                raise Problem(f"The inventory has no host or group {name}.", remedy)
            if not self.groups.get(name, [name]):
                raise Problem(f"The group {name} has no host.", "Name a host.")
            found += [name] if name in self.groups["all"] else self.groups[name]
        return list(dict.fromkeys(map(str, found)))

    def targets(self, names: Iterable[str]) -> tuple[dict[str, Target], list[HostProblem]]:
        """A host whose variables are faulty keeps no other from answering."""
        logins, problems = [], []
        for name in names:
            try:
                variables = self._variables.get_vars(host=self._hosts.get_host(name))
            except AnsibleError as error:
                raise _unreadable(error) from None
            try:
                logins.append(_Login(name, variables, self._loader, self._password, self._sudo_password))
            except Problem as problem:
                problems.append(HostProblem.of(name, problem))
        on_batch_hosts = [one.connection for one in logins if one.name in self.groups.get("batch", [])]
        with ThreadPoolExecutor() as pool:
            list(pool.map(reuse_open_connection, on_batch_hosts))
        return {login.name: login.target() for login in logins}, problems


class _Login:
    def __init__(
        self,
        name: str,
        variables: dict[str, Any],
        loader: Any,
        password: str | None,
        sudo_password: str | None,
    ) -> None:
        self.name, self._variables, self._sudo_password = name, variables, sudo_password
        self._templar = Templar(loader=loader, variables=variables)
        self._home = self._value("ray_home") or self._value("meshfleet_home") or DEFAULT_HOME
        kind = self._value("ansible_connection") or context.CLIARGS["connection"]
        if kind.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.") not in ("ssh", "local"):
            raise Problem(
                f"Its connection is {kind}, and meshfleet takes only ssh and local.",
                "Log in there, and run meshfleet on the host itself.",
            )
        self.connection = connection_loader.get(kind, PlayContext(passwords={"conn_pass": password}))
        # Ansible hands --user to a connection as a task's keyword.
        self._set_options(self.connection, "connection", {"remote_user": context.CLIARGS["remote_user"]})

    def target(self) -> Target:
        connection = self.connection
        if connection.transport == "local":
            return Target(
                self.name, ["/bin/sh", "-c"], None, self._home, self._sudo, 10, has_own_timeout=True
            )
        # These are private to Ansible. The drills try them on the oldest and the newest release.
        connection.set_option("password_mechanism", "ssh_askpass")
        # The master connection's socket is named after the attribute. Without it, all hosts share one.
        host = connection.host = connection.get_option("host")
        shell = connection._build_command(connection.get_option("ssh_executable"), "ssh", "-T", "--", host)
        environment = connection._init_shm().get("env")
        if environment:
            atexit.register(connection.shm.unlink)
            if (askpass := Path(sys.executable).with_name("ansible")).is_file():
                environment["SSH_ASKPASS"] = str(askpass)
        seconds, origin = connection.get_option_and_origin("timeout")
        shell = [os.fsdecode(word) for word in shell]
        return Target(self.name, shell, environment, self._home, self._sudo, seconds, origin != "default")

    def _sudo(self) -> Sudo:
        become = become_loader.get("sudo")
        self._set_options(become, "become", {"become_pass": self._sudo_password})
        return Sudo(become.get_option("become_exe") or "sudo", become.get_option("become_pass"))

    def _set_options(self, plugin: Any, kind: str, keywords: dict[str, Any]) -> None:
        names = constants.config.get_plugin_vars(kind, plugin._load_name)
        values = {name: self._value(name) for name in names if name in self._variables}
        try:
            plugin.set_options(task_keys=keywords, var_options=values)
        except AnsibleError as error:
            raise Problem(f"Ansible refuses a variable: {error.message}", "Correct the inventory.") from None

    def _value(self, name: str) -> Any:
        return plain(render(self._templar, name, self._variables.get(name), is_secret=True))


def _unreadable(error: AnsibleError) -> Problem:
    if "vault" in str(error).lower():
        return Problem(
            f"The inventory cannot be read: {error}", "Give its password: -J, or --vault-password-file."
        )
    return Problem(f"The inventory cannot be read: {error}", "Check it with `ansible-inventory --graph`.")
