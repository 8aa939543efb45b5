"""`meshfleet cancel` and `meshfleet retry`, on real local jobs."""

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import detached
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._host import pause
from tests.unit.batch import released
from tests.unit.batch.desk import until
from tests.unit.command.program import meshfleet, refusal
from tests.unit.command.steering import GATED, following, job, named, points, until_state


def test_a_running_and_a_queued_point_are_cancelled_alone_and_retried_while_the_others_run(desk):
    desk.apply(named(desk, "job", GATED, retries=2, sweep={"n": [1, 2, 3, 4]}))
    until(lambda: desk.tally() == ["1", "2"])
    assert meshfleet("cancel", "job", "n=3").startswith("Cancelled n=3 of job.")
    meshfleet("cancel", "job", "n=1")
    until(lambda: desk.tally() == ["1", "2", "4"])
    desk.write("gate-4", "")
    until(lambda: points() == {"n=1": "cancelled", "n=2": "running", "n=3": "cancelled", "n=4": "done"})
    assert meshfleet("cancel", "job", "n=4").startswith("Nothing to cancel")
    desk.write("gate-1", "")
    desk.write("gate-3", "")
    assert meshfleet("retry", "job") == "job: Submitted 2 points.\n"
    until(lambda: job()["done"] == 3)
    assert (points()["n=2"], desk.tally()) == ("running", ["1", "1", "2", "3", "4"])


def test_a_point_that_fails_again_can_be_retried_again_while_the_job_runs(desk):
    desk.apply(named(desk, "job", f"[ $1 = 1 ] || exit 3; {GATED}", sweep={"n": [1, 2]}))
    for starts in (1, 2):
        until(lambda starts=starts: desk.tally().count("2") == starts and points()["n=2"] == "failed")
        assert meshfleet("retry", "job") == "job: Submitted 1 point.\n"


def test_a_cancelled_point_stays_so_through_a_reboot_until_the_playbook_submits_it(desk):
    definition = named(desk, "job", GATED, parallel=1, directory=str(desk.runs))
    desk.apply(definition)
    until(desk.tally)
    meshfleet("cancel", "job", "n=3")
    desk.kill_driver()
    desk.kill_point("n=1")
    until_state("failed")
    desk.write("gate", "")
    detached.resume(RunFolder(desk.runs))
    until_state("cancelled")
    assert (job()["done"], job()["cancelled"], desk.tally()) == (2, 1, ["1", "1", "2"])
    assert desk.finish(definition).is_finished


def test_cancelling_a_job_leaves_the_others_by_the_command_and_by_the_playbook(desk):
    # So many at a time that each takes little of the host.
    jobs = [named(desk, name, GATED, sweep={"n": [1]}, parallel=8) for name in "abc"]
    desk.apply(*jobs)
    until(lambda: len(desk.tally()) == 3)
    assert meshfleet("cancel", "a").startswith("Cancelled a.")
    assert meshfleet("cancel", "a").startswith("Nothing to cancel")
    desk.apply({**jobs[1], "state": "cancelled"}, jobs[2])
    assert [job(name)["state"] for name in "abc"] == ["cancelled", "cancelled", "running"]
    assert "has no point" in refusal("cancel", "c", "")
    assert "n=1" in refusal("cancel", "c", "n=11")
    assert job("c")["state"] == "running"


def test_a_cancelled_job_holds_its_chain_back_and_a_retry_lets_it_go_on(desk):
    one = {"sweep": {"n": [0]}}
    desk.apply(
        named(desk, "first", GATED, sweep={"n": [1]}),
        named(desk, "second", needs=["first"], sweep={"n": [2, 3]}),
        named(desk, "third", needs=["second"], **one),
        named(desk, "unwanted", needs=["first"], **one),
    )
    meshfleet("cancel", "second", "n=3")
    meshfleet("cancel", "first")
    until(lambda: job("third")["reason"] == "It is held back: second is held back itself.")
    assert job("second")["reason"] == "It is held back: first was cancelled."
    assert "meshfleet retry first" in refusal("retry", "unwanted")
    meshfleet("cancel", "unwanted")
    assert meshfleet("retry", "first").splitlines() == [
        "first: Submitted 1 point.",
        "second: It waits for first.",
        "third: It waits for second.",
    ]
    desk.write("gate", "")
    until(lambda: job("third")["reason"] == "It is held back: second has 1 cancelled point.")
    meshfleet("retry", "second")
    until_state("finished", "third")
    assert (job("unwanted")["state"], desk.tally().count("0")) == ("cancelled", 1)


def test_one_point_of_an_earlier_releases_submission_is_refused_and_keeps_running(desk):
    desk.apply(named(desk, "job", GATED))
    until(lambda: len(desk.tally()) == 2)
    next(desk.path.glob("job/.meshfleet/submissions/*/heeds-cancellations")).unlink()
    assert "earlier release" in refusal("cancel", "job", "n=1")
    assert points()["n=1"] == "running"


def test_a_paused_host_starts_no_point_and_stopping_one_uses_none_of_its_attempts(desk):
    desk.apply(named(desk, "job", GATED, parallel=1, sweep={"n": [1, 2]}))
    # More often than a point may be lost.
    for starts in range(1, 6):
        until(lambda starts=starts: len(desk.tally()) == starts)
        pause.store(pause.own_file(), pause.Pause(now=True))
        until(lambda: not (desk.path / "job/n=1/.meshfleet-started").read_text().split("\n")[1])
        pause.own_file().unlink()
    until(lambda: desk.tally() == ["1"] * 6)
    pause.store(pause.own_file(), pause.Pause())
    until(lambda: job()["reason"] == "It waits: this host is paused.")
    desk.write("gate", "")
    until(lambda: job()["done"] == 1)
    assert (job()["state"], desk.tally()) == ("waiting", ["1"] * 6)
    pause.own_file().unlink()
    until_state("finished")
    assert job()["reason"] == ""


def test_a_released_run_folder_is_retried_followed_and_cancelled_as_it_is(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.path))
    released.unpack(desk.path)
    driver = (desk.path / "runs/.meshfleet/driver.pyz").read_bytes()
    assert "Submitted 3" in meshfleet("retry", desk.path / "runs")
    until((desk.path / "runs/n=5/out").exists)
    assert "earlier release" in refusal("cancel", "job", "n=5")
    with following(desk, "job", "n=5") as printed:
        meshfleet("cancel", "job")
    assert (printed(), job()["state"]) == ("n=5 was stopped before its end.\n", "cancelled")
    desk.write("gate", "")
    meshfleet("retry", "job")
    until_state("finished")
    assert (desk.path / "runs/.meshfleet/driver.pyz").read_bytes() == driver
