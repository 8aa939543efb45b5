"""Sweeps on a real Slurm site."""

import json
import subprocess

import pytest

from tests.integration.batch_steps import (
    AWKWARD,
    awkward_job,
    awkward_values,
    gated,
    jobs,
    run_example,
    tally,
)
from tests.integration.steps import Fleet, on, try_on
from tests.lab import machines
from tests.lab.layout import SITE_HOME, STATE
from tests.lab.shell import wait_until

fleet = Fleet("batch")
HOME = SITE_HOME / "pat"
SETUP = ["module load python disbatch"]


def slurm(command):
    return on("login", f"bash -lc '{command}'")


def test_an_old_python_is_named_with_its_remedy():
    assert on("login", "python3 -V; command -v sudo sbatch; true") == "Python 3.6.15"
    fleet.play("batch", batch_python_setup=[]).failed(
        "login:", "3.9 or later", "Python 3.6", "batch_python_setup"
    )


def test_check_mode_writes_nothing():
    assert (
        fleet.play("batch", "-e@examples/sweep.yml", "--check", "--diff").succeeded().says("new: 12").changed
    )
    assert not (HOME / "runs").exists()


@pytest.mark.parametrize("scheduler", ["local", "slurm", "disbatch"])
def test_the_example_gives_the_same_results(scheduler, tmp_path):
    # The site's nodes have 8 CPUs in all, and one allocation must fit.
    run_example(
        fleet, "login", scheduler, tmp_path, setup=SETUP, parallel=4 if scheduler == "disbatch" else None
    )


def test_arrays_were_split_at_the_sites_limit_and_a_second_run_changes_nothing():
    names = slurm("squeue -h -r -t all -o %j").split()
    assert sorted(names.count(name) for name in set(names) if not name.endswith(".all")) == [2, 5, 5]
    again = fleet.play(
        "batch",
        "-e@examples/sweep.yml",
        scheduler="slurm",
        setup=SETUP,
        meshfleet_output=str(STATE / "again"),
    )
    assert len(slurm("squeue -h -r -t all -o %j").split()) == len(names)
    again.succeeded().says("finished")


def test_awkward_values_and_folders_pass_through_slurm_and_disbatch():
    settings = {"partition": "other", "time": "2", "account": "physics", "directives": ["--comment=a $b"]}
    secret = {"env": {"KEY": "batch-secret-value"}, "setup": SETUP, "slurm": settings, "parallel": 2}
    played = fleet.play(
        "batch", "-vvv", "--diff", batch_jobs=[awkward_job(name, **secret) for name in ("slurm", "disbatch")]
    )
    assert "batch-secret-value" not in played.succeeded().text
    assert awkward_values("login", "slurm") == awkward_values("login", "disbatch") == sorted(AWKWARD)
    assert "other 2:00 physics a $b" in slurm('squeue -h -t all -o "%P %l %a %k"')
    # disBatch logs its environment, so its folder must be as private as our own.
    assert (
        on("login", "find . -type d -perm 700 -prune -o -type f -exec grep -l batch-secret-value {} +; true")
        == ""
    )


def test_sbatchs_refusal_and_a_missing_program_are_shown():
    fleet.play("batch", batch_jobs=[gated("refused", slurm={"partition": "nowhere"})]).failed(
        "login:", "invalid partition"
    )
    fleet.play("batch", batch_jobs=[gated("refused", scheduler="disbatch")]).failed(
        "disBatch is not on the PATH"
    )
    assert tally("refused") == []


