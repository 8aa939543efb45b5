"""A point's command under the job's `env` and `setup`, and checking beforehand that it could run."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .._host.problem import Problem
from .._host.uv import Sources
from .._storage import published as shared
from . import bashrc, environments, redaction, trial
from .folder import NEEDS
from .job import Job
from .recipe import Recipe
from .schedulers.slurm import environment as slurm_environment
from .stopping import FOLDER_VARIABLE

SETUP_SECONDS = 300
# Settings travel in the environment, since every user of the host can read a command line.
PREPARE = 'set -e; eval "$MESHFLEET_SETUP"; set +e; unset MESHFLEET_SETUP'
RUN = f'cd "${FOLDER_VARIABLE}" || exit; {PREPARE}; cd "${FOLDER_VARIABLE}" && exec -- "$@"'
# Bash scripts inherit this `kill`. With `trap "kill 0" EXIT` a script ends its helpers, but also itself, and
# its exit code is lost. Here it ignores its own signal. A bare `exit` in a trap keeps the script's code.
SPARE_THE_SCRIPT = (
    '() { local whole_group="^(-TERM |-SIGTERM |-15 |-s TERM )?(-- )?(0|-$$)\\$"; '
    "if [[ $* =~ $whole_group && $(trap -p TERM) =~ ^$|kill|\\'exit\\' ]]; "
    'then trap "" TERM; builtin kill "$@"; (exit 143) || exit; else builtin kill "$@"; fi; }'
)
# Otherwise these would hold a program's output back, since the log is no terminal.
UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}
# A profile may print, so the variables follow a line of ours.
DIVIDER = "meshfleet-environment"
SHOW = f"{PREPARE}; echo {DIVIDER}; exec /usr/bin/env -0"


def argv(recipe: Recipe) -> list[str]:
    # `module` and `conda` are functions of a login shell.
    return ["bash", "--login" if recipe.job.setup else "--norc", "-c", RUN, "meshfleet", *recipe.argv]


def variables(recipe: Recipe, folder: Path, more: Mapping[str, str]) -> dict[str, str]:
    if recipe.job.packages:
        environments.mark_used(recipe.job)
    return {
        **inherited(),
        FOLDER_VARIABLE: str(folder),
        "MESHFLEET_SETUP": _setup(recipe, more, folder),
    }


def inherited() -> dict[str, str]:
    return {**UNBUFFERED, "BASH_FUNC_kill%%": SPARE_THE_SCRIPT, **os.environ}


def exported(recipe: Recipe, more: Mapping[str, str]) -> dict[str, str]:
    """A point's own variables. The job's `env` beats the others."""
    job = recipe.job
    ours = {"MESHFLEET_POINT": recipe.point.name, "MESHFLEET_SEED": str(recipe.seed)}
    ours.update(slurm_environment.for_a_point())
    # A Ray worker has its own, and Slurm's nodes have no share of ours.
    if job.scheduler == "local":
        ours.update(_shared_folder(*job.ray_launchers[:1]))
    return {**ours, "OMP_NUM_THREADS": str(job.cpus), **more, **recipe.env}


@functools.cache
def _shared_folder(embedded_launcher: str = "") -> dict[str, str]:
    launcher = Path(embedded_launcher)
    return shared.environment(launcher.parents[1] if launcher.is_file() else None)


def environment(recipe: Recipe, stores: Path, without: tuple[str, ...] = ()) -> dict[str, str]:
    """The variables of a login shell after the job's setup. It inherits ours, but for those named."""
    try:
        folder = trial.folder(recipe, stores)
        return _environment_after(_setup(recipe, {}, folder), without, folder)
    except Problem as problem:
        # Hidden before it is cut, which could split a value.
        head, colon, said = problem.cause.partition(": ")
        said = redaction.hide(recipe.job, said, recipe.point)[-1000:]
        raise Problem(head + colon + said, bashrc.remedy(said) or problem.remedy) from None


