"""With a stand-in for uv. The drill llm_vllm has the real one."""

from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import disk, uv
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import environments, layout

VLLM = environments.Environment("a1", ["vllm"], "3.12")
SITE = "lib/python3.12/site-packages"


class Machine:
    def __init__(self, root):
        self.root, self.commands, self.free = root, [], 100 << 30
        self.resolved, self.include = ["vllm", "torch"], "/usr/include/python3.99"

    def run(self, argv, **_):
        self.commands.append(words := [str(word) for word in argv])
        if words[1] == "venv":
            (argv[-1] / "bin").mkdir(parents=True)
            (argv[-1] / "bin/python").touch()
            (argv[0].parents[2] / "cache").mkdir(parents=True, exist_ok=True)
        if words[1:3] == ["pip", "install"]:
            for name in self.resolved:
                Path(argv[4], SITE, f"{name}-1.dist-info").mkdir(parents=True, exist_ok=True)
        answers = {
            "--version": f"uv {uv.VERSION}",
            "pip": "".join(f"{name}==1\n" for name in self.resolved),
            "-I": self.include,
        }
        return Completed(0, answers.get(words[1], ""))

    def changes(self, check_mode=False):
        return Changes(check_mode=check_mode, state=self.root, owns_state=True)

    def install(self, environment=VLLM, check_mode=False):
        context = Context(Host(self.run, self.root), self.changes(check_mode))
        environments.install(context, environment)
        return context.changes.diffs

    def packages_installed(self):
        return [words[-1] for words in self.commands if words[:2] == ["apt-get", "install"]]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    made = Machine(tmp_path)
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/os-release").write_text("ID=ubuntu")
    monkeypatch.setattr(layout, "SOFTWARE", tmp_path / "software")
    monkeypatch.setattr(environments, "SYSTEM_PATH", str(tmp_path))
    monkeypatch.setattr(disk, "room", lambda _: made.free)
    return made


def test_check_apply_and_apply_again(machine):
    assert machine.install(check_mode=True)[0]["after"] == "vllm\n"
    assert (machine.commands, environments.installed()) == ([], [])
    assert machine.install()
    assert environments.installed() == ["a1"]
    assert machine.install() == []
    assert machine.packages_installed() == []


def test_a_damaged_environment_is_not_listed_and_its_repair_needs_little_room(machine):
    machine.install()
    (environments.path("a1") / SITE / "vllm-1.dist-info").rmdir()
    assert environments.installed() == []
    machine.free = 2 << 30
    machine.install()
    assert environments.installed() == ["a1"]


def test_a_small_disk_is_refused_before_torch_is_downloaded(machine):
    machine.free = 2 << 30
    with pytest.raises(Problem, match=r"vllm needs 12\.0 GiB"):
        machine.install()
    assert not (environments.path("a1") / SITE).exists()
    assert environments.installed() == []


def test_triton_gets_a_compiler_and_its_pythons_headers(machine):
    machine.resolved.append("triton")
    machine.install()
    assert machine.packages_installed() == ["g++", "libpython3.99-dev"]


def test_a_python_of_the_users_without_headers_is_refused_and_tried_again(machine):
    machine.resolved.append("triton")
    machine.include = "/srv/python/include"
    with pytest.raises(Problem, match="/srv/python/include lacks them"):
        machine.install()
    assert environments.installed() == []


def test_the_cache_goes_with_an_environment_and_everything_with_the_last(machine):
    for name in "abc":
        machine.install(environments.Environment(name, ["vllm"], "3.12"))
    cache = layout.SOFTWARE / "tools/cache"
    environments.remove_others(machine.changes(), ["a", "b", "c"])
    assert cache.exists()
    environments.remove_others(machine.changes(), ["a", "c"])
    assert (environments.installed(), cache.exists()) == (["a", "c"], False)
    environments.remove_others(machine.changes(), [])
    assert list(layout.SOFTWARE.iterdir()) == []
