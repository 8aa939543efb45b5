"""Running a point's command under the job's `env` and `setup`, and checking beforehand that it could run."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from .._host.host import wait_for
from .._host.problem import Problem
from . import slurm_environment
from .locks import Lock
from .point_folder import EXIT, LOG, STARTED, PointFolder
from .recipe import Recipe

# Slurm allows 30 s between its two signals.
GRACE_SECONDS = 25
SETUP_SECONDS = 300
# Settings travel in the environment, since every user of the host can read a command line.
PREPARE = 'set -e; eval "$MESHFLEET_SETUP"; set +e; unset MESHFLEET_SETUP'
# The shell records the exit code, so a point that outlives our process still counts. It does so from a
# grandchild, since Ray kills a lost worker's children. A signal to the group leaves no code.
RUN = f"""
cd "$MESHFLEET_FOLDER" && echo $$ >> {STARTED} || exit
(
    trap - INT QUIT
    ({PREPARE}; cd "$MESHFLEET_FOLDER" && exec -- "$@")
    code=$? PATH=/usr/bin:/bin
    find . -type f -exec sync {{}} + 2> /dev/null
    : > "{EXIT}$code"
    sync . 2> /dev/null
) &
wait $!
"""
# A profile may print, so the variables follow a line of ours.
DIVIDER = "meshfleet-environment"
SHOW = f"{PREPARE}; echo {DIVIDER}; exec /usr/bin/env -0"


def run(recipe: Recipe, folder: PointFolder, lock: Lock, submission: str, more: dict[str, str]) -> None:
    """Run the command to its end. It shares the lock, so nobody else starts it while it lives."""
    folder.mark_started(submission, socket.gethostname())
    # `module` and `conda` are functions of a login shell.
    bash = ["bash", "--login" if recipe.job.setup else "--norc", "-c", RUN, "meshfleet"]
    with (folder.path / LOG).open("ab") as log:
        process = subprocess.Popen(
            [*bash, *(word.encode() for word in recipe.argv)],
            env={**os.environ, "MESHFLEET_FOLDER": str(folder.path), "MESHFLEET_SETUP": _setup(recipe, more)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.descriptor],
            start_new_session=True,
        )
    process.wait()
    if folder.exit_code() is None:
        _end_groups([process.pid])


def stop(folders: list[PointFolder]) -> None:
    """End those of these points that run on this host."""
    starts = [folder.start() for folder in folders if folder.locks.is_held(folder.name)]
    here = socket.gethostname()
    _end_groups([int(start.process_group) for start in starts if start.host == here and start.process_group])


def environment(recipe: Recipe, without: tuple[str, ...] = ()) -> dict[str, str]:
    """The variables of a login shell after the job's setup. It inherits ours, but for those named."""
    return _environment_after(_setup(recipe, {}), without)


def login_environment(without: tuple[str, ...]) -> dict[str, str]:
    return _environment_after(_restore_path(), without)


def check(recipe: Recipe, folder: Path, variables: dict[str, str], where: str = "this host") -> None:
    job = recipe.job
    for path in job.needs:
        if not Path(path).exists():
            raise Problem(
                f"Job {job.name} needs {path}, which is missing or closed on {where}.",
                "Put the data there, or correct its path. Small files can be sent with `files`.",
            )
    for program in (recipe.argv[0], *job.programs):
        if not shutil.which(str(folder / program) if "/" in program else program, path=variables.get("PATH")):
            raise Problem(
                f"Job {job.name} runs {program}, which is not found or not executable on {where}.",
                "Install it, or add the `setup` line that provides it, such as `module load`. "
                "A script among `files` runs as ./NAME.",
            )


def _setup(recipe: Recipe, more: dict[str, str]) -> str:
    ours = {"MESHFLEET_POINT": recipe.point.name, "MESHFLEET_SEED": str(recipe.seed)}
    ours.update(slurm_environment.for_a_point())
    variables = {**ours, "OMP_NUM_THREADS": str(recipe.job.cpus), **more, **recipe.env}
    exports = (f"export {name}={shlex.quote(value)}" for name, value in variables.items())
    return "\n".join([_restore_path(), *exports, *recipe.job.setup])


def _restore_path() -> str:
    """A profile may start PATH afresh, which would lose the fleet's Python or an active environment."""
    return (
        f"for MESHFLEET_BIN in {shlex.join(reversed(os.get_exec_path()))}; do "
        '[[ :$PATH: = *:"$MESHFLEET_BIN":* ]] || PATH=$MESHFLEET_BIN:$PATH; done'
    )


@functools.cache
def _environment_after(setup: str, without: tuple[str, ...]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in without}
    remedy = "Try the job's `setup` lines in `bash --login` on that host."
    try:
        done = subprocess.run(
            ["bash", "--login", "-c", SHOW],
            env={**inherited, "MESHFLEET_SETUP": setup},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SETUP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"The job's setup did not end within {SETUP_SECONDS} s.", remedy) from None
    said, divider, listing = os.fsdecode(done.stdout).partition(f"{DIVIDER}\n")
    if not divider:
        complaint = (done.stderr.decode(errors="replace").strip() or said.strip())[-1000:]
        raise Problem(f"The job's setup failed with exit code {done.returncode}: {complaint}", remedy)
    return dict(entry.split("=", 1) for entry in listing.split("\0") if "=" in entry)


def _end_groups(groups: list[int]) -> None:
    def still_there(number: int) -> list[int]:
        found = []
        for group in groups:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(group, number)
                found.append(group)
        return found

    still_there(signal.SIGTERM)
    if not wait_for(lambda: not still_there(0), GRACE_SECONDS, 0.05):
        still_there(signal.SIGKILL)
