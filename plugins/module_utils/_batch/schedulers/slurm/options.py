"""Combining the options that we give sbatch with those of the user and the site."""

from __future__ import annotations

from collections.abc import Collection, Iterable

# sbatch refuses any two of these together.
MEMORY = ("--mem", "--mem-per-cpu", "--mem-per-gpu")


def name_of(option: str) -> str:
    return option.partition("=")[0]


def defaults(built_in: Iterable[str], *, given: Iterable[str], without: Collection[str]) -> list[str]:
    """Those of our options that still apply. The user's follow them, and sbatch takes the last of a name."""
    dropped = set(without)
    if any(name_of(option) in MEMORY for option in given):
        dropped.update(MEMORY)
    return [option for option in built_in if name_of(option) not in dropped]


def excluded(options: Collection[str]) -> list[str]:
    """The lists of nodes that the options rule out."""
    short = [option[2:] for option in options if option.startswith("-x")]
    return short + [option.partition("=")[2] for option in options if name_of(option) == "--exclude"]


def clusters(options: Iterable[str]) -> str:
    """The clusters that the options send a job to, if any."""
    named = ""
    for option in options:
        if option.startswith("-M"):
            named = option[2:]
        elif name_of(option) in ("--cluster", "--clusters"):
            named = option.partition("=")[2]
    return named
