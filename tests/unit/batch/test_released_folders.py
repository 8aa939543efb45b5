"""What users stored with the released main opens whole."""

import os
import subprocess

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import config_version_1
from tests.unit.batch import released
from tests.unit.batch.desk import until
from tests.unit.batch.released import SIZED, SWEEP


@pytest.fixture
def old(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.path))
    released.unpack(desk.path)
    desk.runs = desk.path / "runs"
    assert desk.tally() == ["1", "2", "3", "sized"]
    return desk


def test_finished_points_stay_finished_and_the_others_run(old):
    assert [getattr(old.apply(SWEEP)[0], state) for state in ("done", "failed", "waiting")] == [2, 1, 2]
    old.apply(SWEEP)
    assert (old.changed, old.fetch().changed) == (False, False)
    old.write("gate", "")
    assert (old.finish(SWEEP, retry_failed=True).done, old.finish(SIZED).done) == (5, 1)
    assert old.tally() == ["1", "2", "3", "3", "4", "5", "sized"]
    assert [(old.runs / name).read_text() for name in ("n=1/out", "n=1/proj/model.py")] == ["1\n", ""]
    assert "lr: &lr 4\n" in (old.runs / "n=4/proj/conf/config.yaml").read_text()


def test_configs_are_read_as_version_1_only_while_a_point_has_such_a_record(old, monkeypatch):
    read, real = [], config_version_1.meaning
    monkeypatch.setattr(config_version_1, "meaning", lambda *given: read.append(given) or real(*given))
    old.apply(SWEEP)
    assert len(read) == 1
    assert (old.apply(SWEEP)[0].done, len(read)) == (2, 1)


EDITS = {
    "proj/model.py": "edited",
    "proj/new.py": "",
    "proj/conf/config.yaml": "lr: 0.1\nwarmup: 5\n",
    "data/part": "2",
    "table": "2",
    "train.sh": ":",
}


@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize("file", EDITS)
def test_a_change_is_noticed_whether_it_came_before_or_after_the_upgrade(old, file, is_upgraded):
    if is_upgraded:
        old.apply(SWEEP)
    old.write(file, EDITS[file])
    old.refuses(SWEEP, "2 finished points")


def test_a_linked_file_that_was_edited_with_its_time_kept_is_noticed(old):
    before = (old.path / "table").stat()
    os.utime(old.write("table", "2"), ns=(before.st_atime_ns, before.st_mtime_ns))
    old.refuses(SWEEP, "2 finished points", "table")


def test_an_old_result_can_be_redone_and_is_kept(old):
    old.write("proj/model.py", "edited")
    assert old.finish(SWEEP, sweep={"n": [1]}, on_change="redo").done == 1
    assert [(old.runs / "n=1" / name).read_text() for name in ("proj/model.py", ".attempt-1/out")] == [
        "edited",
        "1\n",
    ]


@pytest.mark.parametrize("state", ["cancelled", "finished"])
def test_a_point_that_the_released_driver_runs_is_left_alone_until_it_is_cancelled(old, state):
    subprocess.run([old.runs / "submit.sh"], check=True)
    until((old.runs / "n=5/out").exists)
    assert old.apply({**SWEEP, "state": "submitted"})[0].running == 1
    if state == "finished":
        old.write("gate", "")
    found = old.apply({**SWEEP, "state": state})[0]
    assert (found.done, found.active) == (3 + (state == "finished"), False)
    assert old.apply(SWEEP)[0].done == found.done
    assert old.tally() == ["1", "2", "3", "4", "5", "sized"]
