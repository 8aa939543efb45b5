"""llama.cpp, built by the role's recipe, and a small real model."""

import shutil
import sys

from . import converter
from .layout import CACHE, REPOSITORY
from .shell import write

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


def build_model(_folder):
    converter.convert(MODEL_NAME, MODEL, SOURCE_ARCHIVE)
