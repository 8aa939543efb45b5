"""A point that has ended is gone with all its processes, and its log and state say what happened."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.desk import until

# It writes its process id, and then runs until the gate opens.
SCRIPT = 'echo $$ >> "$DESK/pids"; until [ -e "$DESK/gate" ]; do echo tick >> out; sleep 0.02; done'


def start(desk, *command, **more):
    desk.write("t.sh", SCRIPT)
    job = {"command": list(command), "files": ["t.sh"], "env": {"DESK": str(desk.path)}, **more}
    desk.apply({**job, "state": "submitted"})
    until(lambda: pids(desk))
    return job


def pids(desk):
    return (desk.path / "pids").read_text().split() if (desk.path / "pids").exists() else []


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and " Z " not in stat.read_text()


@pytest.mark.parametrize(
    "command",
    [
        ["timeout", "400", "bash", "t.sh"],
        ["bash", "-c", "set -m; bash t.sh & wait"],
        ["bash", "-c", "setsid --fork env -i DESK=$DESK bash t.sh; sleep 400"],
        ["python3", "-c", "import subprocess; subprocess.run(['bash', 't.sh'], start_new_session=True)"],
    ],
)
def test_a_cancelled_point_is_gone_however_it_was_wrapped(desk, command):
    job = start(desk, *command)
    state = desk.apply({**job, "state": "cancelled"})[0]
    assert (state.interrupted, state.active, is_alive(pids(desk)[0])) == (1, False, False)


@pytest.mark.parametrize("then", ["cancelled", "submitted"])
def test_what_a_killed_supervisor_left_is_ended_before_the_folder_is_used(desk, then):
    program = "import subprocess; subprocess.Popen(['bash', 't.sh'], start_new_session=True)"
    job = start(desk, "python3", "-c", program)
    desk.kill_driver()
    desk.kill_guard("run")
    desk.kill_supervisor("run")
    until(lambda: desk.apply(job)[0].interrupted)
    assert is_alive(pids(desk)[0])
    desk.apply({**job, "state": then})
    until(lambda: then == "cancelled" or len(pids(desk)) == 2)
    assert not is_alive(pids(desk)[0])


def test_a_point_is_done_only_once_what_it_left_in_the_background_has_gone(desk):
    job = start(desk, "bash", "-c", "(sleep 0.3; echo late > result) & setsid bash t.sh &")
    assert desk.finish(job).done == 1
    assert ((desk.runs / "run/result").read_text(), is_alive(pids(desk)[0])) == ("late\n", False)
    assert "were stopped" in (desk.runs / "run/run.log").read_text()


def test_a_point_that_outlives_its_driver_keeps_its_slot_and_its_gpu(desk, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    gpu = '"$DESK/gpu-$HIP_VISIBLE_DEVICES-$CUDA_VISIBLE_DEVICES"'
    script = (
        f'mkdir {gpu} || exit; [ $1 != 1 ] || until [ -e "$DESK/gate" ]; do sleep 0.02; done; rmdir {gpu}'
    )
    job = desk.counting(script, parallel=1, resources={"gpus": 1})
    desk.apply({**job, "state": "submitted"})
    until(lambda: list(desk.path.glob("gpu-*")))
    desk.kill_driver()
    until(lambda: desk.apply(job)[0].queued == 0)
    state = desk.finish(job, parallel=2, sweep={"n": [2, 3]})
    assert (state.done, state.failed) == (2, 0)


def test_a_survivor_counts_against_the_bound(desk):
    job = start(desk, "bash", "t.sh", sweep={"n": [1, 2]}, parallel=1)
    desk.kill_driver()
    until(lambda: desk.apply(job)[0].queued == 0)
    desk.apply({**job, "state": "submitted"})
    # Long enough for the new driver to have started.
    until(lambda: (desk.runs / "n=1/out").read_text().count("tick") > 100)
    assert len(pids(desk)) == 1
    desk.write("gate", "")
    assert desk.finish(job).done == 2


def test_a_python_point_s_log_is_live(desk, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    job = start(desk, "python3", "-c", "import os; print('epoch 1'); os.system('bash t.sh')")
    assert (desk.runs / "run/run.log").read_text() == "epoch 1\n"
    assert desk.apply({**job, "state": "cancelled"})[0].failures[0].last_lines[0] == "epoch 1"


@pytest.mark.parametrize(
    ("script", "state", "code"),
    [
        ("kill -SEGV $$", "failed", 139),
        ("kill -KILL $$", "interrupted", 137),
        ("kill 0; touch never", "interrupted", 143),
        ('trap "kill 0" EXIT; sleep 400 & sleep 0.1', "done", 0),
        ('trap "kill 0" EXIT; sleep 400 & exit 3', "failed", 3),
        ('trap "trap - TERM && kill -- -$$" INT TERM EXIT; sleep 400 &', "done", 0),
        ('trap "exit" INT TERM; trap "kill 0" EXIT; sleep 400 &', "done", 0),
        ('trap "kill 0" EXIT; (sleep 0.1; kill $$) & sleep 400', "interrupted", 143),
        ("sleep 400 & kill $! && ! wait $!", "done", 0),
    ],
)
def test_how_a_command_ends_decides_its_state(desk, script, state, code):
    assert getattr(desk.finish({"command": ["bash", "-c", script]}), state) == 1
    assert (desk.runs / f"run/.meshfleet-exit-{code}").exists()
    assert not (desk.runs / "run/never").exists()


def test_a_failing_setup_shows_its_cause_and_no_value_of_env(desk):
    with pytest.raises(Problem, match=r"bad key \$KEY") as raised:
        desk.finish(
            {"command": ["true"], "env": {"KEY": "k3y!"}, "setup": ['echo "bad key $KEY" >&2', "false"]}
        )
    assert "k3y!" not in str(raised.value)


def test_conda_below_the_early_return_of_bashrc_is_named_as_the_cause(desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.path))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    desk.write(".profile", ". ~/.bashrc\n")
    desk.write("forge/etc/profile.d/conda.sh", "conda() { :; }\n")
    start_of_bashrc = "case $- in\n    *i*) ;;\n      *) return;;\nesac\n"
    desk.write(
        ".bashrc", f'{start_of_bashrc}# >>> conda initialize >>>\n. "$HOME/forge/etc/profile.d/conda.sh"\n'
    )
    job = {"command": ["true"], "setup": ["conda activate x"]}
    with pytest.raises(Problem, match="below the line where it returns") as raised:
        desk.finish(job)
    assert desk.finish(job, setup=[raised.value.remedy.split("`")[3], *job["setup"]]).done == 1


def test_a_copy_of_a_run_folder_is_its_own(desk):
    job, copy = start(desk, "bash", "t.sh", sweep={"n": [1, 2]}, parallel=1), desk.path / "copy"
    subprocess.run(["cp", "-a", desk.runs, copy], check=True)
    assert not desk.apply({**job, "directory": str(copy), "state": "cancelled"})[0].active
    assert subprocess.run([copy / "submit.sh"], capture_output=True).stdout == b"Submitted 2 points.\n"
    until(lambda: len(pids(desk)) == 2)
    desk.apply({**job, "directory": str(copy), "state": "cancelled"})
    assert list(map(is_alive, pids(desk))) == [True, False]
    assert (copy / ".meshfleet/id").read_text() != (desk.runs / ".meshfleet/id").read_text()
    desk.write("gate", "")
    assert desk.finish(job).done == 2
    assert (len(pids(desk)), list(copy.glob("*/.meshfleet-exit-*"))) == (3, [])


def test_a_folder_that_is_moved_under_a_running_point_keeps_its_result(desk):
    job, moved = start(desk, "bash", "t.sh"), desk.path / "moved"
    shutil.move(desk.runs, moved)
    desk.write("gate", "")
    assert desk.finish(job, directory=str(moved)).done == 1
    assert (len(pids(desk)), (moved / "run/t.sh").read_text(), desk.runs.exists()) == (1, SCRIPT, False)
    assert json.loads((moved / ".meshfleet/job.json").read_text())["directory"] == str(moved)
