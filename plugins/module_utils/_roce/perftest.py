"""Real RDMA traffic over each path, and the relays' counters around it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._host import network
from .._host.host import NOT_FOUND, TIMED_OUT, Host, wait_for
from .._host.problem import Problem
from . import mesh, rules
from .rules import Rule

Run = Mapping[str, Any]
UNIT = "meshfleet-roce-proof"
# A card reports its counters late.
COUNTER_SECONDS = 10


def serve(host: Host, runs: list[Run], *, seconds: float) -> None:
    """Start the far end of each run. It has no authentication, so it admits one host and has no rights."""
    _check_installed(host, runs)
    wanted = {run["tcp_port"] for run in runs}
    if clashes := sorted(wanted & network.listening_ports(host)):
        raise Problem(f"TCP port {clashes[0]} is in use.", "Choose another range with roce_mesh_verify_port.")
    for run in runs:
        properties = {
            "DynamicUser": "yes",
            "RuntimeMaxSec": round(seconds),
            "LimitMEMLOCK": "infinity",
            "IPAddressDeny": "any",
            "IPAddressAllow": " ".join(run["admit"]),
        }
        options = [f"--property={name}={value}" for name, value in properties.items()]
        host.must(
            [
                "systemd-run",
                "--collect",
                "--no-block",
                f"--unit={UNIT}-{run['tcp_port']}",
                *options,
                *run["argv"],
            ],
            doing="start perftest",
            remedy="Read the host's log: journalctl -b",
        )
    # One that does not come up shows as a run that failed.
    wait_for(lambda: wanted <= network.listening_ports(host), 60)


def measure(host: Host, runs: list[Run], *, seconds: float) -> dict[str, dict[str, Any]]:
    """Each path's `latency_us` and `gbps`, or the `error` that ended its first run."""
    _check_installed(host, runs)
    results: dict[str, dict[str, Any]] = {}
    for run in runs:
        result = results.setdefault(run["path"], {})
        if "error" in result:
            continue
        # Under timeout(1) and line by line, so that a run that hangs still shows how far it came.
        done = host.run(["timeout", str(seconds), "stdbuf", "-oL", *run["argv"]], timeout=seconds + 10)
        if done.ok and (figure := parse(done.stdout, run["measures"])) is not None:
            result[run["measures"]] = figure
        else:
            result["error"] = (
                "no answer" if done.status == TIMED_OUT else done.complaint.splitlines()[0].strip()
            )
            result["connected"] = "RDMA_Write" in done.stdout
    return results


def parse(output: str, measures: str) -> float | None:
    """The typical latency or the average bandwidth, from the row under perftest's column names."""
    row = re.search(r"#bytes.*\n(?:\D.*\n)*?\s*(\d+\s+\d+(?:[ \t]+[\d.]+){3,})", output)
    return float(row[1].split()[4 if measures == "latency_us" else 3]) if row else None


def counters(host: Host, *, earlier: Mapping[str, Mapping[str, int]]) -> dict[str, dict[str, int]]:
    """Each relay rule's packets by pref, once they have risen above the `earlier` ones or had time to."""

    def read() -> dict[str, dict[str, int]]:
        planned = map(Rule.of, mesh.stored(host, check_mode=True).plan["rules"])
        return {
            str(found.pref): {"packets": found.packets, "software": found.software_packets}
            for rule in planned
            if rule.hook == "ingress"
            for found in rules.at(host, rule.netdev, rule.hook, rule.pref)
        }

    def risen() -> bool:
        return all(
            now["packets"] > earlier[pref]["packets"] for pref, now in read().items() if pref in earlier
        )

    wait_for(risen, COUNTER_SECONDS)
    return read()


def stop(host: Host) -> None:
    host.run(["systemctl", "stop", f"{UNIT}-*"])


def _check_installed(host: Host, runs: list[Run]) -> None:
    usage = host.run(["ib_write_lat", "--help"])
    if usage.status == NOT_FOUND:
        raise Problem("perftest is not installed.", "Run site.yml, or install the package perftest.")
    labelled = any(word.startswith("--flow_label") for run in runs for word in run["argv"])
    if labelled and "--flow_label" not in usage.stdout:
        raise Problem(
            "This perftest has no --flow_label, so it cannot send what the marker marks.",
            "Install a newer perftest.",
        )
