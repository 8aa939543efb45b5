"""From a host's batch_jobs to requests, through the reader of each kind of job."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ...module_utils._batch import listing
from ...module_utils._batch.contract import Listing, Request, Version1
from ...module_utils._host import webhook
from ...module_utils._host.problem import Problem
from .._fields import Fields, plain_name
from .._problems import HostProblem, refuse_any
from . import chains, dependencies, outputs, provenance, ringdown, sending, sized_job, sweep_job, toast
from .draft import Draft, Drafts
from .site import Site, Source

STATES = ("staged", "submitted", "finished", "cancelled")
# By the key that marks a job as theirs.
READERS = {"ringdown": ringdown, "toast": toast, "jobs": sized_job, "systems": sized_job}


@dataclass(frozen=True)
class Planned:
    request: Request
    # The controller's files, by their checksums.
    files: dict[str, Path]
    # The controller's folder for results, the files to fetch, and the host and job that it belongs to.
    fetch_to: Path | None
    fetch_only: list[str]
    owner: str
    remark: str
    read_version_1: Callable[[], Version1] | None

    def request_with_version_1(self) -> Request:
        job = self.request.job
        old = self.read_version_1() if self.read_version_1 else Version1(job.command, job.generated)
        return replace(self.request, version_1=old)


@dataclass
class Plan:
    jobs: list[Planned] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def plan(
    definitions: object,
    site: Site,
    *,
    output: Path,
    overrides: Mapping[str, object],
    only: Collection[str] = (),
) -> Plan:
    """`overrides` replace those keys in every job. One error lists each job's first problem."""
    if not isinstance(definitions, list):
        raise Problem("batch_jobs is not a list.", "Begin each job with a dash.")
    planned, problems, given, needs = Plan(), list[HostProblem](), dict[str, Fields](), dict[str, list[str]]()

    @contextlib.contextmanager
    def noting_problem(called: str) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            problems.append(HostProblem(site.host, f"Job {called}: {problem.cause}", problem.remedy))

    for index, definition in enumerate(definitions):
        with noting_problem(f"batch_jobs[{index}]"):
            fields = Fields(definition, "")
            name = plain_name(fields.require("name"), "name")
            if name in given:
                problems.append(HostProblem(site.host, f"Two jobs are called {name}.", "Rename one."))
            given[name], needs[name] = Fields({**fields.values, **overrides}, ""), []
            needs[name] = fields.texts("needs")

    ordered, drafts = chains.in_order(needs), dict[str, Drafts]()
    chosen = [name for name in ordered if name in only or not only]
    # A job that is not chosen is read only if another needs its folder.
    to_read = {*chosen, *(upstream for name in chosen for upstream in needs[name])}
    for name in (name for name in ordered if name in to_read):
        with noting_problem(name):
            drafts[name] = _read(given[name], site)
            if name in chosen and drafts.keys() >= set(needs[name]):
                upstream = {one: drafts[one] for one in needs[name]}
                _add(planned, given[name], drafts[name], upstream, site, output)
    refuse_any([*problems, *_overlaps(planned, site.host)])
    return planned


def _read(given: Fields, site: Site) -> Drafts:
    reader = next((reader for key, reader in READERS.items() if key in given), sweep_job)
    drafts: Drafts = reader.read(Fields(given.values, "", reader.KEYS), site)
    return drafts


def _add(
    planned: Plan, fields: Fields, drafts: Drafts, upstream: Mapping[str, Drafts], site: Site, output: Path
) -> None:
    state, on_change = fields.choice("state", STATES), fields.choice("on_change", ("refuse", "keep", "redo"))
    fetch = outputs.fetch(fields, site, output)
    fetch_to = fetch.to if fetch else None
    # Blank is none, so that a variable can turn it off.
    url = fields.values.get("notify", "")
    notify = webhook.check(url, "notify") if url != "" else ""
    lister = sending.Lister(site, [output, fetch_to] if fetch_to else [output])
    owner = f"{site.host}:{fields.text('name')}"
    for draft in drafts.jobs:
        copies = sending.config_copies(draft, site)
        in_project = lister.project_listings(draft, copies)
        sent = {**in_project, **lister.listings(draft, copies)}
        draft = chains.with_upstream(_with_project(draft, in_project, site, planned.warnings), upstream)
        sources = sending.sources(draft)
        request = Request(
            draft.job,
            state="staged" if draft.held else state,
            retry_failed=fields.flag("retry_failed"),
            on_change=on_change,
            adopt=fields.flag("adopt"),
            sent=sent,
            copied={name: source.path for name, source in draft.files.items() if source.on_host},
            configs=copies,
            notify=notify,
            fetch_to=str(fetch_to) if fetch_to and site.is_local else "",
            reports=str(output) if site.is_local else "",
            provenance=provenance.of(
                fields.values, next((Path(path).parent for path in sources.values()), site.search[0])
            ),
        )
        whole = Listing.of(sent.values())
        files = {whole.checksums[path]: file for path, file in listing.origins(sources, whole)}
        planned.jobs.append(
            Planned(
                request,
                files,
                fetch_to,
                fetch.only if fetch else [],
                owner,
                draft.remark,
                draft.read_version_1,
            )
        )
    planned.skipped.update(drafts.skipped)
    planned.warnings += drafts.warnings


def _with_project(draft: Draft, listings: Mapping[str, Listing], site: Site, warnings: list[str]) -> Draft:
    """`listings` are the project's."""
    if not draft.project and not draft.packages:
        return draft
    root = draft.project.root if draft.project else Path()
    checksums = Listing.of(listings.values()).shared_checksums
    job, found = dependencies.with_environment(draft.job, draft.packages, root, checksums, site)
    warnings += found
    files = {name: Source(str(root / name), on_host=False) for name in listings}
    return replace(draft, job=job, files={**files, **draft.files})


def _overlaps(planned: Plan, host: str) -> list[HostProblem]:
    jobs = sorted((one.request.job for one in planned.jobs), key=lambda job: PurePosixPath(job.directory))
    return [
        HostProblem(
            host,
            f"Jobs {outer.name} and {inner.name} share {outer.directory}.",
            "Give each its own directory.",
        )
        for outer, inner in itertools.pairwise(jobs)
        if PurePosixPath(inner.directory).is_relative_to(outer.directory)
    ]
