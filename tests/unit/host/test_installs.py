import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import budget
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.installs import Installs


@pytest.fixture
def changes(tmp_path):
    return Changes(check_mode=False, state=tmp_path / "state")


def build(installs, name, *, fails=False):
    with installs.building(name, what="a program") as path:
        path.write_text(name)
        if fails:
            raise KeyboardInterrupt


def test_only_a_whole_build_gets_its_name_and_only_other_builds_are_removed(tmp_path, changes):
    changes.directory(tmp_path / "software")
    installs = Installs(tmp_path / "software", "tool-")
    (installs.folder / "keeper").touch()
    build(installs, "old")
    with pytest.raises(KeyboardInterrupt):
        build(installs, "new", fails=True)
    assert installs.names() == ["old"]
    build(installs, "new")
    assert installs.names() == ["new", "old"]
    installs.remove_others(changes, "new")
    assert sorted(path.name for path in installs.folder.iterdir()) == ["keeper", "tool-new"]


def test_each_subject_has_its_own_claim_and_the_last_leaves_no_file(changes):
    one, other = budget.Claim(memory_bytes=1, ports=["80"]), budget.Claim(gpus=2)
    budget.claim(changes, "one", one)
    budget.claim(changes, "other", other)
    assert budget.read(changes) == {"one": one, "other": other}
    budget.release(changes, "one")
    assert budget.read(changes) == {"other": other}
    budget.release(changes, "other")
    assert not changes.state.exists()
