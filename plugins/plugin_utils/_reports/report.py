"""A subject's report, with all that the terminal, the JSON file and the page need to show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._problems import HostProblem

Item = Mapping[str, Any]
# An item's key, or a function of the item.
Column = str | Callable[[Item], object]
UNKNOWN = "-"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    footer: list[str]


@dataclass(frozen=True)
class Picture:
    """A Jinja template for all of a section of the page, with its own styles.

    It gets `report`, as in the JSON, its `table`, these `values`, and the macros of parts.html.j2 as `parts`.
    """

    template: Path
    values: Mapping[str, Any] = field(default_factory=dict)
    is_wide: bool = False


@dataclass(frozen=True)
class Report:
    subject: str
    items: Sequence[Item]
    problems: list[HostProblem]
    table: Table
    # Further keys of the JSON.
    details: Mapping[str, Any] = field(default_factory=dict)
    picture: Picture | None = None
    # By host: the `cpus`, `gpus` and `memory_bytes` that work has reserved, to show beside the load.
    reserved: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        problems = [asdict(problem) for problem in self.problems]
        return {"subject": self.subject, "items": self.items, "problems": problems, **self.details}


def tabulate(
    title: str, columns: Mapping[str, Column], items: Iterable[Item], footer: Iterable[str] = ()
) -> Table:
    def cell(item: Item, column: Column) -> str:
        return str((item.get(column) if isinstance(column, str) else column(item)) or UNKNOWN)

    rows = [[cell(item, column) for column in columns.values()] for item in items]
    return Table(title, list(columns), rows, list(footer))


def all_problems(reports: Iterable[Report]) -> list[HostProblem]:
    """Each once: every subject notices a host that is asleep."""
    return list(dict.fromkeys(problem for report in reports for problem in report.problems))


def no_answer(host: str, error: str) -> HostProblem:
    said = error.strip().removeprefix("Task failed: ")
    return HostProblem(host, f"It did not answer: {said}", "Wake it, or check SSH.")
