"""Which accelerator a host's llama.cpp is for, and whether the host can build for it."""

from __future__ import annotations

import platform
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._compute import amd
from .._compute.contract import Compute
from .._host import packages
from .._host.host import SYSTEM_PATH, Host
from .._host.problem import Problem
from .contract import Toolkit

KINDS = {"cuda": "nvidia", "rocm": "amd"}
ONLY_CPU = "To leave the GPU unused, set llm_accelerator: cpu for this host."
ROCBLAS = ("opt/rocm/lib", "usr/lib64", "usr/lib/*-linux-gnu")


def choose(wanted: str, compute: Compute) -> str:
    gpus = compute.accelerators
    if wanted not in ("cpu", "rocm") and compute.problems:
        raise Problem(compute.problems[0].cause, f"{compute.problems[0].remedy} {ONLY_CPU}")
    if wanted == "auto":
        # Discrete before integrated, then NVIDIA before AMD.
        best = min(gpus, key=lambda gpu: (gpu.unified, gpu.kind != "nvidia"), default=None)
        return next((name for name, kind in KINDS.items() if best and kind == best.kind), "cpu")
    if wanted != "cpu" and not any(gpu.kind == KINDS[wanted] for gpu in gpus):
        raise Problem(
            f"llm_accelerator is {wanted}, and the host has no such GPU.", "Run facts.yml to see its GPUs."
        )
    return wanted


def find(host: Host, accelerator: str, environment: Mapping[str, str]) -> Toolkit:
    if accelerator == "cpu":
        return Toolkit()
    return _cuda(host) if accelerator == "cuda" else _rocm(host, environment)


def kind(host: Host, toolkit: Toolkit) -> list[Any]:
    """Hosts that agree in this can run one another's build."""
    release = packages.os_release(host)
    features = re.findall(r"^(?:flags|Features)\s*:(.*)$", host.read("/proc/cpuinfo"), re.MULTILINE)
    # The others come and go with kernels and microcode, which is no reason to build again.
    vectors = re.findall(r"\b(?:s?sse|avx|amx|fma|f16c|bmi|asimd|sve|sme|i8mm|bf16)\w*", " ".join(features))
    system = [release.get("ID"), release.get("VERSION_ID"), platform.machine()]
    return [*system, sorted(set(vectors)), toolkit.version, toolkit.options]


def repacks_most_types(host_kind: list[Any]) -> bool:
    """With Arm's or Intel's matrix instructions, llama.cpp rearranges nearly all quantised weights."""
    return "aarch64" in host_kind or any(isinstance(part, list) and "amx_int8" in part for part in host_kind)


def _program(host: Host, name: str, *folders: str) -> str | None:
    return shutil.which(
        name, path=":".join(str(host.path(folder)) for folder in (*folders, *SYSTEM_PATH.split(":")))
    )


def _cuda(host: Host) -> Toolkit:
    nvcc = _program(host, "nvcc", "/usr/local/cuda/bin", "/opt/cuda/bin")
    if not nvcc:
        raise Problem(
            "The host has an NVIDIA GPU, and no CUDA toolkit (nvcc).", f"Install the toolkit. {ONLY_CPU}"
        )
    version = re.findall(r"release ([\d.]+)", host.run([nvcc, "--version"]).stdout)
    known = re.findall(r"compute_(\d+)", host.run([nvcc, "--list-gpu-arch"]).stdout)
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    listed = host.must(query, doing="read the GPUs' generation", remedy=f"Upgrade the driver. {ONLY_CPU}")
    needed = sorted({line.strip().replace(".", "") for line in listed.splitlines()})
    if unknown := [generation for generation in needed if generation not in known]:
        raise Problem(
            f"CUDA {''.join(version)} cannot build for the GPU's generation, sm_{unknown[0]}.",
            f"Install a toolkit that can. {ONLY_CPU}",
        )
    options = [
        "-DGGML_CUDA=ON",
        f"-DCMAKE_CUDA_COMPILER={nvcc}",
        # CMake looks for the libraries apart from the compiler, and only in the PATH and /usr/local/cuda.
        f"-DCUDAToolkit_ROOT={Path(nvcc).parents[1]}",
        f"-DCMAKE_CUDA_ARCHITECTURES={';'.join(needed)}",
    ]
    return Toolkit("".join(version), options)


def _rocm(host: Host, environment: Mapping[str, str]) -> Toolkit:
    hipconfig = _program(host, "hipconfig", "/opt/rocm/bin")
    if not hipconfig:
        raise Problem(
            "The host has an AMD GPU, and no ROCm toolkit (hipconfig).", f"Install ROCm. {ONLY_CPU}"
        )
    targets = set(amd.targets_by_render_node(host).values())
    targets = (targets - amd.APU_TARGETS) or targets
    if override := re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", environment.get("HSA_OVERRIDE_GFX_VERSION", "")):
        targets = {f"gfx{override[1]}{int(override[2]):x}{int(override[3]):x}"}
    files = (file for folder in ROCBLAS for file in host.root.glob(f"{folder}/rocblas/**/*gfx*"))
    supported = {target for file in files for target in re.findall(r"gfx[0-9a-f]+", file.name)}
    if not targets or targets - supported:
        raise Problem(
            f"The installed rocBLAS does not support {', '.join(sorted(targets - supported)) or 'this GPU'}. "
            f"It supports: {', '.join(sorted(supported)) or 'nothing; it is missing'}.",
            f"Set HSA_OVERRIDE_GFX_VERSION in llm_environment to a near one. {ONLY_CPU}",
        )
    version, compilers, root = (
        host.run([hipconfig, flag]).stdout.strip() for flag in ("--version", "-l", "-R")
    )
    options = ["-DGGML_HIP=ON", f"-DGPU_TARGETS={';'.join(sorted(targets))}"]
    return Toolkit(version, options, {"HIPCXX": f"{compilers}/clang", "HIP_PATH": root})