def test_a_killed_task_alone_is_run_again_and_a_failure_only_on_request():
    job = gated("killed", sweep={"n": [1, 2, 3, 13]})
    fleet.play("batch", batch_jobs=[job]).succeeded()
    wait_until(
        lambda: len(tally("killed")) == 4 and len(slurm("squeue -h -r").splitlines()) == 1, "three to end"
    )
    assert "Submitted 0 points" in on("login", "runs/killed/submit.sh")
    fleet.play("status", batch_jobs=[job]).succeeded().says("n=13 failed with exit code 7. | unlucky")
    assert [jobs("status")["killed"][key] for key in ("done", "failed", "running", "waiting")] == [2, 1, 1, 0]
    # The login's own Python is too old for it, and Slurm is only on a login shell's PATH.
    listed = json.loads(on("login", ".local/bin/meshfleet jobs killed --json"))
    assert [point["state"] for point in listed["points"]] == ["running", "failed", "done", "done"]

    slurm("scancel --user=pat")
    wait_until(lambda: not slurm("squeue -h"), "the task to end")
    (HOME / "killed.gate").touch()
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished").failed("3 of 4 done, 1 failed")
    assert tally("killed") == [1, 2, 2, 3, 13]
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished", batch_retry_failed=True).failed(
        "exit code 7"
    )
    assert tally("killed") == [1, 2, 2, 3, 13, 13]


def test_queued_points_are_not_submitted_twice_and_can_be_cancelled():
    job = gated("queued", slurm={"partition": "closed", "max_queued": 2})
    fleet.play("batch", batch_jobs=[job]).succeeded()
    waited = fleet.play("batch", batch_jobs=[job], batch_job_state="finished", batch_wait_timeout=1)
    assert not waited.failed("0 of 3 done, 3 waiting (PartitionDown)", "It goes on").changed
    assert len(slurm("squeue -h -r").splitlines()) == 2
    assert "queued: It waits: PartitionDown." in on("login", "bash -lc 'meshfleet jobs'")
    assert fleet.play("batch", batch_jobs=[job], batch_state="absent").succeeded().changed
    assert slurm("squeue -h") == ""
    fleet.play("status").succeeded()
    assert [jobs("status")[name]["state"] for name in ("killed", "queued")] == ["failed", "cancelled"]


def test_a_large_sweeps_summary_follows_its_tasks_on_the_nodes():
    job = gated(
        "many", sweep={"n": {"start": 20, "stop": 50}}, state="finished", scheduler="disbatch", parallel=4
    )
    fleet.play("batch", batch_jobs=[{**job, "setup": SETUP}]).succeeded()
    assert "n=49 done\n" in (HOME / "runs/many/.meshfleet/summary/journal").read_text()
    assert "many finished 30/30" in " ".join(on("login", ".local/bin/meshfleet jobs").split())


def test_a_wait_fails_on_a_time_that_the_partition_does_not_allow():
    job = gated("long", slurm={"time": "2:00:00"}, state="finished")
    fleet.play("batch", batch_jobs=[job]).failed(
        "will not start it", "PartitionTimeLimit", "meshfleet cancel long"
    )
    slurm("scancel --user=pat")


def test_what_did_not_fit_the_queue_follows_without_ansible():
    (HOME / "fed.gate").touch()
    fleet.play(
        "batch", batch_jobs=[gated("fed", sweep={"n": {"stop": 5}}, slurm={"max_queued": 2})]
    ).succeeded()
    wait_until(lambda: len(list(HOME.glob("runs/fed/*/.meshfleet-exit-0"))) == 5, "every point")
    assert tally("fed") == [0, 1, 2, 3, 4]


def test_the_users_open_connection_is_used_where_a_new_one_would_need_a_second_factor():
    config, keys = STATE / "two_factor_config", machines.root_of("login") / "etc/ssh/lab_keys"
    config.write_text(f"ControlPath {STATE}/users-%h\n{(STATE / 'ssh_config').read_text()}")
    subprocess.run(
        ["ssh", "-F", config, "-MNf", "login"],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    allowed = keys.read_text()
    keys.write_text("")
    try:
        try_on("login", "true").failed("Permission denied")
        # A folder of its own, so that Ansible's earlier connections are out of reach.
        ssh = {"ansible_ssh_common_args": f"-F {config}", "ansible_control_path_dir": str(STATE / "fresh")}
        job = awkward_job("local", files=["examples/fit.py"])
        fleet.play("batch", batch_jobs=[job], **ssh).succeeded()
    finally:
        keys.write_text(allowed)
        subprocess.run(["ssh", "-F", config, "-O", "exit", "login"], check=True)
    assert awkward_values("login", "local") == sorted(AWKWARD)
    assert json.loads(next(HOME.glob("pat's*/local/manifest.json")).read_text())["points"] == 5
