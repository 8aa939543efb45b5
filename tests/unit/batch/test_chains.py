"""A chain runs from one submission, and its results follow those upstream."""

import shutil
import subprocess

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import status
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.desk import files_in, until

GATED = 'until [ -e "$DESK/gate" ]; do sleep 0.02; done'


def job(desk, name, script, **more):
    command = ["bash", "-c", f'echo {name} >> "$DESK/tally"; {script}']
    where = {"name": name, "directory": str(desk.runs / name), "env": {"DESK": str(desk.path)}}
    return {**where, "command": command, "state": "finished", **more}


def chain(desk, prepare="echo 10 > data", rates=(1, 2), **more):
    """Listed last job first."""
    train = "echo $(( $(cat needs/prepare/run/data) * {rate} )) > score"
    return [
        job(desk, "summary", "cat needs/train/*/score > all", needs=["train"], **more),
        job(desk, "train", train, needs=["prepare"], sweep={"rate": list(rates)}, **more),
        job(desk, "prepare", prepare, on_change="redo", **more),
    ]


def summary(desk, attempt="."):
    return (desk.runs / "summary/run" / attempt / "all").read_text().split()


def look(desk, name):
    return status.watch([RunFolder(desk.runs / name)], 0)[0]


def test_one_submission_runs_the_whole_chain_and_another_changes_nothing(desk):
    jobs = chain(desk, f"{GATED}; echo 10 > data", state="submitted")
    assert [one.waits_for for one in desk.apply(*jobs)] == [[], ["prepare"], ["train"]]
    desk.apply(*jobs)
    assert not desk.changed
    desk.write("gate", "")
    until((desk.runs / "summary/run/.meshfleet-exit-0").exists)
    assert summary(desk) == ["10", "20"]
    until(lambda: not list(desk.runs.glob("*/.meshfleet/tickets/*")))
    for check in (True, False):
        assert all(one.is_finished for one in desk.apply(*jobs, check=check))
        assert (desk.changed, len(desk.tally())) == (False, 4)
    desk.fetch(runs=desk.runs / "summary")
    assert files_in(desk.path / "fetched/run") == ["all", "params.json", "run.log"]


def test_new_and_changed_results_redo_the_jobs_downstream_and_the_same_ones_do_not(desk):
    desk.apply(*chain(desk))
    desk.apply(*chain(desk, rates=(1, 2, 3)))
    assert (summary(desk), summary(desk, ".attempt-1")) == (["10", "20", "30"], ["10", "20"])
    assert desk.tally() == ["prepare", *["summary"] * 2, *["train"] * 3]

    same = desk.apply(*chain(desk, "echo $((5 + 5)) > data", rates=(1, 2, 3)))
    assert all(one.is_finished for one in same)
    assert desk.tally() == [*["prepare"] * 2, *["summary"] * 2, *["train"] * 3]

    desk.apply(*chain(desk, "echo 7 > data"))
    assert summary(desk) == ["7", "14"]
    assert files_in(desk.runs / "train/rate=3/.attempt-1").count("score") == 1

    (desk.runs / "prepare/run/data").write_text("100\n")
    desk.apply(*chain(desk, "echo 7 > data"), check=True)
    assert (desk.changed, summary(desk)) == (True, ["7", "14"])
    desk.apply(*chain(desk, "echo 7 > data"))
    assert summary(desk) == ["100", "200"]


def test_a_failure_upstream_holds_the_rest_back_and_says_so(desk):
    desk.apply(*chain(desk))
    jobs = chain(desk, 'echo 5 > data; [ -e "$DESK/gate" ]')
    _, train, last = desk.apply(*jobs)
    assert (train.done, train.obstacle.cause) == (0, "prepare has failed at 1 of its 1 points.")
    assert (last.done, last.active, last.obstacle.cause) == (0, False, "train is held back itself.")
    by_hand = subprocess.run([desk.runs / "train/submit.sh"], capture_output=True, text=True)
    assert (by_hand.returncode, "prepare has failed" in by_hand.stderr) == (1, True)
    desk.write("gate", "")
    assert all(one.is_finished for one in desk.apply(*({**one, "retry_failed": True} for one in jobs)))
    assert summary(desk) == ["5", "10"]


def test_a_job_that_is_only_staged_holds_back_those_that_need_it(desk):
    *others, prepare = chain(desk)
    assert (
        "prepare has 0 of its 1 points done"
        in desk.apply(*others, {**prepare, "state": "staged"})[1].obstacle.cause
    )
    assert desk.tally() == []


def test_cancelling_ends_the_wait(desk):
    jobs = chain(desk, f"{GATED}; echo 10 > data", state="submitted")
    desk.apply(*jobs)
    until(desk.tally)
    assert not any(one.active for one in desk.apply(*({**one, "state": "cancelled"} for one in jobs)))
    assert (desk.tally(), list(desk.runs.glob("*/.meshfleet/tickets/*"))) == (["prepare"], [])


def test_a_running_point_keeps_the_results_that_it_began_with_and_then_runs_on_the_new(desk):
    slow = job(desk, "slow", f"{GATED}; cp needs/prepare/run/data seen", needs=["prepare"], state="submitted")
    # So that both jobs fit on one CPU.
    slow["parallel"] = 100
    desk.apply(slow, job(desk, "prepare", "echo old > data", state="submitted", parallel=100))
    until(lambda: "slow" in desk.tally())
    desk.apply(
        slow, job(desk, "prepare", "echo new > data", on_change="redo", state="submitted", parallel=100)
    )
    until(lambda: look(desk, "prepare").done)
    desk.write("gate", "")
    until(lambda: not look(desk, "slow").active)
    seen = [(desk.runs / "slow/run" / name / "seen").read_text() for name in (".attempt-1", ".")]
    assert seen == ["old\n", "new\n"]


def test_a_program_and_a_setup_may_come_from_upstream(desk):
    build = job(desk, "build", "echo 'echo $A > out' > tool; chmod +x tool; echo export A=1 > env")
    use = {**job(desk, "use", "", needs=["build"]), "command": ["needs/build/run/tool"]}
    assert desk.apply({**use, "setup": [". needs/build/run/env"]}, build)[1].is_finished
    assert (desk.runs / "use/run/out").read_text() == "1\n"


@pytest.mark.parametrize("fault", [{"command": ["no-such-program"]}, {"resources": {"cpus": 100_000}}])
def test_a_chain_whose_end_could_not_run_does_not_start(desk, fault):
    last, *others = chain(desk)
    with pytest.raises(Problem, match="Job summary"):
        desk.apply({**last, **fault}, *others)
    assert list(desk.runs.glob("*/.meshfleet/submissions")) == []


def test_a_copy_of_a_chain_does_not_wait_with_the_original(desk):
    desk.apply(*chain(desk, f"{GATED}; echo 10 > data", state="submitted"))
    shutil.copytree(desk.runs / "train", desk.path / "copy", symlinks=True)
    copy = status.watch([RunFolder(desk.path / "copy")], 0)[0]
    assert (copy.active, copy.obstacle, look(desk, "train").active) == (False, None, True)
