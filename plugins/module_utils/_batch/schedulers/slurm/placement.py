"""Which of a cluster's nodes may run a job's points."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from ...._host.problem import Problem
from ...job import Job
from .commands import Slurm

# As sites name their GPUs, in a type of `gpu` or in a feature. The feature `amd` is usually the CPU's maker.
MAKERS = {
    "amd": re.compile(r"gpu:amd|(?<![a-z])(mi\d{2,3}|instinct|radeon|rocm)"),
    "nvidia": re.compile(r"(?<![a-z])(nvidia|tesla|quadro|geforce|titan|cuda|[rg]tx|g[bh]\d|[abhklptv]\d)"),
}
MOST_SHOWN = 8


@dataclass(frozen=True)
class Node:
    name: str
    cpus: int
    mebibytes: int
    gres: str
    features: str

    @property
    def gpus(self) -> int:
        return sum(map(int, re.findall(r"\bgpu:(?:[^:,(]+:)*(\d+)(?=[,(]|$)", self.gres)))

    @property
    def accelerator(self) -> str:
        """Empty if it has none, or the site does not say."""
        texts = (self.gres.lower(), self.features.lower()) if self.gpus else ()
        return next((maker for text in texts for maker, names in MAKERS.items() if names.search(text)), "")


def excluded(job: Job, slurm: Slurm) -> list[str]:
    """The nodes that `hosts` and `accelerator` rule out. A job that fits no other is refused.

    Before Slurm 23.02, --nodelist asks for all of the nodes that it names.
    """
    nodes = {row[0]: Node(row[0], int(row[1]), int(row[2]), *row[3:]) for row in slurm.nodes()}
    if unknown := [host for host in job.hosts if host not in nodes]:
        raise Problem(
            f"Job {job.name} names the host {unknown[0]}, which is not one of Slurm's nodes.",
            "Correct `resources.hosts`. `sinfo --Node` lists the nodes.",
        )
    allowed = [node for node in nodes.values() if not job.hosts or node.name in job.hosts]
    if job.accelerator and not (allowed := [node for node in allowed if node.accelerator == job.accelerator]):
        offered = sorted({node.gres for node in nodes.values() if node.gpus})[:MOST_SHOWN]
        raise Problem(
            f"Job {job.name} asks for the accelerator {job.accelerator}, and Slurm shows it on no node "
            f"that the job may use. The cluster's GPUs: {', '.join(offered) or 'none'}.",
            "Leave `accelerator` out, and choose the nodes by `slurm.partition` or `slurm.constraint`.",
        )
    if allowed and not any(_is_large_enough(node, job) for node in allowed):
        raise Problem(
            f"No node that job {job.name} may use has the CPUs, memory and GPUs for one point.",
            "Ask for less under `resources`. `sinfo --Node --long` lists the nodes.",
        )
    return sorted(nodes.keys() - {node.name for node in allowed})


def _is_large_enough(node: Node, job: Job) -> bool:
    # The user may ask for memory or GPUs in the site's own way.
    has_memory = node.mebibytes << 20 >= job.memory_bytes or "--mem" in job.sbatch_without
    has_gpus = node.gpus >= math.ceil(job.gpus) or "--gres" in job.sbatch_without
    return node.cpus >= job.cpus and has_memory and has_gpus
