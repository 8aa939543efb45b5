"""A site's Slurm is used as the site has set it up. Its policies are in tests/lab/slurm_image.py."""

import shlex

import pytest

from tests.integration.batch_steps import gated, jobs, tally
from tests.integration.steps import Fleet, on, try_on
from tests.lab import machines
from tests.lab.layout import SITE_HOME
from tests.lab.shell import wait_until

fleet = Fleet("slurm_site")
HOME = SITE_HOME / "pat"
RANK = 'echo "$KEY $FROM_SETUP" > rank-$SLURM_PROCID'
ENVIRONMENT = {"env": {"KEY": "from env"}, "setup": ["module load disbatch", "export FROM_SETUP=and-setup"]}


def slurm(command):
    return on("login2", f"bash -lc {shlex.quote(command)}")


def sized(name, **system):
    """Two nodes with 3 GB in use on each. Every rank notes its variables, and the job's memory."""
    memory = "squeue -h -j $SLURM_JOB_ID -O tres-alloc: | grep -o 'mem=[^,]*' > memory-$SLURM_PROCID"
    size = {
        "command": ["bash", "-c", f"{RANK}; {memory}"],
        "requirements": {"obs_count": 2, "obs_mem_gb": 3, "obs_max_procs": 2},
    }
    nodes = {"max_nodes": 2, "node_mem_gb": 3.9, "node_max_procs": 2, "omp_min_threads": 2}
    return {
        "name": name,
        "directory": f"runs/{name}",
        "systems": {name: {"host": "login2", "scheduler": "slurm", **nodes, **system}},
        "jobs": {"j": {"s": size}},
        **ENVIRONMENT,
    }


def written(name, pattern):
    return [file.read_text().strip() for file in (HOME / "runs" / name).glob(f"*/{pattern}")]


def administer(command):
    return machines.as_root("login2", "bash", "-lc", command)


@pytest.fixture(autouse=True, scope="module")
def _accounts():
    def idle_clusters():
        return try_on("login2", "bash -lc 'sinfo -h -M lab,west -p main -o %T'").text.split().count("idle")

    wait_until(lambda: idle_clusters() == 2, "both clusters")
    administer(
        "sacctmgr -i add qos brief MaxWall=10 MaxSubmitJobsPerUser=2 && sacctmgr -i add account physics && "
        "sacctmgr -i add user pat account=physics qos=normal,brief defaultqos=normal"
    )
    for cluster in ("lab", "west"):
        probe = f"bash -lc 'sbatch -M {cluster} --test-only --wrap true'"
        wait_until(lambda probe=probe: try_on("login2", probe).status == 0, f"{cluster} to know the user")


@pytest.fixture(autouse=True)
def _empty_queue():
    yield
    slurm("scancel --user=pat")
    wait_until(lambda: not slurm("squeue -h"), "the queue to empty")


def test_a_sized_job_gets_its_nodes_memory_unless_the_user_decides():
    assert slurm("sbatch --version").startswith("slurm-wlm 24.11")
    definitions = [
        sized("whole"),
        sized("named", slurm={"directives": ["--mem-per-cpu=800M"]}),
        sized("default", slurm={"without": ["--mem"]}),
    ]
    fleet.play("batch", batch_jobs=definitions, batch_job_state="finished").succeeded()
    memory = [written(name, "memory-0") for name in ("whole", "named", "default")]
    assert memory == [["mem=8000M"], ["mem=6400M"], ["mem=2G"]]
    assert written("whole", "rank-*") == ["from env and-setup"] * 4


def test_ranks_get_env_and_setup_though_the_site_exports_nothing():
    assert slurm("echo $SBATCH_EXPORT") == "NONE"
    # disBatch has started its tasks with srun already.
    commands = {"slurm": ["srun", "bash", "-c", RANK], "disbatch": ["bash", "-c", RANK]}
    definitions = [
        {"name": name, "directory": f"runs/{name}", "scheduler": name, "command": command, **ENVIRONMENT}
        for name, command in commands.items()
    ]
    fleet.play("batch", batch_jobs=definitions, batch_job_state="finished").succeeded()
    assert [written(name, "rank-0") for name in commands] == [["from env and-setup"]] * 2


