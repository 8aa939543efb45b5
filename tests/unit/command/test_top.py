"""cases/paused_node.json is cut from Ray 2.61's dashboard: a paused node on which one actor has a CPU."""

import json
import socket
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._command import top
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import wait_for
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import dashboard, occupancy, published
from tests.unit.command.program import meshfleet, report

GIB = 1 << 30
LOAD = {
    "cpus": 20,
    "cpu_percent": 37.4,
    "memory_bytes": 120 * GIB,
    "memory_used_bytes": 90 * GIB,
    "gpus": [],
    "hottest": {"name": "acpitz", "celsius": 71.2},
    "disks": [
        {"path": "/", "size_bytes": 100, "free_bytes": 60},
        {"path": "/data", "size_bytes": 100, "free_bytes": 9},
    ],
}


@pytest.fixture
def answers():
    return json.loads(Path(__file__).with_name("cases").joinpath("paused_node.json").read_text())


def holders(answers):
    return [tuple(one.values()) for one in occupancy.hosts(answers)["head"]["reserved"]]


def item(host, measured_by, *, reserved=(), ray=None, load=LOAD):
    names = [{"kind": "model", "name": name, "cpus": 0, "gpus": 0, "memory_bytes": GIB} for name in reserved]
    return {
        "host": host,
        "state": "up",
        "load": load,
        "measured_by": measured_by,
        "ray": ray,
        "reserved": names,
    }


def test_what_holds_a_paused_node_is_nobodys_work_and_no_argument_is_shown(answers):
    head = occupancy.hosts(answers)["head"]
    assert (head["is_paused"], head["offers"]["cpus"], head["load"]["cpus"]) == (True, 3, 2)
    assert holders(answers) == [("Ray job", "train.py (01000000)", 1, 0, 0)]


def test_a_batch_job_has_its_name_and_a_placement_group_counts_once(answers):
    answers["jobs"][0]["metadata"] = {published.JOB_NAME: "scan"}
    task = {"job_id": "01000000", "node_id": "n1", "type": "NORMAL_TASK"}
    answers["tasks"]["data"]["result"]["result"] += [
        {**task, "required_resources": {"CPU": 1.0, "GPU": 0.25, "memory": GIB}},
        {**task, "required_resources": {"CPU_group_ab": 2.0}},
        {**task, "type": "ACTOR_TASK", "required_resources": {"CPU": 1.0}},
    ]
    group = {"creator_job_id": "01000000", "bundles": [{"node_id": "n1", "unit_resources": {"CPU": 2.0}}]}
    answers["groups"]["data"]["result"]["result"].append(group)
    assert holders(answers) == [("batch job", "scan", 4, 0.25, GIB)]


def test_a_detached_actor_outlives_its_job(answers):
    answers["jobs"][0]["status"] = "SUCCEEDED"
    assert holders(answers) == []
    for actor in dashboard.rows(answers["actors"]):
        actor["is_detached"] = actor["name"] == "foo"
    assert holders(answers) == [("detached in Ray", "foo", 1, 0, 0)]


def test_a_node_that_began_paused_has_its_planned_size_also_before_its_first_report(answers):
    (node,) = dashboard.rows(answers["nodes"])
    del node["resources_total"]["CPU"]
    node["labels"][published.CPUS_LABEL] = "8"
    new, resumed = dashboard.describe(node, {}), dashboard.describe(node, {"n1": {"CPU": [3, 8]}})
    assert (new["is_paused"], new["total"]["cpus"], new["free"]) == (True, 8, None)
    assert (resumed["is_paused"], resumed["free"]["cpus"]) == (False, 5)


def test_the_tables(answers):
    gpus = [
        {"name": "NVIDIA GB10", "utilizationGpu": 96, "memoryUsed": 0, "memoryTotal": 0, "temperatureC": 66},
        {"name": "RTX 4090", "utilizationGpu": None, "memoryUsed": 1024, "memoryTotal": 24576},
    ]
    figures = {"cpu": 5, "gpus": gpus, "mem": [8 * GIB, 6 * GIB], "disk": {"/": {"used": 1, "free": 3}}}
    answers["figures"]["data"]["summary"][0].update(figures)
    other = item("head", "ray", load=occupancy.hosts(answers)["head"]["load"])
    hosts = [
        item("spark", "host", reserved=["chat"]),
        other,
        {**item("laptop", None, load=None), "state": "missing"},
    ]
    assert list(top.show({"hosts": hosts, "notes": []}))[:8] == [
        "HOST    STATE    CPU        MEMORY          GPU                      HOTTEST  FULLEST DISK",
        "spark   up       37% of 20  90.0/120.0 GiB  -                        71 C     91% of /data",
        "head    up       5% of 2    2.0/8.0 GiB     96%, 2.0/8.0 GiB shared  66 C     25% of /",
        "                                            ?, 1.0/24.0 GiB",
        "laptop  missing  -          -               -                        -        -",
        "",
        "HOST   RESERVED BY  KIND   CPUS  GPUS  MEMORY",
        "spark  chat         model  -     -     1.0 GiB",
    ]


def test_merging_prefers_each_hosts_own_figures_and_keeps_rays_of_the_others():
    size = {"cpus": 1}
    others = [item("spark", "ray", ray=size, reserved=["job"]), item("asleep", "ray", ray=size)]
    answers = {
        "spark": {"hosts": [item("its-hostname", "host", reserved=["chat"])], "notes": ["You may not"]},
        "head": {"hosts": [item("head", "host", ray=size), *others], "notes": []},
        "login": {"hosts": [item("login-3.cluster", "host")], "notes": []},
    }
    for order in (answers, dict(reversed(answers.items()))):
        merged = top.merge(order)
        assert [
            (one["host"], one["measured_by"], [r["name"] for r in one["reserved"]]) for one in merged["hosts"]
        ] == [
            ("asleep", "ray", []),
            ("head", "host", []),
            ("login", "host", []),
            ("spark", "host", ["job", "chat"]),
        ]
        assert merged["notes"] == []


def test_a_host_without_ray_shows_itself_and_its_local_jobs(desk):
    wait = f"touch {desk.path}/began; until [ -e {desk.path}/gate ]; do sleep 0.05; done"
    job = {"command": ["sh", "-c", wait], "scheduler": "local", "resources": {"memory": "64MiB"}}
    desk.apply({**job, "state": "submitted"})
    assert wait_for((desk.path / "began").exists, 60)
    (own,) = report("top", HOME=str(desk.path))["hosts"]
    assert (own["host"], own["state"], own["measured_by"]) == (socket.gethostname(), "up", "host")
    assert own["reserved"] == [
        {"kind": "local job", "name": "job", "cpus": 1, "gpus": 0, "memory_bytes": 64 << 20}
    ]
    assert "local job" in meshfleet("top", HOME=str(desk.path))
