"""A job's `notify`, against a real receiver."""

import contextlib
import json
import socket
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import detached, environments
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.host_record import HostRecord
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._survey import secrets
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.servers import webhook_receiver
from tests.unit.batch.desk import until
from tests.unit.command.program import meshfleet
from tests.unit.command.steering import GATED, named, until_state

TOKEN = "s3cret-topic"
HOST = socket.gethostname()


@pytest.fixture
def receiver(desk, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with webhook_receiver() as server:
        server.hook = f"{server.url}/{TOKEN}"
        yield server
    # No notifier outlives its test.
    for file in desk.path.glob("*/.meshfleet/notify.json"):
        file.unlink()


def told(desk, receiver):
    """All messages, once none is owed."""
    until(lambda: not any(desk.path.glob("*/.meshfleet/tickets/notice-*")))
    return [event["message"].replace(f" on {HOST}", "") for event in receiver.events]


def test_each_end_is_told_once_with_the_counts_and_the_best_point(desk, receiver):
    script = 'echo "{\\"loss\\": $((10 - $1))}" > m.json; [ $1 != 3 -o -e "$DESK/gate" ]'
    results = {"file": "m.json", "minimize": "loss"}
    definition = named(desk, "job", script, results=results, notify=receiver.hook)
    desk.finish(definition)
    desk.finish(definition)
    desk.write("gate", "")
    desk.finish(definition, retry_failed=True)
    assert sorted(told(desk, receiver)) == [
        "Job job has failed: 2 of 3 done, 1 failed. Best: n=2, with loss 8. See: meshfleet jobs job",
        "Job job has finished: 3 of 3 done. Best: n=3, with loss 7.",
    ]
    last = next(event for event in receiver.events if event["event"] == "job_finished")
    assert last["details"]["best"] == {"point": "n=3", "metric": "loss", "value": "7"}
    assert {request.path for request in receiver.requests} == {f"/{TOKEN}"}
    until(lambda: not any(entry["resumes"] for entry in HostRecord.of_this_user().jobs().values()))


def test_the_url_is_in_one_private_file_and_is_no_input(desk, receiver):
    definition = named(desk, "job", f"env; {GATED}")
    desk.apply(definition)
    desk.apply({**definition, "notify": receiver.hook})
    assert desk.changed
    until(lambda: len(desk.tally()) == 2)
    shown = b""
    for file in [*Path("/proc").glob("[0-9]*/cmdline"), *Path("/proc").glob("[0-9]*/environ")]:
        with contextlib.suppress(OSError):
            shown += file.read_bytes()
    assert b"notify\0notice-" in shown
    assert TOKEN.encode() not in shown
    desk.write("gate", "")
    assert told(desk, receiver) == ["Job job has finished: 3 of 3 done."]
    desk.finish(definition, notify=f"{receiver.hook}-2")
    holders = [
        file for file in desk.path.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()
    ]
    assert [(file.name, file.stat().st_mode & 0o777) for file in holders] == [("notify.json", 0o600)]
    desk.finish(definition, notify="")
    assert (holders[0].exists(), desk.tally(), len(receiver.events)) == (False, ["1", "2", "3"], 1)


def test_a_bad_url_is_refused_without_being_shown_and_a_diagnosis_hides_a_good_one(desk):
    with pytest.raises(Refusal, match="notify does not begin with https") as raised:
        desk.plan(named(desk, "job", notify=f"ntfy.lab/{TOKEN}"))
    assert TOKEN not in str(raised.value)
    found = {}
    jobs = secrets.take_out([named(desk, "job", notify=f"https://ntfy.lab/{TOKEN}")], found, "batch_jobs")
    assert TOKEN not in json.dumps(jobs) + secrets.hide(f"to https://ntfy.lab/{TOKEN}", found)


def test_a_failing_receiver_delays_no_work_and_is_told_after_a_reboot(desk, receiver):
    receiver.answers.append((503, {"Retry-After": "3600"}))
    first = named(desk, "first", notify=receiver.hook, directory=str(desk.runs))
    assert desk.apply(first, named(desk, "second", needs=["first"], state="finished"))[1].is_finished
    until(lambda: "HTTP 503" in (desk.runs / ".meshfleet/notify.log").read_text())
    assert "notify | " in meshfleet("logs", "first", "--scheduler")
    assert meshfleet("cancel", "first").startswith("Nothing to cancel")
    folder = RunFolder(desk.runs)
    assert HostRecord.of_this_user().jobs()[str(desk.runs)]["resumes"]
    desk.kill_driver()
    until(lambda: not folder.locks.is_held(folder.notices()[0]))
    detached.resume(folder)
    assert told(desk, receiver) == ["Job first has finished: 3 of 3 done."]
    assert len({request.body["event_id"] for request in receiver.requests}) == 1


def test_a_cancelled_job_and_the_one_that_it_holds_back_are_told_once(desk, receiver):
    first = named(desk, "first", GATED, notify=receiver.hook, sweep={"n": [1]})
    second = named(desk, "second", needs=["first"], notify=receiver.hook)
    desk.apply(first, second)
    until(desk.tally)
    meshfleet("cancel", "first")
    until_state("failed", "second")
    desk.apply({**first, "state": "staged"}, second)
    assert sorted(told(desk, receiver)) == [
        "Job first was cancelled: 0 of 1 done, 1 interrupted.",
        "Job second is held back: first was cancelled. See: meshfleet jobs second",
    ]


def test_a_job_that_cannot_be_installed_or_started_is_told_without_the_errors_words(
    desk, receiver, monkeypatch
):
    def fail(*_):
        raise Problem("No such package.", "Correct it.")

    monkeypatch.setattr(environments, "build", fail)
    desk.site["environments"] = str(desk.path / "environments")
    with pytest.raises(Problem, match="No such package"):
        desk.apply(named(desk, "a", packages=["missing"], notify=receiver.hook))
    with pytest.raises(Problem, match="not found"):
        desk.apply(named(desk, "b", command=["no-such-program", "{n}"], notify=receiver.hook))
    assert sorted(told(desk, receiver)) == [
        f"Job {name} could not be started. See: meshfleet logs {name}" for name in "ab"
    ]
    assert "refused | No such package." in meshfleet("logs", "a", "--scheduler")
    assert "no-such-program" in meshfleet("logs", "b", "--scheduler")
