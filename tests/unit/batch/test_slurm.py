"""What sites do that the lab's Slurm does not. The commands' answers are made up after Slurm's manuals."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import cancelling, status
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import Start
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.schedulers.slurm import (
    commands,
    scheduler,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.submissions import Queue, Submission
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem

LIMITED = Completed(
    1, stderr="sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates policy"
)
TABLE_FULL = Completed(1, stderr="sbatch: error: Batch job submission failed: MaxJobCount limit reached")
DOWN = Completed(1, stderr="slurm_load_jobs error: Unable to contact slurm controller (connect failure)")
TIMEOUT = Completed(1, stderr="Socket timed out on send/recv operation")
QUEUED = Completed(0, "5\n")


@pytest.fixture
def calls():
    """Each command that a site was given: its program, then its arguments."""
    return []


@pytest.fixture
def site(desk, calls, monkeypatch):
    """Makes a site, which every submission then uses. A list of answers is used up, but for the last."""
    monkeypatch.setattr(commands, "RETRY_SECONDS", 0)

    def make(options=(), variables=None, **programs):
        def run(argv, **_):
            path, *arguments = (word for word in argv[1:] if not word.startswith("--unset="))
            calls.append([path.rpartition("/")[2], *arguments])
            answer = programs.get(calls[-1][0], Completed(0))
            if isinstance(answer, list):
                return answer.pop(0) if len(answer) > 1 else answer[0]
            return answer(arguments) if callable(answer) else answer

        for program in ("sbatch", "scancel", "scontrol", "sinfo", "squeue"):
            desk.write(f"bin/{program}", "", 0o755)
        variables = {"PATH": str(desk.path / "bin"), **(variables or {})}
        made = commands.Slurm(variables, options, desk.path / "cluster", run=run)
        monkeypatch.setattr(
            Submission, "slurm", property(lambda one: replace(made, waits=one.waits_for_slurm))
        )
        return made

    return make


def submission(desk, **job):
    desk.apply({"command": ["true"], "scheduler": "slurm", "sweep": {"n": {"stop": 10}}, **job})
    folder = RunFolder(desk.runs)
    return Submission.create(folder, folder.staged_job(), [f"n={n}" for n in range(10)], retry_failed=False)


def listing(name, index="N/A", state="PENDING", restarts=0, seconds=1, partition="main", reason="None"):
    return Completed(
        0, f"CLUSTER: west\n77|{index}|{state}|{restarts}|{seconds}|{partition}|{reason}|{name}\n"
    )


def look(made):
    return status.Watcher(made.folder).look({})


def test_a_warning_or_a_clusters_name_stays_out_of_the_id(site):
    answer = Completed(0, "quota at 91\n4242;west\n", "sbatch: 7 hours left")
    assert site(sbatch=answer).submit("n", [], []) == "4242"


def test_after_a_timeout_the_job_is_looked_for_and_only_then_submitted_again(site, calls):
    assert site(sbatch=TIMEOUT, squeue=[DOWN, listing("n")]).submit("n", [], []) == "77"
    assert site(sbatch=[TIMEOUT, QUEUED]).submit("n", [], []) == "5"
    assert [call[0] for call in calls] == ["sbatch", "squeue", "squeue", "sbatch", "squeue", "sbatch"]


def test_a_reused_id_is_not_our_job(desk, site):
    made = submission(desk)
    made.write_points(made.points()[5:], "5")
    both = listing("job.20200101-old.0", 0).stdout + listing(made.slurm_name("5"), 1).stdout
    site(squeue=Completed(0, both))
    queue, job = Queue(made.folder), made.folder.staged_job()
    assert [name for name in made.points() if queue.holds(made.folder.point(job, name))] == ["n=6"]


@pytest.mark.parametrize(
    ("part", "indexes", "cancelled"),
    [("5", [0, 1, 2], ["77_1"]), ("6", ["N/A"], ["77"]), ("all", ["N/A"], [])],
    ids=["an array", "a site without arrays", "one allocation"],
)
def test_only_a_points_own_task_is_cancelled_with_it(desk, site, calls, part, indexes, cancelled):
    made = submission(desk)
    made.write_points(made.points()[5:], "5")
    made.write_points(["n=6"], "6")
    site(squeue=Completed(0, "".join(listing(made.slurm_name(part), index).stdout for index in indexes)))
    assert cancelling.cancel_point(made.folder, made.folder.point(made.job, "n=6"))
    assert ([call[1] for call in calls if call[0] == "scancel"], look(made).cancelled) == (cancelled, 1)


def test_a_silent_slurm_is_not_an_empty_queue(desk, site, monkeypatch):
    made = submission(desk)
    site(squeue=DOWN)
    found = look(made)
    assert (found.queued, found.can_advance) == (10, True)
    assert "Unable to contact" in found.outage
    monkeypatch.setattr(commands, "OUTAGE_SECONDS", 0)
    with pytest.raises(Problem, match="Unable to contact"):
        Queue(made.folder)


def test_a_silent_slurm_is_asked_once_for_all_jobs(desk, site, calls):
    made = submission(desk)
    site(squeue=DOWN)
    assert [bool(found.outage) for found in status.watch([made.folder] * 3, 0)] == [True] * 3
    assert len(calls) == 1


def test_a_job_that_slurm_ended_before_it_ran_shows_why(desk, site):
    made = submission(desk)
    site(squeue=[Completed(0), listing(made.slurm_name(), state="FAILED", reason="BadConstraints")])
    assert look(made).scheduler_said == ["Slurm ended it as FAILED (BadConstraints)."]


@pytest.mark.parametrize("refusal", [LIMITED, TABLE_FULL])
@pytest.mark.parametrize(("array_size", "sizes"), [(1001, [2, 1]), (0, [1, 1, 1])])
def test_a_limit_on_jobs_is_found_by_trying_and_the_rest_follows(desk, site, array_size, sizes, refusal):
    queued, taken = [], []

    def sbatch(arguments):
        count = next((int(a.split("-")[-1]) + 1 for a in arguments if a.startswith("--array")), 1)
        if sum(queued) + count > 3:
            return refusal
        queued.append(count)
        taken.append(arguments)
        return QUEUED

    made = submission(desk, resources={"gpus": 2, "memory": "1G"})
    site(sbatch=sbatch, scontrol=Completed(0, f"MaxArraySize = {array_size}"))
    arrays = scheduler.Arrays(made)
    assert not arrays.top_up()
    assert queued == sizes
    assert {"--gres=gpu:2", "--mem=1024M"} < set(taken[0])
    while queued.clear() or not arrays.top_up():
        pass
    parts = [next(a for a in call if a.startswith("--job-name")).rpartition(".")[2] for call in taken]
    assert [name for part in parts for name in made.points(part)] == made.points()


def test_a_queue_with_no_room_at_all_is_an_error(desk, site):
    site(sbatch=LIMITED)
    with pytest.raises(Problem, match="QOSMaxSubmitJobPerUserLimit"):
        scheduler.Arrays(submission(desk)).top_up()


def test_the_feeder_counts_an_array_that_was_taken_as_the_controller_went_down(
    desk, site, calls, monkeypatch
):
    monkeypatch.setattr(scheduler.time, "sleep", lambda _: None)
    made, empty = submission(desk), Completed(0)
    closed = Completed(1, stderr="sbatch: error: Required partition not available (inactive or drain)")
    site(
        scontrol=[DOWN, Completed(0, "MaxArraySize = 4")],
        sbatch=[TIMEOUT, closed, QUEUED],
        squeue=[empty, DOWN, DOWN, listing(made.slurm_name("4"), 0), empty],
    )
    scheduler.Arrays(made, handed_over=4).feed()
    names = [word for call in calls for word in call if word.startswith("--job-name")]
    assert [name.rpartition(".")[2] for name in names] == ["4", "8", "8"]


@pytest.mark.parametrize(
    ("state", "restarts", "is_held"),
    [("COMPLETING", 0, True), ("PENDING", 1, True), ("RUNNING", 1, True), ("RUNNING", 0, False)],
)
@pytest.mark.parametrize("has_feeder", [False, True])
def test_a_requeued_task_holds_its_interrupted_point(desk, site, state, restarts, is_held, has_feeder):
    made = submission(desk)
    killed, failed = (made.folder.point(made.job, name) for name in ("n=0", "n=1"))
    for point in (killed, failed):
        point.mark_started(Start(made.token, "node"))
    failed.mark_ended(3)
    site(squeue=listing(made.slurm_name(), state=state, restarts=restarts))
    with made.folder.locks.holding(made.token if has_feeder else "another"):
        found = look(made)
    assert (found.queued, found.interrupted, found.failed) == (8 + is_held, 1 - is_held, 1)


@pytest.mark.parametrize(
    ("reason", "partition", "can_clear"),
    [
        ("QOSMaxWallDurationPerJobLimit", "main", False),
        ("AssocMaxGRESPerNode", "main", False),
        ("QOSMinGRES", "main", False),
        ("launch failed requeued held", "main", False),
        ("PartitionTimeLimit", "short,long", True),
        ("QOSMaxJobsPerUserLimit", "main", True),
        ("AssocGrpCPURunMinutesLimit", "main", True),
        ("ReqNodeNotAvail, Reserved for maintenance", "main", True),
        ("JobHeldUser", "main", True),
    ],
)
def test_a_wait_goes_on_only_while_the_reason_can_clear(desk, site, reason, partition, can_clear):
    made = submission(desk)
    site(squeue=listing(made.slurm_name(), reason=reason, partition=partition))
    found = look(made)
    assert (found.pending_reasons, found.active, found.can_advance) == (
        [reason],
        True,
        can_clear,
    )


def test_a_new_jobs_provisional_reason_does_not_end_a_wait(desk, site):
    made = submission(desk)
    site(squeue=[listing(made.slurm_name(), reason="PartitionConfig", seconds=age) for age in (1, 600)])
    assert [look(made).can_advance for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["-Mwest"], {"SBATCH_CLUSTERS": "east"}),
        (["--clusters=east", "--cluster=west", "--cluster-constraint=big"], {}),
        ([], {"SBATCH_CLUSTERS": "west"}),
        ([], {"SLURM_CLUSTERS": "west"}),
    ],
)
def test_every_command_asks_the_cluster_that_gets_the_job(site, calls, options, variables):
    made = site(options, variables, squeue=listing("n"))
    made.limits()
    made.cancel(made.tasks())
    assert [call[:2] for call in calls] == [
        [one, "--clusters=west"] for one in ("scontrol", "squeue", "scancel")
    ]


@pytest.mark.parametrize("options", [["-Meast,west"], []], ids=["one of several", "named in the script"])
def test_a_submission_stays_on_the_cluster_that_sbatch_chose(site, calls, options):
    made = site(options, sbatch=Completed(0, "77;west\n"), squeue=listing("n"))
    made.submit("n", [], [])
    made.submit("m", [], [])
    made.cancel(made.tasks())
    assert calls[1][-2] == calls[2][1] == "--clusters=west"
    assert calls[3] == ["scancel", "--clusters=west", "77"]


def test_an_id_is_never_cancelled_on_several_clusters(site, calls):
    made = site(["-Meast,west"], squeue=listing("n"))
    made.cancel(made.tasks())
    assert calls[-1] == ["scancel", "--clusters=east,west", f"--user={os.getuid()}", "--name=n"]


@pytest.mark.parametrize(
    ("settings", "dropped"),
    [
        (
            {"without": ["--mem", "Nodes", "#SBATCH --gres=gpu:1"]},
            {"--mem=1024M", "--nodes=1", "--gres=gpu:1"},
        ),
        ({"directives": ["--mem-per-gpu 4G"]}, {"--mem=1024M"}),
        ({"directives": ["--mem-bind=local"]}, set()),
    ],
)
def test_a_built_in_option_gives_way(desk, site, calls, settings, dropped):
    site(sbatch=QUEUED)
    scheduler.Arrays(submission(desk, resources={"gpus": 1, "memory": "1G"}, slurm=settings)).top_up()
    assert {"--nodes=1", "--ntasks=1", "--gres=gpu:1", "--mem=1024M"} - set(calls[-1]) == dropped


def test_only_a_built_in_option_can_be_dropped(desk):
    desk.refuses({"command": ["true"], "slurm": {"without": "--exclusiv"}}, "Did you mean --exclusive?")


def test_sbatch_gets_the_sites_and_the_jobs_variables_and_not_the_outer_jobs(desk, monkeypatch):
    outer = ["SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_HINT", "PMIX_RANK", "CUDA_VISIBLE_DEVICES"]
    for name in (*outer, "SLURM_CONF", "SBATCH_ACCOUNT", "SBATCH_WAIT"):
        monkeypatch.setenv(name, "inherited")
    desk.write("bin/sbatch", f"#!/bin/sh\nenv > {desk.path}/seen; echo 5\n", 0o755)
    made = submission(desk, setup=[f"PATH={desk.path}/bin:$PATH", "export SLURM_HINT=inherited"])
    made.slurm.submit("n", [], [])
    seen = [line for line in (desk.path / "seen").read_text().splitlines() if line.endswith("=inherited")]
    assert {line.partition("=")[0] for line in seen} == {"SLURM_CONF", "SBATCH_ACCOUNT", "SLURM_HINT"}


def test_a_copied_folder_has_none_of_the_originals_tasks(desk, site):
    made = submission(desk)
    site(squeue=listing(made.slurm_name()))
    shutil.copytree(desk.runs, desk.path / "copy", symlinks=True)
    assert Queue(made.folder).alive
    assert not Queue(RunFolder(desk.path / "copy")).alive


def test_a_task_line_works_on_the_copy_that_it_is_run_in(desk):
    desk.apply({"command": ["touch", "ran"], "scheduler": "disbatch"})
    copy = shutil.copytree(desk.runs, desk.path / "copy", symlinks=True)
    subprocess.run(["bash", "-c", (copy / "TaskFile").read_text()], cwd=copy, check=True)
    assert ((copy / "run/ran").exists(), (desk.runs / "run/ran").exists()) == (True, False)


NODES = Completed(
    0,
    "cpu1|64|256000|(null)|amd,rome\n"
    "big1|32|128000|gpu:a100:4(S:0-1),shard:a100:16|amd\n"
    "big2|32|128000|gpu:2|v100\n"
    "mi1|32|128000|gpu:mi250x:8|(null)\n"
    "mi1|32|128000|gpu:mi250x:8|(null)\n",
)


@pytest.mark.parametrize(
    ("resources", "directives", "excluded"),
    [
        ({"accelerator": "nvidia", "gpus": 0.5}, [], ["cpu1", "mi1"]),
        ({"accelerator": "amd", "gpus": 1}, [], ["big1", "big2", "cpu1"]),
        ({"hosts": ["big1", "big2"], "gpus": 1}, ["--exclude=big2"], ["cpu1", "mi1", "big2"]),
    ],
)
def test_hosts_and_accelerator_rule_the_other_nodes_out(desk, site, calls, resources, directives, excluded):
    site(sbatch=QUEUED, sinfo=NODES)
    made = submission(desk, resources=resources, slurm={"directives": directives})
    scheduler.Arrays(made).top_up()
    *_, last = (word for word in calls[-1] if word.startswith("--exclude="))
    assert Path(last.partition("=")[2]).read_text().split() == excluded
    assert "--gres=gpu:1" in calls[-1]


@pytest.mark.parametrize(
    ("resources", "phrase"),
    [
        ({"hosts": ["big9"]}, "not one of Slurm's nodes"),
        ({"hosts": ["cpu1"], "accelerator": "amd"}, "gpu:mi250x:8"),
        ({"accelerator": "nvidia", "gpus": 5}, "No node that job"),
    ],
)
def test_what_no_node_of_the_cluster_has_is_refused(desk, site, resources, phrase):
    site(sinfo=NODES)
    with pytest.raises(Problem, match=phrase):
        scheduler.node_options(submission(desk, resources=resources))
