"""Real playbook runs that end before any host is reached, and the hosts that a play is for."""

import json

from ansible_collections.meshfleet.compute.plugins.filter._hosts import hosts
from tests.unit.controller import ansible


def site(folder, servers, workers):
    inventory = {"storage": {"hosts": servers}, "ray_workers": {"hosts": workers}}
    (folder / "hosts.json").write_text(json.dumps(inventory))
    return ansible(folder, "playbook", "-ihosts.json", "--tags=storage", "meshfleet.compute.site")


def test_ray_hosts_are_clients_only_once_there_is_a_server():
    groups = {"ray_head": ["a"], "llm": ["b"]}
    assert hosts(groups, ["storage"]) == ["!all"]
    assert hosts(groups | {"storage": []}, ["storage"]) == ["storage"]
    assert hosts(groups | {"storage": ["c"]}, ["storage"]) == ["storage", "ray_head"]
    assert hosts(groups | {"storage": ["c"]}, ["llm"]) == ["llm"]


def test_every_bad_path_is_listed(tmp_path):
    paths = ["fleet", "/", "/a/../etc", "/usr/fleet", "/srv", "/a\nb", "/" + "a" * 300]
    workers = {f"w{number}": {"storage_path": path} for number, path in enumerate(paths)}
    site(tmp_path, {"s": {"storage_source": "/fleet/"}}, workers).failed(
        "s: storage_source is at or in storage_path", *(f"{name}: storage_path is" for name in workers)
    )


def test_hosts_must_agree_and_the_server_outlast_its_clients(tmp_path):
    workers = {
        "a": {"storage_path": "/other"},
        "b": {"storage_path": " //fleet/ "},
        "c": {"ray_state": "absent"},
    }
    refused = site(tmp_path, {"s": {"storage_state": "absent"}}, workers).failed(
        "s: Its share is to be removed, while a, b would keep using it", "a: storage_path is /other here"
    )
    assert "b: storage_path" not in refused.text
