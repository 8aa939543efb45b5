"""The stages that run on the controller: they plan a host's jobs, send files and fetch results."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import math
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...module_utils._batch import contract
from ...module_utils._batch.contract import (
    Collect,
    Converged,
    Desired,
    Held,
    JobSummary,
    Pack,
    Packed,
    Progress,
    Python,
    Ranking,
    Scope,
    Setup,
    Summary,
    Watch,
)
from ...module_utils._host.problem import Problem
from ...module_utils._host.stages import Handlers
from ...module_utils._host.suggestions import suggest
from .._command import executable
from .._fleet import run_files
from .._fleet.remote import Remote, StageFailed
from .._problems import Refusal
from . import login, report, sending
from .plan import Plan, Planned, plan
from .results import Fetched, Results
from .site import Site

HANDLERS = Handlers[Remote]()
# Seconds between two lines of progress: few at first, for a short job.
FIRST_PAUSE, LONGEST_PAUSE = 3.0, 60.0
SHOWN_GAPS = 5


@HANDLERS.handles(contract.APPLY)
def apply(remote: Remote, setup: Setup) -> Summary:
    python = login.connect(remote, setup.python_setup)
    planned = _plan(remote, setup, python)
    for warning in planned.warnings:
        remote.output.warn(f"{remote.host}: {warning}")
    for one in planned.jobs:
        if one.fetch_to:
            Results(one.fetch_to, one.owner).check_owner()
    builds = any(one.request.job.packages.get("folder") for one in planned.jobs)
    stage = contract.CONVERGE if builds else replace(contract.CONVERGE, secrets=())
    command = executable(python.command) if setup.installs_command else b""
    converged = converge(planned.jobs, partial(remote.call, stage), partial(_send, remote), command)
    if converged.lacks_command:
        _install(remote, command)
    summary = _summary(planned, python, converged.progress, converged.rankings)
    return replace(summary, needs_fetch=needs_fetch(planned.jobs, converged))


@HANDLERS.handles(contract.COLLECT)
def collect(remote: Remote, request: Collect) -> Summary:
    login.reconnect(remote, request.summary.python)
    jobs = _wait(remote, request.summary.jobs, request.timeout)
    if waited := [
        job.progress.directory for job in request.summary.jobs if job.is_awaited and job.has_results
    ]:
        rankings = remote.call(contract.RANK, waited)
        jobs = [replace(job, ranking=rankings.get(job.progress.directory, job.ranking)) for job in jobs]
    gaps = []
    for job in jobs:
        fetched = _fetch(remote, job)
        remote.result["changed"] |= fetched.changed
        gaps += [f"{point} of job {job.name}: {cause}." for point, cause in fetched.failed.items()]
    if gaps:
        raise Problem(
            f"{len(gaps):,} of the finished points could not be fetched. {' '.join(gaps[:SHOWN_GAPS])}",
            "The others are here. Mend the cause, and run this again.",
        )
    return replace(request.summary, jobs=jobs)


@HANDLERS.handles(contract.STATUS)
def status(remote: Remote, setup: Setup) -> Summary | list[Problem]:
    """It returns what stops it, since status.yml succeeds whatever it finds."""
    try:
        python = login.connect(remote, setup.python_setup)
        try:
            planned, problems = _plan(remote, setup, python), []
        except (Problem, Refusal) as error:
            planned, problems = Plan([], {}, []), _problems_of(error)
        scope = Scope([one.request.job.directory for one in planned.jobs], setup.only)
        found = remote.call(contract.LIST, scope)
    except (Problem, StageFailed) as error:
        return _problems_of(error)
    defined = _summary(planned, python, [one.progress for one in found], {}).jobs
    jobs = [replace(job, ranking=one.ranking, problem=one.problem) for job, one in zip(defined, found)]
    return Summary(python, [*jobs, *found[len(jobs) :]], planned.skipped, problems=problems)


@HANDLERS.handles(contract.REMOVE)
def remove(remote: Remote, setup: Setup) -> None:
    try:
        login.connect(remote, setup.python_setup)
    except Problem as problem:
        remote.output.warn(f"{remote.host}: If it has the command meshfleet, that stays. {problem}")
    else:
        remote.call(contract.COMMAND, None)


def converge(
    jobs: list[Planned],
    call: Callable[[Desired], Converged],
    send: Callable[[dict[str, Path]], str],
    command: bytes = b"",
) -> Converged:
    """Call the host until it asks for nothing more. `send` packs files, and returns the archive's path."""
    fetching = {one.request.job.directory: one.fetch_only for one in jobs if one.fetch_to}
    checksum = hashlib.sha256(command).hexdigest() if command else ""
    desired = Desired([one.request for one in jobs], archive=None, fetching=fetching, command=checksum)
    while True:
        converged = call(desired)
        if converged.needs_version_1:
            desired = replace(desired, requests=[one.request_with_version_1() for one in jobs])
        elif converged.lacking:
            files = {checksum: file for one in jobs for checksum, file in one.files.items()}
            desired = replace(desired, archive=send({one: files[one] for one in converged.lacking}))
        else:
            return converged


