"""What a host of the fabric does in each stage. Every host finishes one before any starts the next."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .._host.problem import Problem
from .._host.stages import Context, Handlers, Stage, pending
from . import addresses, collective, contract, facts, layout, prerequisites, probe, prove, sysfs
from . import observe as observing
from .contract import (
    Clients,
    Counters,
    Desired,
    Gathered,
    HostFacts,
    Measured,
    Observed,
    Preview,
    Probed,
    Probing,
    Rank,
    Reduced,
    Servers,
    Setup,
    Survey,
    Torch,
)
from .converge import Node

HANDLERS = Handlers[Context]()
# A diagnosis listens for longer, to catch a link that flaps.
LISTEN_SECONDS, DIAGNOSIS_SECONDS = 0.5, 5
# For every size of frame to be tried a few times.
SIZES_SECONDS = 4
CONVERGING: dict[Stage[Desired, Any], Callable[[Node], None]] = {
    contract.INSTALL: Node.install,
    contract.ADDRESS: Node.address,
    contract.TUNE: Node.tune,
    contract.SETTLE: Node.settle,
    contract.RELAY: Node.relay,
}


@HANDLERS.handles(contract.PROBE)
@HANDLERS.handles(contract.PROBE_UNLOCKED)
def start_probes(context: Context, probing: Probing) -> list[str]:
    ports = list(sysfs.find(context.host, probing.ports))
    enable = probing.enable and not context.changes.check_mode
    return probe.start(context.host, ports, enable=enable, sizes=probing.sizes)


@HANDLERS.handles(contract.LISTEN)
def listen(context: Context, setup: Setup) -> dict[str, Probed]:
    ports = list(sysfs.find(context.host, setup.ports))
    try:
        return probe.listen(context.host, ports, least=SIZES_SECONDS, most=SIZES_SECONDS, await_links=False)
    finally:
        probe.stop(context.host)


@HANDLERS.handles(contract.OBSERVE)
def observe(context: Context, survey: Survey) -> Observed:
    seen = observing.observe(
        context.host, survey.setup, listen_seconds=LISTEN_SECONDS, link_seconds=survey.link_timeout
    )
    if not seen.plan.ports:
        return seen
    found = preview(context, Desired(survey.setup, seen.addresses, seen.plan, remote_users=[]))
    return replace(seen, is_converged=not (found.pending or found.problems))


@HANDLERS.handles(contract.PREVIEW)
@HANDLERS.handles(contract.DRY_RUN)
def preview(context: Context, desired: Desired) -> Preview:
    host = context.host
    problems: list[Problem] = []

    def attempt(work: Callable[[Node], None]) -> None:
        try:
            work(node)
        except Problem as problem:
            problems.append(problem)

    stages = CONVERGING if desired.mesh.ports else {contract.REMOVE: Node.remove}
    # Where no keeper has run, a check leaves not even a lock file.
    with layout.lock(host) if host.path(layout.RUNTIME).exists() else contextlib.nullcontext():
        node = Node(replace(context, warnings=[]), desired)
        names = pending(context.changes, {stage: partial(attempt, work) for stage, work in stages.items()})
    if desired.mesh.ports and addresses.is_unconfirmed(host) and contract.TUNE.name not in names:
        names.append(contract.TUNE.name)
    return Preview(names, problems)


@HANDLERS.handles(contract.REMOVE)
def remove(context: Context, desired: Desired) -> None:
    with _changing(context, desired) as node:
        node.remove()
        if not context.changes.check_mode:
            shutil.rmtree(context.host.path(layout.RUNTIME))


@HANDLERS.handles(contract.INSTALL)
def install(context: Context, desired: Desired) -> None:
    with _changing(context, desired) as node:
        node.install()


@HANDLERS.handles(contract.ADDRESS)
def address(context: Context, desired: Desired) -> None:
    with _changing(context, desired) as node:
        node.address()


@HANDLERS.handles(contract.TUNE)
def tune(context: Context, desired: Desired) -> None:
    with _changing(context, desired) as node:
        node.tune()


@HANDLERS.handles(contract.SETTLE)
def settle(context: Context, desired: Desired) -> HostFacts:
    with _changing(context, desired) as node:
        node.settle()
        planned = [port.ipv4 for port in desired.mesh.ports.values()]
        return facts.gather(context.host, desired.setup.ports, preferred=planned)


@HANDLERS.handles(contract.RELAY)
def relay(context: Context, desired: Desired) -> None:
    with _changing(context, desired) as node:
        node.relay()


@HANDLERS.handles(contract.GATHER)
def gather(context: Context, setup: Setup) -> Gathered:
    host = context.host
    return Gathered(facts.gather(host, setup.ports), prerequisites.is_patched(host, setup.nccl_library))


@HANDLERS.handles(contract.DIAGNOSE)
def diagnose(context: Context, setup: Setup) -> Observed:
    seen = observing.observe(context.host, setup, listen_seconds=DIAGNOSIS_SECONDS, link_seconds=0)
    return observing.with_diagnosis(context.host, seen)


@HANDLERS.handles(contract.SERVE)
def serve(context: Context, servers: Servers) -> Counters | Problem:
    try:
        prove.stop(context.host)
        prove.serve(context.host, servers)
        return prove.counters(context.host, earlier={})
    except Problem as problem:
        return problem


@HANDLERS.handles(contract.MEASURE)
def measure(context: Context, clients: Clients) -> dict[str, Measured] | Problem:
    try:
        return prove.measure(context.host, clients)
    except Problem as problem:
        return problem


@HANDLERS.handles(contract.STOP_SERVING)
def stop_serving(context: Context, earlier: Counters) -> Counters | Problem:
    try:
        prove.stop(context.host)
        return prove.counters(context.host, earlier=earlier)
    except Problem as problem:
        return problem


@HANDLERS.handles(contract.FIND_TORCH)
def find_torch(context: Context, torch: Torch) -> str | None:
    return collective.why_unusable(context.host, torch)


@HANDLERS.handles(contract.START_RANK)
def start_rank(context: Context, rank: Rank) -> Problem | None:
    try:
        collective.start(context.host, rank)
    except Problem as problem:
        return problem
    return None


@HANDLERS.handles(contract.AWAIT_RANK)
def await_rank(context: Context, rank: Rank) -> Reduced:
    return collective.wait(context.host, rank)


@contextlib.contextmanager
def _changing(context: Context, desired: Desired) -> Iterator[Node]:
    """Hold the keeper off. That Ansible has reached the host also confirms any new addresses."""
    with layout.lock(context.host):
        if not context.changes.check_mode:
            addresses.confirm(context.host)
        yield Node(context, desired)
