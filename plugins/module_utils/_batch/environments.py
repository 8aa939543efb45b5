"""The Python environments of jobs with packages. A host builds each once, and jobs share it by its name."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from .._host import processes, uv
from .._host.digests import digest
from .._host.problem import Problem
from .._host.uv import Sources
from .._ray import published
from .installing import Installer
from .job import Job
from .locks import Locks

UNUSED_DAYS = 60
# In an environment. Its time is that of the last use.
USED = "meshfleet-used"


def path(job: Job) -> Path:
    """On this host. Unlike hosts may share a home, and each has its own Python."""
    python = "py{}.{}".format(*sys.version_info)
    name = digest([job.packages["digest"], [] if job.scheduler == "ray" else job.python[-1:]])[:16]
    return _root(job) / "environments" / f"{name}-{python}-{os.uname().machine}"


def is_lacking(job: Job) -> bool:
    if not job.packages:
        return False
    # Unlike uv.is_whole, it allows an empty one: every requirement may be for another platform.
    environment = path(job)
    is_finished = (environment / uv.RECEIPT).exists() and (environment / "bin/python").exists()
    return not (is_finished and uv.receipt(environment) <= uv.distributions(environment))


def activation(job: Job, folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """What to lay over `variables` for the point in `folder`."""
    changed = {
        name: os.pathsep.join(filter(None, [first, variables.get(name)]))
        for name, first in prefixes(job, folder).items()
    }
    if job.packages:
        mark_used(job)
        changed["VIRTUAL_ENV"] = str(path(job))
    return changed


def prefixes(job: Job, folder: Path | None) -> dict[str, str]:
    """What comes first in each search path."""
    found = {}
    if folder and job.python_path:
        found["PYTHONPATH"] = os.pathsep.join(str(folder / name) for name in job.python_path)
    if job.packages:
        found["PATH"] = str(path(job) / "bin")
    return found


def mark_used(job: Job) -> None:
    try:
        os.utime(path(job) / USED)
    except FileNotFoundError:
        # The point would otherwise run on whatever Python the host has.
        raise Problem(
            f"The packages of job {job.name} are not at {path(job)} on {os.uname().nodename}.",
            "Run batch.yml. Slurm's nodes must see batch_environments, and have the login node's CPU type.",
        ) from None
    except OSError:
        # Some sites mount homes read-only on their nodes.
        pass


def build(job: Job, store: Path, sources: Sources, login: Mapping[str, str]) -> None:
    """Unless it is there. `store` has the job's files, and `login` the variables for uv to inherit."""
    root, environment = _root(job), path(job)
    # Closed, since uv's cache holds private packages and their addresses.
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    locks = Locks(root / "locks")
    with locks.holding(environment.name, wait=True):
        if not is_lacking(job):
            return
        if job.scheduler == "ray":
            sources = _sources_of_node(root)
        installer = Installer(job, root, sources, login)
        with locks.holding("uv", wait=True):
            installer.install_uv()
            if _remove_unused(environment.parent, locks):
                installer.empty_cache()
        try:
            installer.install(environment, store)
        except Problem:
            shutil.rmtree(environment, ignore_errors=True)
            raise
        (environment / USED).touch()
        installer.finish(environment)


def _root(job: Job) -> Path:
    return Path.home() / published.CACHE if job.scheduler == "ray" else Path(job.packages["folder"])


def _sources_of_node(root: Path) -> Sources:
    """A Ray node has uv already, and its own index or wheelhouse, so no password travels with a job."""
    program = root / "uv/bin/uv"
    program.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        program.symlink_to(published.uv_program())
    variables = published.package_variables()
    return Sources(variables.pop("UV_FIND_LINKS", None), variables.pop("UV_DEFAULT_INDEX", None), variables)


def _remove_unused(folder: Path, locks: Locks) -> bool:
    """Return whether there was any."""
    oldest, removed = time.time() - UNUSED_DAYS * 86400, False
    for environment in folder.glob("*-py3.*"):
        with locks.holding(environment.name) as lock:
            marker = environment / USED if (environment / USED).exists() else environment
            is_old = lock and marker.stat().st_mtime < oldest
            if is_old and str(environment) not in processes.values_of("VIRTUAL_ENV").values():
                # First, so that what is half removed is not taken for whole.
                (environment / uv.RECEIPT).unlink(missing_ok=True)
                shutil.rmtree(environment, ignore_errors=True)
                removed = True
    return removed
