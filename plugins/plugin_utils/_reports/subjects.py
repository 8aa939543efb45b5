"""Each subject's report, from what its modules found: {subject, items, problems}."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from .._batch import report as batch_jobs
from .._llm import report as model
from .._problems import HostProblem
from .._roce import proof as roce_trials
from .._roce import status as roce_status
from .._roce.surveys import Surveyed

Report = dict[str, Any]
Result = Mapping[str, Any]


def compute(results: Mapping[str, Result]) -> Report:
    items, problems = [], []
    for host, result in results.items():
        if facts := result.get("ansible_facts", {}).get("compute"):
            items.append({"host": host, **{key: value for key, value in facts.items() if key != "problems"}})
            problems += [HostProblem(host, **problem) for problem in facts["problems"]]
        else:
            problems.append(_no_answer(host, result))
    totals = {key: sum(item[key] for item in items) for key in ("cpus", "memory_bytes", "total_memory_bytes")}
    return _report("compute", items, problems, totals=totals)


def tailscale(
    results: Mapping[str, Result], traced: Mapping[str, Result], *, now: datetime, warning_days: int
) -> Report:
    items, problems = [], []
    for host, result in results.items():
        facts = result.get("ansible_facts", {}).get("tailscale")
        if not facts:
            problems.append(_no_answer(host, result))
            continue
        items.append(
            {"host": host, **{key: facts[key] for key in ("state", "ipv4", "dns_name", "key_expiry")}}
        )
        expiry = facts["key_expiry"] and datetime.fromisoformat(facts["key_expiry"])
        if facts["state"] != "Running":
            problems.append(HostProblem(host, f"Tailscale is in state {facts['state']}.", "Run site.yml."))
        elif expiry and expiry - now < timedelta(days=warning_days):
            cause = f"Its Tailscale key expires on {expiry:%Y-%m-%d}, in {max(0, (expiry - now).days)} days."
            remedy = (
                "Turn key expiry off for it on the control server, or run site.yml with a key afterwards."
            )
            problems.append(HostProblem(host, cause, remedy))
    paths = [
        {"host": host, "peer": peer, **path}
        for host, result in traced.items()
        for peer, path in result.get("paths", {}).items()
    ]
    remedy = "Check the tailnet's access policy, and `tailscale netcheck` on both."
    problems += [
        HostProblem(path["host"], f"It has no tailnet path to {path['peer']}.", remedy)
        for path in paths
        if path["kind"] == "none"
    ]
    return _report("tailscale", items, problems, paths=paths)


def ray(result: Result, workers: Mapping[str, Result], *, head: str, members: list[str]) -> Report:
    cluster = result.get("cluster")
    alive, items, problems = _account_for_members(cluster, result, head, members)
    for item in items:
        node = alive.get(item["host"], {})
        item.update({key: node.get(key) for key in ("address", "labels", "total", "free")})
    for host, own in workers.items():
        admitted = own.get("cluster", {}).get("roster")
        if cluster and admitted and cluster["roster"] and admitted != cluster["roster"]:
            cause = "Its firewall has missed a change of members, while it slept or was outside the limit."
            problems.append(HostProblem(host, cause, "Run site.yml."))
    hints = {key: cluster[key] for key in ("dashboard_url", "launcher")} if cluster and alive else {}
    return _report("ray", items, problems, **hints)


def ray_proof(result: Result, *, head: str, members: list[str]) -> Report:
    alive, items, problems = _account_for_members(result.get("proof"), result, head, members)
    for item in items:
        host = item["host"]
        node = alive.get(host, {"tasks": 0, "object_from": None, "object": None, "gpus": []})
        item.update({key: node[key] for key in ("tasks", "object_from", "object", "gpus")})
        if host not in alive:
            continue
        log = f"Read its log: {result['proof']['log_hint']}"
        if node["task_errors"] or not node["tasks"]:
            what = "Some of its tasks failed" if node["tasks"] else "It did no work"
            problems.append(HostProblem(host, f"{what}: {'; '.join(node['task_errors'])}", log))
        if node["object"] != "intact":
            cause = f"Moving an object from {node['object_from']} {node['object']}"
            problems.append(HostProblem(host, cause, "Run site.yml, which tries the paths between hosts."))
        remedy = "Check the GPU's driver, and that ray_pip_packages has a build for this GPU."
        problems += [
            HostProblem(host, f"A GPU {gpu}", remedy) for gpu in node["gpus"] if gpu.startswith("failed")
        ]
    return _report("ray_proof", items, problems)


def roce(hosts: Mapping[str, Surveyed], silent: Mapping[str, Result]) -> Report:
    items, problems, notes = roce_status.examine(hosts)
    relayed = ((trial.client.host, trial.server.host, trial.relay) for trial in roce_trials.trials(hosts))
    relays = [dict(zip(("host", "peer", "relay"), path)) for path in dict.fromkeys(relayed) if path[2]]
    found = [*_roce_silence(silent), *dict.fromkeys(problems)]
    return _report("roce", items, found, notes=notes, relays=relays)


def roce_proof(
    hosts: Mapping[str, Surveyed], silent: Mapping[str, Result], *steps: Mapping[str, Result]
) -> Report:
    """`steps` are each host's results of serving, measuring and finishing."""
    _, problems, notes = roce_status.examine(hosts)
    unable = [
        HostProblem(host, **result["problem"]) if "problem" in result else _no_answer(host, result)
        for step in steps
        for host, result in step.items()
        if "problem" in result or result.get("unreachable")
    ]
    served, measured, finished = steps
    paths = {
        path: found for result in measured.values() for path, found in result.get("measured", {}).items()
    }
    before, after = ({host: r.get("counters", {}) for host, r in step.items()} for step in (served, finished))
    items, faults = roce_trials.judge(hosts, paths, before, after)
    if hosts and not items:
        cause = "No RDMA traffic was sent: these hosts do not hold one whole plan."
        unable.append(HostProblem(", ".join(hosts), cause, "Mend any other problem, then run site.yml."))
    # Where perftest could not run, its failures say nothing of cables.
    found = [*_roce_silence(silent), *(unable or faults), *problems]
    return _report("roce_proof", items, list(dict.fromkeys(found)), notes=notes)