def needs_fetch(jobs: list[Planned], converged: Converged) -> bool:
    for one in jobs:
        job = one.request.job
        stamps = converged.stamp_digests.get(job.directory)
        table = converged.rankings[job.directory].checksum if job.directory in converged.rankings else ""
        if one.fetch_to and stamps and not Results(one.fetch_to, one.owner).is_current(job, stamps, table):
            return True
    return False


def _install(remote: Remote, command: bytes) -> None:
    """The jobs are on their way by now, and need no command."""
    try:
        path = remote.call(contract.COMMAND, base64.b64encode(command).decode())
    except StageFailed as failure:
        remote.output.warn(f"{remote.host}: The command meshfleet could not be installed. {failure}")
        return
    # The controller's own command reaches these jobs too, and has the shorter name.
    is_at_hand = _is_local(remote) and shutil.which("meshfleet")
    if path and not remote.check_mode and not is_at_hand:
        remote.output.show(f"{remote.host}: Installed the command there. Try `{shlex.quote(path)} jobs`.")


def _is_local(remote: Remote) -> bool:
    return bool(remote.action._connection.transport == "local")


def _problems_of(error: Problem | Refusal | StageFailed) -> list[Problem]:
    if isinstance(error, Problem):
        return [error]
    if isinstance(error, Refusal):
        return [Problem(one.cause, one.remedy) for one in error.problems]
    cause, _, remedy = str(error).partition("\nRemedy: ")
    return [Problem(cause, remedy or "Run status.yml with -vvv to see more.")]


def _plan(remote: Remote, setup: Setup, python: Python) -> Plan:
    def read_on_host(path: str) -> bytes | None:
        answer = remote.run_module("ansible.builtin.slurp", {"src": path})
        return None if answer.get("failed") else base64.b64decode(answer["content"])

    variables = remote.variables
    folders = [Path.cwd(), variables.get("inventory_dir"), variables["playbook_dir"]]
    site = Site(
        host=remote.host,
        hosts=[*variables["groups"].get(setup.group, []), *variables["ansible_play_hosts_all"]],
        home=python.home,
        is_local=_is_local(remote),
        python=python.command,
        search=[Path(folder) for folder in folders if folder],
        fetch=read_on_host,
        inventory=variables["groups"]["all"],
        run_files=run_files.in_use(remote.action, variables),
        environments=setup.environments,
        wheelhouse_only=setup.wheelhouse_only,
    )
    embedded = site.host_path(setup.ray_home, "meshfleet_home")
    site = replace(site, ray_launchers=[f"{embedded}/bin/meshfleet-run", "/usr/local/bin/meshfleet-run"])
    definitions = remote.variable("batch_jobs") or []
    _check_names(remote, setup.only, definitions, site.hosts)
    return plan(definitions, site, output=remote.output.folder, overrides=setup.overrides, only=setup.only)


