"""The role's planning steps, in the order in which it takes them."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._batch import contract
from ...module_utils._batch.contract import Collect
from .._fleet.run import FAIL, Run
from . import report
from .settings import Settings


def validate(run: Run[Settings]) -> None:
    for host, own in run.settings.items():
        run.give(contract.APPLY, {host: own.setup})
        run.give(contract.REMOVE, {host: own.setup})
        run.give(contract.STATUS, {host: replace(own.setup, overrides={})})


def plan_collection(run: Run[Settings]) -> None:
    """Waiting is a task of its own, so that every host has submitted before any is waited for."""
    for host, summary in run.replies(contract.APPLY).items():
        if not run.check_mode and (summary.needs_fetch or any(job.is_awaited for job in summary.jobs)):
            run.give(contract.COLLECT, {host: Collect(summary, run.settings[host].wait_timeout)})


def finish(run: Run[Settings]) -> None:
    summaries = run.replies(contract.APPLY) | run.replies(contract.COLLECT)
    found = report.status(summaries, {})
    run.publish(found)
    run.output.show_reports([found], save_as="batch.json")
    for host, summary in summaries.items():
        if not run.check_mode and (unfinished := report.unfinished(host, summary)):
            run.give(FAIL, {host: "\n".join(map(str, unfinished))})


def report_status(run: Run[Settings]) -> None:
    run.publish(report.status(run.replies(contract.STATUS), run.errors(contract.STATUS)))
