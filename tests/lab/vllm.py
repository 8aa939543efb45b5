"""Real vLLM on CPUs, for the drills: its makers' wheel, conda-forge's torch, and the plug-in in vllm_cpu."""

import email
import shutil
import sys
import zipfile

from .layout import CACHE, MIRROR_URL, PROGRAMS, SOURCE
from .shell import run, write

# The plug-in replaces private functions, so it fits one version.
VERSION = "0.36.0"
CONDA = ("python=3.13", "pytorch=2.14.1=cpu*", "pip")
# Requirements that only a GPU needs, or that would replace conda's torch.
LEFT_OUT = (
    "torch",
    "PyNvVideoCodec",
    "flashinfer",
    "tilelang",
    "nvidia",
    "nvtx",
    "fastsafetensors",
    "instanttensor",
    "quack",
    "tokenspeed",
    "humming",
)
# Their own requirements would bring torch for CUDA, or Triton.
ALONE = ("compressed-tensors", "xgrammar", "apache-tvm-ffi")
INPUTS = (VERSION, CONDA, LEFT_OUT, ALONE)
PYTHON = PROGRAMS / "vllm/env/bin/python"
PLUGIN = SOURCE / "vllm_cpu"
# The plug-in is the package vllm-lab. Any environment of that Python in which it is installed has vLLM.
INDEX_URL = f"{MIRROR_URL}/programs/vllm-lab/simple"
PROGRAM = PROGRAMS / "vllm-lab/env/bin/vllm"
WEIGHTS = CACHE / "weights"


def build(folder):
    run("micromamba", "create", "--yes", "--channel=conda-forge", "--prefix", folder / "env", *CONDA)
    run(PYTHON, "-m", "pip", "download", "--no-deps", "--dest", folder, f"vllm=={VERSION}")
    wheel = next(folder.glob("*.whl"))
    wanted = [line for line in _requirements(wheel) if not line.startswith(LEFT_OUT)]
    run(PYTHON, "-m", "pip", "install", "loguru", *(line for line in wanted if not line.startswith(ALONE)))
    run(
        PYTHON,
        "-m",
        "pip",
        "install",
        "--no-deps",
        wheel,
        *(line for line in wanted if line.startswith(ALONE)),
    )
    wheel.unlink()


def plugin_inputs():
    return [path.read_text() for path in sorted(PLUGIN.rglob("*")) if path.suffix in (".py", ".toml")]


def build_plugin(folder):
    """Its wheel in an index that also has uv, and an environment for containers."""
    source, project = folder / "source", folder / "simple/vllm-lab"
    shutil.copytree(PLUGIN, source)
    site = next(PYTHON.parents[1].glob("lib/python3.??/site-packages"))
    write(source / "vllm_lab.pth", f"{site}\n")
    run(sys.executable, "-m", "pip", "wheel", "--wheel-dir", project, source)
    shutil.rmtree(source)
    (folder / "simple/uv").symlink_to(CACHE / "pip/simple/uv")
    run(PYTHON, "-m", "venv", "--without-pip", folder / "env")
    run(PYTHON, "-m", "pip", "--python", folder / "env", "install", *project.iterdir())


def _requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        metadata = email.message_from_bytes(archive.read(f"vllm-{VERSION}.dist-info/METADATA"))
    return [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
