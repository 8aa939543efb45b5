"""The stages in which Ansible converges a host. Every host finishes one before any starts the next."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable
from typing import Any

from .._host.changes import Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import addresses, envfiles, facts, layout, software
from .mesh import NO_PLAN, Mesh
from .users import Guard

Values = dict[str, Any]
SETTLE_SECONDS = 60


class Node:
    def __init__(self, host: Host, changes: Changes, wanted: Values, *, busy: list[str]) -> None:
        """`busy` names the RDMA users on the ring's other hosts."""
        self.host, self.changes, self.wanted = host, changes, wanted
        self.own = layout.own_changes(host, check_mode=changes.check_mode)
        self.own.diffs = changes.diffs
        old = layout.load(host, layout.PLAN) or NO_PLAN
        ports = [*old["ports"].values(), *wanted["mesh"]["ports"].values()]
        relays = old["rules"] or wanted["mesh"]["rules"]
        guard = Guard(host, sorted({port["rdma_device"] for port in ports}), busy if relays else [])
        self.mesh = Mesh(host, self.own, guard, wanted["mesh"])

    def install(self) -> Values:
        relays, marker = bool(self.mesh.plan["rules"]), self.wanted["marker"]
        return {"warnings": software.install(self.host, self.changes, relays=relays, marker=marker)}

    def address(self) -> Values:
        ports, seconds = self.wanted["addresses"], self.wanted["undo_seconds"]
        addresses.converge(self.host, self.own, self.mesh.guard, ports, undo_seconds=seconds)
        return {}

    def tune(self) -> Values:
        self.mesh.tune(retry=True)
        return {}

    def settle(self) -> Values:
        """Wait out the neighbours' reloads, repair what those did to GIDs, and look again."""
        planned = {port: entry["ipv4"] for port, entry in self.mesh.ports.items()}
        if not self.changes.check_mode:
            wait_for(lambda: all(map(facts.is_usable, planned, planned.values())), SETTLE_SECONDS, interval=1)
        for port in planned:
            self.mesh.repair_gid(port)
        if self.changes.check_mode:
            return {}
        return {"cx7": facts.gather(self.host, self.wanted["described"], preferred=list(planned.values()))}

    def relay(self) -> Values:
        software.set_marker(self.host, self.changes, self.mesh.guard, self.wanted["marker"])
        self.mesh.forget_wrong_neighbours()
        self.mesh.relay()
        # Only now, so that the keeper never holds a plan that failed.
        layout.store(self.host, self.own, layout.PLAN, self.wanted["mesh"])
        self.mesh.put_settings_back()
        variables = self.mesh.plan["env"]
        self.changes.file(self.host.path(layout.ENV_FILE), envfiles.for_docker_and_systemd(variables))
        self.changes.file(self.host.path(layout.SHELL_FILE), envfiles.for_shell(variables))
        return {}

    def remove(self) -> Values:
        if self.mesh.guard.devices:
            self.mesh.guard.mesh_is_idle("remove the mesh")
        software.stop_keeper(self.host, self.changes)
        software.set_marker(self.host, self.changes, self.mesh.guard, None)
        self.mesh.relay()
        self.mesh.put_settings_back()
        addresses.converge(self.host, self.own, self.mesh.guard, {}, undo_seconds=None)
        return {"warnings": software.remove(self.host, self.changes)}


STAGES: dict[str, Callable[[Node], Values]] = {
    "install": Node.install,
    "address": Node.address,
    "tune": Node.tune,
    "settle": Node.settle,
    "relay": Node.relay,
}
ABSENT: Values = {"mesh": NO_PLAN}


def preview(host: Host, changes: Changes, wanted: Values | None, *, busy: list[str]) -> Values:
    """Every stage in check mode: which have work to do, and whether any would refuse."""
    if not changes.check_mode:
        raise Problem("A preview runs in check mode only.", "Set check_mode: true on the task.")
    stages = STAGES if wanted else {"remove": Node.remove}
    pending, problems = [], []
    with _turn(host, changes):
        node = Node(host, changes, wanted or ABSENT, busy=busy)
        for name, stage in stages.items():
            reported = len(changes.diffs)
            try:
                stage(node)
            except Problem as problem:
                problems.append(problem.as_dict())
            if len(changes.diffs) > reported or (name == "tune" and addresses.is_unconfirmed(host)):
                pending.append(name)
    return {"pending": pending, "problems": problems}


def run(host: Host, changes: Changes, stage: str, wanted: Values | None, *, busy: list[str]) -> Values:
    with _turn(host, changes):
        if not changes.check_mode:
            addresses.confirm(host)
        if wanted and stage in STAGES:
            return STAGES[stage](Node(host, changes, wanted, busy=busy))
        result = Node(host, changes, ABSENT, busy=busy).remove()
        if not changes.check_mode:
            shutil.rmtree(host.path(layout.RUNTIME))
        return result


def _turn(host: Host, changes: Changes) -> contextlib.AbstractContextManager[None]:
    # Where no keeper has run, a check leaves not even a lock file.
    untouched = changes.check_mode and not host.path(layout.RUNTIME).exists()
    return contextlib.nullcontext() if untouched else layout.lock(host)
