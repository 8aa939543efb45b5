"""Which of a project's files travel."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...module_utils._batch.point_folder import ATTEMPT, LOG, PREFIX
from ...module_utils._host.problem import Problem
from .site import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# What configures or records a run of ours stays here, whether or not this run uses it.
NEVER = re.compile(
    r"\.git|\.ansible|ansible\.cfg|ansible_collections|group_vars|host_vars|meshfleet-output"
    r"|\.vault.*|\.?(ansible[-_.])?vault[-_.]?pass(word)?(\.txt)?"
)
# Also an editor's copy of one, such as .sweep.yml.swp.
MAY_BE_SETTINGS = re.compile(r"[^.]*|.*\.(ya?ml|json|ini|toml)(\W.*)?")
OUR_SETTINGS = re.compile(
    rb"""\bbatch_jobs["']?\s*:\s*(\#[^\n]*\n\s*)*(-\s|\[|["']\{\{)"""
    rb"""|\b(ray_head|ray_workers|tailnet|batch)["']?\s*:[\s{"']*(hosts|children)["']?\s*:"""
    rb"""|^\[(ray_head|ray_workers|all:vars)\]"""
    rb"""|\b(ansible_(host|user|connection|\w*pass(word)?)|tailscale_auth_key|(ray|batch)_\w*index_url)["']?\s*[:=]"""
    rb"""|\$ANSIBLE_VAULT;""",
    re.MULTILINE,
)
VAULT, LARGEST_SETTINGS = b"$ANSIBLE_VAULT;", 4 << 20
VIRTUAL_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class ProjectFilter:
    def __init__(self, root: Path, exclude: Sequence[str], replaced: Iterable[str]) -> None:
        """`replaced` are the names at the top that the job gives to something else."""
        self._root, self._replaced = root, {*replaced, LOG}
        self._exclude = _patterns(exclude, "exclude")
        # By a folder's path in the project: the rules that hold there, nearest first, each with how a path
        # in the project becomes one of its own: by what to cut from the front, and what to put there.
        self._rules: dict[str, list[tuple[GitIgnoreSpec, int, str]]] = {}
        self._outer = _outer_rules(root.resolve())

    def keeps(self, path: str, file: Path, status: os.stat_result) -> bool:
        is_folder, (folder, _, name) = stat.S_ISDIR(status.st_mode), path.rpartition("/")
        if NEVER.fullmatch(name) or (
            not folder and (name in self._replaced or name.startswith((PREFIX, ATTEMPT)))
        ):
            return False
        if _is_ignored(f"{path}/" if is_folder else path, [(self._exclude, 0, ""), *self._rules_in(folder)]):
            return False
        if is_folder:
            return not any(os.path.exists(file / marker) for marker in VIRTUAL_ENVIRONMENT)  # noqa: PTH110 (never raises)
        return stat.S_ISREG(status.st_mode) and not _holds_our_settings(file, status.st_size)

    def _rules_in(self, folder: str) -> list[tuple[GitIgnoreSpec, int, str]]:
        if folder not in self._rules:
            above = self._rules_in(folder.rpartition("/")[0]) if folder else self._outer
            file, cut = self._root / folder / ".gitignore", len(folder) + 1 if folder else 0
            self._rules[folder] = [(_read(file), cut, ""), *above] if file.is_file() else above
        return self._rules[folder]


def _outer_rules(root: Path) -> list[tuple[GitIgnoreSpec, int, str]]:
    """Those of the repository that holds the project, from above it."""
    top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None)  # noqa: PTH110
    if not top:
        return []
    files = [(folder, folder / ".gitignore") for folder in root.parents if folder.is_relative_to(top)]
    rules = [
        (_read(file), 0, "".join(f"{part}/" for part in root.relative_to(folder).parts))
        for folder, file in [*files, (top, top / ".git/info/exclude")]
        if file.is_file()
    ]
    # A repository that ignores the whole project, as one of dotfiles does, has no say in it.
    is_outside = any(prefix and spec.match_file(prefix) for spec, _, prefix in rules)
    return [] if is_outside else rules


def _is_ignored(path: str, rules: Iterable[tuple[GitIgnoreSpec, int, str]]) -> bool:
    verdicts = (spec.check_file(prefix + path[cut:]).include for spec, cut, prefix in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _read(file: Path) -> GitIgnoreSpec:
    return _patterns(decode(file.read_bytes()).splitlines(), None)


def _patterns(lines: Iterable[str], where: str | None) -> GitIgnoreSpec:
    """Without `where`, a line that is no pattern is passed over, as git does."""
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except (ValueError, re.error):
            if where:
                raise Problem(f"{where} has {line!r}.", "Give a pattern as in .gitignore.") from None
    return GitIgnoreSpec(patterns)


def _holds_our_settings(file: Path, size: int) -> bool:
    with file.open("rb") as opened:
        start = opened.read(len(VAULT))
        if start == VAULT:
            return True
        is_candidate = (
            size <= LARGEST_SETTINGS and MAY_BE_SETTINGS.fullmatch(file.name) and not start.startswith(b"#!")
        )
        return bool(is_candidate and OUR_SETTINGS.search(start + opened.read()))
