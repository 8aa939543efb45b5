"""A job's results as a table: a row a point, best first."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._host.digests import file_sha256
from . import disk, result_file, summary
from . import folder as files
from .contract import Ranking
from .folder import TABLE, RunFolder
from .job import Job
from .point_folder import DONE, PointFolder
from .point_tree import Tree
from .points import Point, expand
from .result_file import DECODER, Number

SHOWN, SAMPLED = 5, 500
# Spreadsheets take little more.
MOST_VALUES, LONGEST_CELL = 10_000, 32_000
# A spreadsheet would compute a text that begins with one of these.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Row:
    point: str
    state: str
    parameters: dict[str, str]
    values: dict[str, str]
    # None if the point is not ranked. If it is done, `fault` says why.
    score: float | None = None
    fault: str = ""


class Table:
    def __init__(self, folder: RunFolder, job: Job) -> None:
        self._folder, self._job, self._metric = folder, job, job.results.get("metric", "")
        sign = -1 if job.results.get("maximize") else 1
        rows = (self._row(point) for point in expand(job))
        self.rows = sorted(
            rows, key=lambda row: (row.score is None, sign * (row.score or 0), row.state != DONE)
        )
        self._parameters = [name for axis in job.axes for name in axis["names"]]
        names = dict.fromkeys(
            itertools.chain(filter(None, [self._metric]), *(row.values for row in self.rows))
        )
        self.values = [name for name in names if not self._repeats_a_parameter(name)][:MOST_VALUES]

    @property
    def columns(self) -> list[str]:
        """The user's names stay, and ours give way."""
        taken = {*self._parameters, *self.values}
        ours = [_unused(name, "meshfleet.", taken) for name in ("point", "state")]
        values = [
            _unused(name, "result.", taken) if name in self._parameters else name for name in self.values
        ]
        return [*ours, *self._parameters, *values]

    def cells(self, row: Row) -> list[str]:
        return [
            row.point,
            row.state,
            *(row.parameters[name] for name in self._parameters),
            *(row.values.get(name, "") for name in self.values),
        ]

    def csv_lines(self) -> Iterator[str]:
        for cells in itertools.chain([self.columns], map(self.cells, self.rows)):
            yield ",".join(map(_csv_field, cells)) + "\n"

    def ranking(self, checksum: str) -> Ranking:
        best = (row for row in self.rows[:SHOWN] if row.score is not None)
        faulty = [row for row in self.rows if row.fault]
        return Ranking(
            path=str(self._folder.path / TABLE),
            checksum=checksum,
            metric=self._metric,
            maximize=self._job.results.get("maximize", False),
            best={row.point: row.values[self._metric].strip() for row in best},
            faults=len(faulty),
            first_fault=f"For {faulty[0].point}, {self._job.results['file']} {faulty[0].fault}."
            if faulty
            else "",
        )

    def sample(self) -> dict[str, Any]:
        """As Ranking has it: the best points, then every so many of the other finished ones."""
        done = [row for row in self.rows if row.state == DONE]
        step = max(1, math.ceil((len(done) - SHOWN) / (SAMPLED - SHOWN)))
        points = [
            {
                "point": row.point,
                "score": row.score if row.score is not None and math.isfinite(row.score) else None,
                "values": [result_file.plain(row.parameters[name]) for name in self._parameters],
            }
            for row in done[:SHOWN] + done[SHOWN::step]
        ]
        ranked = sum(row.score is not None for row in done)
        return {"parameters": self._parameters, "points": points, "ranked": ranked}

    def _row(self, point: Point) -> Row:
        place = self._folder.point(self._job, point.name)
        state = place.state()
        parameters = {
            name: result_file.cell(DECODER.decode(literal)) for name, literal in point.values.items()
        }
        if state != DONE:
            return Row(point.name, state, parameters, {})
        try:
            values = result_file.read(self._file_of(place))
        except ValueError as error:
            return Row(point.name, state, parameters, {}, fault=str(error))
        if not self._metric:
            return Row(point.name, state, parameters, values)
        if self._metric not in values:
            has = "".join(filter(str.isprintable, ", ".join(list(values)[:10])[:300])) or "nothing"
            return Row(point.name, state, parameters, values, fault=f"has no {self._metric}, but {has}")
        score = _score(values[self._metric])
        fault = f"has no number as {self._metric}" if score is None else ""
        return Row(point.name, state, parameters, values, score, fault)

    def _file_of(self, place: PointFolder) -> str:
        name = self._job.results["file"]
        if name.partition("/")[0] in self._job.input_names:
            # A project may hold the results of a run by hand.
            tree = Tree(place.path, self._folder.inputs / self._job.inputs)
            if any(map(tree.is_link, itertools.accumulate(name.split("/"), "{}/{}".format))):
                raise ValueError("is one of its inputs, and was not written")
        return f"{place.path}/{name}"

    def _repeats_a_parameter(self, name: str) -> bool:
        """Programs often record their settings beside their results."""
        if name not in self._parameters:
            return False
        pairs = ((row.values[name], row.parameters[name]) for row in self.rows if name in row.values)
        return all(
            one == other or (isinstance(one, Number) and _score(one) == _score(other) is not None)
            for one, other in pairs
        )


