"""Which of a host's jobs a run takes, and in what order."""

from __future__ import annotations

import graphlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils._batch.job import SINGLE
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .draft import Draft, Drafts

# In a point's folder, it holds the results of the jobs upstream.
FOLDER = "needs"


def in_order(needs: Mapping[str, Sequence[str]]) -> list[str]:
    """The jobs as they are listed, except that each comes after those that it needs."""
    for name, upstream in needs.items():
        for unknown in (one for one in upstream if one not in needs):
            raise Problem(
                f"Job {name} needs {unknown}, and this host has no such job.", suggest(unknown, needs)
            )
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise Problem(f"Jobs wait for each other: {cycle}.", "Take one of them out of `needs`.") from None
    ordered: dict[str, None] = {}
    while len(ordered) < len(needs):
        ready = (name for name in needs if name not in ordered and ordered.keys() >= set(needs[name]))
        ordered[next(ready)] = None
    return list(ordered)


def with_upstream(draft: Draft, upstream: Mapping[str, Drafts]) -> Draft:
    if not upstream:
        return draft
    if FOLDER in draft.top_names:
        raise Problem(
            f"A point's folder would have two files called {FOLDER}.",
            "Rename yours. That one holds the results of the jobs under `needs`.",
        )
    directories = {}
    for name, drafts in sorted(upstream.items()):
        if len(drafts.jobs) != 1 or drafts.jobs[0].job.layout == SINGLE:
            raise Problem(f"It needs {name}, which is a sized job.", "Name that job's folder under `links`.")
        directories[name] = drafts.jobs[0].job.directory
    return replace(draft, job=replace(draft.job, upstream=directories))
