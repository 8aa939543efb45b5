"""The changes that only Ansible makes to a host, around those of the mesh."""

from __future__ import annotations

from .._host.host import wait_for
from .._host.stages import Context
from . import addresses, envfiles, facts, layout, mesh, service, software
from .contract import Desired
from .users import Guard

SETTLE_SECONDS = 60


class Node:
    def __init__(self, context: Context, desired: Desired) -> None:
        self.context, self.desired = context, desired
        self.host, self.changes = context.host, context.changes
        shared = layout.shared_changes(self.host, check_mode=self.changes.check_mode)
        shared.diffs = self.changes.diffs
        old, new = mesh.stored_plan(self.host), desired.mesh
        devices = sorted({port.rdma_device for port in (*old.ports.values(), *new.ports.values())})
        self.guard = Guard(self.host, devices, desired.remote_users if old.rules or new.rules else [])
        self.mesh = mesh.Mesh(self.host, shared, self.guard, new)

    def install(self) -> None:
        service.require_systemd(self.host)
        software.install(self.context, self.desired)
        service.converge(self.context)
        software.install_perftest(self.context)

    def address(self) -> None:
        wanted, seconds = self.desired.addresses, self.desired.setup.undo_timeout
        addresses.converge(
            self.host, self.mesh.changes, self.guard, wanted, self.desired.take_over, undo_seconds=seconds
        )

    def tune(self) -> None:
        self.mesh.tune(retry=True)

    def settle(self) -> None:
        """Wait out the neighbours' reloads, and repair what those did to GIDs."""
        ports = self.mesh.ports

        def are_usable() -> bool:
            return all(facts.is_usable(port, planned.ipv4, planned.mtu) for port, planned in ports.items())

        if not self.changes.check_mode:
            wait_for(are_usable, SETTLE_SECONDS, interval=1)
        for port in ports:
            self.mesh.repair_gid(port)

    def relay(self) -> None:
        software.set_marker(self.context, self.guard, self.desired)
        self.mesh.forget_wrong_neighbours()
        self.mesh.relay()
        # Only now, so that the keeper never holds a plan that failed.
        self.mesh.store_plan()
        self.mesh.put_settings_back()
        variables = self.desired.mesh.env
        self.changes.file(self.host.path(layout.ENV_FILE), envfiles.for_docker_and_systemd(variables))
        self.changes.file(self.host.path(layout.SHELL_FILE), envfiles.for_shell(variables))

    def remove(self) -> None:
        if self.guard.devices:
            self.guard.mesh_is_idle("remove the mesh")
        service.of(self.context).remove()
        software.set_marker(self.context, self.guard, self.desired)
        self.mesh.relay()
        self.mesh.put_settings_back()
        addresses.converge(self.host, self.mesh.changes, self.guard, {}, {}, undo_seconds=None)
        software.remove(self.context)
