"""The keys of a job that say where, how wide and how long its points run."""

from __future__ import annotations

from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from ...module_utils._ray.published import label_for
from .._durations import seconds
from .._fields import Fields
from .._sizes import parse_size
from . import sbatch
from .site import Site

SCHEDULERS = ("local", "ray", "slurm", "disbatch")
KEYS = ("cpus", "gpus", "memory", "accelerator", "hosts")
ACCELERATORS = ("nvidia", "amd")
SMALLEST_SHARE = 0.001
MOST_RETRIES = 100


def read(job: Fields, site: Site, *, scheduler: str, cpus: int = 1, gpus: int = 0) -> dict[str, Any]:
    """As fields of a Job. The arguments are the defaults."""
    resources, slurm = job.part("resources", KEYS), job.part("slurm", sbatch.KEYS)
    scheduler = job.choice("scheduler", list(dict.fromkeys([scheduler, *SCHEDULERS])))
    return {
        "scheduler": scheduler,
        "cpus": resources.whole("cpus", cpus),
        "gpus": _gpus(resources, gpus),
        "memory_bytes": _memory(resources),
        "accelerator": resources.choice("accelerator", ACCELERATORS) if "accelerator" in resources else "",
        "hosts": _hosts(resources, site, scheduler),
        "timeout": seconds(job.values["timeout"], "timeout") if "timeout" in job else 0,
        "retries": job.whole("retries", 0, least=0, most=MOST_RETRIES),
        "parallel": job.whole("parallel", 0, most=100_000) or None,
        "sbatch_options": sbatch.options(slurm),
        "sbatch_without": sbatch.without(slurm),
        "max_queued": slurm.whole("max_queued", 0) or None,
        "python": site.python,
        "ray_launchers": site.ray_launchers,
    }


def _gpus(resources: Fields, default: int) -> float:
    given = resources.values.get("gpus", default)
    try:
        share = float(str(given))
    except ValueError:
        share = -1
    if SMALLEST_SHARE <= share < 1:
        return share
    if not (0 <= share <= 10**6 and share.is_integer()):
        raise Problem(
            f"resources.gpus is {given!r}.", "Give a whole number, or a part of one GPU such as 0.5."
        )
    return int(share)


def _memory(resources: Fields) -> int:
    memory = resources.values.get("memory", "0G")
    # A bare number would be bytes here and megabytes to Slurm.
    if (size := parse_size(memory)) is None or not str(memory).strip()[-1].isalpha():
        raise Problem(f"resources.memory is {memory!r}.", "Give a size with its unit, such as 512MiB or 8G.")
    return size


def _hosts(resources: Fields, site: Site, scheduler: str) -> list[str]:
    hosts = sorted(set(resources.texts("hosts")))
    if "hosts" in resources and not hosts:
        raise Problem("resources.hosts is empty.", "Name at least one host, or leave it out.")
    if hosts and scheduler == "local" and site.host not in hosts:
        raise Problem(
            f"resources.hosts leaves out {site.host}, where a `local` job runs.",
            "Add it, or set `scheduler: ray`.",
        )
    if scheduler != "ray":
        return hosts
    for unknown in (host for host in hosts if host not in site.inventory):
        raise Problem(
            f"resources.hosts has {unknown}, which the inventory lacks.", suggest(unknown, site.inventory)
        )
    return [label_for(host) for host in hosts]
