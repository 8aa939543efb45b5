"""What all verbs share."""

import json
import os
import re
import subprocess
import sys

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._command import finding, main
from ansible_collections.meshfleet.compute.plugins.module_utils._host import text
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.suggestions import suggest
from tests.unit.command import program
from tests.unit.command.program import attempt, meshfleet, refusal, report


@pytest.mark.parametrize("verb", main.VERBS)
def test_each_verb_has_help_with_examples(verb):
    assert re.search(rf"examples:\n +(sudo )?meshfleet {verb}", meshfleet(verb, "--help"))


def test_without_a_verb_it_lists_them_and_loads_none():
    argv = [sys.executable, "-X", "importtime", program.path()]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert all(f"\n  {verb} " in done.stdout for verb in main.VERBS)
    assert "meshfleet._command.main" in done.stderr
    assert "_batch" not in done.stderr


def test_mistakes_get_a_remedy(desk):
    desk.apply(desk.counting(name="Train"))
    assert "Did you mean jobs?" in refusal("jbos")
    assert "Did you mean Train?" in refusal("jobs", "trian")
    assert "See `meshfleet jobs --help`" in refusal("jobs", "--jsno")
    assert "is not a run folder" in refusal("jobs", desk.path)
    assert "\\x1b[2J" in refusal("jobs", "\x1b[2J")
    assert json.loads(attempt("jobs", "trian", "--json").stdout)["problem"]["remedy"] == "Did you mean Train?"
    folder = RunFolder(desk.runs)
    assert finding.find_point(folder, folder.staged_job(), f"{desk.runs}/n=2/").name == "n=2"
    with pytest.raises(Problem, match="Did you mean n=2"):
        finding.find_point(folder, folder.staged_job(), "n2")


def test_the_closest_of_many_names_is_suggested():
    assert suggest("rate=4711,sed=3", [f"rate={n},seed=3" for n in range(9000)]).endswith("=4711,seed=3?")


def test_two_run_folders_with_one_name_are_told_apart_by_path(desk):
    desk.apply(desk.counting())
    desk.apply(desk.counting(directory=str(desk.path / "other")))
    assert all(part in refusal("jobs", "job") for part in ("2 jobs are named job", f"{desk.path}/other"))
    assert [job["directory"] for job in report("jobs", ".", cwd=desk.runs)["jobs"]] == [str(desk.runs)]
    desk.runs.rename(desk.path / "moved")
    assert report("jobs", "job")["jobs"][0]["directory"] == f"{desk.path}/other"


def test_root_is_sent_to_the_owner_of_a_run_folder(desk, monkeypatch):
    desk.apply(desk.counting())
    if os.geteuid() == 0:
        os.chown(desk.runs / ".meshfleet", 1234, 1234)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(Problem, match="belongs to another user"):
        finding.find_job(str(desk.runs))


def test_a_reader_that_has_had_enough_gets_no_traceback(desk):
    read, write = os.pipe()
    os.close(read)
    done = subprocess.run([program.path(), "jobs"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_table_stays_aligned_and_commands_no_terminal():
    rows = [["\x1b]0;x\x07", 1200], ["a\nb", None], ["日本", 0]]
    assert text.table(["A", "B"], rows) == [
        "A             B",
        "\\x1b]0;x\\x07  1,200",
        "a b           -",
        "日本          0",
    ]
