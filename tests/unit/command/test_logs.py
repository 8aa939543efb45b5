"""`meshfleet logs`, on real local jobs."""

import random

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import point_log
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.locks import Locks
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import PointFolder, Start
from ansible_collections.meshfleet.compute.plugins.module_utils._command import log_printer
from tests.unit.batch.desk import until
from tests.unit.batch.released import SIZED
from tests.unit.command.program import attempt, meshfleet, refusal, report
from tests.unit.command.steering import GATED, following, named, until_state

FAILS_ONCE = 'echo try $1; mkdir "$DESK/tried-$1" 2>&- && exit 3'


def test_following_waits_for_a_point_and_goes_on_through_its_retry(desk):
    desk.apply(named(desk, "job", f"{FAILS_ONCE}; {GATED}; printf end", parallel=1, retries=1))
    with following(desk, "job", "n=2") as printed:
        until(lambda: "n=2 has yet to start" in printed())
        desk.write("gate-1", "")
        until(lambda: printed().count("try 2") == 2)
        desk.write("gate-2", "")
    assert printed().splitlines()[1:] == ["try 2", "n=2 starts again.", "try 2", "end"]


def test_without_a_point_it_shows_those_that_run_and_then_those_that_failed(desk):
    desk.apply(named(desk, "job", f"seq 12; {GATED}; echo end $1; [ $1 != 2 ]"))
    until(lambda: len(attempt("logs", "job").stdout.splitlines()) == 20)
    assert attempt("logs", "job", "-n", 1).stdout == "n=1 | 12\nn=2 | 12\n"
    with following(desk, "job") as printed:
        until(lambda: "n=2 | 12" in printed())
        desk.write("gate", "")
    lines = printed().splitlines()
    assert {"n=1 | end 1", "n=3 | 1", "n=3 | end 3", "job: failed, 2 of 3 done."} <= set(lines)
    assert len(lines) == len(set(lines))
    assert "n=2 failed with exit code 1" in printed()
    done = attempt("logs", "job", "-n", 1)
    assert (done.stdout, done.stderr.splitlines()[-1]) == (
        "n=2 | end 2\n",
        "For all of one: meshfleet logs job n=2",
    )


def test_the_only_point_needs_no_name_and_its_secrets_are_hidden(desk):
    definition = named(desk, "job", 'echo "key: $KEY"', sweep={"n": [1]})
    desk.finish({**definition, "env": {**definition["env"], "KEY": "hunter-{n}"}})
    assert meshfleet("logs", "job", "-f") == "key: $KEY\n"
    assert meshfleet("logs", "job", "--raw") == "key: hunter-1\n"
    desk.finish({**definition, "env": {**definition["env"], "KEY": "another"}}, on_change="keep")
    assert meshfleet("logs", "job") == "key: $KEY\n"
    assert "Did you mean job" in refusal("logs", "jbo")
    assert "0 or more" in refusal("logs", "job", "-n", -1)


def test_a_sized_job_is_followed_until_it_is_cancelled(desk):
    size = {**SIZED["jobs"]["j"]["s"], "command": ["sh", "-c", "echo begun; sleep 60"], "files": []}
    desk.apply({**SIZED, "jobs": {"j": {"s": size}}, "state": "submitted"})
    name = report("jobs")["jobs"][0]["name"]
    with following(desk, name) as printed:
        until(lambda: "begun" in printed())
        assert meshfleet("cancel", name, "run").startswith("Cancelled")
    assert printed().endswith("begun\nrun was stopped before its end.\n")


def test_a_job_that_has_not_started_says_why_and_is_not_waited_for(desk):
    desk.apply(named(desk, "first", state="staged"), named(desk, "job", needs=["first"]))
    until_state("failed")
    for words in ([], ["-f"], ["n=1", "-f"]):
        done = attempt("logs", "job", *words)
        assert "chain | first has 0 of its 3 points done" in done.stdout
        assert (done.returncode, "It is held back" in done.stderr) == (0, True)


def test_a_log_that_ray_replaces_is_not_repeated_and_a_stale_attempt_is_not_shown(tmp_path):
    point, file = PointFolder(tmp_path, "p", Locks(tmp_path / "locks")), tmp_path / "run.log"
    point.mark_started(Start("s", "laptop", task="1"))
    file.write_text("one\n")
    log = point_log.PointLog(point)
    assert list(log.news()) == [b"one\n"]
    (point.new_attempt() / "run.log").write_text("one\nstale\n")
    assert list(log.news()) == []
    file.unlink()
    assert list(log.news()) == []
    (point.new_attempt() / "run.log").write_text("one\ntwo\n")
    point.mark_started(Start("s", "head", losses=1, task="2"))
    file.write_text("a longer one\n")
    assert list(log.news()) == [b"two\n", None, b"a longer one\n"]


@pytest.mark.parametrize("seed", range(20))
def test_however_a_log_is_cut_its_secrets_are_hidden_and_nothing_else_changes(
    seed, capsysbinary, monkeypatch
):
    monkeypatch.setattr(log_printer, "LONGEST_HELD", 20)
    chance, secret = random.Random(seed), "pässword"
    words = [secret.encode(), b"\xff", b"\r", b"\n", "é".encode(), b"x" * 90]
    text = b"".join(chance.choices(words, [9, 1, 1, 1, 3, 5], k=80)) + b"\n"
    printer, position = log_printer.LogPrinter({secret: "KEY"}), 0
    while position < len(text):
        printer.write(text[position : (position := position + chance.randint(1, 30))])
    assert capsysbinary.readouterr().out == text.replace(secret.encode(), b"$KEY")


@pytest.mark.parametrize("text", ["", "a", "a\n", "\n\n", "aa\nbbbb\n\ncc", "aa\nbbbb\n\ncc\n"])
def test_the_last_lines_are_those_of_tail(text, tmp_path, monkeypatch):
    monkeypatch.setattr(point_log, "CHUNK_BYTES", 3)
    (tmp_path / "log").write_text(text)
    for count in range(6):
        wanted = text.splitlines(keepends=True)[-count:] if count else []
        assert text[point_log.start_of_last_lines(tmp_path / "log", count) :] == "".join(wanted)
