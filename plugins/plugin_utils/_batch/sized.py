"""Sized jobs: a run folder for each system, job and size that fits. Two readers lead here."""

from __future__ import annotations

import itertools
import posixpath
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._batch.job import SINGLE, Job
from ...module_utils._batch.recipe import BUILT_IN
from ...module_utils._batch.schedulers.slurm import options as slurm_options
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import Fields, file_name, plain_name
from .._problems import Refusal
from . import draft, job_scripts, placeholders, sbatch, sizing
from .draft import Draft, Drafts
from .job_scripts import Step, Work
from .site import Site
from .systems import System

KEYS = [*draft.COMMON_KEYS, "systems", "large_groups", "submit", "links"]
MOST_FOLDERS = 2000


def override(common: Mapping[str, Any], size: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings are merged key by key; anything else is replaced."""
    merged = dict(common)
    for key, value in size.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = override(merged[key], value) if both else value
    return merged


@dataclass(frozen=True)
class Matrix:
    fields: Fields
    site: Site
    directory: str
    systems: list[System]
    # By job and size.
    work: dict[tuple[str, str], Work]
    # A TOAST config's text has no {placeholders}, its steps take no mpi_extra, and its data is optional.
    is_toast: bool = False

    def drafts(self) -> Drafts:
        if not self.systems or not self.work or len(self.systems) * len(self.work) > MOST_FOLDERS:
            cause = f"The job has {len(self.systems)} systems and {len(self.work)} sizes of jobs."
            raise Problem(cause, f"Give at least one of each, and at most {MOST_FOLDERS:,} combinations.")
        chosen, drafts = self._chosen(), Drafts()
        for system, ((job, size), work) in itertools.product(self.systems, self.work.items()):
            if system.host not in ("", self.site.host):
                continue
            name = f"job_{system.name}_{plain_name(job, 'A job')}_{plain_name(size, 'A size')}"
            try:
                layout = sizing.job_size(
                    system.fields.values, work.requirements.values, self.fields.flag("large_groups")
                )
            except Refusal as refusal:
                causes = " ".join(problem.cause for problem in refusal.problems)
                raise Problem(f"For {name}: {causes}", refusal.problems[0].remedy) from None
            if layout.pop("fits"):
                is_chosen = all(map(set.__contains__, chosen, (system.name, job, size)))
                drafts.jobs.append(self._draft(name, system, work, layout, held=not is_chosen))
            else:
                drafts.skipped[name] = layout["reason"]
        if self._submits and chosen[0] and all(one.held for one in drafts.jobs):
            why = " ".join(f"{name}: {reason}" for name, reason in list(drafts.skipped.items())[:3])
            raise Problem(f"Nothing that `submit` chooses fits. {why}", "Choose another size or system.")
        return drafts

    @property
    def _submits(self) -> bool:
        return self.fields.text("state", "").strip().lower() in ("submitted", "finished")

    def _chosen(self) -> list[set[str]]:
        """The systems of this host, the jobs and the sizes to submit."""
        submit = self.fields.part("submit", ("systems", "jobs", "sizes"))
        known = {
            "systems": {system.name for system in self.systems},
            "jobs": {job for job, _ in self.work},
            "sizes": {size for _, size in self.work},
        }
        for key, names in known.items():
            if unknown := set(submit.texts(key)) - names:
                raise Problem(
                    f"{submit.at(key)} names {min(unknown)}, which is not defined.",
                    suggest(min(unknown), names),
                )
        systems, jobs, sizes = (set(submit.texts(key)) if key in submit else known[key] for key in known)
        for system in self.systems:
            system.check_host(self.site)
        homeless = [system.name for system in self.systems if system.name in systems and not system.host]
        if self._submits and homeless and ("systems" in submit or len(homeless) == len(systems)):
            raise Problem(
                f"The system {homeless[0]} has no host, and a system submits only on its own.",
                f"If this is that system, set systems.{homeless[0]}.host to {self.site.host}.",
            )
        return [
            {one.name for one in self.systems if one.name in systems and one.host == self.site.host},
            jobs,
            sizes,
        ]

    def _draft(self, name: str, system: System, work: Work, layout: dict[str, int], *, held: bool) -> Draft:
        site, directory = self.site, posixpath.join(self.directory, name)
        nodes, procs = layout["nodes"], layout["node_procs"]
        numbers = {**layout, "ranks": nodes * procs, "node_slots": system.node_slots}
        given = {**system.more.values, **work.requirements.values}
        values = {
            key: str(value)
            for key, value in {**given, **numbers}.items()
            if not isinstance(value, (dict, list))
        }
        # Later ones win.
        levels = (self.fields, system.fields, work.fields)
        slurm = [level.part("slurm", sbatch.KEYS) for level in levels]
        options = [option for part in slurm for option in sbatch.options(part)]
        without = [option for part in slurm for option in sbatch.without(part)]
        defaults = slurm_options.defaults(
            system.sbatch_defaults(nodes, procs), given=options, without=without
        )

        def fill(command: list[str]) -> list[str]:
            return [placeholders.fill(word, values, f"The command of {name}") for word in command]

        launch = system.launch(ranks=nodes * procs, nodes=nodes, depth=system.node_slots // procs)
        blocks = self._step_blocks(system, work, fill)
        script_values = {
            **values,
            **system.launcher,
            **work.values,
            **blocks,
            "jobname": name,
            "batch_extra": system.fields.text("batch_extra", ""),
            "directives": "\n".join(map(sbatch.directive, options)),
            "launch": shlex.join(launch),
            "steps": "".join(blocks.values()),
            "command": shlex.join([*launch, *fill(work.command)]),
        }
        template = system.template or (
            job_scripts.SLURM if system.scheduler == "slurm" else job_scripts.SHELL
        )
        shell, script = job_scripts.script(
            template,
            script_values,
            defaults=defaults,
            directory=directory,
            where=f"The template of {system.name}",
        )
        script["meaning"] = [*script["meaning"], str(sorted(layout.items()))]
        parameters = {
            file_name(file, f"A parameter file of {name}"): job_scripts.parameter_file(
                listed, None if self.is_toast else values
            )
            for file, listed in work.parameters.items()
        }
        links, untracked = draft.links(site, *levels)
        job = Job(
            name=name,
            directory=directory,
            layout=SINGLE,
            scheduler=system.scheduler,
            command=[[word] for word in (*shell, system.script_name)],
            env={key: value for level in levels for key, value in draft.env(level, BUILT_IN).items()},
            setup=[line for level in levels for line in draft.setup(level)],
            generated={**parameters, system.script_name: script},
            links=links,
            untracked=untracked,
            needs=[] if self.is_toast else sorted(links.values()),
            programs=[] if job_scripts.finds_its_software(template) else [*launch[:1], fill(work.command)[0]],
            keep_partial=True,
            nodes=nodes,
            sbatch_options=options,
            python=site.python,
        )
        remark = (
            f"{procs} processes a node x {layout['omp_threads']} threads, groups of {layout['group_size']}"
        )
        return Draft(job, draft.files(work.fields, site), held, remark)

    def _step_blocks(
        self, system: System, work: Work, fill: Callable[[list[str]], list[str]]
    ) -> dict[str, str]:
        """The shell lines of the steps, by the placeholder that they go in."""
        alone = system.launch(ranks=1, nodes=1, depth=None, extra=not self.is_toast)
        steps = {
            key: listed
            if self.is_toast
            else [Step(fill([s.output])[0], fill(s.command), s.launched) for s in listed]
            for key, listed in work.steps.items()
        }
        return {key: "".join(step.block(alone) for step in listed) for key, listed in steps.items()}
