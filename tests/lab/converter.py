"""Small real models from Hugging Face. No small GGUF is to be had, so llama.cpp's converter makes them."""

import os
import shutil
import tempfile
from pathlib import Path

from .layout import CACHE
from .shell import run

# The converter needs torch, in a build for CPUs.
PACKAGES = ("python=3.11", "pytorch-cpu=*=cpu_generic*", "transformers", "sentencepiece")
PYTHON = CACHE / "converter/env/bin/python"
DOWNLOAD = """
import sys
from huggingface_hub import snapshot_download
snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=["*.json", "*.txt", "model.safetensors"])
"""


def build(folder):
    run("micromamba", "create", "--yes", "--channel=conda-forge", "--prefix", folder / "env", *PACKAGES)


def download(repository, folder):
    """Its safetensors, with their config and tokenizer."""
    run(PYTHON, "-c", DOWNLOAD, repository, folder)
    shutil.rmtree(folder / ".cache")


def convert(repository, gguf, source_archive):
    with tempfile.TemporaryDirectory(dir=gguf.parent) as name:
        work = Path(name)
        download(repository, work / "model")
        parts = ("*/llama.cpp/conver*", "*/llama.cpp/gguf-py")
        run("tar", "-xf", source_archive, "-C", work, "--wildcards", *parts)
        script = next(work.glob("*/vendor/llama.cpp/convert_hf_to_gguf.py"))
        options = ("--outtype=q8_0", f"--outfile={gguf}")
        run(PYTHON, script, work / "model", *options, env={**os.environ, "HF_HUB_OFFLINE": "1"})
