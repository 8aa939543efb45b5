"""The role's recipe compiles and links llama.cpp for a Spark's GPU. Only nvidia-smi is a stand-in."""

import os
import re

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Host
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import recipe, toolkit
from tests.lab import cuda, llama
from tests.lab.shell import run, write

# Nothing here will compute, so nothing is optimised, and the kernels for flash attention stay empty.
CHEAPLY = [
    "-DCMAKE_C_FLAGS_RELEASE=-O0",
    "-DCMAKE_CXX_FLAGS_RELEASE=-O0",
    "-DCMAKE_CUDA_FLAGS_RELEASE=-O0 -DNDEBUG --Ofast-compile=max",
    "-DGGML_CUDA_FA=OFF",
    "-DGGML_CUDA_FA_QUANTS=f16-f16",
]


def test_the_recipe_builds_for_cuda(tmp_path, monkeypatch):
    root, work, libraries = tmp_path / "root", tmp_path / "work", cuda.TOOLKIT / "targets/x86_64-linux/lib"
    write(root / "usr/bin/nvidia-smi", "#!/bin/sh\necho 12.1\n", 0o755)
    # As Arch lays it out, where CMake does not look by itself.
    (root / "opt/cuda").mkdir(parents=True)
    for name in ("bin", "nvvm", "targets"):
        (root / "opt/cuda" / name).symlink_to(cuda.TOOLKIT / name)
    monkeypatch.setenv("PATH", f"{root}/usr/bin:{os.environ['PATH']}")
    work.mkdir()

    found = toolkit.find(Host(root=root), "cuda", {})
    programs = recipe.compile_programs(
        Host(),
        llama.SOURCE_ARCHIVE,
        work,
        version="drill",
        options=[*found.options, *CHEAPLY],
        environment=found.environment,
    )

    for program in programs:
        needed = re.findall(r"NEEDED.*\[lib(\w+)", run("readelf", "--dynamic", program))
        assert {"cudart", "cublas", "cuda"} <= set(needed)
        assert not {"nccl", "gomp", "ggml"} & set(needed)
        assert ".nv_fatbin" in run("readelf", "--sections", "--wide", program)
    # The toolkit's stub stands for the driver, so the program starts and finds no GPU.
    (tmp_path / "libcuda.so.1").symlink_to(libraries / "stubs/libcuda.so")
    started = Host().run(
        [programs[0], "--version"], environment={"LD_LIBRARY_PATH": f"{tmp_path}:{libraries}"}
    )
    assert "(build 1, commit drill)" in started.stdout + started.stderr
