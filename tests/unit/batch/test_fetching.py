"""The controller's folder holds each finished point whole, and no result that has been withdrawn."""

import errno
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import archives, results
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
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


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        (["*.json"], "a.json d/b.json d/e/c.json params.json"),
        (["/a.*", "d/e/"], "a.ckpt a.json d/e/c.json"),
        (["d/**/*.json"], "d/b.json d/e/c.json"),
        (["e"], "d/e/c.json"),
        (["nothing"], ""),
    ],
)
def test_only_chooses_files(desk, only, expected):
    desk.finish({"command": ["sh", "-c", "mkdir -p d/e; touch a.json a.ckpt d/b.json d/e/c.json"]})
    desk.fetch(only=only)
    assert files_in(desk.path / "fetched/run") == expected.split()


def test_a_wider_only_adds_to_what_was_fetched(desk):
    job = desk.counting("mkdir d; touch d/a.json d/b.ckpt", sweep={"n": [1]})
    desk.finish(job)
    for only, needed in ((["a.json"], True), (["a.json"], False), (["d"], True), (["d"], False)):
        desk.apply({**job, "fetch": {"to": "fetched", "only": only}})
        assert desk.needs_fetch == desk.fetch(only=only).changed == needed
    assert files_in(desk.path / "fetched") == [".meshfleet-fetched.json", "n=1/d/a.json", "n=1/d/b.ckpt"]


@pytest.mark.parametrize("is_redone", [False, True])
def test_a_fetch_that_was_cut_short_resumes_inside_a_large_file(desk, monkeypatch, is_redone):
    def download(held, archive):
        if len(sizes) == 5 and not was_cut:
            was_cut.append(True)
            raise ConnectionError
        packed = results.pack(RunFolder(desk.runs), held, archive)
        sizes.append(archive.stat().st_size)
        return packed

    monkeypatch.setattr(results, "BATCH_BYTES", 100_000)
    job = desk.counting("head -c $(($1 == 2 ? 1000000 : 10)) /dev/urandom > out; ln -s out link")
    desk.finish(job)
    sizes, was_cut, fetched = [], [], Results(desk.path / "fetched", "desk:job")
    with pytest.raises(ConnectionError):
        fetched.fetch(str(desk.runs), download)
    assert sorted(path.name for path in fetched.path.glob("n=*")) == ["n=1"]
    if is_redone:
        desk.finish(job, seed=1, on_change="redo")
    fetched.fetch(str(desk.runs), download)
    for n in (1, 2, 3):
        assert (fetched.path / f"n={n}/link").read_bytes() == (desk.runs / f"n={n}/out").read_bytes()
    assert (sum(sizes) > 1_100_000, max(sizes)) == (is_redone, 100_000)
    assert not list(fetched.path.glob(".meshfleet-part*"))
