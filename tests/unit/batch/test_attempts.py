"""Timeouts, retries and lost attempts."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import process_tree
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.attempts import MOST_LOSSES, Policy
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import (
    FAILED,
    INTERRUPTED,
    Start,
)
from tests.unit.batch.desk import until
from tests.unit.batch.test_stopping import is_alive

# It fails until its third start.
THIRD_TIME = 'wc -l < "$DESK/tally" > out; [ $(cat out) -ge 3 ]'


def test_a_timeout_is_a_failure_though_the_command_ends_well(desk):
    job = desk.counting("trap 'exit 0' TERM; sleep 400 & echo $! > pid; wait", sweep={"n": [1]})
    state = desk.finish(job, timeout="0:00:01", retries=1)
    assert (state.failed, state.failures[0].exit_code, desk.tally()) == (1, 124, ["1", "1"])
    assert "timeout of 1 s" in state.failures[0].last_lines[-1]
    assert not is_alive((desk.runs / "n=1/pid").read_text().strip())


def test_a_point_is_retried_and_its_attempts_are_kept(desk):
    assert desk.finish(desk.counting(THIRD_TIME, sweep={"n": [1]}), retries=5).done == 1
    outputs = [(desk.runs / "n=1" / name / "out").read_text() for name in (".attempt-1", ".attempt-2", ".")]
    assert outputs == ["1\n", "2\n", "3\n"]
    assert (desk.runs / "n=1/.attempt-2/.meshfleet-exit-1").exists()


def test_retries_are_used_up_once_and_given_anew_on_request(desk):
    job = desk.counting("false", sweep={"n": [1]}, retries=1)
    starts = []
    for more in ({}, {}, {"retries": 2}, {"retry_failed": True}):
        assert desk.finish(job, **more).failed == 1
        starts.append(len(desk.tally()))
    assert starts == [2, 2, 3, 5]


def test_a_task_line_retries_too(desk):
    desk.apply(desk.counting(THIRD_TIME, sweep={"n": [1]}, retries=2, scheduler="disbatch"))
    assert subprocess.run(["bash", desk.runs / "TaskFile"]).returncode == 0
    assert len(desk.tally()) == 3


def test_lost_attempts_count_apart_from_retries_and_end_after_three(desk):
    state = desk.finish(desk.counting("kill -9 $PPID; exec sleep 400", sweep={"n": [1]}))
    assert (state.interrupted, state.failed, len(desk.tally())) == (1, 0, 4)


@given(st.integers(0, 3), st.lists(st.sampled_from([None, 1]), min_size=10, max_size=10))
def test_a_point_runs_until_its_retries_or_its_losses_are_used_up(retries, endings):
    class Point:
        def start(self):
            return Start(**{**vars(start), "host": "node"})

        def exit_code(self):
            return code

    policy, start, seen = Policy("token", retries, False, MOST_LOSSES), Start("token"), []
    for code in endings:
        seen.append(code)
        goes_on = policy.tries_again(Point().start(), code)
        start = policy.next_start(Point(), FAILED if code else INTERRUPTED)
        assert goes_on == bool(start) == (seen.count(1) <= retries and seen.count(None) <= 3)
        if not start:
            break


@pytest.mark.parametrize(("longest_sleep", "has_slept"), [(0.5, True), (600, False)])
def test_a_supervisor_notices_that_its_host_has_slept(tmp_path, longest_sleep, has_slept):
    program = (
        f"import subprocess; from {process_tree.__name__} import ProcessTree; tree = ProcessTree(); "
        "script = 'sleep 0.2; kill -STOP $PPID; sleep 1; kill -CONT $PPID; sleep 1'; "
        "command = subprocess.Popen(['sh', '-c', script]); "
        f"tree.follow(command, 60, {longest_sleep}); print(tree.has_slept, command.returncode)"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    said = subprocess.run([sys.executable, "-c", program], env=environment, stdout=subprocess.PIPE, text=True)
    assert said.stdout.split() == [str(has_slept), "None" if has_slept else "0"]


def test_a_quick_point_whose_output_a_power_cut_may_have_taken_runs_again(desk):
    job = desk.counting("echo $1 > out")
    desk.finish(job)
    until(lambda: not list(desk.runs.glob("*/.meshfleet-unflushed-*")))
    (desk.runs / "n=2/.meshfleet-unflushed-an-earlier-boot").touch()
    (desk.runs / "n=2/out").write_text("")
    assert desk.apply(job)[0].interrupted == 1
    desk.fetch()
    assert not (desk.path / "fetched/n=2").exists()
    assert desk.finish(job).done == 3
    assert (desk.tally(), (desk.runs / "n=2/out").read_text()) == (["1", "2", "2", "3"], "2\n")


def test_no_quick_point_is_lost_or_run_twice_when_its_driver_is_killed(desk):
    job = desk.counting("echo $1 > out", sweep={"n": {"stop": 200}})
    desk.apply({**job, "state": "submitted"})
    until(lambda: len(desk.tally()) > 20)
    desk.kill_driver()
    until(lambda: not desk.apply(job)[0].active)
    assert desk.finish(job).done == 200
    assert desk.tally() == sorted(map(str, range(200)))
    assert all((desk.runs / f"n={n}/out").read_text() == f"{n}\n" for n in range(200))


def test_a_script_without_a_first_line_runs_and_a_missing_one_says_so(desk):
    desk.write("bare", "echo $MESHFLEET_POINT $PWD > out\n", 0o755)
    state = desk.finish({"command": ["./{name}"], "files": ["bare"], "sweep": {"name": ["bare", "gone"]}})
    assert (desk.runs / "name=bare/out").read_text() == f"name=bare {desk.runs}/name=bare\n"
    assert [(one.exit_code, "No such file" in one.last_lines[0]) for one in state.failures] == [(127, True)]
