import argparse
import subprocess

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.desk import CASES, until

TOML = (CASES / "toast.toml").read_text()
DESK = {"max_nodes": 1, "node_mem_gb": 4, "node_max_procs": 2, "omp_min_threads": 1, "mpi_launch": ""}
NEEDS = {"obs_count": 1, "obs_mem_gb": 1, "obs_max_procs": 2}


def sized(system=None, **common):
    common = {"command": ["true"], "requirements": NEEDS, **common}
    return {
        "systems": {"d": {**DESK, "host": "desk", **(system or {})}},
        "jobs": {"j": {"common": common, "s": None}},
    }


def test_a_toast_config_gives_a_folder_for_all_that_fits(desk):
    desk.write("config.toml", "\ufeff" + TOML.replace("\n", "\r\n"))
    desk.write("pysm_sky.py", "#!/bin/sh\n", 0o755)
    made = desk.plan({"toast": "config.toml"})
    assert made.skipped == {"job_desk_survey_two": "It needs 6 GB, and the system has 1 x 4 GB."}
    assert [one.request.job.nodes for one in made.jobs] == [1, 1, 2]
    desk.apply({"toast": "config.toml"})
    folder = desk.runs / "job_site_survey_two"
    assert (folder / "pipeline.par").read_text() == (
        "--nside\n64\n--coord\nC\n--input-map\nsky map.fits\n--noise\n--sample-rate\n25.0\n"
    )
    assert (folder / "schedule_north.par").read_text() == "--site-lat\n-10.5\n--start\n2030-01-01 00:00:00\n"
    assert (folder / "data").readlink() == desk.path / "data"
    script = (folder / "run.slurm").read_text()
    assert script.index("#SBATCH --partition=other") < script.index("driver.sh")
    for line in (
        "srun -n 1 -N 1 ./pysm_sky.py --output 'sky map.fits' --nside 64 --bandcenter_ghz 90.0 "
        "--bandwidth_ghz 15.0 --beam_arcmin 3.0 --coord C",
        "srun -n 1 -N 1 toast_fake_focalplane.py @focalplane_north_19.par --out focalplane_north",
        "srun -n 1 -N 1 toast_ground_schedule.py @schedule_north.par --out schedule_north.txt",
        "srun -n 4 -N 2 -c 2 --label survey_sim.py @pipeline.par --group-size 2 "
        "--focalplane focalplane_north_19.pkl,focalplane_orbit_1.pkl --schedule schedule_north.txt",
    ):
        assert line in script
    assert (desk.runs / "job_desk_survey_one/run.sh").stat().st_mode & 0o100


def test_a_template_beside_the_config_is_filled_once(desk):
    desk.write("config.toml", TOML.replace('batch_extra = ""', 'batch_extra = "@nodes@"'))
    desk.write(
        "desk.sh",
        "#!/bin/bash -l\r\necho @pipeline.par @group_size@ @obs_count@ @batch_extra@ @schedule_list@\r\n",
    )
    desk.apply({"toast": "config.toml"})
    script = (desk.runs / "job_desk_survey_one/run.sh").read_bytes()
    assert script.endswith(b"\necho @pipeline.par 2 1 @nodes@ --schedule schedule_north.txt\n")
    desk.write("desk.sh", "#!/bin/bash\necho @node@\n")
    desk.refuses({"toast": "config.toml"}, "@node@", "Did you mean nodes?")


@pytest.mark.parametrize(
    ("edit", "job", "phrase"),
    [
        (('{ name = "orbit", focalplane.minpix', '{ name = "other", focalplane.minpix'), {}, "same order"),
        (("15.0, psd_NET", "16.0, psd_NET"), {}, "agree on bandwidth_ghz"),
        (("obs_count = 1", "obs_count = -1"), {}, "obs_count is -1"),
        (("[systems.desk]", "[systems.desk"), {}, "not valid TOML"),
        (("", ""), {"state": "submitted"}, "has no host"),
        (("", ""), {"submit": {"sizes": ["tw0"]}}, "Did you mean two?"),
        (("", ""), {"systems": {"desk": {"host": "dsek"}}}, "not one of the batch hosts"),
        (
            ("", ""),
            {"systems": {"desk": {"host": "desk"}}, "submit": {"sizes": "two"}, "state": "finished"},
            "needs 6 GB",
        ),
    ],
)
def test_bad_toast_jobs_are_refused(desk, edit, job, phrase):
    desk.write("config.toml", TOML.replace(*edit))
    desk.refuses({"toast": "config.toml", **job}, phrase)


def test_a_system_submits_only_on_its_host_and_only_the_chosen_sizes(desk):
    job = sized()
    job["systems"] |= {"far": {**DESK, "host": "login"}, "spare": DESK}
    job["jobs"]["j"]["t"] = {"requirements": {"obs_count": 2}}
    states = desk.apply({**job, "state": "finished", "submit": {"sizes": ["t"]}})
    done = {state.directory.rpartition("/")[2]: state.done for state in states}
    assert done == {"job_d_j_s": 0, "job_d_j_t": 1, "job_spare_j_s": 0, "job_spare_j_t": 0}


def test_a_program_is_checked_unless_the_template_provides_it(desk):
    desk.write("bin/mine", "#!/bin/sh\n", 0o755)
    with pytest.raises(Problem, match="mine, which is not found"):
        desk.finish(sized(command=["mine"]))
    desk.write("site.sh", f"#!/bin/bash\nexport PATH={desk.path}/bin:$PATH\n@command@\n")
    assert desk.finish(sized({"template": "site.sh"}, command=["mine"])).done == 1


