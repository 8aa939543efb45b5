"""What sites do that the lab's Slurm does not. The commands' answers are made up after Slurm's manuals."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import slurm, slurm_site
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.submissions import Queue, Submission
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem

LIMITED = Completed(
    1, stderr="sbatch: error: QOSMaxSubmitJobPerUserLimit\nsbatch: error: Job violates policy"
)


@pytest.fixture
def site(desk):
    def make(options=(), **programs):
        def run(argv, **_):
            program, *arguments = argv[1:]
            answer = programs.get(program.rpartition("/")[2], Completed(0))
            return answer(arguments) if callable(answer) else answer

        for program in ("sbatch", "scontrol", "squeue"):
            desk.write(f"bin/{program}", "", 0o755)
        return slurm_site.Slurm({"PATH": str(desk.path / "bin")}, options, run)

    return make


def submission(desk, site, **job):
    desk.apply({"command": ["true"], "scheduler": "slurm", "sweep": {"n": {"stop": 10}}, **job})
    folder = RunFolder(desk.runs)
    made = Submission.create(folder, folder.staged_job(), [f"n={n}" for n in range(10)], retry_failed=False)
    made.__dict__["slurm"] = site
    return made


def test_a_warning_or_a_clusters_name_stays_out_of_the_id(site):
    assert (
        site(sbatch=Completed(0, "quota at 91\n4242;west\n", "sbatch: 7 hours left")).submit("n", [], [])
        == "4242"
    )


def test_a_job_that_was_queued_despite_a_timeout_is_found_by_name(site):
    timeout = Completed(1, stderr="Socket timed out on send/recv operation")
    assert site(sbatch=timeout, squeue=Completed(0, "CLUSTER: west\n77|N/A|n\n")).submit("n", [], []) == "77"
    with pytest.raises(Problem, match="Socket timed out"):
        site(sbatch=timeout).submit("n", [], [])


def test_a_reused_id_is_not_our_job_and_a_silent_slurm_is_not_an_empty_queue(desk, site, monkeypatch):
    made = submission(desk, None)
    made.write_points(made.points()[5:], "5")
    listing = f"12|0|job.20200101-old.0\n12|1|{made.slurm_name('5')}\n"
    monkeypatch.setattr(Submission, "slurm", site(squeue=Completed(0, listing)))
    queue, job = Queue(made.folder), made.folder.staged_job()
    assert [name for name in made.points() if queue.holds(made.folder.point(job, name))] == ["n=6"]
    monkeypatch.setattr(Submission, "slurm", site(squeue=Completed(1, stderr="Unable to contact")))
    with pytest.raises(Problem, match="Unable to contact"):
        Queue(made.folder)


@pytest.mark.parametrize(("array_size", "sizes"), [(1001, [2, 1]), (0, [1, 1, 1])])
def test_a_users_submit_limit_is_found_by_trying_and_the_rest_follows(desk, site, array_size, sizes):
    queued, calls = [], []

    def sbatch(arguments):
        count = next((int(a.split("-")[-1]) + 1 for a in arguments if a.startswith("--array")), 1)
        if sum(queued) + count > 3:
            return LIMITED
        queued.append(count)
        calls.append(arguments)
        return Completed(0, "5\n")

    made = submission(
        desk,
        site(sbatch=sbatch, scontrol=Completed(0, f"MaxArraySize = {array_size}")),
        resources={"gpus": 2, "memory": "1G"},
    )
    arrays = slurm.Arrays(made)
    assert not arrays.top_up()
    assert queued == sizes
    assert {"--gres=gpu:2", "--mem=1024M"} < set(calls[0])
    while queued.clear() or not arrays.top_up():
        pass
    parts = [next(a for a in call if a.startswith("--job-name")).rpartition(".")[2] for call in calls]
    assert [name for part in parts for name in made.points(part)] == made.points()


def test_a_queue_with_no_room_at_all_is_an_error(desk, site):
    with pytest.raises(Problem, match="QOSMaxSubmitJobPerUserLimit"):
        slurm.Arrays(submission(desk, site(sbatch=LIMITED))).top_up()
