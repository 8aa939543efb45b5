"""What CMake is told. The drill llm_cuda runs it."""

import tarfile

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host, run_command
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import recipe


def test_a_build_depends_on_nothing_that_its_host_happens_to_have(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "list").write_text(recipe.WORKER)
    with tarfile.open(tmp_path / "source.tar", "w") as archive:
        archive.add(tmp_path / "list", "llama.cpp/tools/rpc/CMakeLists.txt")
    commands = []

    def run(argv, **options):
        commands.append(argv)
        return run_command(argv, **options) if argv[0] == "tar" else Completed(0)

    recipe.compile_programs(
        Host(run), tmp_path / "source.tar", tmp_path / "work", version="v", options=[], environment={}
    )
    pinned = {"-DLLAMA_BUILD_NUMBER=1", "-DGGML_CUDA_NCCL=OFF", "-DCMAKE_POSITION_INDEPENDENT_CODE=ON"}
    assert pinned <= set(commands[1])
