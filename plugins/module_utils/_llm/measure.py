"""A host's devices as llama.cpp sees them, how fast each reads weights, and how far away the workers are."""

from __future__ import annotations

import json
import re
import socket
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .._compute import limits
from .._host import accounts, network
from .._host.host import Completed, Host
from .._host.network import Probe
from .._host.problem import Problem
from . import blank_model, layout
from .contract import Benchmark, Measured
from .node import CPU
from .recipe import BENCH, SERVER, WORKER
from .stored_plan import Device
from .toolkit import ONLY_CPU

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


def measure(host: Host, benchmark: Benchmark) -> Measured:
    round_trips = {target.address: _round_trip(target) for target in benchmark.targets}
    programs = Programs(host, layout.BUILDS / benchmark.build, benchmark.environment)
    version, listed = _listing(programs)
    gpus = [device for device in listed if device.name != CPU] if benchmark.accelerator != "cpu" else []
    if benchmark.accelerator != "cpu" and not gpus:
        raise Problem(
            f"llama.cpp finds no {benchmark.accelerator} device on this host.",
            f"Check the driver, and that llm_binaries, if set, is a build for it. {ONLY_CPU}",
        )
    devices = {}
    for device in [*gpus, Device(CPU, "RAM", limits.memory(host), available_memory(host))]:
        # Some drivers report the host's free memory as the GPU's.
        free = min(device.total_bytes, device.free_bytes + benchmark.held.get(device.name, 0))
        devices[device.name] = benchmark.known.get(device.name) or replace(
            device,
            free_bytes=free,
            bytes_per_second=_speed(programs, device.name, benchmark.threads, device.free_bytes),
        )
    return Measured(version, devices, round_trips)


def available_memory(host: Host) -> int:
    kibibytes = re.findall(r"MemAvailable:\s*(\d+)", host.read("/proc/meminfo"))[0]
    return min(limits.memory(host), int(kibibytes) * 1024)


def _round_trip(target: Probe) -> float | None:
    """A refused connection takes one round trip too. None if there is no answer."""
    if network.probe_all([target], seconds=15)[0].outcome == "unreachable":
        return None
    times = []
    for _ in range(21):
        # Time for a tailnet to leave its relay for a direct path.
        time.sleep(0.05)
        with socket.socket() as connection:
            connection.settimeout(3)
            began = time.perf_counter()
            connection.connect_ex((target.address, target.port))
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def _listing(programs: Programs) -> tuple[str, list[Device]]:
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
        Device(name, text, int(total) << 20, int(free) << 20)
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
