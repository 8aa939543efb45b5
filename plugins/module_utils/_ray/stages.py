"""The steps by which a host comes to its plan. The role runs each on all hosts before the next."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from .._firewall import table
from .._host import accounts, network, packages
from .._host.changes import Changes
from .._host.host import Host
from . import account, folders, service, software, token
from .cluster import Cluster
from .layout import DRAINED, Layout
from .node import Configuration, Node
from .package_sources import PackageSources
from .software import Installer, Software

Values = dict[str, Any]
NAMES = ("preview", "install", "stop", "start", "confirm", "roll_back", "drain", "remove")
PROBE_SECONDS = 15


@dataclass(frozen=True)
class Stages:
    host: Host
    changes: Changes
    params: Values

    def preview(self) -> Values:
        """Try the paths, and find out which stages have work, by running them in check mode."""
        planned, layout, wanted = self.params["planned"], self._layout, self._wanted()
        assert self.changes.check_mode
        found: Values = {
            "probes": network.probe_all(planned["probes"], seconds=PROBE_SECONDS),
            "restarts": self._node.needs_restart(wanted),
            "switches": self._node.can_go_back(wanted)
            and (layout.previous_file.exists() or self._node.is_outdated(wanted)),
            "pending": [],
        }
        steps = {
            "install": self.install,
            "start": lambda: self._converge(wanted, restart=found["restarts"]),
            "confirm": self.confirm,
        }
        for name, step in steps.items():
            step()
            found["pending"] += [name] * bool(self.changes.diffs)
            self.changes.diffs.clear()
        if wanted.node["is_head"] and not found["pending"]:
            found["cluster"] = Cluster(self.host, layout).survey(planned["awaited"], 0)
        return found

    def install(self) -> Values:
        layout = self._layout
        # Refuse a foreign file now, and not after the download.
        for path in (layout.state, layout.launcher, layout.software):
            self.changes.claim(path)
        if not layout.home:
            accounts.create(self.host, self.changes, account.USER, layout.work)
        self.changes.directory(layout.software)
        PackageSources(self.host, self.changes, layout, self._software).converge()
        Installer(self.host, self.changes, layout, self._software).run()
        return {}

    def stop(self) -> Values:
        service.for_layout(self.host, self._layout).stop(self.changes)
        return {}

    def start(self) -> Values:
        self._converge(self._wanted(), restart=self.params["restart"])
        return {}

    def confirm(self) -> Values:
        """The cluster is up, so drop what was kept for going back."""
        self.changes.remove(self._layout.previous_file)
        software.remove_other_environments(self.changes, self._software.folder(self._layout))
        firewall = self.params["planned"]["firewall"]
        if firewall["ports"] != firewall["ports_until_confirmed"]:
            self._close("ports")
        return {}

    def roll_back(self) -> Values:
        self._node.roll_back()
        node = self._layout.stored_node() or {}
        return {"member": {"address": node["address"], "port": node["ports"]["node_manager"]}}

    def drain(self) -> Values:
        """Ray ends a drained node once it is idle, and this keeps it from joining again."""
        self.changes.file(self._layout.state / DRAINED, "")
        return {}

    def remove(self) -> Values:
        host, changes, layout = self.host, self.changes, self._layout
        service.for_layout(host, layout).remove(changes)
        changes.remove(layout.launcher)
        changes.remove(layout.software)
        warnings = folders.remove(host, changes, layout)
        accounts.remove(host, changes, account.USER)
        warnings += packages.remove_ours(host, changes, subject="ray")
        return {"warnings": warnings + ([] if layout.home else table.remove_chain(host, changes, name="ray"))}

    def _converge(self, wanted: Configuration, *, restart: bool) -> None:
        self._close("ports_until_confirmed")
        self._node.converge(wanted, restart=restart)

    def _close(self, ports: str) -> None:
        if not self._layout.home:
            planned = self.params["planned"]["firewall"]
            members = {"sources": list(self._roster.values()), "interface": planned["interface"]}
            allow = [members, *planned["others"]]
            table.ensure_chain(self.host, self.changes, name="ray", ports=planned[ports], allow=allow)

    def _wanted(self) -> Configuration:
        planned, own = self.params["planned"], token.stored(self._layout)
        # A token that is not the cluster's is replaced: on the head by a new one, elsewhere by the head's.
        kept = own if token.digest(own) == planned["token_sha256"] else token.new()
        return Configuration(
            node=planned["node"],
            environment=self._software.folder(self._layout),
            roster=self._roster,
            token=self.params["token"] or kept,
            variables=json.loads(self.params["variables"] or "{}"),
        )

    @property
    def _roster(self) -> dict[str, str]:
        return dict(json.loads(self.params["roster"]))

    @property
    def _layout(self) -> Layout:
        return Layout.at(self.params["home"])

    @property
    def _node(self) -> Node:
        return Node(self.host, self.changes, self._layout, self.params["settings"]["users"])

    @property
    def _software(self) -> Software:
        params, settings = self.params, self.params["settings"]
        return Software(
            version=settings["version"],
            python_version=settings["python_version"],
            python=params["python"],
            packages=settings["pip_packages"],
            wheelhouse_only=settings["wheelhouse_only"],
            wheelhouse=params["wheelhouse"],
            index_url=params["index_url"],
            packages_index_url=params["packages_index_url"],
            variables=json.loads(params["install_variables"] or "{}"),
        )
