"""How far a job is, from its points' folders."""

from __future__ import annotations

import time

from . import waiting
from .census import Census
from .contract import Progress
from .folder import RunFolder
from .job import ON_SLURM
from .points import expand
from .submissions import Queue
from .summary import OPEN

MOST_FAILURES = 1000


class Watcher:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.job = folder, folder.stored_job()
        # A result stays done, so a wait looks at each only once.
        self._open = [point.name for point in expand(self.job)] if self.job else []

    def look(self, outages: dict[str, str]) -> Progress:
        """`outages` is as for Queue."""
        if not self.job:
            return Progress(str(self.folder.path))
        is_waiting = bool(self.job.upstream) and waiting.is_waiting(self.folder)
        queue = Queue(self.folder, outages)
        census = Census(self.folder, self.job, queue, {OPEN: self._open}, is_waiting=is_waiting)
        # While it waits for other jobs, its results may yet be set aside.
        if not is_waiting:
            self._open = list(filter(set(census.unfinished).__contains__, self._open))
        return census.progress(MOST_FAILURES)


def watch(folders: list[RunFolder], seconds: float) -> list[Progress]:
    """The jobs' states, once none can advance or time is up."""
    jobs, began = [Watcher(folder) for folder in folders], time.monotonic()
    # Sites ask users not to call squeue in a tight loop.
    pause = max(1, seconds / 5) if any(one.job and one.job.scheduler in ON_SLURM for one in jobs) else 0.1
    while True:
        before, outages = time.monotonic(), dict[str, str]()
        found = [one.look(outages) for one in jobs]
        now = time.monotonic()
        if now - began >= seconds or not any(one.can_advance for one in found):
            return found
        time.sleep(min(began + seconds - now, max(pause, 10 * (now - before))))
