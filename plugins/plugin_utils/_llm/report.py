"""The model's stages, and whether its hosts hold what the plan says."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._llm import layout
from ...module_utils._llm.endpoint import LOG_HINT
from ...module_utils._llm.measure import CPU
from .._problems import HostProblem
from .._sizes import show_size
from .member import Values

TOLERANCE = 0.02


def items(kept: Values, leader: str) -> list[dict[str, Any]]:
    """The leader's embedding, the stages, then the hosts that the plan leaves out."""
    stages, model = kept["stages"], kept["model"]
    # Where the leader's RAM holds the head too, a tied embedding is there once.
    is_shared = (stages[-1]["host"], stages[-1]["device"]) == (leader, CPU)
    embedding = {
        "host": leader,
        "device": CPU,
        "weight_bytes": model["embedding_bytes"] - model["tied_bytes"] * is_shared,
    }
    used = {leader, *(stage["host"] for stage in stages)}
    return [
        {**embedding, "holds": "embedding"},
        *(
            {**s, "holds": f"layers {s['start_layer']}-{s['end_layer'] - 1}" + ", head" * (s is stages[-1])}
            for s in stages
        ),
        *(
            {"host": host, "holds": "nothing: it would be no help"}
            for host in kept["measured"]
            if host not in used
        ),
    ]


def problems(found: Mapping[str, Values], leader: str) -> Iterator[HostProblem]:
    own = found[leader]
    for host in (leader, *(worker["host"] for worker in own["node"].get("workers", []))):
        if host in found and not found[host]["active"]:
            yield HostProblem(
                host, "Its part of the model is not running.", f"Run site.yml, or read {LOG_HINT}"
            )
    if own["active"] and not own["ready"]:
        yield HostProblem(leader, "The model is loading, or waiting for a worker.", f"Read {LOG_HINT}")


def weights(own: Values, leader: str) -> dict[str, dict[str, int]]:
    """By host, the bytes planned and the bytes of the buffers that llama.cpp made there."""
    planned, held = Counter[str](), Counter[str]()
    for item in items(own["kept"], leader):
        planned[item["host"]] += item.get("weight_bytes", 0)
    hosts = {f"{worker['address']}:{worker['port']}": worker["host"] for worker in own["node"]["workers"]}
    for buffer, size in own["loaded"].items():
        remote = re.search(r"\[(.*)\]", buffer)
        held[hosts.get(remote[1], buffer) if remote else leader] += size
    return {host: {"planned_bytes": planned[host], "held_bytes": held[host]} for host in +planned | held}


def proof_problems(own: Values, leader: str) -> Iterator[HostProblem]:
    if not own["completion"]:
        yield HostProblem(leader, "The model gave no completion.", f"Read {LOG_HINT}")
    for host, sizes in weights(own, leader).items():
        planned, held = sizes.values()
        if abs(held - planned) > TOLERANCE * planned:
            cause = f"It holds {show_size(held)} of weights, and the plan says {show_size(planned)}."
            yield HostProblem(host, cause, "Run site.yml. If that does not help, allow for it in llm_memory.")


def damage(found: Mapping[str, Values], leader: str) -> Iterator[HostProblem]:
    """The leader's files against their checksums, and each worker's cache against the model's tensors."""
    own = found[leader]
    tensors = own.get("weights", {}).get("tensors")
    for host in (leader, *(worker["host"] for worker in own["node"].get("workers", []))):
        on_disk = found.get(host, {}).get("weights", {})
        for problem in on_disk.get("problems", []):
            yield HostProblem(host, **problem)
        # During a load, a file is still being written.
        if tensors is None or not own["ready"]:
            continue
        if count := sum(checksum not in tensors for checksum in on_disk.get("cached", [])):
            cause = f"Its cache has damaged weights, in {count} of {len(on_disk['cached'])} files."
            yield HostProblem(host, cause, f"Run systemctl restart {layout.UNIT} there, which replaces them.")


def footer(report: Values) -> list[str]:
    lines = ["An estimate: the hosts are measured once llama.cpp is installed."] * report.get(
        "is_estimate", False
    )
    if "url" in report:
        lines.append(f"Endpoint: {report['url']}/v1, with the key in {layout.API_KEY} on {report['leader']}")
    if answer := report.get("completion"):
        lines.append(f"{answer['tokens_per_second']:.1f} tokens a second: {answer['text'][:60]!r}")
    return lines
