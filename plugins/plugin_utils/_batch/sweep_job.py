"""The reader of a plain job: one command, swept over parameters."""

from __future__ import annotations

from ...module_utils._batch.contract import Version1
from ...module_utils._batch.job import Job
from ...module_utils._batch.recipe import BUILT_IN
from ...module_utils._host.problem import Problem
from .._fields import Fields
from . import configs, draft, outputs, placeholders, projects, resources, sweeps
from .draft import Draft, Drafts
from .site import Site

KEYS = [
    *draft.COMMON_KEYS,
    *draft.POINT_KEYS,
    *"command sweep rows config files links keep_partial".split(),
    *"project packages exclude needs samples results".split(),
]


def read(fields: Fields, site: Site) -> Drafts:
    axes = sweeps.read(fields)
    known = {*BUILT_IN, *sweeps.names(axes)}
    links, untracked = draft.links(site, fields)
    copies: dict[str, configs.Config] = {}
    for config in configs.read(fields, site, axes, known):
        # Hydra's groups each have a default.yaml.
        copies[f"{config.name}/{len(copies)}" if config.name in copies else config.name] = config
    job = Job(
        name=fields.text("name"),
        directory=draft.directory(fields.text("directory"), site),
        command=[placeholders.parse(word, known, "command") for word in draft.command(fields)],
        axes=axes,
        seed=sweeps.seed(fields),
        env=draft.env(fields, known),
        setup=draft.setup(fields),
        generated={name: config.generated for name, config in copies.items()},
        links=links,
        untracked=untracked,
        needs=sorted(links.values()),
        results=outputs.results(fields),
        keep_partial=fields.flag("keep_partial"),
        **resources.read(fields, site, scheduler="local"),
    )
    if job.keep_partial and job.scheduler == "ray":
        raise Problem("keep_partial is set, but on Ray each attempt starts in a new folder.", "Remove it.")

    def read_version_1() -> Version1:
        return Version1(job.command, {name: config.as_version_1() for name, config in copies.items()})

    return Drafts(
        [
            Draft(
                job,
                draft.files(fields, site),
                configs=copies,
                read_version_1=read_version_1,
                project=projects.read(fields, site),
                packages=fields.texts("packages"),
            )
        ]
    )