def write(folder: RunFolder, *, check_mode: bool = False) -> Ranking | None:
    """Bring results.csv up to date. None for a job without `results`, and until a point is done."""
    job, record = folder.stored_job(), folder.own / "table.json"
    if not job or not (job.results or record.exists()):
        return None
    if check_mode:
        return Table(folder, job).ranking("") if job.results and record.exists() else None
    with folder.locks.holding("the table", wait=True):
        if not job.results:
            _put_in_place(folder, record, b"")
            return None
        table = Table(folder, job)
        if not record.exists() and not any(row.state == DONE for row in table.rows):
            return None
        content = "".join(table.csv_lines()).encode(errors="replace")
        written = _put_in_place(folder, record, content)
    summary.refresh(folder)
    return table.ranking(written)


def write_all(directories: Iterable[str], *, check_mode: bool) -> dict[str, Ranking]:
    rankings = {path: write(RunFolder(Path(path)), check_mode=check_mode) for path in directories}
    return {path: ranking for path, ranking in rankings.items() if ranking}


def checksum(folder: RunFolder) -> str:
    """Of the table that was last written. Empty if there is none."""
    return (
        str(files.load(folder.own / "table.json").get("checksum", ""))
        if (folder.path / TABLE).is_file()
        else ""
    )


def _put_in_place(folder: RunFolder, record: Path, content: bytes) -> str:
    """No content removes the table. A file of the user's, or one that they have edited, is set aside."""
    file, new = folder.path / TABLE, hashlib.sha256(content).hexdigest()
    there, ours = file_sha256(file) if file.is_file() else None, files.load(record).get("checksum")
    if there == new == ours:
        return new
    if there not in (None, ours, new):
        file.rename(disk.unused(folder.path, f"{TABLE}.earlier-"))
    if not content:
        file.unlink(missing_ok=True)
        record.unlink(missing_ok=True)
        return ""
    # In a folder of their own, since staging may be replacing other files meanwhile.
    scratch = folder.own / "table"
    scratch.mkdir(exist_ok=True)
    for target, written in ((file, content), (record, files.dump({"checksum": new}).encode())):
        files.replace(scratch / target.name, written)
        (scratch / target.name).replace(target)
    return new


def _score(text: str) -> float | None:
    """Text counts too, since json.dump(default=str) makes that of numpy's numbers."""
    try:
        score = float(text)
    except ValueError:
        return None
    return None if math.isnan(score) else score


def _unused(name: str, prefix: str, taken: set[str]) -> str:
    while name in taken:
        name = prefix + name
    return name


def _csv_field(cell: str) -> str:
    """Only text is quoted, which the csv module cannot do for numbers that keep their digits."""
    if isinstance(cell, Number) or not cell:
        return cell
    text = cell[:LONGEST_CELL].replace("\0", "") + ("..." if len(cell) > LONGEST_CELL else "")
    if text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"'
