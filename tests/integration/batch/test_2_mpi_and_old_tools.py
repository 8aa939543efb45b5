"""Sized jobs with real MPI ranks, and ringdown's and TOAST's files against stand-in programs."""

import json
import shlex
from pathlib import Path

from tests.integration.batch_steps import jobs
from tests.integration.steps import Fleet, on
from tests.lab.layout import REPOSITORY, SITE_HOME
from tests.lab.shell import wait_until

fleet = Fleet("batch")
HOME, CASES = SITE_HOME / "pat", REPOSITORY / "tests/unit/batch/cases"
SETUP = ["module load python disbatch", "PATH=~/bin:$PATH"]
PROGRAMS = "bin/ringdown_fit bin/toast_fake_focalplane.py bin/toast_ground_schedule.py"
PROGRAMS += " bin/survey_sim.py toast/pysm_sky.py"
TEMPLATE = """\
#!/bin/bash -l
#SBATCH --nodes=@nodes@ --exclusive
@batch_extra@
set -e
@PYSM_SKY@
@TELESCOPES@
ranks="@mpi_launch@ @mpi_procs@ $((@nodes@ * @node_procs@)) @mpi_depth@ $((@node_slots@ / @node_procs@))"
$ranks $(which @pipe_script@) @pipeline.par --group-size @group_size@ @focalplane_list@ @schedule_list@
"""


def put(path, content):
    on("login", f"install -D /dev/stdin {shlex.quote(path)}", content.encode())


def test_the_sized_example_stages_by_default_and_then_runs_its_layout():
    staged = fleet.play("batch", "-e@examples/sized.yml", setup=SETUP).succeeded()
    staged.says("jobs 2, points 2, nodes 3", "Skipped job_cluster_hello_large on login: It needs 300 GB")
    assert not fleet.play("batch", "-e@examples/sized.yml", setup=SETUP).succeeded().changed
    fleet.play("batch", "-e@examples/sized.yml", setup=SETUP, batch_job_state="finished").succeeded()
    assert {name: job["state"] for name, job in jobs().items()} == {
        "job_cluster_hello_small": "staged",
        "job_cluster_hello_medium": "finished",
    }
    assert json.loads((HOME / "runs/ranks/job_cluster_hello_medium/ranks.json").read_text()) == {
        "ranks": [
            {"host": host, "group": 2, "threads": "2"} for host in ("node1", "node1", "node2", "node2")
        ],
        "group_size": 2,
        "label": "on 2 nodes",
        "verbose": False,
    }


def test_a_ringdown_sweep_with_its_data_on_the_controller_runs_from_submit_sh(tmp_path):
    for program in PROGRAMS.split():
        put(program, (Path(__file__).parent / "stand_in.py").read_text())
    (tmp_path / "data").mkdir()
    (tmp_path / "pipe.ini").write_text((CASES / "pipe.ini").read_text())
    for name in ("H-H1", "L-L1"):
        (tmp_path / f"data/{name}.txt").write_text(name)
    job = {"name": "scan", "ringdown": str(tmp_path / "pipe.ini"), "setup": SETUP, "parallel": 2}
    fleet.play("batch", batch_jobs=[job]).succeeded()
    assert on("login", "scan/submit.sh; scan/submit.sh").split("\n") == [
        "Submitted 3 points.",
        "Submitted 0 points.",
    ]
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished").succeeded()
    options = {"platform": "cpu", "device_count": "4", "omp_num_threads": "1", "verbose": True, "cpus": "4"}
    assert [json.loads(file.read_text()) for file in sorted(HOME.glob("scan/engine/*/result.nc"))] == [
        {"ini": "config.ini", "o": "result.nc", "t0": t0, "data": ["H-H1", "L-L1"], **options}
        for t0 in (1200000000.3993106, 1200000000.4, 1200000000.4006896)
    ]


def test_toast_jobs_on_the_host_run_from_their_template_and_from_the_built_in_one():
    put("toast/config.toml", (CASES / "toast.toml").read_text())
    put("toast/site.slurm", TEMPLATE)
    put("toast/data/weather", "fair")
    job = {
        "name": "toast",
        "toast": {"path": "toast/config.toml", "on_host": True},
        "systems": {"site": {"host": "login"}, "desk": {"host": "login"}},
        "setup": SETUP,
        "state": "finished",
    }
    fleet.play("batch", batch_jobs=[{**job, "submit": {"sizes": ["two"]}}]).succeeded().says(
        "no /home/pat/toast/desk.sh"
    )
    on("login", "cd toast/job_site_survey_one; bash -lc 'sbatch run.slurm; sbatch run.slurm'")
    wait_until(lambda: not on("login", "bash -lc 'squeue -h'"), "the jobs submitted by hand")
    fleet.play("batch", batch_jobs=[job]).succeeded()
    maps = {file.parent.name: json.loads(file.read_text()) for file in HOME.glob("toast/*/map.json")}
    assert maps["job_site_survey_two"] == {"hosts": ["node1", "node1", "node2", "node2"], "madam": False}
    assert maps["job_desk_survey_one"] == {"hosts": ["login", "login"], "madam": True}
    assert len(maps["job_site_survey_one"]["hosts"]) == 2
    assert not (HOME / "toast/job_site_survey_one/.meshfleet/submissions").exists()
