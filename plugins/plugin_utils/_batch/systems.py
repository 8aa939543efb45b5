"""A machine that sized jobs are laid out for, and how it starts MPI ranks."""

from __future__ import annotations

import posixpath
import shlex
from dataclasses import dataclass

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import Fields
from .site import Site
from .sizing import SYSTEM_KEYS

LAUNCH_KEYS = ("mpi_launch", "mpi_procs", "mpi_nodes", "mpi_depth", "mpi_extra")
KEYS = (
    *SYSTEM_KEYS,
    *LAUNCH_KEYS,
    *"node_slots batch_extra template scheduler host env setup slurm links".split(),
)
# The flags for ranks, nodes and CPUs a rank.
FLAGS = {"srun": ("-n", "-N", "-c"), "mpirun": ("-np", "", "")}
OTHER_FLAGS = ("-n", "", "")


@dataclass(frozen=True)
class System:
    name: str
    fields: Fields
    scheduler: str
    # The text of the user's script; None for the built-in one.
    template: str | None
    # Any further keys that the template may use.
    more: Fields

    @property
    def host(self) -> str:
        return self.fields.text("host", "")

    @property
    def script_name(self) -> str:
        return "run.slurm" if self.scheduler == "slurm" else "run.sh"

    @property
    def node_slots(self) -> int:
        procs = self.fields.whole("node_max_procs")
        return self.fields.whole("node_slots", procs * self.fields.whole("omp_min_threads"), least=procs)

    @property
    def launcher(self) -> dict[str, str]:
        program = self.fields.text("mpi_launch", "srun" if self.scheduler == "slurm" else "mpirun")
        flags = (
            FLAGS.get(posixpath.basename(program.partition(" ")[0]), OTHER_FLAGS) if program else ("", "", "")
        )
        return {
            key: self.fields.text(key, default) for key, default in zip(LAUNCH_KEYS, (program, *flags, ""))
        }

    def launch(self, *, ranks: int, nodes: int, depth: int | None, extra: bool = True) -> list[str]:
        launcher = self.launcher
        counts = {"mpi_procs": ranks, "mpi_nodes": nodes, "mpi_depth": depth}
        flags = [f"{launcher[key]} {count}" for key, count in counts.items() if launcher[key] and count]
        if extra:
            flags.append(launcher["mpi_extra"])
        try:
            return shlex.split(" ".join([launcher["mpi_launch"], *flags]))
        except ValueError as error:
            raise Problem(
                f"The mpi_ keys of {self.fields.where} cannot be read: {error}.",
                "Close each quote, as in a shell.",
            ) from None

    def sbatch_defaults(self, nodes: int, procs: int) -> list[str]:
        if self.scheduler != "slurm":
            return []
        # The layout counts on each node's memory, and --exclusive gives only the site's default.
        memory = "--mem=0"
        if self.template:
            return [memory]
        return [f"--nodes={nodes}", f"--ntasks-per-node={procs}", "--exclusive", memory]

    def check_host(self, site: Site) -> None:
        if self.host and self.host not in site.hosts:
            cause = f"{self.fields.at('host')} is {self.host}, which is not one of the batch hosts."
            raise Problem(cause, suggest(self.host, site.hosts))
