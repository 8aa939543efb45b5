"""The reader of a ringdown_pipe config: one ringdown_fit for each start time, in that tool's layout."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Mapping

from ...module_utils._batch.job import START_TIMES, Job
from ...module_utils._batch.recipe import BUILT_IN
from ...module_utils._host.problem import Problem
from .._fields import Fields
from . import configs, draft, ringdown_data, start_times
from .config_formats import dump_ini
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

    seeded = (
        fields
        if "seed" in fields
        else Fields({"seed": start_times.effective(sections, "pipe", "seed")}, "[pipe]")
    )
    seed = seeded.whole("seed", least=0, most=2**64)
    sections["pipe"]["seed"] = str(seed)
    data_dir = (
        site.host_path(options.text("data_dir"), "ringdown.data_dir") if "data_dir" in options else None
    )
    data = ringdown_data.place(sections, source, site, data_dir)
    sections.setdefault("target", {})["t0"] = f"{configs.SLOT}0"

    platform = options.choice("platform", ("cpu", "gpu"))
    devices = options.whole("device_count", 1 if platform == "gpu" else CPU_DEVICES)
    threads = options.whole("threads", 1)
    command = ["ringdown_fit", "config.ini", "-o", "result.nc", "--platform", platform]
    command += ["--device-count", str(devices), "--omp-num-threads", str(threads), "--verbose"]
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
        generated={
            "config.ini": configs.with_slots("ini", sections, _meaningful(sections), [["", "t0", ""]])
        },
        extras={
            "config.ini": original if "seed" not in fields else _with_seed(original, seed),
            "start_times.txt": "".join(f"{time!r}\n" for time in times),
            "pipe.sh": "#!/bin/sh\n# Staged by batch.yml, from the definition in manifest.json.\n"
            f"# Each run is: {shlex.join(command)}\n",
        },
        needs=data.needs,
        **draft.scheduling(fields, site, scheduler="disbatch", cpus=cpus, gpus=gpus),
    )
    cores = job.cpus * min(len(times), job.parallel or len(times))
    is_wide = cores > MANY_CORES and job.scheduler in ("slurm", "disbatch")
    warnings = [f"Job {job.name} asks for {cores:,} cores at once. `parallel` limits its tasks."] * is_wide
    return Drafts([Draft(job, data.files)], warnings=warnings)


def _meaningful(sections: start_times.Sections) -> start_times.Sections:
    """Further start times change no run. Values are Python literals, in which # starts a comment."""
    return {
        name: {key: value if "path" in key else re.sub(r"\s+#.*", "", value) for key, value in values.items()}
        for name, values in sections.items()
        if name != "pipe"
    }


def _outdir(sections: start_times.Sections, source: Source) -> str:
    outdir = start_times.effective(sections, "pipe", "outdir")
    if not outdir:
        raise Problem("The job has no directory, and [pipe] has no outdir.", "Set either.")
    is_beside = source.on_host and not outdir.startswith("~")
    return posixpath.join(posixpath.dirname(source.path), outdir) if is_beside else outdir


def _with_seed(original: str, seed: int) -> str:
    sections = start_times.parse(original, "The config")
    sections["pipe"]["seed"] = str(seed)
    return dump_ini(sections)