def test_a_job_that_is_submitted_inside_salloc_is_its_own():
    exported = {"directives": ["--export=ALL", "--mem=3500M"]}
    sweep = {"name": "inner", "directory": "runs/inner", "scheduler": "slurm", "slurm": exported}
    definitions = [sized("inside", slurm=exported), {**sweep, "command": ["srun", "bash", "-c", RANK]}]
    fleet.play("batch", batch_jobs=definitions).succeeded()
    both = "runs/inside/job_inside_j_s/submit.sh && runs/inner/submit.sh"
    slurm(f"salloc --ntasks=3 --mem-per-cpu=100M sh -c '{both}'")
    wait_until(lambda: not slurm("squeue -h"), "both jobs to end")
    fleet.play("status", batch_jobs=definitions).succeeded()
    assert [job["state"] for job in jobs("status").values() if job["wanted"]] == ["finished"] * 2
    assert [len(written(name, "rank-*")) for name in ("inside", "inner")] == [4, 1]


def test_a_copys_script_runs_in_the_copy_wherever_sbatch_is_called():
    fleet.play("batch", batch_jobs=[sized("original")]).succeeded()
    slurm(
        "cp -a runs/original 'runs/a copy'; cd runs/original/job_*; sbatch --wait ../../a\\ copy/*/run.slurm"
    )
    assert (len(written("a copy", "rank-*")), written("original", "rank-*")) == (4, [])


@pytest.mark.parametrize("scheduler", ["slurm", "disbatch"])
def test_a_preempted_point_waits_for_its_requeued_task(scheduler):
    name = f"preempted-{scheduler}"
    job = gated(name, scheduler=scheduler, sweep={"n": [2]}, **ENVIRONMENT)
    # As a program does that saves a checkpoint when it is told to end.
    job["command"][2] = f"trap 'exit 0' TERM; {job['command'][2]}"
    fleet.play("batch", batch_jobs=[job]).succeeded()
    wait_until(lambda: tally(name), "the point to start")
    urgent = slurm("sbatch --parsable --partition=urgent --nodes=2 --exclusive --wrap 'sleep 600'")
    wait_until(lambda: slurm("squeue -h --partition=main -o %T") == "PENDING", "the task to be requeued")

    assert not fleet.play("batch", batch_jobs=[job]).succeeded().says("waits in Slurm's queue").changed
    assert [jobs()[name][key] for key in ("state", "waiting", "interrupted")] == ["queued", 1, 0]
    assert len(slurm("squeue -h -r --partition=main").splitlines()) == 1

    (HOME / f"{name}.gate").touch()
    slurm(f"scancel {urgent}")
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished").succeeded()
    assert tally(name) == [2, 2]


def test_a_wait_fails_on_a_limit_and_its_remedy_works():
    job = gated("long", sweep={"n": [1]}, slurm={"time": "2:00:00"}, state="finished")
    wide = sized("wide", max_nodes=3)
    wide["jobs"]["j"]["s"]["requirements"]["obs_count"] = 3
    brief = gated("brief", sweep={"n": [1]}, slurm={"time": "20", "qos": "brief"})
    waited = fleet.play("batch", batch_jobs=[job, wide, brief], batch_job_state="finished")
    waited.failed("long: Slurm will not start it as it was submitted: PartitionTimeLimit")
    waited.says(
        "Slurm ended it as FAILED (BadConstraints)", "as it was submitted: QOSMaxWallDurationPerJobLimit"
    )
    waited.says("Run `meshfleet cancel long`.")
    slurm(".local/bin/meshfleet cancel long")
    fleet.play("batch", batch_jobs=[{**job, "slurm": {"time": "5"}}]).succeeded()


def test_a_sweep_keeps_to_the_users_limit_on_queued_jobs():
    job = gated("limited", sweep={"n": [3, 4, 5, 6, 7]}, slurm={"time": "5", "qos": "brief"})
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished").succeeded()
    assert tally("limited") == [3, 4, 5, 6, 7]


