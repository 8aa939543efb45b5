"""The real ringdown and TOAST run what we staged, on the Slurm site."""

import json
import shlex

from tests.integration.batch_steps import jobs
from tests.integration.steps import OUTPUT, Fleet, on
from tests.lab.layout import PROGRAMS, REPOSITORY, SITE_HOME
from tests.lab.shell import run, wait_until

fleet = Fleet("science")
HOME, CASES = SITE_HOME / "pat", REPOSITORY / "tests/unit/batch/cases"
RINGDOWN, TOAST = PROGRAMS / "ringdown/env/bin", PROGRAMS / "toast/env/bin"
READ_FIT = """
import json, sys, ringdown
fit = ringdown.Result.from_netcdf(sys.argv[1])
print(json.dumps([float(fit.config["target"]["t0"]), fit.posterior.f.values.ravel().tolist()]))
"""
COUNT_HITS = "import sys, healpy; print(int(healpy.read_map(sys.argv[1]).sum()))"
# Of one observation: 0.1 hours at 5 Hz, by the two detectors of one pixel.
SAMPLES = 360 * 5 * 2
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


def test_ringdown_fits_data_from_the_controller_at_each_start_time(tmp_path):
    run(RINGDOWN / "python", CASES / "ringdown/make_data.py", cwd=tmp_path)
    text = (CASES / "ringdown/tiny.ini").read_text()
    (tmp_path / "pipe.ini").write_text(text.replace("data/{ifo}.hdf5", "'data/{ifo}.hdf5'"))
    job = {
        "name": "scan",
        "directory": "scan",
        "ringdown": {"path": str(tmp_path / "pipe.ini"), "device_count": 1},
        "setup": ["module load python disbatch", f"PATH=$PATH:{RINGDOWN}"],
        "fetch": True,
    }
    fleet.play("batch", batch_jobs=[job]).succeeded()
    assert on("login", "scan/submit.sh; scan/submit.sh").split("\n") == [
        "Submitted 2 points.",
        "Submitted 0 points.",
    ]
    fleet.play("batch", batch_jobs=[job], batch_job_state="finished").succeeded().says("scan: 2 of 2 done")
    results = sorted((OUTPUT / "batch/login/scan").rglob("result.nc"))
    fits = [json.loads(run(RINGDOWN / "python", "-c", READ_FIT, file)) for file in results]
    assert [t0 for t0, _ in fits] == [1126259462.4083147, 1126259462.4093342]
    for _, frequencies in fits:
        assert len(frequencies) == 10
        assert all(100 <= frequency <= 300 for frequency in frequencies)

    # What the old tool would leave of a whole fit, and of one that was killed as it wrote.
    old = HOME / "old"
    on("login", f"{RINGDOWN}/ringdown_pipe scan/config.ini --outdir old")
    whole, cut = (f"engine/{file.parent.name}/result.nc" for file in results)
    on("login", f"cp scan/{whole} old/{whole}; head -c 100000 scan/{cut} > old/{cut}")
    fleet.play("batch", batch_jobs=[{**job, "name": "old", "directory": "old", "adopt": True}]).succeeded()
    assert (jobs()["old"]["done"], (old / whole).exists(), (old / cut).exists()) == (1, True, False)


def test_toast_makes_maps_from_its_template_and_from_the_built_in_one():
    put("toast/config.toml", (CASES / "toast-satellite.toml").read_text())
    put("toast/site.slurm", TEMPLATE)
    on("login", "mkdir toast/data")
    job = {
        "name": "toast",
        "toast": {"path": "toast/config.toml", "on_host": True},
        "systems": {"site": {"host": "login"}, "desk": {"host": "login"}},
        "setup": [f"PATH=$PATH:{TOAST}"],
        "state": "finished",
    }
    fleet.play("batch", batch_jobs=[{**job, "submit": {"sizes": ["two"]}}]).succeeded().says(
        "no /home/pat/toast/desk.sh"
    )
    on("login", "cd toast/job_site_satellite_one; bash -lc 'sbatch run.slurm; sbatch run.slurm'")
    wait_until(lambda: not on("login", "bash -lc 'squeue -h'"), "the jobs submitted by hand")
    fleet.play("batch", batch_jobs=[job]).succeeded()
    assert not list(HOME.glob("toast/job_site_satellite_one/.meshfleet/submissions/*/submission.json"))
    for name, ranks, observations in (
        ("site_satellite_two", 4, 2),
        ("site_satellite_one", 2, 1),
        ("desk_satellite_one", 2, 1),
    ):
        folder = HOME / f"toast/job_{name}"
        assert (folder / "run.log").read_text().count(f"Running with {ranks} processes") == 1
        (hits,) = folder.glob("out/*/*_hits.fits.gz")
        assert int(run(TOAST / "python", "-c", COUNT_HITS, hits)) == observations * SAMPLES
        assert list(folder.glob("out/*/*_destriped.fits.gz"))
