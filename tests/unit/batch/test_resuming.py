"""Nothing is lost or run twice."""

import shutil
import subprocess

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import status, workspace
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import PointFolder, Start
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.submissions import Submission
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.desk import until

# Point 2 stays half done until the gate opens.
GATED = 'echo half >> out; until [ $1 != 2 -o -e "$DESK/gate" ]; do sleep 0.02; done; echo whole >> out'


def start_gated(desk, script=GATED, **more):
    job = desk.counting(script, parallel=1, **more)
    desk.apply({**job, "state": "submitted"})
    until((desk.runs / "n=2/out").exists)
    # The first point is flushed a moment later, which changes its folder.
    until(lambda: not any(desk.runs.glob("n=1/.meshfleet-unflushed-*")))
    return job


def test_the_default_only_stages_and_check_mode_not_even_that(desk):
    job = desk.counting()
    desk.apply({**job, "state": "submitted"}, check=True)
    assert desk.changed
    assert not desk.runs.exists()
    assert desk.apply(job)[0].waiting == 3
    assert (desk.changed, desk.tally()) == (True, [])
    desk.apply(job)
    assert not desk.changed


def test_only_what_is_new_runs_again(desk):
    desk.write("c.yml", "a: 1\nb: 2\n")
    desk.write("one.txt", "1")
    job = desk.counting(config="c.yml", files=["one.txt"], setup=["true"])
    desk.finish(job)
    desk.finish(job)
    assert not desk.changed
    desk.write("c.yml", "# now with a comment\nb:   2\n\na: 1\n")
    desk.write("one.txt", "1")
    harmless = {"slurm": {"time": "5", "partition": "p"}, "setup": ["# why", "true"]}
    assert desk.finish(job, sweep={"n": {"start": 1, "stop": 5}}, **harmless).done == 4
    assert desk.tally() == ["1", "2", "3", "4"]
    assert desk.finish(job, sweep={"n": [4]}).done == 1
    assert len(desk.points()) == 4


@pytest.mark.parametrize("change", ["command", "config", "file", "linked", "seed", "env", "setup"])
def test_a_real_change_under_a_result_is_refused(desk, change):
    for name in ("c.json", "file", "linked"):
        desk.write(name, '{"a": 1}')
    job = desk.counting(config="c.json", files=["file"], links={"data": "linked"})
    desk.finish(job)
    desk.write({"config": "c.json"}.get(change, change), '{"a": 22}')
    changes = {"command": ["false"], "seed": 1, "env": {"A": "b"}, "setup": ["true"]}
    desk.refuses(
        {**job, **{key: changes[key] for key in changes if key == change}}, "3 finished points", "on_change"
    )


def test_changed_results_can_be_kept_or_made_again_but_are_never_deleted(desk):
    desk.write("file", "old")
    job = desk.counting("cat file > out", files=["file"], sweep={"n": [1]})
    desk.finish(job)
    desk.write("file", "new")
    desk.finish(job, on_change="keep")
    desk.finish(job)
    assert (desk.tally(), (desk.runs / "n=1/file").read_text()) == (["1"], "old")
    desk.write("file", "newer")
    desk.finish(job, on_change="redo")
    assert [(desk.runs / "n=1" / name).read_text() for name in ("out", ".attempt-1/out")] == ["newer", "old"]


def test_a_point_whose_folder_was_deleted_is_staged_and_run_again(desk):
    desk.finish(desk.counting())
    shutil.rmtree(desk.runs / "n=2")
    assert (
        "n=2 is not staged"
        in subprocess.run([desk.runs / "submit.sh"], capture_output=True, text=True).stderr
    )
    desk.finish(desk.counting())
    assert desk.tally() == ["1", "2", "2", "3"]


def test_failures_are_reported_and_retried_on_request(desk):
    job = desk.counting('[ $1 != 2 -o -e "$DESK/gate" ] || { echo half > out; echo why >&2; exit 3; }')
    state = desk.finish(job)
    assert (state.done, state.failed) == (2, 1)
    assert [(f.point, f.exit_code, f.last_lines) for f in state.failures] == [("n=2", 3, ["why"])]
    desk.write("gate", "")
    assert desk.finish(job).failed == 1
    assert desk.finish(job, retry_failed=True).done == 3
    assert desk.tally() == ["1", "2", "2", "3"]
    assert not (desk.runs / "n=2/out").exists()


def test_a_killed_run_resumes_from_a_clean_folder(desk):
    job = start_gated(desk)
    desk.kill_driver()
    desk.kill_point("n=2")
    until(lambda: not desk.apply(job)[0].active)
    assert [getattr(desk.apply(job)[0], key) for key in ("done", "interrupted", "waiting")] == [1, 1, 1]
    desk.write("gate", "")
    assert desk.finish(job).done == 3
    assert desk.tally() == ["1", "2", "2", "3"]
    assert [(desk.runs / "n=2" / name).read_text() for name in ("out", ".attempt-1/out")] == [
        "half\nwhole\n",
        "half\n",
    ]


