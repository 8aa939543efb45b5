"""How llama.cpp is compiled."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._compute import limits
from .._host.host import Host
from .._host.problem import Problem

SERVER, BENCH, WORKER = "llama-server", "llama-bench", "ggml-rpc-server"
# Older releases' name for the worker.
OLD_WORKER = "rpc-server"
# A static build for ROCm links only if it is position-independent.
ON = ["GGML_RPC", "GGML_NATIVE", "CMAKE_POSITION_INDEPENDENT_CODE"]
# A host that receives a build may lack any library that the builder happens to have. Nothing is downloaded.
OFF = [
    *("BUILD_SHARED_LIBS", "GGML_CCACHE", "GGML_OPENMP", "GGML_RPC_RDMA", "LLAMA_CURL", "LLAMA_OPENSSL"),
    "GGML_CUDA_NCCL",
    *(
        "LLAMA_BUILD_APP",
        "LLAMA_BUILD_EXAMPLES",
        "LLAMA_BUILD_TESTS",
        "LLAMA_BUILD_UI",
        "LLAMA_USE_PREBUILT_UI",
    ),
    "LLAMA_SUBPROCESS",
]
OPTIONS = [
    *(f"-D{name}=ON" for name in ON),
    *(f"-D{name}=OFF" for name in OFF),
    "-DCMAKE_BUILD_TYPE=Release",
    # Otherwise git counts it where there is git, and hosts of two kinds report two versions.
    "-DLLAMA_BUILD_NUMBER=1",
]
BYTES_A_COMPILER = 2 << 30


def compile_programs(
    host: Host,
    archive: Path,
    work: Path,
    *,
    version: str,
    options: Sequence[str],
    environment: Mapping[str, str],
) -> list[Path]:
    """Unpack and build in an empty folder. The programs report `version` as their commit."""
    # With --touch, since a build never ends if its sources are dated in the future.
    unpack = ["tar", "--extract", "--touch", "--no-same-owner", f"--file={archive}", f"--directory={work}"]
    host.must(unpack, doing="unpack llama.cpp", remedy="Give llm_source a tar archive.", timeout=None)
    found = [
        file.parents[2] for depth in range(4) for file in work.glob("*/" * depth + "tools/rpc/CMakeLists.txt")
    ]
    if not found:
        raise Problem(
            "The archive has no llama.cpp with tools/rpc.", "Give llm_source a recent release's source."
        )
    worker = WORKER if WORKER in (found[0] / "tools/rpc/CMakeLists.txt").read_text() else OLD_WORKER
    build, jobs = (
        work / "meshfleet-build",
        min(limits.cpus(host), max(1, limits.memory(host) // BYTES_A_COMPILER)),
    )
    for argv in (
        ["cmake", f"-S{found[0]}", f"-B{build}", *OPTIONS, f"-DLLAMA_BUILD_COMMIT={version}", *options],
        # A running model keeps the CPU.
        ["nice", "cmake", "--build", str(build), "--parallel", str(jobs), "--target", SERVER, BENCH, worker],
    ):
        host.must(
            argv,
            doing="build llama.cpp",
            remedy="Install what the compiler lacks, or set llm_binaries to a build of your own.",
            timeout=None,
            environment={"TMPDIR": os.fspath(work), **environment},
        )
    return [build / "bin" / name for name in (SERVER, BENCH, worker)]
