"""The paths that a job's command, its `setup` and the text of their shells name."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .job import SINGLE, Job, Template
from .recipe import Recipe

SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
# A comment, an operator or a word. Unlike shlex it gets past what it cannot read, such as a here-document.
TOKEN = re.compile(
    r"""\#.*|(?P<operator>[<>]+[&|]?|[&|;()`\n])"""
    r"""|(?P<word>(?:[^\s'"\\<>&|;()`]|\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*")+)"""
)
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
# It stands around a placeholder's name, so that the words are found once for all points. No text holds it.
MARK = "\0"
DEEPEST = 5


@dataclass
class Words:
    # Each with the folder that the shell has changed to, if any.
    named: set[tuple[str, str]] = field(default_factory=set)
    redirected_to: set[tuple[str, str]] = field(default_factory=set)


class NamedPaths:
    def __init__(self, job: Job, points: Path) -> None:
        """`points` is a point's folder, or any folder beside it."""
        words, variables = Words(), {"HOME": str(Path.home())}
        variables.update((name, _marked(value)) for name, value in job.env.items())
        _read_script("\n".join(job.setup), variables, words)
        _read_command([_marked(word) for word in job.command], "", variables, words)
        if job.layout == SINGLE:
            # A sized job's command is in its script.
            script = job.generated[job.command[-1][0]]["meaning"]
            _read_script("".join(map(str, script)), variables, words)
        self._start = str(points)
        self._fixed, self._varying = self._split(words.named)
        self._fixed_targets, self._varying_targets = self._split(words.redirected_to)

    def of(self, recipe: Recipe) -> set[str]:
        """Absolute paths, whether or not anything is there. The targets of redirects are left out."""
        named = self._fixed | self._filled(self._varying, recipe)
        return named and named - self._fixed_targets - self._filled(self._varying_targets, recipe)

    def _split(self, words: set[tuple[str, str]]) -> tuple[set[str], list[tuple[Template, Template]]]:
        fixed = {pair for pair in words if MARK not in "".join(pair)}
        return (
            {path for folder, word in fixed for path in self._paths(folder, word)},
            [(folder.split(MARK), word.split(MARK)) for folder, word in words - fixed],
        )

    def _filled(self, words: list[tuple[Template, Template]], recipe: Recipe) -> set[str]:
        return {
            path for folder, word in words for path in self._paths(recipe.fill(folder), recipe.fill(word))
        }

    def _paths(self, folder: str, word: str) -> list[str]:
        if "/" not in word and not folder:
            return []
        # As in --data=PATH, data=PATH and argparse's @PATH.
        texts = {word, word.partition("=")[2], word.removeprefix("@")} - {""}
        # Programs often expand a ~ that no shell has.
        texts = {str(Path.home()) + text[1:] if text.startswith("~/") else text for text in texts}
        paths = (posixpath.normpath(posixpath.join(self._start, folder, text)) for text in texts)
        return [path for path in paths if not path.startswith(f"{self._start}/")]


def _marked(template: Template) -> str:
    return MARK.join(template)


def _read_command(
    command: list[str], folder: str, variables: Mapping[str, str], words: Words, depth: int = 0
) -> None:
    has_shell = takes_text = False
    for index, word in enumerate(command):
        if takes_text and not word.startswith("-") and depth < DEEPEST:
            arguments = {str(number): one for number, one in enumerate(command[index + 1 :])}
            _read_script(word, {**variables, **arguments}, words, folder, depth + 1)
            has_shell = takes_text = False
            continue
        words.named.add((folder, word))
        has_shell = has_shell or posixpath.basename(word) in SHELLS
        takes_text = takes_text or (has_shell and bool(re.fullmatch(r"-[a-z]*c[a-z]*", word)))


def _read_script(
    text: str, variables: dict[str, str], words: Words, folder: str = "", depth: int = 0
) -> None:
    for inner in SUBSTITUTION.findall(text):
        _read_script(inner, dict(variables), words, folder, depth)
    for command, targets in _commands(text, variables):
        words.redirected_to.update((folder, target) for target in targets)
        _read_command(command, folder, variables, words, depth)
        if len(command) > 1 and command[0] in ("cd", "pushd"):
            folder = posixpath.join(folder, command[-1])
        for word in command:
            if assignment := ASSIGNMENT.fullmatch(word):
                variables[assignment[1]] = assignment[2]
            elif word != "export":
                break


def _commands(text: str, variables: Mapping[str, str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each simple command's words, and the files that its output is redirected to."""
    command, targets, operator = list[str](), list[str](), ""
    for token in TOKEN.finditer(text):
        if token["word"]:
            (targets if ">" in operator else command).append(_expanded(token["word"], variables))
        operator = token["operator"] or ""
        if operator and operator[0] not in "<>":
            yield command, targets
            command, targets = [], []
    yield command, targets


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    plain = "".join(shlex.split(re.sub(r"(^|=)~(?=/|$)", r"\1${HOME}", word).replace("\\\n", "")))
    return VARIABLE.sub(lambda found: variables.get(found[1] or found[2], found[0]), plain)
