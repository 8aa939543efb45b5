"""A job's state in one word, and the reason for it."""

from __future__ import annotations

from .._host.text import counted
from .contract import Progress

# The playbooks' reports tell more states apart than the command does.
BROADER = {"queued": "waiting", "held back": "failed", "interrupted": "failed", "not staged": "unknown"}


def detailed(progress: Progress) -> str:
    if not progress.staged:
        return "not staged"
    if progress.is_finished:
        return "finished"
    if progress.waits_for and not progress.running:
        return "waiting"
    if progress.active:
        return "running" if progress.running else "queued"
    if progress.is_cancelled:
        return "cancelled"
    if progress.obstacle:
        return "held back"
    if progress.failed:
        return "failed"
    if progress.cancelled and not progress.abandoned:
        return "cancelled"
    return "interrupted" if progress.interrupted or progress.was_submitted else "staged"


def broad(progress: Progress) -> str:
    """Staged, waiting, running, finished, failed or cancelled."""
    state = detailed(progress)
    # None runs between two quick points, nor while the driver ends its work.
    is_between = progress.seconds_left is not None and not progress.pending_reasons
    if state == "queued" and (is_between or not progress.queued):
        return "running"
    return BROADER.get(state, state)


def reason(progress: Progress) -> str:
    """Why it waits or has failed, where its counts do not say."""
    if progress.waits_for:
        return f"It waits for {', '.join(progress.waits_for)}."
    if progress.outage:
        return f"Slurm does not answer, so its points count as waiting. {progress.outage}"
    if progress.stuck_reasons:
        return f"Slurm will not start it as it was submitted: {', '.join(progress.stuck_reasons)}."
    if progress.pending_reasons and progress.queued:
        return f"It waits: {', '.join(progress.pending_reasons)}."
    if progress.obstacle:
        return f"It is held back: {progress.obstacle.cause}"
    if progress.abandoned and not progress.active and not progress.is_cancelled:
        said = progress.scheduler_said[-2:]
        return " ".join([f"{counted(progress.abandoned, 'point')} stopped or never started.", *said])
    return ""
