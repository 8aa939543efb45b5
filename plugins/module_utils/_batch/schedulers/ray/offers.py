"""What each Ray node offers, and which nodes can run a job. Ray also remembers those that are away."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...._host.host import read_text
from ...._host.problem import Problem
from ...._ray.published import PAUSED, label_for, planned_cpus
from ... import shares
from ...job import Job

HOST_LABEL, ACCELERATOR_LABEL = "meshfleet/host", "meshfleet/accelerator"
ANSWER_SECONDS = 20


@dataclass(frozen=True)
class Offer:
    # A reboot changes the id, and not the host.
    host: str
    node_id: str
    is_alive: bool
    cpus: float
    gpus: float
    memory_bytes: float
    accelerator: str
    # It looks full until it is resumed, and is the same node meanwhile.
    is_paused: bool = field(default=False, compare=False)

    def room(self, job: Job) -> int:
        """How many of the job's points it can run at once."""
        if (job.hosts and self.host not in job.hosts) or job.accelerator not in ("", self.accelerator):
            return 0
        by_memory = self.memory_bytes // job.memory_bytes if job.memory_bytes else self.cpus
        return int(min(self.cpus // job.cpus, by_memory, shares.gpu_room(job.gpus, self.gpus)))


def stored(name: str) -> dict[str, Any]:
    """One of this node's own files. Our launcher and Ray's workers both know where the token is."""
    return dict(json.loads(read_text(Path(os.environ["RAY_AUTH_TOKEN_PATH"]).with_name(name))))


def connect() -> Any:
    """Unlike a driver, it takes no worker port. ray.nodes() lacks the size of a node that is away."""
    from ray._raylet import GcsClient

    return GcsClient(address=os.environ["RAY_ADDRESS"])


def read(head: Any) -> list[Offer]:
    """Oldest first."""
    nodes = sorted(head.get_all_node_info(timeout=ANSWER_SECONDS).values(), key=lambda one: one.start_time_ms)
    loads = head.get_all_resource_usage(timeout=ANSWER_SECONDS).resource_usage_data.batch
    paused = {load.node_id for load in loads if PAUSED in load.resources_total}
    return [
        Offer(
            node.labels[HOST_LABEL],
            node.node_id.hex(),
            node.state == node.ALIVE,
            planned_cpus(node.resources_total, node.labels),
            node.resources_total.get("GPU", 0),
            node.resources_total.get("memory", 0),
            node.labels.get(ACCELERATOR_LABEL, ""),
            node.node_id in paused,
        )
        for node in nodes
        if HOST_LABEL in node.labels
    ]


def show() -> None:
    """One line for `check`, which runs on a Python without Ray."""
    members = [label_for(name) for name in stored("roster.json")["members"]]
    print(json.dumps({"members": members, "offers": [vars(offer) for offer in read(connect())]}))


def check(job: Job, shown: str) -> list[str]:
    """Refuse a job that no node can ever run. Return a warning if those that can are away."""
    found = json.loads(shown.splitlines()[-1])
    offers = [Offer(**offer) for offer in found["offers"]]
    latest = {one.host: one for one in offers if one.is_alive or one.host in found["members"]}
    latest.update((one.host, one) for one in offers if one.is_alive)
    if any(one.is_alive and one.room(job) for one in latest.values()):
        return []
    # They have been away since the head started.
    unknown = [host for host in found["members"] if host not in latest]
    if away := [host for host, one in latest.items() if one.room(job)] + [
        h for h in unknown if h in job.hosts
    ]:
        return [f"Job {job.name} waits for a node that can run it to come back: {', '.join(away)}."]
    limits = [f"on {' or '.join(job.hosts)}"] if job.hosts else []
    sizes = [
        *(f"{host} has {_amounts(one)}" for host, one in sorted(latest.items())),
        *(f"{host} is away, and its size is not known" for host in unknown),
    ]
    raise Problem(
        f"No Ray node can run a point of job {job.name}, which asks for "
        f"{' '.join([_amounts(job), *limits])}: {'; '.join(sizes)}.",
        "Ask for less under `resources`" + (", or wake the nodes that are away." if unknown else "."),
    )


def _amounts(of: Job | Offer) -> str:
    kind = f" ({of.accelerator})" if of.accelerator not in ("", "none") else ""
    return f"{of.cpus:g} CPUs, {of.gpus:g} GPUs{kind} and {of.memory_bytes / 2**30:.1f} GiB"