def prepare(job: Job, stores: Path, sources: Sources | None = None) -> None:
    """Build the job's environment, if this host lacks it. A site's proxies are those of a login shell."""
    if environments.is_lacking(job):
        login = {} if job.scheduler == "ray" else login_environment(())
        environments.build(job, stores / job.inputs, sources or Sources(), login)


def login_environment(without: tuple[str, ...]) -> dict[str, str]:
    return _environment_after(_restore_path(), without)


def check(recipe: Recipe, stores: Path, variables: dict[str, str], where: str = "this host") -> None:
    job = recipe.job
    folder = trial.folder(recipe, stores) or stores / job.inputs
    for path in job.needs:
        if not Path(path).exists():
            raise Problem(
                f"Job {job.name} needs {path}, which is missing or closed on {where}.",
                "Put the data there, or correct its path. Small files can be sent with `files`.",
            )
    for program in (recipe.argv[0], *job.programs):
        place = _locate(program, recipe, folder)
        if place and not shutil.which(place, path=variables.get("PATH")):
            raise Problem(
                f"Job {job.name} runs {program}, which is not found or not executable on {where}.",
                "Install it, or add the `setup` line that provides it, such as `module load`. "
                "A script among `files` runs as ./NAME.",
            )


def _locate(program: str, recipe: Recipe, folder: Path) -> str | None:
    """None if only a point's own folder can tell."""
    if "/" not in program or program.startswith("/"):
        return program
    top, _, rest = os.path.normpath(program).partition("/")
    if top == ".." or top in recipe.job.generated or (top == NEEDS and recipe.job.upstream):
        return None
    return str(Path(recipe.job.links.get(top, folder / top), rest))


def _setup(recipe: Recipe, more: Mapping[str, str], folder: Path | None) -> str:
    exports = (f"export {name}={shlex.quote(value)}" for name, value in exported(recipe, more).items())
    activate = _activate(recipe.job, folder)
    # Before the setup, which may use the packages, and after it, since `module load python` goes first too.
    return "\n".join([_restore_path(), *exports, *activate, *recipe.job.setup, *activate])


def _activate(job: Job, folder: Path | None) -> list[str]:
    lines = [
        f"[[ ${{{name}-}}: = {shlex.quote(first)}:* ]] || "
        f"export {name}={shlex.quote(first)}${{{name}:+:${name}}}"
        for name, first in environments.prefixes(job, folder).items()
    ]
    if job.packages:
        lines += [f"export VIRTUAL_ENV={shlex.quote(str(environments.path(job)))}", "unset PYTHONHOME"]
    return lines


def _restore_path() -> str:
    """A profile may start PATH afresh, which would lose the fleet's Python or an active environment."""
    return (
        f"for MESHFLEET_BIN in {shlex.join(reversed(os.get_exec_path()))}; do "
        '[[ :$PATH: = *:"$MESHFLEET_BIN":* ]] || PATH=$MESHFLEET_BIN:$PATH; done'
    )


@functools.cache
def _environment_after(setup: str, without: tuple[str, ...], folder: Path | None = None) -> dict[str, str]:
    ours = {name: value for name, value in os.environ.items() if name not in without}
    remedy = "Try the job's `setup` lines in `bash --login` on that host."
    try:
        done = subprocess.run(
            ["bash", "--login", "-c", SHOW],
            cwd=folder,
            env={**ours, "MESHFLEET_SETUP": setup},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SETUP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"The job's setup did not end within {SETUP_SECONDS} s.", remedy) from None
    said, divider, listing = os.fsdecode(done.stdout).partition(f"{DIVIDER}\n")
    if not divider:
        complaint = (done.stderr.decode(errors="replace").strip() or said.strip())[-100_000:]
        raise Problem(f"The job's setup failed with exit code {done.returncode}: {complaint}", remedy)
    return dict(entry.split("=", 1) for entry in listing.split("\0") if "=" in entry)
