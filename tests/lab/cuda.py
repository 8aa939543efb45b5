"""NVIDIA's compiler and cuBLAS, which build for a GPU without having one."""

from .layout import CACHE
from .shell import run

TOOLKIT = CACHE / "cuda/toolkit"
PACKAGES = [
    *("cuda-version=12.9", "cuda-nvcc-impl", "cuda-cudart-static", "cuda-driver-dev"),
    *("cuda-nvml-dev", "libcublas-dev"),
]


def build(_folder):
    run("micromamba", "create", "--yes", "--channel=conda-forge", "--prefix", TOOLKIT, *PACKAGES)
