"""Projects on the cluster. Each node builds its own environments, from its own source."""

from tests.integration.project_steps import conflicting_jobs, run_project
from tests.integration.ray_steps import HOSTS
from tests.integration.steps import Fleet, on

fleet = Fleet("ray")
ON_HEAD = {"batch": {"hosts": {"head": None}}}


def raylets():
    return [on(host, "pgrep -x raylet") for host in HOSTS]


def test_the_example_runs_as_prepare_sweep_and_summary_and_no_node_restarts(tmp_path):
    before = raylets()
    run_project(fleet, "head", "ray", tmp_path, more=ON_HEAD)
    assert raylets() == before


def test_jobs_with_conflicting_packages_run_side_by_side(tmp_path):
    jobs = conflicting_jobs(tmp_path, "ray", sweep={"n": {"stop": 6}})
    fleet.play("batch", more=ON_HEAD, batch_jobs=jobs).succeeded()
    assert len(set(on("head", "sed -sn 2p runs/leaf*/*/.meshfleet-started").split())) > 1


def test_a_failed_install_is_reported_once_before_any_point_runs():
    job = {"name": "absent", "directory": "absent", "command": ["true"], "packages": ["absent"]}
    job |= {"sweep": {"n": [1, 2]}, "scheduler": "ray", "state": "finished"}
    played = fleet.play("batch", more=ON_HEAD, batch_jobs=[job])
    played.failed("Could not install the packages of job absent", "ray_index_url")
    assert "is left out" not in played.text
    first = {**job, "name": "first", "directory": "first", "packages": None}
    fleet.play("batch", more=ON_HEAD, batch_jobs=[first, {**job, "needs": ["first"]}]).failed(
        "packages of job absent"
    )
    assert on("head", "find absent first -name run.log") == ""


def test_a_node_gets_only_the_files_that_have_changed(tmp_path):
    def inodes():
        return on(
            "server", "sudo find /var/lib/meshfleet/ray/work -path '*/inputs/*/large' -printf '%i %T@'"
        ).split()

    (tmp_path / "large").write_bytes(bytes(20_000_000))
    job = {"name": "edit", "directory": "edit", "project": str(tmp_path), "command": ["sh", "main.sh"]}
    job |= {"resources": {"hosts": ["server"]}, "scheduler": "ray", "state": "finished", "on_change": "redo"}
    found = []
    for word in ("one", "two"):
        (tmp_path / "main.sh").write_text(f"echo {word}; wc -c < large")
        fleet.play("batch", more=ON_HEAD, batch_jobs=[job]).succeeded()
        assert on("head", "cat edit/run/run.log").split() == [word, "20000000"]
        found.append(inodes())
    assert found[0] == found[1] != []
