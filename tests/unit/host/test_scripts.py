"""The commands of an environment that uv made with fixed paths."""

import subprocess
import sys

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import scripts


@pytest.mark.parametrize(
    "header",
    ["#!/gone/bin/python3\n", "#!/bin/sh\n'''exec' '/pat'\"'\"'s home/bin/python' \"$0\" \"$@\"\n' '''\n"],
)
def test_a_command_runs_the_python_beside_it_and_other_files_stay(header, tmp_path):
    (tmp_path / "python").symlink_to(sys.executable)
    (tmp_path / "serve").write_text(f"{header}import sys\nprint(sys.executable, sys.argv[1:])\n")
    (tmp_path / "serve").chmod(0o755)
    (tmp_path / "other").write_text("#!/bin/sh\necho /bin/python\n")
    scripts.make_relocatable(tmp_path)
    said = subprocess.check_output([tmp_path / "serve", "a b"], text=True)
    assert said == f"{tmp_path}/python ['a b']\n"
    assert (tmp_path / "other").read_text() == "#!/bin/sh\necho /bin/python\n"
