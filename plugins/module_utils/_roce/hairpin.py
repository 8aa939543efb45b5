"""The queues that a card relays through. A new size takes a driver reload, and lasts until the next boot."""

from __future__ import annotations

from .._host.changes import Changes
from .._host.host import TIMED_OUT, wait_for
from .._host.problem import Problem
from . import card, facts, gids, markers
from .contract import QUEUE_SIZE, QUEUES, PlannedPort
from .sysfs import Port
from .tuning import set_parameter
from .users import Guard

# The ledger names a port from before its reload until after it.
LEDGER = "reload"
WAIT_SECONDS = 60


def converge(changes: Changes, guard: Guard, port: Port, planned: PlannedPort, *, retry: bool) -> bool:
    """Returns whether it reloaded. Only with `retry` does it repeat a reload that failed or hung."""
    if card.or_none(lambda port: card.parameter(port, "hairpin_queue_size"), port) is None:
        return False
    queues = card.or_none(lambda port: card.parameter(port, "hairpin_num_queues"), port)
    size = card.or_none(card.queue_size, port)
    unfinished = port.netdev in changes.ledger.names(LEDGER)
    if (queues, size) == (QUEUES, QUEUE_SIZE) and not unfinished:
        return False
    if unfinished and not retry:
        raise Problem(
            f"The last driver reload of {port.netdev} did not finish, so its hairpin queues may be small.",
            "Read `dmesg`, then run site.yml, which tries again.",
        )
    guard.port_is_idle(port, f"reload the driver of {port.netdev}")
    if changes.note(f"hairpin setting of {port.netdev}", f"{queues} of {size}", f"{QUEUES} of {QUEUE_SIZE}"):
        _reload(changes, port, planned)
    return not changes.check_mode


def _reload(changes: Changes, port: Port, planned: PlannedPort) -> None:
    host, ipv4, mtu = port.host, planned.ipv4, planned.mtu
    was_usable = facts.is_usable(port, ipv4, mtu)
    remedy = "Read `dmesg` on the host. If the driver is stuck, reboot the host."
    markers.unit(host, port.rdma_device).ensure_stopped(changes)
    changes.ledger.record(LEDGER, port.netdev)
    for name, value in (("hairpin_num_queues", QUEUES), ("hairpin_queue_size", QUEUE_SIZE)):
        host.must(
            set_parameter(port, name, value, "driverinit"),
            doing=f"set {name} on {port.netdev}",
            remedy=remedy,
        )
    argv = ["devlink", "dev", "reload", f"pci/{port.pci}", "action", "driver_reinit"]
    done = host.run(argv, timeout=WAIT_SECONDS)
    if not done.ok:
        outcome = "hangs" if done.status == TIMED_OUT else "failed"
        raise Problem(f"The driver reload of {port.netdev} {outcome}: {done.complaint}", remedy)
    if not wait_for(lambda: port.exists and card.or_none(card.queue_size, port) == QUEUE_SIZE, WAIT_SECONDS):
        raise Problem(f"{port.netdev} did not return from its reload with queues of {QUEUE_SIZE}.", remedy)
    changes.ledger.forget(LEDGER, port.netdev)
    if was_usable and not wait_for(
        lambda: facts.is_usable(port, ipv4, mtu) and gids.of(port, ipv4).index is not None, WAIT_SECONDS
    ):
        raise Problem(
            f"After its reload, {port.netdev} did not get back its link, MTU {mtu}, {ipv4} and GID.",
            "Check that the host's network manager configures the port, then run this again.",
        )
