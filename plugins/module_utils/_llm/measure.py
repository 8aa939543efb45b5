"""A host's devices as llama.cpp sees them, how fast each reads weights, and how far away the workers are."""

from __future__ import annotations

import json
import re
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._compute import limits
from .._host import accounts, network
from .._host.host import Completed, Host
from .._host.problem import Problem
from . import blank_model, layout, survey
from .recipe import BENCH, SERVER, WORKER
from .toolkit import ONLY_CPU

CPU = "CPU"
DEVICE = re.compile(r"^\s*(\w+): (.*) \((\d+) MiB, (\d+) MiB free\)", re.MULTILINE)
# Well above a processor's caches, and on a GPU enough to outweigh starting its kernels.
SAMPLE_BYTES, GPU_SAMPLE_BYTES = 400 << 20, 2 << 30
# No host has this address, so the worker lists its devices and ends without listening.
NOWHERE = "192.0.2.1"


@dataclass(frozen=True)
class Programs:
    host: Host
    folder: Path
    environment: Mapping[str, str]

    def run(self, name: str, *arguments: object) -> Completed:
        """As the service will run it."""
        groups = ",".join([layout.USER, *accounts.gpu_groups(self.host)])
        become = ["setpriv", f"--reuid={layout.USER}", f"--regid={layout.USER}", f"--groups={groups}"]
        variables = {"LD_LIBRARY_PATH": str(self.folder), "HOME": str(layout.STATE), **self.environment}
        return self.host.run(
            [*become, self.folder / name, *map(str, arguments)], environment=variables, timeout=600
        )


def measure(
    programs: Programs, *, accelerator: str, threads: int, known: Mapping[str, Any], held: Mapping[str, int]
) -> dict[str, Any]:
    """`known` devices keep their figures. `held`, which our running model takes, counts as free."""
    version, listed = _listing(programs)
    gpus = [device for device in listed if device["name"] != CPU] if accelerator != "cpu" else []
    if accelerator != "cpu" and not gpus:
        raise Problem(
            f"llama.cpp finds no {accelerator} device on this host.",
            f"Check the driver, and that llm_binaries, if set, is a build for it. {ONLY_CPU}",
        )
    host = programs.host
    memory = {"total_bytes": limits.memory(host), "free_bytes": survey.available_memory(host)}
    devices = {}
    for device in [*gpus, {"name": CPU, "description": "RAM", **memory}]:
        name = device["name"]
        # Some drivers report the host's free memory as the GPU's.
        free = min(device["total_bytes"], device["free_bytes"] + held.get(name, 0))
        devices[name] = known.get(name) or {
            **device,
            "free_bytes": free,
            "bytes_per_second": _speed(programs, name, threads, device["free_bytes"]),
        }
    return {"version": version, "devices": devices}


def round_trip(address: str, port: int) -> float | None:
    """A refused connection takes one round trip too. None if there is no answer."""
    if network.probe(address, port, 15)["outcome"] == "unreachable":
        return None
    times = []
    for _ in range(21):
        # Time for a tailnet to leave its relay for a direct path.
        time.sleep(0.05)
        began = time.perf_counter()
        network.probe(address, port, 3)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _listing(programs: Programs) -> tuple[str, list[dict[str, Any]]]:
    server, worker = programs.run(SERVER, "--version"), programs.run(WORKER, "--host", NOWHERE)
    version = re.search(r"^version: (.*)", server.stdout + server.stderr, re.MULTILINE)
    said = worker.stdout + worker.stderr
    protocol = re.search(r"RPC server (v[\d.]+)", said)
    if not version or not protocol:
        complaint = (worker if version else server).complaint
        raise Problem(
            f"llama.cpp does not run here: {complaint}", "Install what it lacks, or use another build."
        )
    devices = [
        {"name": name, "description": text, "total_bytes": int(total) << 20, "free_bytes": int(free) << 20}
        for name, text, total, free in DEVICE.findall(said)
    ]
    return f"{version[1].strip()}, RPC {protocol[1]}", devices


def _speed(programs: Programs, device: str, threads: int, free: int) -> float:
    file = layout.STATE / "blank.gguf"
    size = blank_model.write(file, min(SAMPLE_BYTES if device == CPU else GPU_SAMPLE_BYTES, free // 4))
    where = ["-ngl", 0, "-dev", "none"] if device == CPU else ["-ngl", 999, "-dev", device]
    done = programs.run(BENCH, "-m", file, "-p", 0, "-n", 4, "-r", 5, "-t", threads, "-o", "json", *where)
    file.unlink()
    if not done.ok:
        raise Problem(
            f"llama.cpp cannot compute on {device}: {done.complaint}", f"Check the driver. {ONLY_CPU}"
        )
    # Other work can only slow a run, so the best is the truest.
    return float(round(size * max(json.loads(done.stdout)[0]["samples_ts"])))
