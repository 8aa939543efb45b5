"""The reader of a TOAST config.toml."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import Fields, plain_name
from . import config_formats, config_toml, draft, sized, systems
from .draft import Drafts
from .job_scripts import Step, Work
from .site import Site, Source
from .systems import System

KEYS = [*sized.KEYS, "toast"]
SIZE_KEYS = ("requirements", "telescopes", "pipeline")
SKY_SCRIPT = "pysm_sky.py"
# The sky's options, and the key of the focal planes that gives each.
BAND = {"--bandcenter_ghz": "bandcenter_ghz", "--bandwidth_ghz": "bandwidth_ghz", "--beam_arcmin": "fwhm"}


def read(fields: Fields, site: Site) -> Drafts:
    source = site.source(fields.require("toast"), "toast")
    with config_formats.reading("toml", source.path):
        values = config_toml.values(site.read(source))
    if not values:
        raise config_formats.no_settings(source.path)
    config = Fields(values, "toast", ("systems", "jobs"))
    is_here = source.on_host or site.is_local
    beside = posixpath.dirname(source.path)
    directory = draft.directory(fields.text("directory", beside if is_here else None), site)
    sky_script = source.beside(SKY_SCRIPT)
    shared = {"files": [] if site.read_if_there(sky_script) is None else [vars(sky_script)]}
    links = {"data": f"{beside if is_here else directory}/data", **fields.part("links").values}
    fields = Fields({**fields.values, "links": links}, "")
    work, jobs = {}, config.part("jobs")
    for job in jobs.values:
        sizes = jobs.part(job)
        for size in (size for size in sizes.values if size != "common"):
            work[job, size] = _work(sizes.part("common", SIZE_KEYS), sizes.part(size, SIZE_KEYS), shared)
    listed, ours, warnings = config.part("systems"), fields.part("systems"), list[str]()
    if unknown := set(ours.values) - set(listed.values):
        raise Problem(
            f"systems.{min(unknown)} is not in {source.path}.", suggest(min(unknown), listed.values)
        )
    machines = [
        _system(key, listed.part(key), ours.part(key, systems.KEYS), source, site, warnings)
        for key in listed.values
    ]
    drafts = sized.Matrix(fields, site, directory, machines, work, is_toast=True).drafts()
    drafts.warnings += dict.fromkeys(warnings)
    return drafts


def _system(key: str, given: Fields, ours: Fields, config: Source, site: Site, warnings: list[str]) -> System:
    fields = Fields({**given.values, **ours.values}, f"systems.{key}")
    if "template" in ours:
        source = site.source(ours.values["template"], ours.at("template"))
        template: str | None = site.read(source)
    else:
        source = config.beside(given.text("template"))
        template = site.read_if_there(source)
    if template is None:
        warnings.append(f"There is no {source.path}, so the built-in script takes its place.")
    schedulers = ("slurm", "local") if source.path.lower().endswith(".slurm") else ("local", "slurm")
    return System(
        plain_name(key, "A system"), fields, fields.choice("scheduler", schedulers), template, fields
    )


def _work(common: Fields, size: Fields, shared: dict[str, Any]) -> Work:
    merged = Fields(sized.override(common.values, size.values), size.where)
    pipeline, requirements = merged.part("pipeline"), merged.part("requirements")
    parameters, steps = {"pipeline.par": pipeline}, []
    planes, schedules = [], []
    telescopes = _telescopes(common, size)
    for telescope in telescopes:
        called, plane = (
            plain_name(telescope.require("name"), telescope.at("name")),
            telescope.part("focalplane"),
        )
        stem = f"focalplane_{called}_{plane.whole('minpix')}"
        parameters[f"{stem}.par"] = plane
        planes.append(f"{stem}.pkl")
        steps.append(
            Step(planes[-1], ["toast_fake_focalplane.py", f"@{stem}.par", "--out", f"focalplane_{called}"])
        )
        if "schedule" in telescope:
            stem = f"schedule_{called}"
            parameters[f"{stem}.par"] = telescope.part("schedule")
            schedules.append(f"{stem}.txt")
            steps.append(
                Step(schedules[-1], ["toast_ground_schedule.py", f"@{stem}.par", "--out", schedules[-1]])
            )
    lists = {
        f"{kind}_list": [f"--{kind}", ",".join(files)] if files else []
        for kind, files in (("focalplane", planes), ("schedule", schedules))
    }
    program = requirements.text("pipe_script")
    # TOAST's templates put it through eval.
    if not re.fullmatch(r"[\w./+-]+", program):
        raise Problem(
            f"{requirements.at('pipe_script')} is {program!r}.", "Give a program's name or plain path."
        )
    return Work(
        requirements,
        [
            program,
            "@pipeline.par",
            "--group-size",
            "{group_size}",
            *lists["focalplane_list"],
            *lists["schedule_list"],
        ],
        {"PYSM_SKY": _sky(pipeline, telescopes), "TELESCOPES": steps},
        parameters,
        Fields(shared, size.where),
        {key: " ".join(words) for key, words in lists.items()},
    )


def _telescopes(common: Fields, size: Fields) -> list[Fields]:
    known, where = ("name", "focalplane", "schedule"), size.at("telescopes")
    general, special = (
        [Fields(one, where, known).values for one in f.items("telescopes")] for f in (common, size)
    )
    if general and special and [one.get("name") for one in general] != [one.get("name") for one in special]:
        raise Problem(f"{where} are not those of {common.where}.", "Give the same names, in the same order.")
    merged = map(sized.override, general, special) if general and special else general or special
    telescopes = [Fields(one, where) for one in merged]
    if len({one.text("name") for one in telescopes}) < len(telescopes):
        raise Problem(f"{where} has a name twice.", "Give each telescope its own.")
    return telescopes


def _sky(pipeline: Fields, telescopes: list[Fields]) -> list[Step]:
    if "input-map" not in pipeline:
        return []
    output = pipeline.text("input-map")
    command = [f"./{SKY_SCRIPT}", "--output", output, "--nside", str(pipeline.whole("nside"))]
    for option, key in BAND.items():
        values = {telescope.part("focalplane").require(key) for telescope in telescopes}
        if len(values) != 1:
            raise Problem(
                f"The focal planes beside {pipeline.where} must agree on {key}.", "Give them one value."
            )
        command += [option, str(values.pop())]
    return [Step(output, [*command, "--coord", pipeline.text("coord")])]
