"""`meshfleet jobs`, on real jobs."""

import json
import os
import shutil
import subprocess
import time

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import (
    glance,
    overview,
    states,
    time_left,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.contract import Progress
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import Start
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.submissions import Submission
from ansible_collections.meshfleet.compute.plugins.module_utils._command import jobs, main
from tests.unit.batch import released
from tests.unit.batch.desk import until
from tests.unit.command.program import meshfleet, refusal, report

GATED = 'until [ -e "$DESK/gate" -o $1 = 1 ]; do sleep 0.02; done'


def named(desk, name, script="", **more):
    return desk.counting(script, name=name, directory=str(desk.path / name), **more)


def by_name(*words):
    return {job["name"]: job for job in report("jobs", *words)["jobs"]}


def collect(*words):
    """In this process, so that a test can shorten its waits."""
    return jobs.collect(main.parse(["jobs", *words])[1])


def test_each_job_is_listed_once_with_its_state(desk):
    assert meshfleet("jobs").startswith("No jobs yet.")
    desk.finish(named(desk, "good"))
    desk.finish(named(desk, "bad", "[ $1 != 2 ] || exit 7"))
    desk.finish(named(desk, "killed", "kill -KILL $$"))
    stopped = named(desk, "stopped", GATED, parallel=1)
    desk.apply({**stopped, "state": "submitted"})
    desk.apply({**stopped, "state": "cancelled"})
    busy = named(desk, "busy", GATED, parallel=1, state="submitted")
    desk.apply(busy, named(desk, "after", needs=["busy"], state="submitted"), named(desk, "idle"))
    until((desk.path / "busy/n=2/run.log").exists)
    (desk.path / "link").symlink_to(desk.path)
    meshfleet("jobs", desk.path / "link/good")
    desk.apply(named(desk, "deleted"))
    shutil.rmtree(desk.path / "deleted")

    found = report("jobs")["jobs"]
    assert [(job["name"], job["state"], job["seconds_left"] is not None) for job in found] == [
        ("after", "waiting", False),
        ("bad", "failed", False),
        ("busy", "running", True),
        ("good", "finished", False),
        ("idle", "staged", False),
        ("killed", "failed", False),
        ("stopped", "cancelled", False),
    ]
    text = " ".join(meshfleet("jobs").split())
    assert all(
        part in text for part in ("bad failed 2/3 1 ", "after: It waits for busy.", "3 points stopped")
    )
    assert list(by_name("--state", "Failed")) == ["bad", "killed"]
    assert "Use one of: staged," in refusal("jobs", "--state=done")

    def reasons(name):
        return [(point["name"], point["state"], point["reason"]) for point in report("jobs", name)["points"]]

    assert reasons("busy") == [
        ("n=2", "running", ""),
        ("n=3", "waiting", "queued for a free slot"),
        ("n=1", "done", ""),
    ]
    assert reasons("bad")[0] == ("n=2", "failed", "exit code 7")
    assert reasons("killed")[0] == ("n=1", "interrupted", "killed by signal 9")
    assert [reasons(name)[0][2] for name in ("after", "idle")] == ["needs busy", "not submitted"]
    assert "`meshfleet logs bad n=2`" in meshfleet("jobs", "bad")
    (desk.path / "gate").touch()
    until(lambda: by_name()["after"]["state"] == "finished")


def test_a_large_job_shows_a_few_points_of_each_state(desk):
    desk.apply(desk.counting(sweep={"n": list(range(70))}))
    assert "Not shown: 60 waiting. --state STATE" in meshfleet("jobs", "job")
    assert len(report("jobs", "job", "--state=waiting")["points"]) == 50
    assert len(report("jobs", "job", "--all")["points"]) == 70
    assert meshfleet("jobs", "job", "--state=failed").endswith("No point is failed.\n")


def test_a_released_run_folder_is_listed_once_it_is_named_and_stays_as_it_is(desk):
    released.unpack(desk.path)
    before = sorted(desk.path.rglob("*"))
    assert by_name() == {}
    meshfleet("jobs", "runs", cwd=desk.path)
    assert [by_name()["job"][key] for key in ("state", "done", "failed", "waiting")] == ["failed", 2, 1, 2]
    assert sorted(desk.path.rglob("*")) == before


def test_a_moved_run_folder_is_listed_once_its_script_is_run(desk):
    desk.finish(desk.counting())
    desk.runs.rename(desk.path / "moved")
    assert "has gone" in refusal("jobs", "job")
    subprocess.run([desk.path / "moved/submit.sh"], check=True)
    assert [job["directory"] for job in report("jobs")["jobs"]] == [str(desk.path / "moved")]


def test_a_folder_that_hangs_or_is_damaged_hides_no_other(desk, monkeypatch):
    desk.apply(*(named(desk, name) for name in ("damaged", "hung", "sound")))
    desk.write("damaged/.meshfleet/job.json", "{")
    hung = desk.path / "hung/.meshfleet/job.json"
    hung.unlink()
    os.mkfifo(hung)
    monkeypatch.setattr(overview, "LOOK_SECONDS", 0.5)
    data = collect()
    hung.write_text("")
    assert [job["state"] for job in data["jobs"]] == ["unknown", "unknown", "staged"]
    assert all(words in "\n".join(jobs.show(data)) for words in ("is damaged", "hung did not answer"))


@pytest.fixture
def on_slurm(desk, monkeypatch):
    """Three jobs as if they had been submitted an hour ago, and a function that sets what squeue does."""
    monkeypatch.setenv("PATH", f"{desk.path}/bin:{os.environ['PATH']}")
    desk.apply(*(named(desk, name, scheduler="slurm") for name in "abc"))
    lines = []
    for name in "abc":
        folder = RunFolder(desk.path / name)
        submission = Submission.create(folder, folder.staged_job(), ["n=1", "n=2", "n=3"], retry_failed=False)
        os.utime(submission.path, (time.time() - 3600,) * 2)
        for index, reason in enumerate(["Resources", "Priority"]):
            lines.append(f"7|{index}|PENDING|0|5|main|{reason}|{submission.slurm_name()}\n")
    desk.write("queue", "".join(lines))
    return lambda script: desk.write(
        "bin/squeue", f"#!/bin/sh\ncd {desk.path}; echo >> asked; {script}", 0o755
    )


def test_slurm_is_asked_once_for_all_jobs_and_gives_each_points_reason(desk, on_slurm):
    on_slurm("cat queue")
    assert {(job["state"], job["reason"]) for job in by_name().values()} == {
        ("waiting", "It waits: Priority, Resources.")
    }
    assert (desk.path / "asked").read_text() == "\n"
    reasons = [point["reason"] for point in report("jobs", "b")["points"]]
    assert reasons == ["Resources", "Priority", "never started"]


def test_a_slow_slurm_holds_up_no_report(desk, on_slurm, monkeypatch):
    on_slurm("until [ -e gate ]; do sleep 0.05; done")
    for number in (1, 2, 3):
        desk.write(f"c/n={number}/.meshfleet-exit-0", "")
    monkeypatch.setattr(glance, "SLURM_SECONDS", 0.3)
    found = collect()["jobs"]
    assert [job["state"] for job in found] == ["waiting", "waiting", "finished"]
    assert found[0]["reason"].startswith("Slurm does not answer")


@pytest.mark.parametrize(
    ("began", "ages", "queued", "minutes"),
    [
        # Points of ten minutes, four at a time.
        (15, [5] * 4, 0, 5),
        (15, [5] * 4, 40, 105),
        (11, [1], 0, 9),
        # One is an hour overdue.
        (70, [70], 0, 60),
    ],
)
def test_the_time_left_follows_the_pace_and_the_last_point(desk, began, ages, queued, minutes):
    desk.apply(desk.counting(sweep={"n": list(range(8))}))
    folder, now, names = RunFolder(desk.runs), time.time(), desk.points()

    def point(name):
        return folder.point(folder.staged_job(), name)

    for name, age in zip(names, [began] * 4 + ages):
        point(name).mark_started(Start("token", "desk"))
        os.utime(point(name).path / ".meshfleet-started", (now - 60 * age,) * 2)
    for name in names[:4]:
        point(name).write_exit_marker(0)
        os.utime(point(name).path / ".meshfleet-exit-0", (now - 60 * (began - 10),) * 2)
    seconds = time_left.estimate(names[:4], names[4 : 4 + len(ages)], queued, point)
    assert seconds == pytest.approx(60 * minutes, rel=0.1)
    assert time_left.estimate(names[:4], [], 4, point) is None


def test_a_job_whose_driver_is_ending_does_not_wait():
    assert (
        states.broad(Progress("/runs", staged=True, points=2, done=1, failed=1, has_driver=True)) == "running"
    )


def test_hosts_that_share_a_folder_list_it_once_from_the_one_that_works_on_it(desk):
    desk.apply(desk.counting())
    data = report("jobs")
    busy, elsewhere = (json.loads(json.dumps(data)) for _ in range(2))
    busy["jobs"][0]["state"], elsewhere["jobs"][0]["id"] = "running", "another"
    merged = jobs.merge({"login1": data, "login2": busy, "desk": elsewhere})
    assert [line.split()[:3] for line in jobs.show(merged)] == [
        ["HOST", "JOB", "STATE"],
        ["login2", "job", "running"],
        ["desk", "job", "staged"],
    ]
