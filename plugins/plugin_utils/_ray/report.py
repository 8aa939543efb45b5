"""The cluster's nodes, and the work that they did. An `answer` that is text says why the head gave none."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...module_utils._ray.contract import Cluster, LivingNode, NodeProof, Proof
from .._problems import HostProblem
from .._reports.report import Column, Item, Report, no_answer, tabulate
from .._sizes import gibibytes

PROOF_COLUMNS: dict[str, Column] = {
    "HOST": "host",
    "STATE": "state",
    "TASKS": lambda item: str(item["tasks"]),
    "OBJECT": lambda item: item["object"] and f"from {item['object_from']}: {item['object']}",
    "GPUS": lambda item: "; ".join(item["gpus"]),
}


def status(answer: Cluster | str, workers: Mapping[str, Cluster], *, head: str, members: list[str]) -> Report:
    cluster = answer if isinstance(answer, Cluster) else None
    alive = {node.name: node for node in cluster.nodes} if cluster else {}
    items, problems = _account_for_members(answer, alive, head, members)
    for item in items:
        node = alive.get(item["host"])
        item.update({key: node and getattr(node, key) for key in ("address", "labels", "total", "free")})
    details, footer = {}, []
    if cluster:
        cause = "Its firewall has missed a change of members, while it slept or was outside the limit."
        stale = [
            host
            for host, own in workers.items()
            if own.roster and cluster.roster and own.roster != cluster.roster
        ]
        problems += [HostProblem(host, cause, "Run site.yml.") for host in stale]
    if cluster and alive:
        details = {"dashboard_url": cluster.dashboard_url, "launcher": cluster.launcher}
        footer = [
            f"Run a script: {shlex.quote(cluster.launcher)} script.py",
            f"Dashboard:    {cluster.dashboard_url}",
        ]
    if paused := [name for name, node in alive.items() if node.is_paused]:
        footer.append(f"Paused, and so given no new work until `meshfleet resume`: {', '.join(paused)}")
    columns: dict[str, Column] = {
        "HOST": "host",
        "STATE": "state",
        "ADDRESS": "address",
        "CPU": _free_of_total("cpus"),
        "GPU": _free_of_total("gpus"),
        "MEMORY": _free_of_total("memory_bytes", gibibytes),
    }
    reserved = {
        host: {name: amount - node.free[name] for name, amount in node.total.items()}
        for host, node in alive.items()
        if node.free
    }
    table = tabulate("Ray (free / total)", columns, items, footer)
    return Report("ray", items, problems, table, details, reserved=reserved)


def proof(answer: Proof | str, *, head: str, members: list[str]) -> Report:
    alive = {node.name: node for node in answer.nodes} if isinstance(answer, Proof) else {}
    items, problems = _account_for_members(answer, alive, head, members)
    for item in items:
        node = alive.get(item["host"]) or NodeProof(item["host"], 0, [], None, None, [])
        item.update(tasks=node.tasks, object_from=node.object_from, object=node.object, gpus=node.gpus)
    if isinstance(answer, Proof):
        problems += [problem for node in answer.nodes for problem in _failed_work(node, answer.log_hint)]
    return Report("ray_proof", items, problems, tabulate("Ray at work", PROOF_COLUMNS, items))


def rolled_back(host: str, faults: Mapping[str, str], cluster: Cluster, log_hint: str) -> str:
    causes = "; ".join(dict.fromkeys(faults.values()))
    outcome = "has not joined again" if host in cluster.missing else "serves as before"
    return (
        f"The change to Ray did not come up on {', '.join(faults)}: {causes}. "
        f"{host} is rolled back, and {outcome}.\n"
        f"Remedy: Read the log there ({log_hint}), correct the inventory, and run site.yml."
    )


def _failed_work(node: NodeProof, log_hint: str) -> Iterator[HostProblem]:
    if node.task_errors or not node.tasks:
        what = "Some of its tasks failed" if node.tasks else "It did no work"
        yield HostProblem(node.name, f"{what}: {'; '.join(node.task_errors)}", f"Read its log: {log_hint}")
    if node.object != "intact":
        cause = f"Moving an object from {node.object_from} {node.object}"
        yield HostProblem(node.name, cause, "Run site.yml, which tries the paths between hosts.")
    remedy = "Check the GPU's driver, and that ray_pip_packages has a build for this GPU."
    yield from (
        HostProblem(node.name, f"A GPU {gpu}", remedy) for gpu in node.gpus if gpu.startswith("failed")
    )


def _account_for_members(
    answer: Cluster | Proof | str, alive: Mapping[str, LivingNode | NodeProof], head: str, members: list[str]
) -> tuple[list[dict[str, Any]], list[HostProblem]]:
    """An item for each node or member, and a problem for each that is missing."""
    unknown = [{"host": name, "state": "unknown"} for name in members]
    if isinstance(answer, str):
        return unknown, [no_answer(head, answer)]
    if answer.problem:
        return unknown, [HostProblem.of(head, answer.problem)]
    names, listed = dict.fromkeys([*members, *answer.roster, *alive]), set(members)
    missing = answer.missing if isinstance(answer, Cluster) else {}
    problems = []
    for name in names:
        reason = missing.get(name) or (None if name in alive else "it does no work")
        if reason and name in listed:
            remedy = f"Wake the host and run site.yml. If that fails, read its log: {answer.log_hint}"
            problems.append(HostProblem(name, f"It is missing from the cluster: {reason}.", remedy))
        elif reason:
            remedy = "To remove it, list it in ray_workers with ray_state: absent, and run site.yml."
            problems.append(HostProblem(name, "It is missing, and the firewalls still admit it.", remedy))
    states = {name: "paused" if node.is_paused else "alive" for name, node in alive.items()}
    return [{"host": name, "state": states.get(name, "missing")} for name in names], problems


def _free_of_total(resource: str, show: Callable[[float], str] = "{:g}".format) -> Column:
    def cell(item: Item) -> str | None:
        if not item["total"]:
            return None
        return f"{show(item['free'][resource]) if item['free'] else '?'} / {show(item['total'][resource])}"

    return cell