def test_jobs_on_another_cluster_are_found_and_cancelled_there():
    waits = sized("scripted", batch_extra="#SBATCH -M west -p closed")
    waits["jobs"]["j"]["s"]["requirements"]["obs_count"] = 1
    definitions = [
        gated("by-variable", sweep={"n": [2]}, env={"SBATCH_CLUSTERS": "west"}),
        gated("by-option", sweep={"n": [2]}, slurm={"directives": ["-M west"]}),
        gated("by-choice", sweep={"n": [2]}, slurm={"directives": ["--clusters=lab,west"], "max_queued": 1}),
        {**waits, "state": "submitted"},
    ]
    # The user's own job, on the local cluster.
    slurm("sbatch --job-name=other --wrap 'sleep 600'")
    fleet.play("batch", batch_jobs=definitions).succeeded()
    assert not fleet.play("batch", batch_jobs=definitions).succeeded().changed
    names = {cluster: slurm(f"squeue -h -r -M {cluster} -o %j") for cluster in ("west", "lab,west")}
    assert [names["west"].count(name) for name in ("by-variable", "by-option", "scripted")] == [1, 1, 1]
    assert names["lab,west"].count("by-choice") == 1
    fleet.play("batch", batch_jobs=definitions, batch_job_state="cancelled").succeeded()
    assert "pat" not in slurm("squeue -h -M west -o %u")
    assert slurm("squeue -h -o %j") == "other"


def test_a_chain_runs_by_itself_on_the_nodes_that_it_names_with_retries_and_timeouts():
    def job(name, script, **more):
        command = ["bash", "-c", script]
        return {"name": name, "directory": f"runs/{name}", "command": command, "scheduler": "slurm", **more}

    # Its first attempt runs out of time.
    slow_once = "[ -e .attempt-1 ] || sleep 600; echo $(hostname) $(cat needs/first/run/data) > out"
    limits = {"timeout": "0:00:02", "retries": 1, "resources": {"hosts": ["node4"]}}
    chain = [
        job("last", "cat needs/middle/*/out > all", needs=["middle"], scheduler="disbatch", **ENVIRONMENT),
        job("middle", slow_once, needs=["first"], sweep={"n": [1, 2]}, **limits),
        job("first", "echo 10 > data"),
    ]
    chain[0]["resources"] = {"cpus": 5}
    fleet.play("batch", batch_jobs=chain, batch_job_state="submitted").failed("No node that job last may use")
    chain[0]["resources"] = {}
    fleet.play("batch", batch_jobs=chain, batch_job_state="submitted").succeeded().says("waits for middle")
    wait_until((HOME / "runs/last/run/.meshfleet-exit-0").exists, "the chain to end")
    assert written("last", "all") == ["node4 10\nnode4 10"]
    assert len(written("middle", ".attempt-1/.meshfleet-exit-124")) == 2


def test_a_wait_outlasts_drained_nodes():
    administer("scontrol update NodeName=node3,node4 State=DRAIN Reason=maintenance")
    try:
        waited = fleet.play(
            "batch", batch_jobs=[sized("late")], batch_job_state="finished", batch_wait_timeout=5
        )
    finally:
        administer("scontrol update NodeName=node3,node4 State=RESUME")
    waited.failed("waits in Slurm's queue", "It goes on")


def test_the_feeder_and_a_wait_outlast_the_controller():
    job = gated("outage", sweep={"n": {"start": 2, "stop": 12}}, slurm={"max_queued": 1})
    fleet.play("batch", batch_jobs=[job]).succeeded()
    wait_until(lambda: tally("outage"), "the first point to start")
    waiting = fleet.begin("batch", batch_jobs=[job], batch_job_state="finished", batch_wait_timeout=900)
    next(line for line in waiting.stdout if "0 of 10 done" in line)
    administer("systemctl stop slurmctld")
    try:
        (HOME / "outage.gate").touch()
        fleet.play("status", batch_jobs=[job]).succeeded().says("Slurm does not answer", "Unable to contact")
        next(line for line in waiting.stdout if "1 of 10 done, 9 waiting (Slurm does not answer)" in line)
        log = next(HOME.glob("runs/outage/.meshfleet/submissions/*/scheduler.log"))
        wait_until(lambda: "Unable to contact" in log.read_text(), "the feeder to miss the controller")
    finally:
        administer("systemctl start slurmctld")
    said = waiting.communicate()[0]
    assert waiting.returncode == 0, said
    assert tally("outage") == list(range(2, 12))
    assert len(list(HOME.glob("runs/outage/.meshfleet/submissions/*"))) == 1
