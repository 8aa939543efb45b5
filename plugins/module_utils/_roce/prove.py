"""Real RDMA traffic over each path, and the relays' counters around it."""

from __future__ import annotations

import re
from dataclasses import replace

from .._host import network
from .._host.host import NOT_FOUND, TIMED_OUT, Host, wait_for
from .._host.problem import Problem
from . import mesh, rules
from .contract import Client, Clients, Count, Counters, Measured, Servers
from .rules import Rule

UNIT = "meshfleet-roce-proof"
# A card reports its counters late.
COUNTER_SECONDS = 10
# In perftest's table: the typical latency, and the average bandwidth.
LATENCY_COLUMN, BANDWIDTH_COLUMN = 4, 3


def serve(host: Host, servers: Servers) -> None:
    """Start the far end of each run. It has no authentication, so it admits one host and has no rights."""
    _check_installed(host, [run.argv for run in servers.runs])
    wanted = {run.tcp_port for run in servers.runs}
    if clashes := sorted(wanted & network.listening_ports(host)):
        raise Problem(f"TCP port {clashes[0]} is in use.", "Choose another range with roce_mesh_verify_port.")
    for run in servers.runs:
        properties = {
            "DynamicUser": "yes",
            "RuntimeMaxSec": servers.lifetime_seconds,
            "LimitMEMLOCK": "infinity",
            "IPAddressDeny": "any",
            "IPAddressAllow": " ".join(run.admit),
        }
        options = [f"--property={name}={value}" for name, value in properties.items()]
        host.must(
            [
                "systemd-run",
                "--collect",
                "--no-block",
                f"--unit={UNIT}-{run.tcp_port}",
                *options,
                *run.argv,
            ],
            doing="start perftest",
            remedy="Read the host's log: journalctl -b",
        )
    # One that does not come up shows as a run that failed.
    wait_for(lambda: wanted <= network.listening_ports(host), 60)


def measure(host: Host, clients: Clients) -> dict[str, Measured]:
    _check_installed(host, [client.latency_argv for client in clients.paths])
    return {client.path: _measure_path(host, client, clients.timeout) for client in clients.paths}


def parse(output: str, column: int) -> float | None:
    """From the row under perftest's column names."""
    row = re.search(r"#bytes.*\n(?:\D.*\n)*?\s*(\d+\s+\d+(?:[ \t]+[\d.]+){3,})", output)
    return float(row[1].split()[column]) if row else None


def counters(host: Host, *, earlier: Counters) -> Counters:
    """Once they have risen above the `earlier` ones, or had time to."""

    def read() -> Counters:
        return {
            str(found.pref): Count(found.packets, found.software_packets)
            for rule in map(Rule.of, mesh.stored_plan(host).rules)
            if rule.hook == "ingress"
            for found in rules.at(host, rule.netdev, rule.hook, rule.pref)
        }

    def risen() -> bool:
        return all(now.packets > earlier[pref].packets for pref, now in read().items() if pref in earlier)

    wait_for(risen, COUNTER_SECONDS)
    return read()


def stop(host: Host) -> None:
    host.run(["systemctl", "stop", f"{UNIT}-*"])


def _measure_path(host: Host, client: Client, timeout: int) -> Measured:
    latency = _run(host, client.latency_argv, LATENCY_COLUMN, timeout)
    if isinstance(latency, Measured):
        return latency
    gbps = _run(host, client.bandwidth_argv, BANDWIDTH_COLUMN, timeout)
    return replace(gbps, latency_us=latency) if isinstance(gbps, Measured) else Measured(latency, gbps)


def _run(host: Host, argv: list[str], column: int, timeout: int) -> float | Measured:
    """The run's figure, or its failure."""
    # Under timeout(1) and line by line, so that a run that hangs still shows how far it came.
    done = host.run(["timeout", str(timeout), "stdbuf", "-oL", *argv], timeout=timeout + 10)
    if done.ok and (figure := parse(done.stdout, column)) is not None:
        return figure
    error = "no answer" if done.status == TIMED_OUT else done.complaint.splitlines()[0].strip()
    return Measured(error=error, connected="RDMA_Write" in done.stdout)


def _check_installed(host: Host, commands: list[list[str]]) -> None:
    usage = host.run(["ib_write_lat", "--help"])
    if usage.status == NOT_FOUND:
        raise Problem("perftest is not installed.", "Run site.yml, or install the package perftest.")
    labelled = any(word.startswith("--flow_label") for argv in commands for word in argv)
    if labelled and "--flow_label" not in usage.stdout:
        raise Problem(
            "This perftest has no --flow_label, so it cannot send what the marker marks.",
            "Install a newer perftest.",
        )
