"""Who watches whom, and what Prometheus is told."""

from dataclasses import replace

import pytest
import yaml

from ansible_collections.meshfleet.compute.plugins.module_utils._host.budget import Claim
from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import Address
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.contract import Observed
from ansible_collections.meshfleet.compute.plugins.module_utils._monitor.metrics import Metrics
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.inventory import Inventory
from ansible_collections.meshfleet.compute.plugins.plugin_utils._monitor import plan, scraping
from ansible_collections.meshfleet.compute.plugins.plugin_utils._monitor.settings import Settings
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal

ON = Settings("present", True, True, True, 9810, 180, 90, False, True, None, None)


def seen(number, *, lan="10.0.0.{}", node=None, budget=None):
    addresses = [Address(f"100.64.0.{number}", "tailscale0"), Address(lan.format(number), "eth0", True)]
    return Observed(Machine(addresses, [], budget or {}, None, True, []), node, True, {}, "pat")


def planned(observed, present="abc", **settings):
    return plan.nodes(dict.fromkeys(observed, ON) | settings, observed, list(present), check_mode=False)


def test_a_sleeping_host_stays_a_member_and_an_absent_one_goes():
    first = planned({"a": seen(1), "b": seen(2), "c": seen(3)})
    awake = {"a": seen(1, node=first["a"], lan="192.168.7.{}")}
    assert planned(awake)["a"] == first["a"]
    assert list(planned(awake, present="ab")["a"].peers) == ["b"]


def test_a_host_that_may_sleep_is_the_last_to_send():
    node = planned({"a": seen(1), "b": seen(2)}, a=replace(ON, may_sleep=True))["a"]
    assert [member.name for member in node.members] == ["b", "a"]


def test_a_host_off_the_tailnet_is_watched_over_the_lan_and_has_its_metrics_on_loopback():
    nodes = planned({"a": seen(1), "b": seen(2), "c": seen(3)}, c=replace(ON, use_tailnet=False))
    assert [nodes["a"].address_of(peer) for peer in nodes["a"].peers.values()] == ["100.64.0.2", "10.0.0.3"]
    assert nodes["c"].lan_peers == ["10.0.0.1", "10.0.0.2"]
    assert [nodes[host].metrics_target for host in "ac"] == ["100.64.0.1:9810", "127.0.0.1:9810"]


def test_a_public_address_and_a_taken_port_are_refused():
    with pytest.raises(Refusal, match="b: It has no private address"):
        planned({"a": seen(1), "b": seen(2, lan="1.2.3.{}")}, b=replace(ON, use_tailnet=False))
    with pytest.raises(Refusal, match=r"a: The role ray has port 9810\.\n.*monitor_port"):
        planned({"a": seen(1, budget={"ray": Claim(ports=["9800-9900"])})})


def test_a_host_whose_work_is_all_marked_absent_has_no_monitor():
    groups = {"tailnet": list("abcde"), "ray_workers": list("abc"), "llm": ["c"]}
    marked = {("b", "ray_state"), ("c", "ray_state"), ("a", "tailscale_state"), ("e", "tailscale_state")}
    inventory = Inventory(groups, [], lambda *asked: "absent" if asked in marked else None)
    assert plan.hosts_without_work(inventory) == {"b", "e"}


def test_the_scrape_configuration_has_what_one_prometheus_can_reach(tmp_path):
    local = {"a": "127.0.0.1:1", "b": "127.0.0.1:1"}
    assert scraping.reachable(local) == {"localhost": "127.0.0.1:1"}
    targets = scraping.reachable({**local, "no: {x}": "100.64.0.3:1"})
    assert yaml.safe_load(scraping.text(targets))["scrape_configs"][1]["http_sd_configs"] == [
        {"url": "http://100.64.0.3:1/targets"}
    ]
    (tmp_path / "file").write_text("\ufeff" + scraping.text(targets).replace("\n", "\r\n"))
    assert scraping.written_targets(tmp_path / "file") == targets == {"no: {x}": "100.64.0.3:1"}


def test_a_jobs_name_stays_text_in_the_metrics():
    metrics = Metrics()
    metrics.add_jobs([{"name": 'a"\\\nb', "directory": "/\udc80", "state": "running", "done": 2}])
    assert [line for line in metrics.text().splitlines() if not line.startswith("#")] == [
        r'meshfleet_job_state{name="a\"\\\nb",directory="/?",state="running"} 1',
        r'meshfleet_job_points{name="a\"\\\nb",directory="/?",state="done"} 2',
    ]
