"""The files that belong to the whole job: manifest, driver, and the scripts that work without Ansible."""

from __future__ import annotations

import itertools
import shlex
from dataclasses import asdict
from pathlib import Path

from .._host import stored, zipapp
from .._host.changes import MANAGED, holds
from . import driver
from . import folder as files
from .folder import MANIFEST, OWN, SUBMIT_SCRIPT, TASK_FILE, RunFolder
from .inputs import InputSet
from .points import expand
from .recipe import Recipe
from .schedulers.disbatch import by_hand_line

MANIFEST_VERSION = 1
# The folder that a script lies in.
HERE = '$(dirname -- "$(readlink -f -- "$0")")'
HEADER = f"#!/bin/sh\n# {MANAGED}\n"


def wanted(folder: RunFolder, inputs: InputSet) -> dict[Path, bytes]:
    """In the order in which to write them. The job comes last, to show that staging has ended."""
    request, job = inputs.request, inputs.job
    start = f'{shlex.join(job.python)} -I "$own/{folder.driver.name}" "${{own%/*}}"'
    submit = (
        f"# Submits to {job.scheduler} each point that is neither done, running nor queued.\n"
        "# With --retry-failed, also those that failed.\n"
        "# It works on the folder that it lies in, also when that is a copy.\n"
        f"own={HERE}/{OWN}\n"
        f'[ -d "$own" ] || own={shlex.quote(str(folder.own))}\n'
        f'exec sh "$own/{folder.driver_script.name}" submit "$@"\n'
    )
    manifest = {"name": job.name, "points": job.size, "inputs": inputs.checksums, **vars(request.provenance)}
    texts = {
        **{folder.path / name: text for name, text in job.extras.items()},
        folder.driver_script: f'{HEADER}own={HERE}\nexec {start} "$@"\n',
        folder.path / SUBMIT_SCRIPT: HEADER + submit,
        folder.path / MANIFEST: stored.dump(manifest, version=MANIFEST_VERSION),
    }
    if job.scheduler == "disbatch":
        lines = (by_hand_line(folder, Recipe(job, point), driver.BY_HAND) for point in expand(job))
        texts[folder.path / TASK_FILE] = "".join(lines)
    return {
        folder.driver: zipapp.build(driver),
        **{path: text.encode() for path, text in texts.items()},
        folder.job_file: files.dump(asdict(job)).encode(),
    }


def outdated(folder: RunFolder, contents: dict[Path, bytes]) -> list[Path]:
    stale = [path for path, content in contents.items() if not holds(path, content)]
    # A new commit that changes nothing of the job leaves the manifest naming the one that staged it.
    return [] if stale == [folder.path / MANIFEST] and stale[0].exists() else stale


def write(folder: RunFolder, contents: dict[Path, bytes]) -> None:
    for path in outdated(folder, contents):
        if path == folder.path / MANIFEST and path.exists():
            copies = (folder.own / f"manifest-{number}.json" for number in itertools.count(1))
            next(copy for copy in copies if not copy.exists()).write_bytes(path.read_bytes())
        files.replace(path, contents[path], 0o777 if path.suffix == ".sh" else 0o666)
