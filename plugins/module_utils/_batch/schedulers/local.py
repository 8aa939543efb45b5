"""Running a job on the host that stages it, in a pool of slots."""

from __future__ import annotations

import contextlib
import math
import os
import socket
from collections.abc import Mapping
from dataclasses import replace

from ..._compute import facts
from ..._compute.contract import Compute
from ..._host import budget
from ..._host.changes import Changes
from ..._host.host import Host, wait_for
from ..._host.problem import Problem
from ..._storage import published as shared
from .. import pool, shares, shell
from ..folder import RunFolder
from ..host_record import HostRecord
from ..job import SINGLE, Job
from ..locks import Lock
from ..pool import Slot
from ..recipe import Recipe
from ..shares import PARTS, Need
from ..submissions import Submission
from .base import Scheduler, detach, raise_open_file_limit

GPU_VARIABLES = {"nvidia": "CUDA_VISIBLE_DEVICES", "amd": "HIP_VISIBLE_DEVICES"}
# Fewer fit within the usual limit of open files, which the points would otherwise inherit raised.
MANY_SLOTS = 150
NO_TURN = contextlib.nullcontext(list[int]())
REMEDY = "Ask for less under `resources`, or use another scheduler."


class LocalScheduler(Scheduler):
    def check_placement(self, folder: RunFolder, example: Recipe) -> list[str]:
        # Its `env` and `setup` may choose among the GPUs.
        slots(example.job, _offered(), shell.environment(example, folder.inputs))
        if problem := shared.obstacle():
            raise problem
        return []

    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        detach(submission, lock, variables)

    def serve(self, submission: Submission, arguments: list[str]) -> bool:
        folder, job = submission.folder, submission.job
        # After a reboot it may be mounted late.
        while (problem := shared.obstacle()) and not submission.is_cancelled():
            submission.say_why_it_waits(problem.cause.rstrip("."))
            wait_for(submission.is_cancelled, 2)
        submission.say_why_it_waits("")
        # A sweep's submissions share its slots, so a point that is retried need not wait for all the others.
        turn = pool.turn(folder, job, submission.is_cancelled) if job.layout == SINGLE else NO_TURN
        with turn as shared_locks:
            workers = pool.Pool(
                folder,
                job,
                submission.policy,
                submission.is_cancelled,
                shared_locks,
                submission.say_why_it_waits,
            )
            file, found = HostRecord.of_this_user().shares_file, slots(job, _offered(), os.environ)
            if len(found) > MANY_SLOTS:
                raise_open_file_limit()
            workers.run(submission.points(), [replace(slot, shares_file=file) for slot in found])
        return not workers.is_stopped


def slots(job: Job, host: Compute, variables: Mapping[str, str]) -> list[Slot]:
    """One for each point that fits an empty host."""
    variable, gpus = _gpus(job, host, variables)
    offered = {"cpus": host.cpus, "memory_bytes": host.memory_bytes, "gpus": len(gpus)}
    room = {
        # Points that mostly wait may outnumber the CPUs, but never the memory or the GPUs.
        "cpus": job.parallel or host.cpus // job.cpus,
        "memory_bytes": host.memory_bytes // job.memory_bytes if job.memory_bytes else math.inf,
        "gpus": shares.gpu_room(job.gpus, len(gpus)),
    }
    for name in (name for name, count in room.items() if not count):
        raise Problem(
            f"Job {job.name} asks for {getattr(job, name)} {name} a point, "
            f"and this host has {offered[name]}.",
            REMEDY,
        )
    count, cpus = int(min(room.values())), host.cpus * PARTS
    # A sized job may fill the host.
    needs = [Need("CPU", cpus if job.layout == SINGLE else min(job.cpus * PARTS, cpus // count), cpus)]
    if job.memory_bytes:
        needs.insert(0, Need("memory", job.memory_bytes, host.memory_bytes))
    found = []
    for index in range(count):
        # Each slot tries another GPU first, so that fractions are spread.
        first = index * math.ceil(job.gpus) % max(1, len(gpus))
        its_gpus = [shares.of_gpus(job.gpus, gpus[first:] + gpus[:first], variable)] if job.gpus else []
        lock = f"slot {index} of {socket.gethostname()}"
        found.append(Slot([lock], [*its_gpus, *needs], gpu_variable=variable if job.gpus else ""))
    return found


def _gpus(job: Job, host: Compute, variables: Mapping[str, str]) -> tuple[str, list[str]]:
    """The variable that chooses among them, and their names."""
    kinds = [gpu.kind for gpu in host.accelerators]
    if job.accelerator and job.accelerator not in kinds:
        raise Problem(
            f"Job {job.name} asks for the accelerator {job.accelerator}, and this host has none.", REMEDY
        )
    kind = job.accelerator or ("nvidia" if "nvidia" in kinds else "amd")
    names = variables.get(GPU_VARIABLES[kind], ",".join(map(str, range(kinds.count(kind)))))
    return GPU_VARIABLES[kind], names.replace(",", " ").split()


def _offered() -> Compute:
    """The host, less the memory that services such as a model have. Ray's share is only an offer too."""
    host, claimed = facts.gather(Host(), timeout=20), 0
    with contextlib.suppress(OSError, Problem):
        claims = budget.read(Changes(check_mode=True))
        claimed = sum(claim.memory_bytes for subject, claim in claims.items() if subject != "ray")
    return replace(host, memory_bytes=max(0, host.memory_bytes - claimed))
