"""A job's `slurm` settings as sbatch's options."""

from __future__ import annotations

import re

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import Fields

NAMED = ("partition", "account", "time", "constraint", "qos")
KEYS = (*NAMED, "directives", "without", "max_queued")
TIME = re.compile(r"(\d+-)?\d+(:\d+){0,2}|unlimited|infinite", re.IGNORECASE)
DIRECTIVE = re.compile(r"(?:#SBATCH\s+)?(?:(--[a-z][a-z0-9-]*)(?:(?:=|\s+)(.+))?|(-[A-Za-z])\s*(.*))")
# We find, log and count jobs by these.
OURS = "--array --chdir --error --job-name --output --quiet --test-only --wait --wrap".split()
OURS += "-a -D -e -J -o -Q -W".split()

# What we ask for of our own accord, for an array, a disBatch allocation or a sized job.
BUILT_IN = (
    "--cpus-per-task --exclusive --export --gpus-per-task --gres --mem --mem-per-cpu --nodes --ntasks "
    "--ntasks-per-node"
).split()


def options(slurm: Fields) -> list[str]:
    given = {key: slurm.text(key).strip() for key in NAMED if key in slurm}
    if "time" in given and not TIME.fullmatch(given["time"]):
        raise Problem(f"{slurm.at('time')} is {given['time']!r}.", 'Give "minutes", "H:M:S" or "D-H:M:S".')
    found = [f"--{key}={value}" for key, value in given.items()]
    found += [_option(line.strip(), slurm.at("directives")) for line in slurm.texts("directives")]
    if broken := [option for option in found if not option.isprintable()]:
        raise Problem(f"{slurm.where} has a line break or tab in {broken[0]!r}.", "Remove it.")
    return found


def without(slurm: Fields) -> list[str]:
    """The names of the built-in options to leave out. Each may be written as the script has it."""
    names = []
    for line in slurm.texts("without"):
        name = "--" + re.split(r"[=\s]", line.strip().removeprefix("#SBATCH").strip().lower())[0].lstrip("-")
        if name not in BUILT_IN:
            cause = f"{slurm.at('without')} has {line!r}, which is not a built-in directive."
            raise Problem(cause, suggest(name, BUILT_IN))
        names.append(name)
    return names


def directive(option: str) -> str:
    """An option as a line of a script. A backslash escapes there, even inside quotes."""
    return "#SBATCH " + re.sub(r"""[\\"'#]""", r"\\\g<0>", option).replace(" ", '" "')


def _option(line: str, where: str) -> str:
    found = DIRECTIVE.fullmatch(line)
    if not found or re.search(
        r"\s--[a-z]", re.sub(r"""(["']).*\1""", "", line.removeprefix("#SBATCH").strip())
    ):
        raise Problem(f"{where} has {line!r}.", "Give one option an item, as in --qos=long.")
    name, value = found[1] or found[3], re.sub(r"""^(["'])(.*)\1$""", r"\2", found[2] or found[4] or "")
    if name in OURS:
        raise Problem(f"{where} sets {name}, which meshfleet needs for itself.", "Remove it.")
    return f"{name}={value}" if found[1] and value else name + value
