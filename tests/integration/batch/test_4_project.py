"""Projects on a Slurm site, whose Python has no pip and whose user has no root."""

from tests.integration.project_steps import JOBS, conflicting_jobs, run_project
from tests.integration.steps import Fleet, on
from tests.lab.layout import MIRROR_URL, SITE, STATE

fleet = Fleet("batch")
PASSWORD = "index-secret-value"
INDEX = {"batch_index_url": f"{MIRROR_URL}/pip/simple".replace("://", f"://pat:{PASSWORD}@")}


def test_the_example_runs_as_prepare_sweep_and_summary(tmp_path):
    assert "No module" in on("login", "/opt/python/bin/python3 -m ensurepip; true")
    run_project(fleet, "login", "slurm", tmp_path, **INDEX)
    assert on("login", "sed -sn 2p runs/curve-slurm/*/*/.meshfleet-started").count("node") == 8
    # A site's nodes may have no network.
    asked = {line.split()[0] for line in (STATE / "mirror.log").read_text().splitlines() if "/pip/" in line}
    assert [name for name, machine in SITE.items() if machine.address in asked] == ["login"]
    again = fleet.play("batch", JOBS, "-vvv", scheduler="slurm", **INDEX).succeeded()
    assert not again.changed
    assert PASSWORD not in again.text
    assert on("login", f"grep -rlF {PASSWORD} .cache runs/curve-slurm; true") == ""


def test_only_the_chosen_job_is_redone(tmp_path):
    jobs = conflicting_jobs(tmp_path, "slurm", setup=["module load python"])
    fleet.play("batch", batch_jobs=jobs, **INDEX).succeeded()
    jobs = [{**job, "seed": 1} for job in jobs]
    fleet.play("batch", batch_jobs=jobs, batch_only="leaf").failed("batch_only names leaf", "Did you mean")
    fleet.play("batch", "-ebatch_only=leaf2", "-ebatch_on_change=redo", batch_jobs=jobs).succeeded()
    assert on("login", "ls -d runs/leaf*/run/.attempt-*") == "runs/leaf2/run/.attempt-1"


def test_what_configures_the_run_stays_on_the_controller():
    project = STATE / "project"
    files = {"code.py": "", "extra.yml": "a: 1", "hosts/more": "[unused]", "key": "words", "notes.txt": "a"}
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    options = (f"-e@{project}/extra.yml", f"-i{project}/hosts", f"--vault-id=lab@{project}/key")
    job = {"name": "own", "directory": "runs/own", "project": str(project), "command": ["true"]}
    fleet.play("batch", *options, batch_jobs=[job]).succeeded()
    assert on("login", "ls runs/own/run").split() == ["code.py", "notes.txt", "params.json"]