def _check_names(remote: Remote, only: list[str], definitions: object, hosts: Sequence[str]) -> None:
    """A name in batch_only may be that of another host's job."""
    known = _names(definitions)
    for host in set(hosts) - {remote.host}:
        if not known.issuperset(only):
            # That host reports its own faults.
            with contextlib.suppress(Exception):
                known |= _names(remote.variables["hostvars"][host].get("batch_jobs"))
    for name in (name for name in only if name not in known):
        raise Problem(f"batch_only names {name}, and there is no such job.", suggest(name, known))


def _names(definitions: object) -> set[str]:
    jobs = definitions if isinstance(definitions, list) else []
    return {str(job["name"]) for job in jobs if isinstance(job, Mapping) and "name" in job}


def _summary(
    planned: Plan, python: Python, progress: list[Progress], rankings: Mapping[str, Ranking]
) -> Summary:
    jobs = [
        JobSummary(
            name=one.request.job.name,
            scheduler=one.request.job.scheduler,
            points=one.request.job.size,
            nodes=one.request.job.nodes,
            layout=one.remark,
            wanted=one.request.state,
            fetch_to=str(one.fetch_to) if one.fetch_to else None,
            owner=one.owner,
            progress=its_progress,
            fetch_only=one.fetch_only,
            has_results=bool(one.request.job.results),
            ranking=rankings.get(its_progress.directory),
        )
        for one, its_progress in zip(planned.jobs, progress)
    ]
    return Summary(python, jobs, planned.skipped)


def _send(remote: Remote, files: dict[str, Path]) -> str:
    with tempfile.NamedTemporaryFile() as archive:
        sending.pack(files, Path(archive.name))
        return remote.send(archive.name, "inputs.tar")


def _wait(remote: Remote, jobs: list[JobSummary], timeout: int) -> list[JobSummary]:
    """Show the progress of the awaited jobs, and return all the jobs once those have come to rest."""
    deadline = time.monotonic() + (timeout or math.inf)
    latest = {job.progress.directory: job for job in jobs}
    pause, shown = FIRST_PAUSE, set[str]()
    while (left := deadline - time.monotonic()) > 0:
        awaited = _awaited(list(latest.values()))
        if not awaited:
            break
        lines = set()
        for directory, progress in zip(
            awaited, remote.call(contract.WATCH, Watch(awaited, min(pause, left)))
        ):
            latest[directory] = replace(latest[directory], progress=progress)
            if progress.staged:
                lines.add(report.progress_line(latest[directory]))
        for line in sorted(lines - shown):
            remote.output.show(f"{remote.host}: {line}")
        pause, shown = min(LONGEST_PAUSE, pause * 1.3), lines
    return list(latest.values())


def _awaited(jobs: list[JobSummary]) -> list[str]:
    """The directories of the jobs to be finished, and of those that they wait for, which come before them."""
    needed, found = set[str](), []
    for job in reversed(jobs):
        if job.is_awaited or (job.name in needed and job.progress.can_advance):
            needed.update(job.progress.waits_for)
            found.append(job.progress.directory)
    return found[::-1]


def _fetch(remote: Remote, job: JobSummary) -> Fetched:
    # With no point done, results that were fetched earlier may still have to be set aside.
    if not (job.fetch_to and job.progress.staged and (job.progress.done or Path(job.fetch_to).is_dir())):
        return Fetched()
    directory, on_host = job.progress.directory, remote.scratch("results.tar")

    def download(held: Held, archive: Path) -> Packed:
        packed = remote.call(contract.PACK, Pack(directory, held, on_host))
        if packed.stamps or packed.table not in ("", held.table):
            remote.fetch(on_host, archive)
        return packed

    try:
        return Results(Path(job.fetch_to), job.owner, job.fetch_only).fetch(directory, download)
    except OSError as error:
        cause = f"The results of job {job.name} could not be stored in {job.fetch_to}: {error}."
        raise Problem(cause, "Mend that on the controller, and run this again.") from None