def batch(results: Mapping[str, Result]) -> Report:
    items, problems, skipped = [], [], []
    for host, result in results.items():
        if "refusal" in result:
            problems.append(
                HostProblem(host, f"Its jobs cannot be read: {result['refusal']}", "Correct that.")
            )
        elif "jobs" not in result:
            problems.append(_no_answer(host, result))
        for job in result.get("jobs", []):
            items.append({"host": host, "state": batch_jobs.state(job), **job})
            problems += batch_jobs.problems(host, job)
        skipped += [
            {"host": host, "name": name, "reason": why} for name, why in result.get("unfit", {}).items()
        ]
    return _report("batch", items, problems, skipped=skipped)


def llm_plan(planned: Result, leader: str) -> Report:
    where = {} if planned["is_estimate"] else {"url": planned["kept"]["url"], "leader": leader}
    return _report(
        "llm", model.items(planned["kept"], leader), [], is_estimate=planned["is_estimate"], **where
    )


def llm(results: Mapping[str, Result], leader: str, *, proves: bool) -> Report:
    subject = "llm_proof" if proves else "llm"
    found = {host: result["llm"] for host, result in results.items() if "llm" in result}
    problems = [_no_answer(host, result) for host, result in results.items() if host not in found]
    own = found.get(leader, {})
    if not own.get("kept"):
        missing = HostProblem(leader, "It has no model, or is outside the limit.", "Run site.yml.")
        return _report(subject, [], problems or [missing])
    problems += model.problems(found, leader)
    if not proves:
        return _report(
            subject, model.items(own["kept"], leader), problems, url=own["kept"]["url"], leader=leader
        )
    items = [{"host": host, **sizes} for host, sizes in model.weights(own, leader).items()]
    problems += model.proof_problems(own, leader) if own["ready"] else []
    problems += model.damage(found, leader)
    return _report(subject, items, problems, completion=own["completion"])


def _roce_silence(silent: Mapping[str, Result]) -> list[HostProblem]:
    outside = {"msg": "it failed earlier, or is outside the limit"}
    return [_no_answer(host, result or outside) for host, result in silent.items()]


def _account_for_members(
    answer: Result | None, result: Result, head: str, members: list[str]
) -> tuple[dict[str, Any], list[dict[str, Any]], list[HostProblem]]:
    """The living nodes by name, an item for each node or member, and a problem for each that is missing."""
    if not answer or answer["problem"]:
        problem = HostProblem(head, **answer["problem"]) if answer else _no_answer(head, result)
        return {}, [{"host": name, "state": "unknown"} for name in members], [problem]
    alive, listed = {node["name"]: node for node in answer["nodes"]}, set(members)
    names = dict.fromkeys([*members, *answer["roster"], *alive])
    items = [{"host": name, "state": "alive" if name in alive else "missing"} for name in names]
    problems = []
    for name in names:
        reason = answer.get("missing", {}).get(name) or (None if name in alive else "it does no work")
        if reason and name in listed:
            remedy = f"Wake the host and run site.yml. If that fails, read its log: {answer['log_hint']}"
            problems.append(HostProblem(name, f"It is missing from the cluster: {reason}.", remedy))
        elif reason:
            remedy = "To remove it, list it in ray_workers with ray_state: absent, and run site.yml."
            problems.append(HostProblem(name, "It is missing, and the firewalls still admit it.", remedy))
    return alive, items, problems


def _no_answer(host: str, result: Result) -> HostProblem:
    said = str(result.get("msg")).strip().removeprefix("Task failed: ")
    return HostProblem(host, f"It did not answer: {said}", "Wake it, or check SSH.")


def _report(subject: str, items: list[dict[str, Any]], problems: list[HostProblem], **more: Any) -> Report:
    return {"subject": subject, "items": items, "problems": [asdict(problem) for problem in problems], **more}
