"""Sweeps over the cluster, which has no shared file system."""

from tests.integration.batch_steps import AWKWARD, awkward_job, awkward_values, jobs, run_example
from tests.integration.hydra_steps import sweep_hydra
from tests.integration.ray_steps import HOSTS
from tests.integration.steps import Fleet, on
from tests.lab import machines
from tests.lab.shell import wait_until

fleet = Fleet("ray")
SPOOL = "var/lib/meshfleet/ray/work/batch"
ON_HEAD = {"batch": {"hosts": {"head": None}}}


def play(*batch_jobs, **variables):
    return fleet.play("batch", more=ON_HEAD, batch_jobs=batch_jobs, **variables)


def tally():
    files = (machines.root_of(host) / "var/tmp/tally" for host in HOSTS)
    return sorted(int(n) for file in files if file.exists() for n in file.read_text().split())


def gated(**more):
    """Points from 2 on wait for a file on their node."""
    script = "echo $1 >> /var/tmp/tally; echo $1 >> out; echo began"
    script += "; until [ $1 -lt 2 -o -e /var/tmp/gate ]; do sleep 0.1; done"
    job = {
        "name": "gated",
        "directory": "gated",
        "command": ["timeout", "900", "bash", "-c", script, "-", "{n}"],
    }
    return {**job, "sweep": {"n": {"stop": 4}}, "scheduler": "ray", "state": "submitted", **more}


def set_gates(command):
    for host in HOSTS:
        on(host, f"{command} /var/tmp/gate")


def kill_driver():
    on("head", "kill -9 $(pgrep -u pat -f '[d]river.pyz /home/pat/gated')")


def test_the_example_uses_every_host_and_gives_the_same_results(tmp_path):
    run_example(fleet, "head", "ray", tmp_path, more=ON_HEAD)
    assert sorted(set(on("head", "sed -sn 2p runs/fit-ray/*/.meshfleet-started").split())) == HOSTS


def test_any_value_large_files_and_failures_travel_and_a_node_without_the_data_is_left_out(tmp_path):
    (tmp_path / "large").write_bytes(bytes(range(256)) * 80_000)
    on("server", "echo here > /var/tmp/only-on-server")
    script = "mkdir d; cat large data > d/copy; hostname; exit 5"
    files = {
        "files": [str(tmp_path / "large")],
        "links": {"data": "/var/tmp/only-on-server"},
        "setup": ["true"],
    }
    large = {
        **gated(name="large", directory="large", command=["sh", "-c", script], state="finished"),
        "sweep": None,
    }
    play(awkward_job("ray"), {**large, **files}).failed("laptop is left out", "exit code 5. | server")
    assert awkward_values("head", "ray") == sorted(AWKWARD)
    on("head", "cd large/run; (cat large; echo here) | cmp - d/copy")


def test_a_hydra_project_trains_each_point_on_its_own_values():
    sweep_hydra(fleet, "head", "ray", more=ON_HEAD)


def test_a_point_leaves_the_same_files_as_on_the_host_itself(tmp_path):
    for name in ("d/kept", "d/deep/edited", "d/removed", "c.ini"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("[s]\n")
    script = (
        "echo x | tee -a params.json c.ini d/deep/edited d/new; rm d/removed; mkdir e; ln -s $PWD/d/kept e/l"
    )
    job = {"command": ["sh", "-c", script], "files": [str(tmp_path / "d")], "config": str(tmp_path / "c.ini")}
    job |= {"links": {"data": "/etc/hostname"}, "state": "finished"}
    schedulers = ("local", "ray")
    play(
        *({**job, "name": one, "directory": f"same/{one}", "scheduler": one} for one in schedulers)
    ).succeeded()
    listing = (
        "find . -name '.meshfleet*' -o -printf '%y %m %p %l\\n' | sort; cat params.json c.ini d/*/* d/new e/l"
    )
    here, there = (on("head", f"cd same/{one}/run; {listing}") for one in schedulers)
    assert here == there
    assert here.split().count("x") == 4


def test_a_request_that_no_node_can_meet_fails_at_once():
    play(gated(resources={"gpus": 1})).failed("No Ray node can run", "server has 1 CPUs, 0 GPUs")
    assert tally() == []


def test_results_wait_on_their_nodes_for_the_next_driver():
    play(gated()).succeeded()
    wait_until(lambda: tally() == [0, 1, 2, 3], "every point to start")
    kill_driver()
    set_gates("touch")
    play(gated(state="finished")).succeeded()
    assert tally() == [0, 1, 2, 3]
    assert on("head", "cat gated/*/out").split() == ["0", "1", "2", "3"]


def test_cancelled_points_run_again_and_the_nodes_are_left_clean():
    set_gates("rm")
    job = gated(sweep={"n": {"stop": 5}})
    play(job).succeeded()
    wait_until(lambda: on("head", "cat gated/n=4/run.log; true") == "began", "the new point's first line")
    play(job, batch_job_state="cancelled").succeeded()
    assert [jobs()["gated"][key] for key in ("done", "interrupted", "active")] == [4, 1, False]
    assert [on(host, "pgrep -cf '[/]var/tmp/gate'; true") for host in HOSTS] == ["0"] * len(HOSTS)
    set_gates("touch")
    play(job, batch_job_state="finished").succeeded()
    assert tally() == [0, 1, 2, 3, 4, 4]
    assert on("head", "cat gated/n=4/out gated/n=4/.attempt-1/out").split() == ["4", "4"]
    wait_until(lambda: not any((machines.root_of(host) / SPOOL).exists() for host in HOSTS), "empty spools")