def test_a_point_that_outlives_its_driver_counts_and_is_not_started_again(desk):
    job = start_gated(desk)
    desk.kill_driver()
    until(lambda: desk.apply({**job, "parallel": 2, "state": "submitted"})[0].done == 2)
    desk.write("gate", "")
    assert desk.finish(job).done == 3
    assert desk.tally() == ["1", "2", "3"]


@pytest.mark.parametrize("orphaned", [False, True])
def test_a_cancelled_point_is_not_done_even_if_it_exits_with_zero(desk, orphaned):
    job = start_gated(desk, f"trap 'exit 0' TERM; {GATED}", keep_partial=True)
    desk.refuses({**job, "seed": 5, "on_change": "redo"}, "2 running or queued points")
    if orphaned:
        desk.kill_driver()
    state = desk.apply({**job, "state": "cancelled"})[0]
    assert [getattr(state, key) for key in ("done", "interrupted", "waiting", "active")] == [1, 1, 1, False]
    desk.write("gate", "")
    desk.finish(job)
    assert (desk.runs / "n=2/out").read_text() == "half\nhalf\nwhole\n"


@pytest.mark.parametrize("writes", range(1, 8))
def test_staging_that_was_cut_short_is_completed(desk, monkeypatch, writes):
    desk.write("c.json", '{"a": 0}')
    job = desk.counting("cp c.json out", config={"path": "c.json", "set": {"a": "{n}"}})
    desk.finish(job, sweep={"n": [0]})
    real, left = workspace.write, iter(range(writes - 1))

    def dying(path, text, mode):
        is_last = next(left, None) is None
        real(path, text[: len(text) // 2] if is_last else text, mode)
        if is_last:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr(workspace, "write", dying)
        desk.apply({**job, "sweep": {"n": [0, 1, 2, 3]}})
    assert desk.finish(job, sweep={"n": [0, 1, 2, 3]}).done == 4
    assert desk.tally() == ["0", "1", "2", "3"]
    assert all((desk.runs / f"n={n}/out").read_text() == f'{{"a": {n}}}' for n in range(4))


def test_simultaneous_submissions_and_task_lines_run_each_point_once(desk):
    job = desk.counting("sleep 0.05", sweep={"n": {"stop": 8}})
    desk.apply({**job, "scheduler": "disbatch"})
    lines = (desk.runs / "TaskFile").read_text().splitlines()
    desk.apply(job)
    commands = [*[[desk.runs / "submit.sh"]] * 3, *(["bash", "-c", line] for line in lines)]
    assert [process.wait() for process in list(map(subprocess.Popen, commands))] == [0] * 11
    assert desk.finish(job).done == 8
    assert desk.tally() == list("01234567")


def test_the_pool_keeps_its_bound_across_submissions(desk):
    job = desk.counting('mkdir "$DESK/busy" && sleep 0.3 && rmdir "$DESK/busy"', parallel=1)
    desk.apply({**job, "state": "submitted"})
    assert desk.finish(job, sweep={"n": [1, 2, 3, 4, 5]}).done == 5


@pytest.mark.parametrize(
    ("job", "phrase"),
    [
        ({"command": ["no-such-program"]}, "no-such-program, which is not found"),
        ({"setup": ["echo no such module >&2; false"]}, "no such module"),
        ({"links": {"data": "absent"}}, "absent, which is missing"),
        ({"resources": {"cpus": 100_000}}, "100000 cpus"),
        ({"scheduler": "ray"}, "not a node of the cluster"),
    ],
)
def test_what_cannot_run_is_not_submitted(desk, job, phrase):
    with pytest.raises(Problem, match=phrase):
        desk.finish(desk.counting(**job))
    assert desk.tally() == []


def test_folders_of_others_are_left_alone(desk):
    desk.apply(desk.counting())
    desk.refuses(desk.counting(name="other"), "belongs to another job")
    desk.write(desk.runs / "n=4/thesis.tex", "mine")
    desk.refuses(desk.counting(sweep={"n": [4]}), "n=4 exists")


def test_a_point_that_starts_while_it_is_looked_at_keeps_its_job_active(desk, monkeypatch):
    job = desk.counting(sweep={"n": [1]})
    desk.apply(job)
    folder, real = RunFolder(desk.runs), PointFolder.state
    submission = Submission.create(folder, folder.staged_job(), ["n=1"], retry_failed=False)

    def state_and_then_start(point):
        state = real(point)
        point.mark_started(Start(submission.token, "here"))
        return state

    monkeypatch.setattr(PointFolder, "state", state_and_then_start)
    with folder.locks.holding(submission.token), folder.locks.holding("n=1"):
        assert status.watch([folder], 0)[0].active
