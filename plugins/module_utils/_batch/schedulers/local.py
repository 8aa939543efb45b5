"""Running a job on the host that stages it, in a pool of slots."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping

from ..._compute import facts
from ..._host.host import Host
from ..._host.problem import Problem
from .. import pool
from ..folder import RunFolder
from ..job import Job
from ..locks import Lock
from ..pool import Slot
from ..recipe import Recipe
from ..submissions import Submission
from .base import Scheduler, detach, raise_open_file_limit

GPU_VARIABLES = {"nvidia": "CUDA_VISIBLE_DEVICES", "amd": "HIP_VISIBLE_DEVICES"}
# Fewer fit within the usual limit of open files, which the points would otherwise inherit raised.
MANY_SLOTS = 150


class LocalScheduler(Scheduler):
    def check(self, folder: RunFolder, example: Recipe) -> dict[str, str]:
        variables = super().check(folder, example)
        slots(example.job, Host())
        return variables

    def start(self, submission: Submission, lock: Lock, variables: Mapping[str, str]) -> None:
        detach(submission.job.python, submission, lock, variables)

    def serve(self, submission: Submission, arguments: list[str]) -> None:
        folder, job = submission.folder, submission.job
        with pool.turn(folder, job, submission.is_cancelled) as shared_locks:
            workers = pool.Pool(folder, job, submission.token, retry_failed=submission.retry_failed)
            found = slots(job, Host())
            if len(found) > MANY_SLOTS:
                raise_open_file_limit()
            workers.run(submission.points(), found, submission.is_cancelled, shared_locks)


def slots(job: Job, host: Host) -> list[Slot]:
    found = facts.gather(host, timeout=20)
    kinds = [gpu.kind for gpu in found.accelerators]
    kind = "nvidia" if "nvidia" in kinds else "amd"
    variable = GPU_VARIABLES[kind]
    gpus = os.environ.get(variable, ",".join(map(str, range(kinds.count(kind))))).replace(",", " ").split()
    offered = {"cpus": found.cpus, "memory_bytes": found.memory_bytes, "gpus": len(gpus)}
    room = {name: int(amount // getattr(job, name)) for name, amount in offered.items() if getattr(job, name)}
    # Points that mostly wait may outnumber the CPUs, but never the memory or the GPUs.
    room["cpus"] = job.parallel or room["cpus"]
    for name, count in room.items():
        if not count:
            raise Problem(
                f"Job {job.name} asks for {getattr(job, name)} {name} a point, "
                f"and this host has {offered[name]}.",
                "Ask for less under `resources`, or use another scheduler.",
            )
    here = socket.gethostname()
    shares = (gpus[index * int(job.gpus) :][: int(job.gpus)] for index in range(min(room.values())))
    return [
        Slot(
            [f"slot {index} of {here}", *(f"GPU {gpu} of {here}" for gpu in share)],
            {variable: ",".join(share)} if share else {},
        )
        for index, share in enumerate(shares)
    ]
