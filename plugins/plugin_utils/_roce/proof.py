"""Which perftest runs prove a fabric, and what their results say of its cables and relays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._roce.contract import Client, Clients, Count, Counters, Measured, Server, Servers
from .._problems import HostProblem, Refusal
from . import cabling, diagnosis, relays, surveys
from .ports import Port
from .surveys import Surveyed

# Bytes a message, messages, and how many are in flight. A relay's queue holds 512 KiB.
DIRECT, RELAYED, ON_THE_CPU = (1 << 20, 1000, 128), (61440, 2000, 4), (61440, 32, 4)
PINGS, PINGS_ON_THE_CPU = 1000, 20
# One PCIe half carries about 100 Gb/s each way. Healthy links measure 213 in all, degraded ones 119 or less.
HALF_MBPS, PASS_SHARE = 100_000, 0.75


@dataclass(frozen=True)
class Trial:
    """Both directions of one path."""

    client: Port
    server: Port
    # There and back.
    relayed: tuple[relays.Path, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.client} to {self.server}"

    @property
    def relay(self) -> str | None:
        return self.relayed[0].way_in.host if self.relayed else None


@dataclass(frozen=True)
class Schedule:
    # Every host of the fabric is here, since its relay counters are read too.
    servers: dict[str, Servers]
    clients: dict[str, Clients]


@dataclass(frozen=True)
class Traffic:
    # By the trial's name.
    measured: Mapping[str, Measured]
    # Each host's relay counters.
    before: Mapping[str, Counters]
    after: Mapping[str, Counters]

    def rise(self, path: relays.Path) -> Count | None:
        """None if the path's rule is not there."""
        first = self.before.get(path.way_in.host, {}).get(str(path.pref), Count(0, 0))
        last = self.after.get(path.way_in.host, {}).get(str(path.pref))
        return Count(last.packets - first.packets, last.software - first.software) if last else None


