"""The reader of a ringdown_pipe config: one ringdown_fit for each start time, in that tool's layout."""

from __future__ import annotations

import copy
import json
import posixpath
import re
import shlex
from collections.abc import Mapping

from ...module_utils._batch import ringdown_ini
from ...module_utils._batch.contract import Version1
from ...module_utils._batch.job import START_TIMES, Generated, Job
from ...module_utils._batch.recipe import BUILT_IN
from ...module_utils._batch.ringdown_ini import DEFAULT, Sections, value_of
from ...module_utils._host.problem import Problem
from .._fields import Fields
from . import configs, draft, resources, ringdown_data, ringdown_version_1, start_times
from .config_tree import SLOT
from .config_version_1 import NO_MATCH
from .draft import Draft, Drafts
from .site import Site, Source

KEYS = [*draft.COMMON_KEYS, *draft.POINT_KEYS, "ringdown", "adopt"]
OPTIONS = ("path", "on_host", "data_dir", "platform", "device_count", "threads")
CPU_DEVICES, CPUS_BESIDE_A_GPU, MANY_CORES = 4, 16, 1280


def read(fields: Fields, site: Site) -> Drafts:
    entry = fields.require("ringdown")
    options = Fields(entry if isinstance(entry, Mapping) else {"path": entry}, "ringdown", OPTIONS)
    source = site.locate(options)
    original = site.read(source)
    sections = start_times.parse(original, source.path)
    times, problems = start_times.read(sections)
    if problems:
        causes = " ".join(problem.cause for problem in problems)
        raise Problem(f"In {source.path}: {causes}", " ".join(dict.fromkeys(p.remedy for p in problems)))

    seed = _seed(fields, sections)
    if "seed" in fields:
        sections["pipe"]["seed"] = str(seed)
        original = ringdown_ini.dump(sections)
    data_dir = (
        site.host_path(options.text("data_dir"), "ringdown.data_dir") if "data_dir" in options else None
    )

    def for_a_run(given: Sections) -> tuple[Sections, ringdown_data.Data]:
        run = copy.deepcopy(given)
        run["target"]["t0"] = f"{SLOT}0"
        return run, ringdown_data.place(run, source, site, data_dir)

    staged, data = for_a_run(ringdown_ini.resolved(sections))
    platform = options.choice("platform", ("cpu", "gpu"))
    devices = options.whole("device_count", 1 if platform == "gpu" else CPU_DEVICES)
    threads = options.whole("threads", 1)
    command = ["ringdown_fit", "config.ini", "-o", "result.nc", "--platform", platform]
    command += ["--device-count", str(devices), "--verbose"]
    cpus, gpus = (CPUS_BESIDE_A_GPU, devices) if platform == "gpu" else (devices * threads, 0)
    job = Job(
        name=fields.text("name"),
        directory=draft.directory(fields.text("directory", "") or _outdir(sections, source), site),
        layout=START_TIMES,
        command=[[word] for word in command],
        axes=[{"names": ["t0"], "rows": [[repr(time)] for time in times]}],
        seed=seed,
        env={"OMP_NUM_THREADS": [str(threads)], **draft.env(fields, {"t0", *BUILT_IN})},
        setup=draft.setup(fields),
        generated=_config(ringdown_ini.dump(staged), _meaning(staged)),
        extras={
            "config.ini": original,
            "start_times.txt": "".join(f"{time!r}\n" for time in times),
            "pipe.sh": "#!/bin/sh\n# Staged by batch.yml, from the definition in manifest.json.\n"
            f"# Each run is: {shlex.join(command)}\n",
        },
        needs=data.needs,
        **resources.read(fields, site, scheduler="disbatch", cpus=cpus, gpus=gpus),
    )

    def read_version_1() -> Version1:
        try:
            meaning = ringdown_version_1.meaning(for_a_run(sections)[0])
        except Problem:
            meaning = NO_MATCH
        return Version1(ringdown_version_1.command(command, threads), _config("", meaning))

    warnings = [*_config_warnings(sections, source), *_width_warnings(job)]
    return Drafts([Draft(job, data.files, read_version_1=read_version_1)], warnings=warnings)


def _seed(fields: Fields, sections: Sections) -> int:
    if "seed" in fields:
        return fields.whole("seed", least=0, most=2**64)
    # ringdown takes anything here, or nothing.
    written = start_times.effective(sections, "pipe", "seed") or ""
    digits = re.match(r"\+?\d{1,20}\b", written)
    return int(digits[0]) if digits else 0


def _config(text: str, meaning: str) -> dict[str, Generated]:
    return {"config.ini": configs.with_slots("ini", text, meaning, [["", "t0", ""]])}


def _meaning(staged: Sections) -> str:
    """Further start times change no run."""
    fitted = {
        name: {key: _without_comments(written) for key, written in values.items()}
        for name, values in staged.items()
        if name != "pipe"
    }
    return json.dumps(fitted, sort_keys=True)


def _without_comments(written: str) -> str:
    """Only a Python literal can have them."""
    bare = re.sub(r"\s+#.*", "", written)
    return bare if value_of(bare) == value_of(written) else written


def _config_warnings(sections: Sections, source: Source) -> list[str]:
    warnings = [f"In {source.path}, [pipe] {key} has no effect." for key in start_times.unused_keys(sections)]
    used = {key for name, values in sections.items() if name != DEFAULT for key in values}
    return warnings + [
        f"In {source.path}, {key} counts, though ringdown_pipe drops a key that [DEFAULT] has."
        for key in sections.get(DEFAULT, ())
        if key in used or key in start_times.TIMING_KEYS
    ]


def _width_warnings(job: Job) -> list[str]:
    cores = job.cpus * min(job.size, job.parallel or job.size)
    if cores > MANY_CORES and job.scheduler in ("slurm", "disbatch"):
        return [f"Job {job.name} asks for {cores:,} cores at once. `parallel` limits its tasks."]
    return []


def _outdir(sections: Sections, source: Source) -> str:
    outdir = start_times.effective(sections, "pipe", "outdir")
    if not outdir:
        raise Problem("The job has no directory, and [pipe] has no outdir.", "Set either.")
    is_beside = source.on_host and not outdir.startswith("~")
    return posixpath.join(posixpath.dirname(source.path), outdir) if is_beside else outdir
