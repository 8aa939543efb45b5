"""The script of a sized job, from a built-in template or the user's."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...module_utils._batch.job import Generated
from ...module_utils._batch.schedulers.slurm import options as slurm_options
from ...module_utils._host.problem import Problem
from .._fields import Fields
from . import placeholders, sbatch, sweeps

SHELL = """\
#!/bin/bash
set -e
export OMP_NUM_THREADS=@omp_threads@
@steps@
@command@
"""
SLURM = """\
#!/bin/bash
#SBATCH --job-name=@jobname@
@directives@
@batch_extra@
""" + SHELL.partition("\n")[2]
# sbatch runs a copy of the script, so there the folder comes from Slurm, or else from where the job starts.
GUARD = """\
# However it is started, the job runs once, in this script's folder, under its env and setup. See run.log.
run_folder=$(dirname -- "$(readlink -f -- "$0")")
if [ ! -d "$run_folder/.meshfleet" ] && [ -n "${{SLURM_JOB_ID-}}" ]; then
    run_folder=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's|^ *Command=\\(.*\\)/[^/]*$|\\1|p') || :
    [ -d "$run_folder/.meshfleet" ] || run_folder=$PWD
fi
[ -d "$run_folder/.meshfleet" ] || run_folder={directory}
[ "${{MESHFLEET_FOLDER-}}" -ef "$run_folder" ] || exec sh "$run_folder/.meshfleet/driver.sh" script

"""


@dataclass(frozen=True)
class Step:
    """A command that runs only when its output is missing."""

    output: str
    command: list[str]
    # Whether it goes through the launcher, as one process.
    launched: bool = True

    def block(self, launch: list[str]) -> str:
        path = posixpath.join(".", posixpath.normpath(self.output))
        made, partial = shlex.quote(path), shlex.quote(f"{path}.partial")
        making = shlex.quote(f".making-{self.output.replace('/', '_')}")
        # The marker outlives a kill, and tells a part of the output from a whole one that the user put there.
        return (
            f"if [ -e {making} ] && [ -e {made} ]; then mv -T --backup=numbered {made} {partial}; fi\n"
            f"if [ ! -e {made} ]; then\n"
            f"    : > {making}\n"
            f"    {shlex.join([*(launch if self.launched else []), *self.command])} || exit\n"
            f"    [ -e {made} ] || {{ echo 'The step did not make' {made} >&2; exit 1; }}\n"
            f"    sync {made}\n"
            f"    rm {making}\n"
            "fi\n"
        )


@dataclass(frozen=True)
class Work:
    """What one job does at one size, on any system."""

    requirements: Fields
    # With placeholders for the layout.
    command: list[str]
    # Blocks of steps, by the placeholder that stands for each. @steps@ is all of them.
    steps: dict[str, list[Step]]
    parameters: dict[str, Fields]
    # The job's files, links, env and setup.
    fields: Fields
    values: dict[str, str] = field(default_factory=dict)


def parameter_file(parameters: Fields, layout: Mapping[str, str] | None) -> Generated:
    """For argparse's @file: an argument a line. True is a bare flag, and false is none."""
    options = {}
    for key, value in parameters.values.items():
        where = parameters.at(key)
        if value is not False:
            values = [] if value is True else parameters.items(key)
            words = [one if isinstance(one, str) else sweeps.literal(one, where) for one in values]
            words = [placeholders.fill(word, layout, where) for word in words] if layout else words
            if any(len(f"{word}.".splitlines()) > 1 for word in (key, *words)):
                raise Problem(f"{where} has a line break, which a parameter file cannot hold.", "Remove it.")
            flag = key if key.startswith("-") else f"--{key}"
            # argparse would take such a value for an option, or for a further file.
            is_joined = len(words) == 1 and re.fullmatch(r"@.*|-(?!\d*\.?\d+$).*", words[0])
            options[flag] = f"{flag}={words[0]}\n" if is_joined else "".join(f"{w}\n" for w in (flag, *words))
    return {"text": list(options.values()), "meaning": [options[flag] for flag in sorted(options)]}


def finds_its_software(template: str) -> bool:
    """If so, its programs cannot be looked for without running it."""
    return bool(
        re.search(r"^[^#\n]*(\b(module|ml|source|conda|spack) |\bPATH=)|^\s*\. ", template, re.MULTILINE)
    )


def script(
    template: str, values: Mapping[str, str], *, defaults: Sequence[str], directory: str, where: str
) -> tuple[list[str], Generated]:
    """The shell that runs the script, and the script as a generated file. `defaults` are sbatch's options."""
    lines = placeholders.fill_script(template.lstrip(), values, where).splitlines(keepends=True)
    shell = [word for word in lines[0][2:].split() if word != "/usr/bin/env"] if lines else []
    if (
        not shell
        or not lines[0].startswith("#!")
        or PurePosixPath(shell[0]).name not in ("bash", "sh", "zsh")
    ):
        raise Problem(f"{where} does not begin with a shell's #! line.", "Begin it with #!/bin/bash.")
    # Slurm reads directives up to the first command, so the guard goes there.
    first = next((n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), len(lines))
    guard = GUARD.format(directory=shlex.quote(directory))
    directives = (line.partition(" #")[0] for line in lines[:first] if line.startswith("#SBATCH"))
    given = [word for line in directives for word in line.split()]
    ours = [f"{sbatch.directive(one)}\n" for one in slurm_options.defaults(defaults, given=given, without=())]
    text = "".join([lines[0], *ours, *lines[1:first], guard, *lines[first:]])
    commands = [line.strip() + "\n" for line in lines if line.strip()[:1] not in ("", "#")]
    # Our own shell is the login shell; a second one would undo the job's setup.
    options = [word for word in shell if word not in ("-l", "--login")]
    return options, {"text": [text], "meaning": commands}
