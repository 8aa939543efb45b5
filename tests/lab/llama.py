"""llama.cpp, built by the role's recipe, and a small real model."""

import os
import shutil
import sys

from .layout import CACHE, REPOSITORY
from .shell import run, write

sys.path.append(str(REPOSITORY / ".venv/collections"))
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Host
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import recipe
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import source

PROGRAMS, SOURCE_ARCHIVE = CACHE / "llama/bin", CACHE / "llama/source.tar.gz"
RECIPE = [source.SHA256, recipe.OPTIONS]
# Optimising the parsers and HTTP would only lengthen the build.
COMPILE = """#!/bin/sh
for source; do :; done
case $source in
    */sampling.cpp) ;;
    */llama.cpp/common/* | */llama.cpp/tools/* | */llama.cpp/vendor/*) exec "$@" -O0 ;;
esac
exec "$@"
"""
MODEL_NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = CACHE / "model/SmolLM2-135M-Instruct-q8_0.gguf"
DOWNLOAD = f"""
import sys
from huggingface_hub import snapshot_download
snapshot_download("{MODEL_NAME}", local_dir=sys.argv[1], allow_patterns=["*.json", "*.txt", "model.*"])
"""


def build_programs(folder):
    work = folder / "work"
    work.mkdir()
    source.download(work).rename(SOURCE_ARCHIVE)
    PROGRAMS.mkdir()
    write(work / "compile", COMPILE, 0o755)
    options = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={work}/compile"]
    built = recipe.compile_programs(
        Host(), SOURCE_ARCHIVE, work, version="lab", options=options, environment={}
    )
    for program in built:
        program.rename(PROGRAMS / program.name)
    shutil.rmtree(work)


def build_model(folder):
    """No small GGUF is to be had, so llama.cpp's converter makes one. It needs torch, in a build for CPUs."""
    work = folder / "work"
    work.mkdir()
    run(
        *(
            "micromamba",
            "create",
            "--yes",
            "--channel=conda-forge",
            "--prefix",
            work / "python",
            "python=3.11",
        ),
        *("pytorch-cpu=*=cpu_generic*", "transformers", "sentencepiece"),
    )
    python = work / "python/bin/python"
    run(python, "-c", DOWNLOAD, work / "model")
    run("tar", "-xf", SOURCE_ARCHIVE, "-C", work, "--wildcards", "*/llama.cpp/conver*", "*/llama.cpp/gguf-py")
    converter = next(work.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
    run(
        python,
        converter,
        work / "model",
        "--outtype=q8_0",
        f"--outfile={MODEL}",
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
    )
    shutil.rmtree(work)
