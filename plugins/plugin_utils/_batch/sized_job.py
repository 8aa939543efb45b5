"""The reader of sized jobs that are written in batch_jobs itself."""

from __future__ import annotations

from .._fields import Fields, plain_name
from . import draft, sized, systems
from .draft import Drafts
from .job_scripts import Step, Work
from .site import Site
from .systems import System

KEYS = [*sized.KEYS, "jobs"]
SIZE_KEYS = "requirements command steps parameters files links env setup slurm".split()


def read(fields: Fields, site: Site) -> Drafts:
    listed, jobs = fields.part("systems"), fields.part("jobs")
    work = {}
    for job in jobs.values:
        sizes = jobs.part(job)
        common = sizes.part("common", SIZE_KEYS).values
        # A size that is left blank is the common one.
        for size in (size for size in jobs.values[job] if size != "common"):
            work[job, size] = _work(
                Fields(sized.override(common, sizes.part(size, SIZE_KEYS).values), sizes.at(size))
            )
    machines = [
        _system(key, listed.part(key, (*systems.KEYS, "placeholders")), site) for key in listed.values
    ]
    return sized.Matrix(
        fields, site, draft.directory(fields.text("directory"), site), machines, work
    ).drafts()


def _system(key: str, fields: Fields, site: Site) -> System:
    template = (
        site.read(site.source(fields.values["template"], fields.at("template")))
        if "template" in fields
        else None
    )
    more = Fields({**fields.values, **fields.part("placeholders").values}, fields.where)
    return System(
        plain_name(key, "A system"), fields, fields.choice("scheduler", ("local", "slurm")), template, more
    )


def _work(size: Fields) -> Work:
    steps = [Fields(step, size.at("steps"), ("output", "command", "mpi")) for step in size.items("steps")]
    parameters = size.part("parameters")
    return Work(
        size.part("requirements"),
        draft.command(size),
        {"steps": [Step(step.text("output"), draft.command(step), step.flag("mpi")) for step in steps]},
        {file: parameters.part(file) for file in parameters.values},
        size,
    )
