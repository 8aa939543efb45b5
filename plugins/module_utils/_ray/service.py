"""What keeps a node running: a systemd unit, or for the embedded node a detached process."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .._firewall.rules import UNIT as FIREWALL_UNIT
from .._host import accounts, processes
from .._host.access import Access
from .._host.changes import MANAGED, Changes
from .._host.host import Host, read_text, wait_for
from .._host.systemd import Unit
from . import account
from .layout import Layout

UNIT = "meshfleet-ray.service"
# Ray drains for up to 30 s after SIGTERM.
STOP_SECONDS = 45


@dataclass(frozen=True)
class SystemdService:
    host: Host
    layout: Layout

    @property
    def log_hint(self) -> str:
        return f"journalctl -u {UNIT}"

    def files(self, python: Path, *, rdma: bool) -> dict[Path, str]:
        # RDMA pins the memory that it sends from.
        memory_lock = "LimitMEMLOCK=infinity\n" if rdma else ""
        # No NoNewPrivileges=: CUDA makes its device nodes through a setuid helper.
        text = f"""\
# {MANAGED}
[Unit]
Description=meshfleet Ray node
Requires={FIREWALL_UNIT}
After={FIREWALL_UNIT} network.target tailscaled.service
StartLimitIntervalSec=0

[Service]
User={account.USER}
SupplementaryGroups={" ".join(accounts.gpu_groups(self.host))}
ExecStart={python} -I {self.layout.runner} {self.layout.state} serve
Restart=always
RestartSec=3
# Ray stops its own children, and then exits with 1.
KillMode=mixed
SuccessExitStatus=1
TimeoutStopSec={STOP_SECONDS}
# One task out of memory must not take the node down.
OOMPolicy=continue
LimitNOFILE=65536
{memory_lock}TasksMax=infinity
ProtectSystem=full

[Install]
WantedBy=multi-user.target
"""
        return {self._unit.file: text}

    def is_active(self) -> bool:
        return self._unit.state().active

    def start(self, changes: Changes, _python: Path) -> None:
        self._unit.ensure_running(changes)

    def stop(self, changes: Changes) -> None:
        self._unit.ensure_stopped(changes)

    def remove(self, changes: Changes) -> None:
        self._unit.remove(changes)

    @property
    def _unit(self) -> Unit:
        return Unit(self.host, UNIT)


@dataclass(frozen=True)
class DetachedService:
    layout: Layout

    @property
    def log_hint(self) -> str:
        return shlex.join(["less", str(self.layout.state / "node.log")])

    def files(self, _python: Path, *, rdma: bool) -> dict[Path, str]:
        return {}

    def is_active(self) -> bool:
        return self._pid() is not None

    def start(self, changes: Changes, python: Path) -> None:
        if self.is_active() or not changes.note("embedded Ray node", "stopped", "started"):
            return
        changes.directory(self.layout.temp.parent, Access(0o700))
        link = self.layout.plain_path(python.parents[1])
        link.unlink(missing_ok=True)
        link.symlink_to(python.parents[1])
        with (self.layout.state / "node.log").open("w") as log:
            process = subprocess.Popen(
                [python, "-I", self.layout.runner, self.layout.state, "serve"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._pid_file.write_text(processes.identity(process.pid))

    def stop(self, changes: Changes) -> None:
        pid = self._pid()
        if pid is None or not changes.note("embedded Ray node", "started", "stopped"):
            return
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: not self.is_active(), STOP_SECONDS)
        # Not `ray stop`, which would end the user's other clusters too: only the session that we began.
        processes.end_session(pid)

    def remove(self, changes: Changes) -> None:
        self.stop(changes)
        changes.remove(self.layout.temp.parent)

    @property
    def _pid_file(self) -> Path:
        return self.layout.state / "node.pid"

    def _pid(self) -> int | None:
        recorded = read_text(self._pid_file)
        pid = int(recorded.split()[0]) if recorded else None
        return pid if pid and processes.identity(pid) == recorded else None


def for_layout(host: Host, layout: Layout) -> SystemdService | DetachedService:
    return DetachedService(layout) if layout.home else SystemdService(host, layout)
