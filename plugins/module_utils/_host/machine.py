"""What any service's planner needs to know of a host."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .._firewall import others
from . import accounts, budget, network, systemd
from .budget import Claim
from .changes import Changes
from .host import Host
from .messages import Message
from .network import Address, TcpSocket


@dataclass(frozen=True)
class Machine(Message):
    addresses: list[Address]
    # TCP ports on which anything but the subject's own service listens.
    foreign_ports: list[int]
    # The other subjects' claims.
    budget: dict[str, Claim]
    # ufw or firewalld, if one is on.
    firewall: str | None
    has_systemd: bool
    closed_gpu_devices: list[str]

    @property
    def tailnet_address(self) -> str | None:
        return next((one.address for one in self.addresses if one.interface == network.TAILNET), None)


def observe(host: Host, changes: Changes, *, subject: str, is_own: Callable[[TcpSocket], bool]) -> Machine:
    """`is_own` tells the subject's own listeners from the others."""
    listeners = network.tcp_sockets(host, network.LISTENING)
    return Machine(
        addresses=network.addresses(host),
        foreign_ports=sorted({listener.port for listener in listeners if not is_own(listener)}),
        budget={name: claim for name, claim in budget.read(changes).items() if name != subject},
        firewall=others.active(host),
        has_systemd=systemd.is_running(host),
        closed_gpu_devices=accounts.closed_gpu_devices(host),
    )
