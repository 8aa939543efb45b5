"""Waiting for jobs to come to rest, in a process that lasts as long as they do."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from .._host.text import counted
from .contract import Progress
from .folder import RunFolder
from .job import ON_SLURM
from .status import Watcher

FIRST_PAUSE = 0.1
# Sites ask users not to call squeue in a tight loop.
LONGEST_PAUSE, LONGEST_PAUSE_ON_SLURM = 1.0, 30.0
SHUTDOWN_SECONDS = 60


def look(directories: Mapping[str, str]) -> dict[str, Progress]:
    """Both are by the jobs' names."""
    return _look(_watchers(directories))


def wait(directories: Mapping[str, str], is_wanted: Callable[[], bool]) -> bool:
    """Return False if the wait is no longer wanted first."""
    watchers, pause = _watchers(directories), FIRST_PAUSE
    is_on_slurm = any(one.job and one.job.scheduler in ON_SLURM for one in watchers.values())
    moved_at = time.monotonic()
    while is_wanted():
        before = time.monotonic()
        if not any(one.can_advance for one in _look(watchers).values()):
            # A job that was cut short has its ticket still. If the host is going down, both are resumed.
            is_cut_short = any(one.folder.tickets() for one in watchers.values())
            if not is_cut_short or time.monotonic() - moved_at > SHUTDOWN_SECONDS:
                return True
        else:
            moved_at = before
        pause = min(LONGEST_PAUSE_ON_SLURM if is_on_slurm else LONGEST_PAUSE, 1.2 * pause)
        sleep(max(pause, float(is_on_slurm), 10 * (time.monotonic() - before)), is_wanted)
    return False


def sleep(seconds: float, is_wanted: Callable[[], bool]) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0 and is_wanted():
        time.sleep(min(left, 0.5))


def unfinished(progress: Mapping[str, Progress]) -> dict[str, str]:
    """Of jobs at rest: why each one has not finished, in nothing but names and counts."""
    causes = {}
    for name, one in progress.items():
        if not one.staged:
            causes[name] = f"{name} is not staged"
        elif one.obstacle:
            causes[name] = f"{name} is held back itself"
        elif one.is_cancelled:
            causes[name] = f"{name} was cancelled"
        elif one.failed:
            causes[name] = f"{name} has failed at {one.failed:,} of its {one.points:,} points"
        elif one.cancelled:
            causes[name] = f"{name} has {counted(one.cancelled, 'cancelled point')}"
        elif one.done < one.points:
            causes[name] = f"{name} has {one.done:,} of its {one.points:,} points done, and is not running"
    return causes


def _watchers(directories: Mapping[str, str]) -> dict[str, Watcher]:
    return {name: Watcher(RunFolder(Path(directory))) for name, directory in directories.items()}


def _look(watchers: Mapping[str, Watcher]) -> dict[str, Progress]:
    outages: dict[str, str] = {}
    return {name: watcher.look(outages) for name, watcher in watchers.items()}
