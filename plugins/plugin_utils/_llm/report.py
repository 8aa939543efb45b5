"""The model's stages, and whether its hosts hold what the plan says.

`errors` say why each host that gave no answer did not. `leader` is None if the model is marked absent.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...module_utils._llm import layout
from ...module_utils._llm.contract import Serving, Status
from ...module_utils._llm.layout import LOG_HINT
from ...module_utils._llm.node import CPU
from ...module_utils._llm.stored_plan import StoredPlan
from .._problems import HostProblem
from .._reports.report import Column, Item, Picture, Report, no_answer, tabulate
from .._sizes import show_size

TOLERANCE = 0.02
PICTURE = Picture(Path(__file__).with_name("picture.html.j2"))


def plan(stored: StoredPlan, leader: str) -> Report:
    footer = _endpoint(stored, leader)
    if stored.is_estimate:
        footer = "An estimate: the hosts are measured once llama.cpp is installed."
    return _stages_report(_items(stored, leader), [], [footer], {})


def status(found: Mapping[str, Status], errors: Mapping[str, str], leader: str | None) -> Report:
    serving, problems = _examine(found, errors, leader)
    if not (serving and leader):
        return _stages_report([], problems, [], {})
    details = {"url": serving.plan.url, "leader": leader}
    return _stages_report(_items(serving.plan, leader), problems, [_endpoint(serving.plan, leader)], details)


def proof(found: Mapping[str, Status], errors: Mapping[str, str], leader: str | None) -> Report:
    serving, problems = _examine(found, errors, leader)
    items, footer, details = [], [], {}
    if serving and leader:
        items = _weights(serving, leader)
        if serving.is_ready:
            problems += _failed_work(serving, items, leader)
        problems += _damage(found, serving, leader)
        answer = serving.completion
        details["completion"] = asdict(answer) if answer else None
        if answer:
            footer.append(f"{answer.tokens_per_second:.1f} tokens a second: {answer.text[:60]!r}")
    columns: dict[str, Column] = {
        "HOST": "host",
        "PLANNED": _size("planned_bytes"),
        "HELD": _size("held_bytes"),
    }
    return Report("llm_proof", items, problems, tabulate("Model at work", columns, items, footer), details)


def _stages_report(
    items: list[Item], problems: list[HostProblem], footer: list[str], details: Item
) -> Report:
    columns: dict[str, Column] = {
        "HOST": "host",
        "DEVICE": "device",
        "HOLDS": "holds",
        "WEIGHTS": _size("weight_bytes"),
        "CACHE": _size("cache_bytes"),
        "USABLE": _size("usable_bytes"),
        "A TOKEN": lambda item: "seconds" in item and f"{item['seconds'] * 1000:.1f} ms",
    }
    return Report("llm", items, problems, tabulate("Model", columns, items, footer), details, PICTURE)


def _size(key: str) -> Column:
    return lambda item: item.get(key) and show_size(item[key])


def _endpoint(stored: StoredPlan, leader: str) -> str:
    return f"Endpoint: {stored.url}/v1, with the key in {layout.API_KEY} on {leader}"


def _items(stored: StoredPlan, leader: str) -> list[Item]:
    """The leader's embedding, the stages, then the hosts that the plan leaves out."""
    last, embedding = stored.stages[-1], stored.model.embedding_bytes
    # Where the leader's RAM holds the head too, a tied embedding is there once.
    if (last.host, last.device) == (leader, CPU):
        embedding -= stored.model.tied_bytes
    items: list[Item] = [{"host": leader, "device": CPU, "weight_bytes": embedding, "holds": "embedding"}]
    for stage in stored.stages:
        layers = f"layers {stage.start_layer}-{stage.end_layer - 1}"
        items.append({**asdict(stage), "holds": f"{layers}, head" if stage is last else layers})
    used = {item["host"] for item in items}
    unused = (host for host in stored.measured if host not in used)
    return [*items, *({"host": host, "holds": "nothing: it would be no help"} for host in unused)]


def _examine(
    found: Mapping[str, Status], errors: Mapping[str, str], leader: str | None
) -> tuple[Serving | None, list[HostProblem]]:
    """What the leader serves, and the problems of hosts that are silent or not running."""
    if not leader:
        return None, []
    problems = [no_answer(host, error) for host, error in errors.items()]
    serving = found[leader].serving if leader in found else None
    if not serving:
        return None, problems or [
            HostProblem(leader, "It has no model, or is outside the limit.", "Run site.yml.")
        ]
    for host in (leader, *serving.node.workers):
        if host in found and not found[host].is_active:
            remedy = f"Run site.yml, or read {LOG_HINT}"
            problems.append(HostProblem(host, "Its part of the model is not running.", remedy))
    if found[leader].is_active and not serving.is_ready:
        problems.append(
            HostProblem(leader, "The model is loading, or waiting for a worker.", f"Read {LOG_HINT}")
        )
    return serving, problems


def _weights(serving: Serving, leader: str) -> list[dict[str, Any]]:
    """For each host, the bytes planned and the bytes of the buffers that llama.cpp made there."""
    planned, held = Counter[str](), Counter[str]()
    for item in _items(serving.plan, leader):
        planned[item["host"]] += item.get("weight_bytes", 0)
    hosts = {f"{worker.address}:{worker.port}": host for host, worker in serving.node.workers.items()}
    for buffer, size in serving.loaded.items():
        remote = re.search(r"\[(.*)\]", buffer)
        held[hosts.get(remote[1], buffer) if remote else leader] += size
    return [
        {"host": host, "planned_bytes": planned[host], "held_bytes": held[host]} for host in planned | held
    ]


def _failed_work(serving: Serving, weights: list[dict[str, Any]], leader: str) -> Iterator[HostProblem]:
    if not serving.completion:
        yield HostProblem(leader, "The model gave no completion.", f"Read {LOG_HINT}")
    for item in weights:
        planned, held = item["planned_bytes"], item["held_bytes"]
        if abs(held - planned) > TOLERANCE * planned:
            cause = f"It holds {show_size(held)} of weights, and the plan says {show_size(planned)}."
            remedy = "Run site.yml. If that does not help, allow for it in llm_memory."
            yield HostProblem(item["host"], cause, remedy)


def _damage(found: Mapping[str, Status], serving: Serving, leader: str) -> Iterator[HostProblem]:
    """The leader's files against their checksums, and each worker's cache against the model's tensors."""
    tensors = found[leader].weights.tensors
    for host in (leader, *serving.node.workers):
        if host not in found:
            continue
        on_disk = found[host].weights
        yield from (HostProblem.of(host, problem) for problem in on_disk.problems)
        # During a load, a file is still being written.
        if tensors is None or not serving.is_ready:
            continue
        if count := sum(checksum not in tensors for checksum in on_disk.cached):
            cause = f"Its cache has damaged weights, in {count} of {len(on_disk.cached)} files."
            yield HostProblem(host, cause, f"Run systemctl restart {layout.UNIT} there, which replaces them.")
