"""Whether a point gets another attempt. Its start marker counts the failed ones and the lost ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from .point_folder import DONE, FAILED, WAITING, PointFolder, Start

# A point that takes its node down with it must not do so for ever.
MOST_LOSSES = 3


@dataclass(frozen=True)
class Policy:
    """The rules of one submission."""

    token: str
    retries: int
    retry_failed: bool
    # Slurm decides for itself how often a task is requeued.
    most_losses: float = math.inf

    def next_start(self, point: PointFolder, state: str) -> Start | None:
        """None if the point is not to run. The caller holds its lock."""
        if state == DONE:
            return None
        if state == WAITING:
            return Start(self.token)
        last, has_exited = point.start(), point.exit_code() is not None
        if last.submission != self.token:
            if self.retry_failed:
                return Start(self.token)
            if state != FAILED:
                return Start(self.token, failures=last.failures)
            last = replace(last, losses=0)
        if has_exited and last.failures < self.retries:
            return Start(self.token, failures=last.failures + 1, losses=last.losses)
        # Without a host it was still in Ray's queue.
        losses = last.losses + bool(last.host)
        if state == FAILED or losses > self.most_losses:
            return None
        return Start(self.token, failures=last.failures, losses=losses)

    def tries_again(self, start: Start, code: int | None) -> bool:
        """Whether a driver that sees an attempt end goes on to another. No code means that it was lost."""
        if code is None:
            return start.losses < self.most_losses or not start.host
        return code != 0 and start.failures < self.retries
