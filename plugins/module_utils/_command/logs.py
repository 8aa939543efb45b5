"""`meshfleet logs`: a point's log, a job's, or a model's."""

from __future__ import annotations

import argparse
from pathlib import Path

from .._batch import states, submissions, waiting
from .._batch.census import Census
from .._batch.folder import NOTIFY_LOG, WAITER_LOG
from .._batch.point_folder import DONE, FAILED, INTERRUPTED, LOG, RUNNING, PointFolder
from .._batch.point_log import read_at, start_of_last_lines
from .._batch.points import expand
from .._host.problem import Problem
from . import finding, model_logs, point_logs
from .log_printer import LogPrinter, note
from .point_logs import FEW_LINES, Shown, Viewer

EXAMPLES = """
meshfleet logs train                 The last lines of the points that run, or else of those that failed
meshfleet logs train -f              Every point's lines as they come, until the job ends
meshfleet logs train rate=0.1 -f     One point's log, until it ends
meshfleet logs train --scheduler     What the scheduler, the installer and the notifier said
meshfleet logs chat -f               A model's log
"""
MOST_POINTS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB", help="a job's name, its run folder, or a model's name")
    parser.add_argument("point", metavar="POINT", nargs="?", help="as `meshfleet jobs JOB` lists it")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until it ends")
    parser.add_argument("-n", "--lines", type=int, metavar="N", help="begin with the last N lines of a log")
    parser.add_argument("--scheduler", action="store_true", help="the job's own logs, not its points'")
    parser.add_argument("--raw", action="store_true", help="do not hide the values of the job's `env`")


def run(arguments: argparse.Namespace) -> None:
    if arguments.lines is not None and arguments.lines < 0:
        raise Problem(f"--lines is {arguments.lines}.", "Give 0 or more.")
    models = [] if arguments.job in finding.job_names() else model_logs.names()
    if arguments.job in models:
        if arguments.point or arguments.scheduler:
            raise Problem(f"{arguments.job} is a model.", "Give only its name.")
        model_logs.show(arguments.job, arguments.follow, arguments.lines)
    if arguments.scheduler and (arguments.point or arguments.follow):
        raise Problem("--scheduler shows the whole job's logs, once.", "Leave out POINT and -f.")
    folder = finding.find_job(arguments.job, models)
    job = folder.staged_job()
    viewer = Viewer(folder, job, arguments.lines, arguments.raw)
    if arguments.scheduler:
        if not _show_own_logs(viewer):
            note(f"The scheduler has said nothing of {job.name}.")
    elif arguments.point or job.size == 1:
        point = finding.find_point(folder, job, arguments.point or next(expand(job)).name)
        _show_point(viewer, point, follow=arguments.follow)
    elif arguments.follow:
        was_active = viewer.look().progress().active
        _summarise(viewer, point_logs.follow_all(viewer), shows_lines=not was_active)
    else:
        _summarise(viewer, viewer.look(), shows_lines=True)


def _show_point(viewer: Viewer, point: PointFolder, *, follow: bool) -> None:
    census = point_logs.show_one(viewer, point.name, follow=follow)
    if point.name not in census.names[DONE]:
        note(point_logs.describe(census, point.name))
        if not (point.path / LOG).exists():
            _explain(viewer, census)


def _summarise(viewer: Viewer, census: Census, *, shows_lines: bool) -> None:
    progress, name = census.progress(), viewer.job.name
    state = next((one for one in (RUNNING, FAILED, INTERRUPTED, DONE) if census.names[one]), "")
    names = census.names[state] if state else []
    for point in names[:MOST_POINTS] if shows_lines else ():
        few = FEW_LINES if viewer.last_lines is None else viewer.last_lines
        Shown(viewer, point, few, has_prefix=True).finish()
    if not names:
        _explain(viewer, census)
        return
    note(f"{name}: {states.broad(progress)}, {progress.done:,} of {progress.points:,} done.")
    if reason := states.reason(progress):
        note(reason)
    if shows_lines:
        which = f"{MOST_POINTS} of its {len(names):,}" if len(names) > MOST_POINTS else "its"
        note(f"These are the last lines of {which} {state} points.")
        note(f"For all of one: meshfleet logs {name} {names[0]}")


def _explain(viewer: Viewer, census: Census) -> None:
    """Why there is no log."""
    progress = census.progress()
    _show_own_logs(viewer)
    note(states.reason(progress) or f"{viewer.job.name}: {states.broad(progress)}.")


def _show_own_logs(viewer: Viewer) -> bool:
    """Return whether there were any."""
    folder = viewer.folder
    sources: dict[str, Path | str] = {"refused": folder.refusal_log, "waiter": folder.own / WAITER_LOG}
    if obstacle := waiting.obstacle(folder):
        sources["chain"] = str(obstacle)
    secrets = viewer.secrets()
    for last in list(submissions.every(folder))[-1:]:
        secrets |= Viewer(folder, last.job, None, viewer.is_raw).secrets()
        sources[last.job.scheduler] = last.log
        sources.update(
            warning=last.path / "warnings",
            error="" if folder.refusal_log.exists() else str(last.problem() or ""),
        )
    sources["notify"] = folder.own / NOTIFY_LOG
    printed = [
        _show(source, LogPrinter(secrets, f"{name} | "), viewer.last_lines)
        for name, source in sources.items()
    ]
    return any(printed)


def _show(source: Path | str, printer: LogPrinter, last_lines: int | None) -> bool:
    if isinstance(source, str):
        printer.write(source.encode(errors="replace"))
        printer.end_line()
        return bool(source)
    start = position = 0 if last_lines is None else start_of_last_lines(source, last_lines)
    while text := read_at(source, position):
        printer.write(text)
        position += len(text)
    printer.end_line()
    return position > start
