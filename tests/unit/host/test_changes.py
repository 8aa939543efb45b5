import json

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.access import Access
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem


@pytest.fixture
def changes(tmp_path):
    return lambda check_mode=False: Changes(check_mode=check_mode, state=tmp_path / "state")


def test_check_apply_check_apply(tmp_path, changes):
    file, outcomes = tmp_path / "a/b/file", []
    for check_mode in (True, False, True, False):
        run = changes(check_mode)
        run.file(file, "text\n")
        outcomes.append((bool(run.diffs), bool(list(tmp_path.iterdir()))))
    assert outcomes == [(True, False), (True, True), (False, True), (False, True)]


def test_removal_leaves_no_trace_but_spares_what_others_added(tmp_path, changes):
    for name in ("ours/deep/file", "shared/file"):
        changes().file(tmp_path / name, "text")
    (tmp_path / "shared/theirs").touch()
    for name in ("ours/deep/file", "shared/file", "shared/theirs"):
        changes().remove(tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["shared", "state"]
    assert [path.name for path in (tmp_path / "shared").iterdir()] == ["theirs"]


@pytest.mark.parametrize("existed", [True, False])
def test_the_ledgers_folder_goes_only_if_we_made_it(tmp_path, changes, existed):
    if existed:
        (tmp_path / "state").mkdir()
    changes().file(tmp_path / "state/file", "text")
    changes().remove(tmp_path / "state/file")
    assert [path.name for path in tmp_path.rglob("*")] == (["state"] if existed else [])


def test_a_foreign_file_is_not_overwritten(tmp_path, changes):
    (tmp_path / "file").write_text("theirs")
    with pytest.raises(Problem, match="did not make it"):
        changes().file(tmp_path / "file", "ours")
    assert (tmp_path / "file").read_text() == "theirs"


def test_a_planted_link_is_replaced_and_never_read(tmp_path, changes):
    changes().directory(tmp_path / "ours")
    (tmp_path / "victim").write_text("private")
    (tmp_path / "ours/file").symlink_to(tmp_path / "victim")
    run = changes()
    run.file(tmp_path / "ours/file", "text")
    assert (tmp_path / "victim").read_text() == "private"
    assert "private" not in str(run.diffs)


def test_bytes_stay_out_of_the_diff(tmp_path, changes):
    run = changes()
    for secret in (b"hunter1", b"hunter2"):
        run.file(tmp_path / "token", secret, Access(0o600))
    assert len(run.diffs) == 2
    assert "hunter" not in str(run.diffs)


def test_a_version_1_ledger_opens_and_a_later_one_is_refused(tmp_path, changes):
    ledger = tmp_path / "state/ledger.json"
    ledger.parent.mkdir()
    ledger.write_text(json.dumps({"version": 1, "path": ["/opt/meshfleet/ray"]}))
    assert changes().ledger.names("path") == ["/opt/meshfleet/ray"]
    ledger.write_text(json.dumps({"version": 2}))
    with pytest.raises(Problem, match="format version 2"):
        changes().owns(tmp_path)
