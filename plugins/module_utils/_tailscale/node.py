"""Bringing a node to the state that the user asked for."""

from __future__ import annotations

from dataclasses import dataclass

from .._host import network, ssh
from .._host.changes import Changes
from .._host.host import Host, wait_for
from .._host.problem import Problem
from . import daemon as tailscaled
from . import login, session
from .daemon import DAEMON_DOWN, NOT_INSTALLED, Daemon
from .desired import DEFAULT_SERVER, Desired

UNSETTLED = ("NoState", "Starting")
OUR_LOGIN = ("login", "tailscale")


def no_key_problem(state: str) -> Problem:
    return Problem(
        f"The host is not logged in to Tailscale (state {state}), and no key was given.",
        "Set tailscale_auth_key, or the environment variable TS_AUTHKEY.",
    )


@dataclass(frozen=True)
class Joining:
    host: Host
    changes: Changes
    desired: Desired
    timeout: int
    # The name or address by which Ansible reaches the host.
    reached_as: str

    def run(self, daemon: Daemon) -> None:
        if daemon.state in UNSETTLED:
            daemon = self._wait_while(UNSETTLED)
        if daemon.state in (NOT_INSTALLED, DAEMON_DOWN):
            if self.changes.check_mode:
                self.changes.note("tailscale", daemon.state, "Running, once tailscaled is started")
                return
            raise Problem("tailscaled is not running.", "Apply the role meshfleet.compute.tailscale.")
        self._refuse_unusable(daemon)
        daemon = self._connect(daemon)
        if daemon.state == "Running":
            self._converge_settings(daemon)
            self._converge_tags(tailscaled.read(self.host) if self.changes.diffs else daemon)

    def _refuse_unusable(self, daemon: Daemon) -> None:
        if not daemon.status.get("TUN", True):
            raise Problem(
                "tailscaled runs in userspace mode, where a host cannot reach its own tailnet address.",
                "Remove --tun=userspace-networking from /etc/default/tailscaled, and restart tailscaled.",
            )
        wanted = self.desired.login_server
        if wanted and wanted != daemon.login_server and daemon.state != "NeedsLogin":
            raise Problem(
                f"The host belongs to the tailnet at {daemon.login_server}, not {wanted}.",
                "Correct tailscale_login_server; or, to move the host, first run: sudo tailscale logout",
            )

    def _connect(self, daemon: Daemon) -> Daemon:
        if daemon.state in ("Stopped", "NeedsLogin"):
            if daemon.state == "NeedsLogin" and not self.desired.key:
                raise no_key_problem(daemon.state)
            session.guard_connecting(ssh.current(self.host))
            if not self.changes.note("tailscale", daemon.state, "Running"):
                return daemon
        if daemon.state == "Stopped":
            # Only a bare `up` keeps the settings, and that never ends if the node key has expired.
            self.host.run(["tailscale", "up"], timeout=5)
            daemon = self._wait_while(UNSETTLED)
        if daemon.state == "NeedsLogin":
            self._log_in(daemon)
            daemon = self._wait_while(UNSETTLED)
        elif daemon.state == "NeedsMachineAuth":
            daemon = self._wait_while(("NeedsMachineAuth", *UNSETTLED))
        if daemon.state == "NeedsMachineAuth":
            raise Problem(
                f"The node is still awaiting approval after {self.timeout} s.",
                "Approve it in the admin console and run this again, or use a pre-approved key.",
            )
        if daemon.state != "Running":
            raise Problem(
                f"Tailscale is in state {daemon.state} after {self.timeout} s. {daemon.health}".strip(),
                f"Check that the host reaches {daemon.login_server}.",
            )
        return daemon

    def _log_in(self, daemon: Daemon) -> None:
        if not self.desired.key:
            raise no_key_problem(daemon.state)
        # Renewing a login that the user made does not make it ours.
        first = not daemon.status.get("HaveNodeKey")
        if first:
            self.changes.ledger.record(*OUR_LOGIN)
        try:
            login.log_in(self.host, daemon, self.desired, timeout=self.timeout)
        except Problem:
            if first:
                self.changes.ledger.forget(*OUR_LOGIN)
            raise

    def _converge_settings(self, daemon: Daemon) -> None:
        changed = {name: value for name, value in self.desired.flags.items() if daemon.flags[name] != value}
        if not changed:
            return
        session.guard_settings(ssh.current(self.host), daemon, changed, reached_as=self.reached_as)
        before = login.arguments({name: daemon.flags[name] for name in changed})
        if self.changes.note("tailscale settings", "\n".join(before), "\n".join(login.arguments(changed))):
            login.set_flags(self.host, changed)

    def _converge_tags(self, daemon: Daemon) -> None:
        wanted = self.desired.tags
        if wanted is None or wanted == daemon.granted_tags:
            return
        cause = f"The node has the tags {daemon.granted_tags}, not {wanted}."
        on_server = (
            "Edit its tags in the admin console."
            if daemon.login_server == DEFAULT_SERVER
            else f"On Headscale, tags come from the key, or: headscale nodes tag -i {daemon.node.get('ID')} "
            f"-t {','.join(wanted)}"
        )
        if not self.desired.requests_tags:
            raise Problem(cause, on_server)
        # Asking for other tags logs the node in again, and it stays logged out if that is refused.
        if session.runs_over(ssh.current(self.host), daemon):
            raise Problem(
                f"{cause} Logging in again to change them could cut Ansible's connection.", on_server
            )
        if ports := busy_ports(self.host, daemon):
            raise Problem(f"{cause} Logging in again could cut the connections on ports {ports}.", on_server)
        if self.changes.note("tailscale tags", "\n".join(daemon.granted_tags), "\n".join(wanted)):
            login.log_in(self.host, daemon, self.desired, timeout=self.timeout)
            if not wait_for(lambda: tailscaled.read(self.host).granted_tags == wanted, self.timeout, 1):
                raise Problem(f"{cause} The control server did not grant them.", on_server)

    def _wait_while(self, states: tuple[str, ...]) -> Daemon:
        daemon = tailscaled.read(self.host)
        if daemon.state in states:
            wait_for(lambda: tailscaled.read(self.host).state not in states, self.timeout, 0.5)
            daemon = tailscaled.read(self.host)
        return daemon


def busy_ports(host: Host, daemon: Daemon) -> list[int]:
    """The lower port of each TCP connection over the tailnet, which is nearly always the service's."""
    sockets = network.tcp_sockets(host, network.ESTABLISHED)
    return sorted({min(item.port, item.remote_port) for item in sockets if item.address in daemon.addresses})


def leave(host: Host, changes: Changes, *, carries_ansible: bool) -> str | None:
    """Log out if we logged in. Returns the reason if Tailscale has to stay."""
    daemon = tailscaled.read(host)
    ours = OUR_LOGIN[1] in changes.ledger.names(OUR_LOGIN[0])
    if carries_ansible or session.runs_over(ssh.current(host), daemon):
        return "Ansible connects through it"
    if daemon.state == DAEMON_DOWN:
        return "tailscaled is stopped, so the node cannot be logged out"
    if daemon.state not in (NOT_INSTALLED, "NeedsLogin"):
        if not ours:
            return "meshfleet did not log this host in"
        if ports := busy_ports(host, daemon):
            return f"connections on ports {ports} run over it"
        if changes.note("tailscale", daemon.state, "logged out"):
            host.must(
                ["tailscale", "logout"],
                doing="log out of Tailscale",
                remedy=f"Check that the host reaches {daemon.login_server}.",
            )
    changes.ledger.forget(*OUR_LOGIN)
    return None
