"""The host that has a job, and the hosts that have a model."""

from __future__ import annotations

import shlex
from collections.abc import Collection
from typing import Any

from ...module_utils._command import jobs
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .fleet import Answers, Fleet

NO_BATCH_HOST = Problem(
    "The inventory has no host in the group batch.", "Add one, or name the host of your jobs with --host."
)


def job_host(fleet: Fleet, word: str) -> str:
    hosts = fleet.hosts(["batch"])
    if not hosts:
        raise NO_BATCH_HOST
    if len(hosts) == 1:
        return hosts[0]
    (answers,) = fleet.ask((_listing(word), hosts))
    return _the_host(fleet, word, _jobs(fleet, word, answers), ())


def log_hosts(fleet: Fleet, word: str) -> tuple[list[str], bool]:
    """And whether they are a model's. A job of that name wins, as on a host."""
    batch_hosts, model_hosts = fleet.hosts(["batch"]), fleet.hosts(["llm"])
    if not model_hosts:
        return [job_host(fleet, word)], False
    of_jobs, of_models = fleet.ask((_listing(word), batch_hosts), (["models"], model_hosts))
    listed = _jobs(fleet, word, of_jobs)
    models = {host: [one["name"] for one in data.get("models", [])] for host, data in of_models.items()}
    ranks = [host for host, names in models.items() if word in names]
    if ranks and not _matching(word, listed):
        return ranks, True
    return [_the_host(fleet, word, listed, [name for names in models.values() for name in names])], False


def _listing(word: str) -> list[str]:
    """Only a host can tell where a path leads."""
    return ["jobs", "--", word] if "/" in word else ["jobs"]


def _jobs(fleet: Fleet, word: str, answers: Answers) -> list[dict[str, Any]]:
    if "/" in word:
        answers = {host: data for host, data in answers.items() if "problem" not in data}
    return list(jobs.merge(fleet.without_refusals(answers))["jobs"])


def _matching(word: str, listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [job for job in listed if "/" in word or job["name"] == word]


def _the_host(fleet: Fleet, word: str, listed: list[dict[str, Any]], models: Collection[str]) -> str:
    hosts = list(dict.fromkeys(str(job["host"]) for job in _matching(word, listed)))
    if len(hosts) > 1:
        choices = " or ".join(f"--host {shlex.quote(host)}" for host in hosts)
        raise Problem(f"{len(hosts)} hosts have a job {word}.", f"Add {choices}.")
    if not hosts:
        where = "on the hosts that answered" if fleet.problems else "on any host"
        otherwise = "`meshfleet jobs` lists the jobs. For one that it lacks, give its run folder's path."
        remedy = suggest(word, {*(job["name"] for job in listed), *models}, otherwise)
        raise Problem(f"There is no job {'or model ' if models else ''}{word} {where}.", remedy)
    return hosts[0]