def test_argparse_reads_a_parameter_file_as_it_was_meant(desk):
    given = {
        "on": True,
        "off": False,
        "pair": [1, 2],
        "dash": "-x y",
        "at": "@file",
        "small": -5e-21,
        "n": "{ranks}",
    }
    desk.apply(sized(parameters={"a.par": given}))
    parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
    for key in given:
        parser.add_argument(
            f"--{key}", **{"pair": {"nargs": 2}}.get(key, {"action": "store_true"} if key[0] == "o" else {})
        )
    assert vars(parser.parse_args([f"@{desk.runs}/job_d_j_s/a.par"])) == {
        **given,
        "pair": ["1", "2"],
        "small": "-5.0e-21",
        "n": "1",
    }


def test_a_killed_steps_output_is_made_again_and_a_finished_ones_is_not(desk):
    def step(output, script=""):
        return {
            "output": output,
            "command": ["sh", "-c", f'echo $0 >> "$DESK/tally"; echo half >> $0; {script}', output],
        }

    steps = [
        step("theirs"),
        step("first"),
        step("second", 'until [ -e "$DESK/gate" ]; do sleep 0.02; done; echo whole >> $0'),
    ]
    job = sized(steps=steps, env={"DESK": str(desk.path)}, command=["cp", "second", "the result"])
    folder = desk.runs / "job_d_j_s"
    desk.apply(job)
    (folder / "theirs").write_text("put here by hand")
    desk.apply({**job, "state": "submitted"})
    until((folder / "second").exists)
    assert "already running" in subprocess.check_output(["./run.sh"], cwd=folder, text=True)
    desk.kill_driver()
    desk.kill_point("job_d_j_s")
    until(lambda: desk.apply(job)[0].interrupted)
    desk.write("gate", "")
    subprocess.run(["./run.sh"], cwd=folder, check=True)
    assert (folder / "the result").read_text() == "half\nwhole\n"
    assert desk.finish(job).done == 1
    assert desk.tally() == ["first", "second", "second"]


def test_a_time_limit_is_no_change_to_a_sized_job_but_its_layout_is(desk):
    desk.apply(sized({"scheduler": "slurm", "slurm": {"time": "5"}}))
    later = sized({"scheduler": "slurm", "slurm": {"time": "9", "directives": ['--comment "a #b"']}})
    desk.apply(later)
    folder = desk.runs / "job_d_j_s"
    assert '#SBATCH --time=9\n#SBATCH --comment=a" "\\#b\n' in (folder / "run.slurm").read_text()
    subprocess.run(["./run.slurm"], cwd=folder, check=True)
    assert desk.apply(sized({"scheduler": "slurm", "slurm": {"partition": "p"}}))[0].done == 1
    desk.refuses(sized({"scheduler": "slurm", "omp_min_threads": 3}), "1 finished point.")


WHOLE_NODE = ["--nodes=1", "--ntasks-per-node=1", "--exclusive"]


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ({}, [*WHOLE_NODE, "--mem=0"]),
        ({"slurm": {"without": ["--mem"]}}, WHOLE_NODE),
        ({"slurm": {"without": ["--exclusive", "--nodes"]}}, ["--ntasks-per-node=1", "--mem=0"]),
        ({"slurm": {"directives": ["--mem-per-cpu 2G"]}}, [*WHOLE_NODE, "--mem-per-cpu=2G"]),
        ({"batch_extra": "#SBATCH -p big --mem 9G"}, [*WHOLE_NODE, "-p big --mem 9G"]),
        ({"batch_extra": "##SBATCH --mem=9G"}, [*WHOLE_NODE, "--mem=0"]),
        ({"template": "own.slurm"}, ["--mem=0", "-N 1"]),
        ({"template": "own.slurm", "slurm": {"directives": ["--mem-per-gpu=2G"]}}, ["-N 1"]),
    ],
)
def test_a_sized_job_asks_for_its_nodes_memory_unless_the_user_decides(desk, system, expected):
    desk.write("own.slurm", "#!/bin/bash\n#SBATCH -N 1\n@command@\n")
    desk.apply(sized({"scheduler": "slurm", **system}))
    lines = (desk.runs / "job_d_j_s/run.slurm").read_text().splitlines()
    options = [line.removeprefix("#SBATCH ") for line in lines if line.startswith("#SBATCH ")]
    assert [option for option in options if not option.startswith("--job-name")] == expected


def test_a_scripts_meaning_is_that_of_the_first_release_so_its_results_stay_finished(desk):
    job = desk.plan(sized({"scheduler": "slurm"})).jobs[0].request.job
    layout = "[('group_size', 1), ('node_procs', 1), ('nodes', 1), ('omp_threads', 2)]"
    assert job.generated["run.slurm"]["meaning"] == [
        "set -e\n",
        "export OMP_NUM_THREADS=2\n",
        "true\n",
        layout,
    ]


@pytest.mark.parametrize("program", [["cp", "-a"], ["mv"]])
def test_a_script_works_on_the_folder_that_it_lies_in(desk, program):
    desk.apply(sized(command=["touch", "ran"]))
    subprocess.run([*program, desk.runs / "job_d_j_s", desk.path / "a b"], check=True)
    subprocess.run([desk.path / "a b/run.sh"], check=True)
    assert list(desk.path.rglob("ran")) == [desk.path / "a b/ran"]