def trials(hosts: Mapping[str, Surveyed]) -> list[Trial]:
    """The paths of the fabric that the hosts were given, whatever has happened to it since."""
    ports, _, _ = surveys.read(hosts)
    planned = {}
    for port in ports:
        if entry := hosts[port.host].seen.plan.ports.get(port.netdev):
            planned[port] = replace(
                port.facts,
                rdma_device=entry.rdma_device,
                port=entry.port,
                function=entry.function,
                ipv4=entry.ipv4,
                gid_index=entry.gid_index,
                state="up",
                mtu=entry.mtu,
                roce_mtu=None,
            )
    has_relays = any(host.seen.plan.rules for host in hosts.values())
    try:
        found = cabling.find(surveys.as_facts(hosts, planned), list(hosts), offload=False, relays=has_relays)
    except Refusal:
        return []
    # On a switch, each port to the next: that crosses every cable.
    direct = [Trial(near, far) for link in found.links for near, far in zip(link, link[1:])]
    paths = relays.paths(found)
    back = {(path.target, path.source): path for path in paths}
    relayed = [Trial(p.source, p.target, (p, back[p.source, p.target])) for p in paths[: len(paths) // 2]]
    return direct + relayed


def schedule(hosts: Mapping[str, Surveyed]) -> Schedule:
    found = trials(hosts)
    if not found:
        return Schedule({}, {})
    lifetime = 300 + 2 * len(found) * max(host.settings.verify_timeout for host in hosts.values())
    planned = Schedule({name: Servers([], lifetime) for name in hosts}, {})
    for trial in found:
        client, server = hosts[trial.client.host], hosts[trial.server.host]
        admit = surveys.own_addresses(client)
        served, commands = planned.servers[trial.server.host].runs, []
        for options in _options(trial, in_hardware=bool(client.seen.plan.markers)):
            tcp_port = server.settings.verify_port + len(served)
            served.append(Server([*options, *_end(trial.server, tcp_port)], tcp_port, admit))
            commands.append([*options, *_end(trial.client, tcp_port), _handshake_address(trial, server)])
        own = planned.clients.setdefault(trial.client.host, Clients([], client.settings.verify_timeout))
        own.paths.append(Client(trial.name, *commands))
    return planned


def judge(hosts: Mapping[str, Surveyed], traffic: Traffic) -> tuple[list[dict[str, Any]], list[HostProblem]]:
    found = trials(hosts)
    results = {trial: traffic.measured.get(trial.name, Measured(error="it was not run")) for trial in found}
    broken = {port for t in found if not t.relayed and results[t].error for port in (t.client, t.server)}
    items, problems, narrowed = [], list[HostProblem](), diagnosis.narrowed(hosts)
    for trial, result in results.items():
        rises = [traffic.rise(path) for path in trial.relayed]
        packets = [rise.packets if rise else None for rise in rises]
        behind_a_switch = [narrowed[port] for port in (trial.client, trial.server) if port in narrowed]
        if behind_a_switch and result.connected:
            problems += behind_a_switch
        elif result.gbps is None:
            problems += _failure(trial, result, packets, broken, hosts)
        elif trial.relayed:
            problems += _past_the_relay(trial, rises, hosts)
        else:
            problems += _too_slow(trial, result.gbps, hosts)
        items.append(
            {
                "host": trial.client.host,
                "netdev": trial.client.netdev,
                "peer": trial.server.host,
                "peer_netdev": trial.server.netdev,
                "function": trial.client.function,
                "relay": trial.relay,
                "relayed_packets": packets,
                "latency_us": result.latency_us,
                "gbps": result.gbps,
                "error": result.error,
            }
        )
    return items, problems


def _options(trial: Trial, *, in_hardware: bool) -> tuple[list[str], list[str]]:
    """The commands for latency and for bandwidth."""
    on_cards = trial.client.facts.connectx and trial.server.facts.connectx
    fast = on_cards and (in_hardware or not trial.relayed)
    size, count, depth = (RELAYED if trial.relayed else DIRECT) if fast else ON_THE_CPU
    shared = ["--CPU-freq", *([f"--flow_label={relays.FLOW_LABEL}"] if trial.relayed and in_hardware else [])]
    latency = ["ib_write_lat", *shared, f"--iters={PINGS if fast else PINGS_ON_THE_CPU}"]
    load = [f"--size={size}", f"--iters={count}", f"--tx-depth={depth}"]
    return latency, ["ib_write_bw", *shared, "--bidirectional", "--report_gbits", *load]


def _end(port: Port, tcp_port: int) -> list[str]:
    return [f"--ib-dev={port.rdma_device}", f"--gid-index={port.facts.gid_index}", f"--port={tcp_port}"]


def _handshake_address(trial: Trial, server: Surveyed) -> str:
    """perftest shakes hands over TCP, which no relay carries."""
    return surveys.management_address(server) or trial.server.ip


def _failure(
    trial: Trial,
    result: Measured,
    packets: list[int | None],
    broken: set[Port],
    hosts: Mapping[str, Surveyed],
) -> Iterator[HostProblem]:
    both = f"{trial.client.host}, {trial.server.host}"
    if not result.connected:
        yield HostProblem(
            both,
            f"perftest did not start from {trial.name}: {result.error}",
            f"Mend any other problem of these ports. In {trial.server.host}'s firewall, admit "
            f"{trial.client.host} to 12 TCP ports from {hosts[trial.server.host].settings.verify_port}.",
        )
    elif not trial.relayed:
        cause = f"No RDMA traffic crossed the cable from {trial.name}: {result.error}."
        yield HostProblem(both, cause, "Reseat or replace it. status.yml shows its ports.")
    elif not broken & {trial.client, trial.server}:
        # The first rule that saw nothing: either it is wrong, or what should feed it.
        silent = next((path for path, count in zip(trial.relayed, packets) if not count), trial.relayed[0])
        if None not in packets and hosts[silent.source.host].seen.drift:
            cause = (
                f"Its traffic from {silent.source.netdev} to {silent.target.host} is not marked or routed."
            )
            yield HostProblem(silent.source.host, cause, "Run site.yml.")
        else:
            gone = [str(path.pref) for path, count in zip(trial.relayed, packets) if count is None]
            why = (
                f"its rule {' and '.join(gone)} is missing" if gone else f"its rules counted {packets} frames"
            )
            cause = f"The relay {trial.relay} does not pass RDMA traffic from {trial.name}: {why}."
            yield HostProblem(str(trial.relay), cause, "Run site.yml, which repairs rules and markers.")


def _past_the_relay(
    trial: Trial, rises: list[Count | None], hosts: Mapping[str, Surveyed]
) -> Iterator[HostProblem]:
    relay = str(trial.relay)
    if not all(rise and rise.packets for rise in rises):
        cause = f"Traffic from {trial.name} arrived, but the counters of the relay {relay} did not rise."
        yield HostProblem(
            relay, cause, "IP forwarding may have carried it. Run site.yml, which repairs the mesh."
        )
    elif hosts[relay].seen.plan.markers and any(rise and rise.software for rise in rises):
        cause = f"The relay {relay} passed traffic from {trial.name} on its CPU, not in its card."
        yield HostProblem(relay, cause, "Run site.yml, which repairs the rules.")


def _too_slow(trial: Trial, gbps: float, hosts: Mapping[str, Surveyed]) -> Iterator[HostProblem]:
    ends = (trial.client, trial.server)
    least = hosts[trial.client.host].settings.verify_min_gbps
    # A running job takes its share of the link.
    if least is None and all(port.facts.connectx for port in ends) and not surveys.rdma_users(hosts):
        least = 2 * PASS_SHARE * min(HALF_MBPS, *(port.facts.speed_mbps or 0 for port in ends)) / 1000
    if least and gbps < least:
        yield HostProblem(
            f"{trial.client.host}, {trial.server.host}",
            f"The cable from {trial.name} carries {gbps:g} Gb/s, both ways together, and not {least:g}.",
            "It can be this slow with clean counters. Reboot both ends; if that fails, replace the cable.",
        )
