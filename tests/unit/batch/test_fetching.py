"""The controller's folder holds each finished point whole, and no result that has been withdrawn."""

import errno
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import archives, results
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.results import Results
from tests.unit.batch.desk import files_in


def outputs(desk):
    return {file.parent.name: file.read_text() for file in desk.path.glob("fetched/*/out")}


def test_results_are_fetched_once_without_inputs_and_never_overwritten(desk):
    desk.write("file", "old")
    job = desk.counting("cp file out; [ $1 = 1 ]", files=["file"])
    desk.finish(job)
    assert [desk.fetch().changed, desk.fetch().changed] == [True, False]
    assert files_in(desk.path / "fetched") == [
        ".meshfleet-fetched.json",
        "n=1/out",
        "n=1/params.json",
        "n=1/run.log",
    ]
    desk.write("file", "new")
    desk.finish(job, on_change="redo")
    desk.fetch()
    assert outputs(desk) == {"n=1": "new", "n=1.earlier-1": "old"}
    for other in (
        Results(desk.path / "fetched", "login:job"),
        Results(desk.path, "desk:job"),
    ):
        with pytest.raises(Problem, match="holds other files"):
            other.check_owner()


def test_an_old_result_is_set_aside_when_its_point_now_fails_or_has_left_the_sweep(desk):
    desk.write("file", "old")
    job = desk.counting('cp file out; [ $1 != 2 -o "$(cat file)" = old ]', files=["file"])
    desk.finish(job)
    desk.fetch()
    desk.write("file", "new")
    desk.finish(job, on_change="redo", sweep={"n": [1, 2]})
    desk.fetch()
    assert outputs(desk) == {"n=1": "new", **{f"n={n}.earlier-1": "old" for n in (1, 2, 3)}}
    assert desk.finish(job).done == 2
    assert [(desk.runs / "n=3" / name).read_text() for name in ("out", ".attempt-1/out")] == ["new", "old"]


def test_a_result_deleted_on_the_host_stays_but_not_one_of_another_run_folder(desk):
    job, other = desk.counting("printf $1 > out", sweep={"n": [1]}), desk.path / "other"
    desk.finish(job, sweep={"n": [1, 2]})
    desk.fetch()
    shutil.rmtree(desk.runs / "n=2")
    desk.finish(job)
    assert not desk.fetch().changed
    desk.finish(job, directory=str(other))
    desk.fetch(runs=other)
    assert outputs(desk) == {"n=1": "1", "n=1.earlier-1": "1", "n=2.earlier-1": "2"}


def test_two_fetches_at_once_leave_every_point_whole(desk, monkeypatch):
    monkeypatch.setattr(results, "BATCH_BYTES", 50_000)
    desk.finish(desk.counting("touch a b c d e; printf $1 > out", sweep={"n": {"stop": 40}}))
    with ThreadPoolExecutor() as threads:
        assert sorted(one.changed for one in threads.map(desk.fetch, ["fetched"] * 3)) == [False, False, True]
    assert outputs(desk) == {f"n={n}": str(n) for n in range(40)}
    assert len(files_in(desk.path / "fetched")) == 40 * 8 + 1


def test_one_point_that_cannot_be_read_stops_no_other(desk, monkeypatch):
    def add(archive, path, name):
        size = real(archive, path, name)
        if name == "n=2/out":
            raise OSError(errno.EIO, "Input/output error")
        return size

    desk.finish(desk.counting("printf $1 > out"))
    real = archives.add
    with monkeypatch.context() as patched:
        patched.setattr(archives, "add", add)
        assert desk.fetch().failed == {"n=2": "[Errno 5] Input/output error"}
    assert outputs(desk) == {"n=1": "1", "n=3": "3"}
    assert (desk.fetch().failed, len(outputs(desk))) == ({}, 3)


def test_nothing_is_unpacked_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    (tmp_path / "file").touch()
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archives.add(archive, tmp_path / "link", "n=1")
        archives.add(archive, tmp_path / "file", "n=1/outside")
    with (tmp_path / "a.tar").open("rb") as file, pytest.raises(Problem, match="n=1/outside"):
        archives.unpack(file, tmp_path / "fetched")
    assert not (tmp_path / "outside").exists()


def test_the_host_is_called_for_results_only_while_the_fetched_ones_differ(desk):
    def needs_fetch(**more):
        desk.apply({**job, **more})
        needed = desk.needs_fetch
        assert desk.fetch().changed == needed
        return needed

    job = desk.counting(fetch="fetched")
    assert not needs_fetch()
    desk.finish(job)
    assert [needs_fetch(), needs_fetch()] == [True, False]
    shutil.rmtree(desk.path / "fetched/n=2")
    assert [needs_fetch(), needs_fetch()] == [True, False]
    job["seed"] = 1
    assert [needs_fetch(on_change="redo"), needs_fetch()] == [True, False]
