"""A changed input never leaves an old result marked done, and nothing else reruns one."""

import json
import os
import shutil

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import tracking


def rewrite_in_secret(file, text):
    """With the size and time that it had."""
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(autouse=True)
def _trust_new_files(monkeypatch):
    """As if each had been written long ago, so that the cache is used."""
    monkeypatch.setattr(tracking, "TICK_NANOSECONDS", 0)


CHANGES = {
    "data/deep/a": lambda desk: desk.write("data/deep/a", "edited"),
    "data/new": lambda desk: desk.write("data/new", ""),
    "data/b": lambda desk: (desk.path / "data/b").unlink(),
    "table": lambda desk: rewrite_in_secret(desk.path / "table", "new"),
    "code/added.py": lambda desk: desk.write("code/added.py", ""),
    "code/b": lambda desk: (desk.path / "code/b").unlink(),
    "train.sh": lambda desk: rewrite_in_secret(desk.path / "train.sh", ":;:"),
}


@pytest.mark.parametrize("file", CHANGES)
def test_an_edit_addition_or_removal_is_a_change_and_a_restore_is_none(desk, file):
    for name in ("data/deep/a", "data/b", "table", "code/a", "code/b"):
        desk.write(f"before/{name}", "old")
    desk.write("before/train.sh", ": 1")
    shutil.copytree(desk.path / "before", desk.path, dirs_exist_ok=True)
    job = desk.counting(f"sh {desk.path}/train.sh", files=["code"], links={"d": "data", "t": "table"})
    desk.finish(job)
    CHANGES[file](desk)
    desk.refuses(job, "3 finished points", file)
    (desk.path / file).unlink(missing_ok=True)
    shutil.copytree(desk.path / "before", desk.path, dirs_exist_ok=True, copy_function=shutil.copy)
    desk.finish(job)
    assert (desk.changed, desk.tally()) == (False, ["1", "2", "3"])


def test_an_unchanged_link_is_not_read_again(desk, monkeypatch):
    desk.write("data/a", "1")
    desk.write("data/b", "2")
    job, read, real = desk.counting(links={"d": "data"}, files=["data/a"]), [], tracking.file_sha256
    monkeypatch.setattr(tracking, "file_sha256", lambda path: read.append(path.name) or real(path))
    desk.finish(job)
    desk.apply(job)
    (desk.path / "data/b").touch()
    desk.apply(job)
    desk.apply(job)
    assert (sorted(read), desk.changed) == (["a", "b", "b"], False)


def test_a_value_of_another_type_is_a_change(desk):
    job = {"command": ["cat", "params.json"], "sweep": {"n": [1]}}
    desk.finish(job)
    desk.refuses({**job, "sweep": {"n": ["1"]}}, "the type of a value")


@pytest.mark.parametrize(
    "naming",
    [
        {"command": ["sh", "/desk/my file"]},
        {"command": ["env", "A=/desk/my file", "true"]},
        {"command": ["timeout", "9", "bash", "-ec", "true && sh ~/'my file' 2> /dev/null | cat"]},
        {"command": ["sh", "-c", 'sh < "$WHERE/my file"'], "env": {"WHERE": "/desk"}},
        {"command": ["bash", "-c", "cd /desk; x=$(sh my\\ file)"]},
        {"command": ["sh", "/desk/my {what}"], "sweep": {"what": ["file"]}},
        {"command": ["true"], "setup": ['source "$HOME/my file"']},
    ],
)
def test_a_file_that_the_job_names_is_an_input(desk, monkeypatch, naming):
    monkeypatch.setenv("HOME", str(desk.path))
    job = json.loads(json.dumps(naming).replace("/desk", str(desk.path)))
    desk.write("my file", "true")
    assert desk.finish(job).done == 1
    desk.write("my file", "true # edited")
    desk.refuses(job, f"{desk.path}/my file", "track: false")


def test_what_a_job_writes_by_a_redirect_or_to_a_new_path_is_no_input(desk):
    desk.write("summary", "")
    job = desk.counting(f"echo $1 >> {desk.path}/summary; echo $1 | tee -a {desk.path}/new")
    desk.finish(job)
    desk.finish(job, sweep={"n": [1, 2, 3, 4]})
    assert desk.finish(job, sweep={"n": [1, 2, 3, 4]}).done == 4
    assert (desk.changed, desk.tally()) == (False, ["1", "2", "3", "4"])


def test_a_job_that_writes_into_a_link_is_told_how_to_say_so(desk):
    desk.write("cache/index", "")
    job = desk.counting(f"echo $1 | tee -a c/log {desk.path}/cache/index", links={"c": "cache"})
    desk.finish(job)
    desk.refuses(job, "track: false")
    untracked = {**job, "links": {"c": {"path": "cache", "track": False}}}
    assert desk.finish(untracked, sweep={"n": [1, 2, 3, 4]}).done == 4
    assert desk.finish(untracked).done == 3
    assert desk.tally() == ["1", "2", "3", "4"]
    desk.finish(job)
    desk.write("cache/index", "tracked again")
    desk.refuses(job, "cache/index")


@pytest.mark.parametrize("on_host", [False, True])
def test_own_results_inside_files_or_a_link_are_no_input(desk, on_host):
    desk.write("proj/a", "")
    runs, files = desk.path / "proj/runs/job", [{"path": "proj", "on_host": on_host}]
    job = desk.counting(files=files, links={"p": "proj"}, fetch="proj/results/job", directory=str(runs))
    desk.finish(job)
    desk.fetch("proj/results/job", runs)
    desk.finish(job)
    assert (desk.changed, desk.tally()) == (False, ["1", "2", "3"])


def test_a_link_to_another_job_s_results_is_an_input(desk):
    first = desk.counting("echo $1 > out", name="first", directory=str(desk.path / "first"), sweep={"n": [1]})
    second = {"command": ["cat", "results/n=1/out"], "links": {"results": "first"}}
    desk.finish(first)
    desk.finish(second)
    desk.finish(first, parallel=1)
    assert desk.finish(second).done == 1
    desk.finish(first, sweep={"n": [1, 2]})
    desk.refuses(second, "first/n=2")


def test_results_are_not_set_aside_for_data_that_is_gone(desk):
    job = desk.counting(links={"d": str(desk.write("data", ""))})
    desk.finish(job)
    (desk.path / "data").unlink()
    desk.refuses({**job, "on_change": "redo"}, "data, which is missing")


def test_a_link_past_the_limit_is_refused(desk, monkeypatch):
    monkeypatch.setattr(tracking, "MOST_FILES", 1)
    desk.write("data/a", "")
    desk.write("data/b", "")
    desk.refuses(desk.counting(links={"d": "data"}), "too much to check", "track: false")
