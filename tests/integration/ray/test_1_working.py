"""The cluster that molecule converged does its job."""

import json
import re

from tests.integration.ray_steps import HOSTS, run_twenty_actors
from tests.integration.steps import Fleet, on, saved, tailnet_address, try_on
from tests.lab.layout import GATEWAY
from tests.servers import recording_proxy

fleet = Fleet("ray")


def test_status_shows_every_node_at_its_tailnet_address():
    fleet.play("status").succeeded()
    nodes, problems = saved("status", "ray")
    assert {host: node["address"] for host, node in nodes.items()} == {h: tailnet_address(h) for h in HOSTS}
    assert nodes["laptop"]["labels"]["meshfleet/host"] == "laptop"
    assert nodes["laptop"]["labels"]["meshfleet/accelerator"] == "none"
    assert nodes["head"]["total"]["cpus"] == int(on("head", "nproc"))
    assert nodes["server"]["total"]["cpus"] == nodes["server"]["free"]["cpus"] == 1
    assert not problems


def test_verify_shows_work_on_all_three():
    fleet.play("verify").succeeded()
    nodes, _ = saved("verify", "ray_proof")
    assert {host: (node["tasks"], node["object"]) for host, node in nodes.items()} == dict.fromkeys(
        HOSTS, (8, "intact")
    )
    assert all(node["object_from"] != host for host, node in nodes.items())


def test_the_login_users_script_runs_from_the_head_and_from_a_worker():
    for host in ("head", "laptop"):
        run_twenty_actors(host).says(*(f"'{name}':" for name in HOSTS))


def test_the_ray_command_submits_a_job_from_a_worker_and_past_its_proxy():
    with recording_proxy(GATEWAY) as proxy:
        submit = f"http_proxy={proxy.url} meshfleet-run ray job submit -- id -un"
        try_on("server", submit).succeeded().says("meshfleet-ray")
    assert proxy.requests == []


def test_uv_supplied_the_fleets_python_where_the_host_has_another():
    assert on("laptop", "python3 -V").startswith("Python 3.13")
    assert on("laptop", "meshfleet-run python -V").startswith("Python 3.11")


def test_packages_and_environment_are_per_host():
    script = """
import importlib.util, json, os, ray
look = ray.remote(lambda: [bool(importlib.util.find_spec("tabulate")), os.environ.get("LAB_SECRET")])
ray.init()
on = lambda host: ray.get(look.options(label_selector={"meshfleet/host": host}).remote())
print(json.dumps([on("laptop"), on("server")]))
"""
    seen = json.loads(on("head", "meshfleet-run python - 2>/dev/null", script.encode()))
    assert seen == [[True, 'environment-secret 100% $HOME "quoted"'], [False, None]]


def test_facts_are_printed_and_saved():
    fleet.play("facts").succeeded().says("HOST CPUS MEMORY ACCELERATORS")
    hosts, _ = saved("facts", "compute")
    assert sorted(hosts) == HOSTS
    assert hosts["laptop"]["cpus"] == int(on("laptop", "nproc"))


def test_a_converged_run_makes_at_most_three_calls_per_host():
    second = fleet.play("site", "-vvv").succeeded()
    assert not second.changed
    for host in HOSTS:
        # Every remote execution counts here, even the search for an interpreter.
        assert 2 <= len(re.findall(rf"^<{host}> SSH: EXEC ", second.text, re.MULTILINE)) <= 3


def test_check_mode_finds_nothing_to_do():
    assert not fleet.play("site", "--check", "--diff").succeeded().changed
