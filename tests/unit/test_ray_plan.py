import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._ray import command
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.layout import Layout
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import paths
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.nodes import Observed, label_for
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.plan import plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.settings import Settings

GIB = 1 << 30
RTX, APU = {"kind": "nvidia", "unified": False}, {"kind": "amd", "unified": True}
DEFAULTS = Settings(
    **dict.fromkeys(("python", "node_address", "num_cpus", "num_gpus", "memory", "object_store_memory")),
    **{
        "state": "present",
        "version": "2.61.0",
        "python_version": "3.12",
        "embedded": False,
        "use_tailnet": True,
    },
    **{
        "labels": {},
        "resources": {},
        "port": 6379,
        "dashboard_port": 8265,
        "port_base": 20400,
        "max_actors": 64,
        "log_limit": GIB,
        "rotate_token": False,
    },
)


def lan(address, interface="eth0", default=True):
    return {"address": address, "interface": interface, "default": default}


def host(number, cpus=4, gibibytes=8, gpus=(), tool="ok", seen=None, **settings):
    compute = {"cpus": cpus, "memory_bytes": int(gibibytes * GIB), "accelerators": list(gpus), "problems": []}
    observed = {
        **dict.fromkeys(
            ("host_firewall", "python_version", "node", "previous_node", "active", "serving", "token_sha256")
        ),
        **{name: [] for name in ("foreign_ports", "closed_gpu_devices", "problems")},
        "addresses": [lan(f"192.168.1.{number}")],
        "tailnet_address": f"100.64.0.{number}",
        "shm_bytes": compute["memory_bytes"] // 2,
        "roster": {},
    }
    return Observed(
        replace(DEFAULTS, **settings), {**compute, "tools": {"nvidia_smi": tool}}, observed | (seen or {})
    )


def planned(head_seen=None, leaving=(), check_mode=False, **hosts):
    head_seen = hosts["head"].seen if "head" in hosts else head_seen
    return plan(hosts, head="head", head_seen=head_seen, leaving=set(leaving), check_mode=check_mode)


def node(result, name):
    return result["hosts"][name]["node"]


def test_the_home_fleet():
    result = planned(head=host(1, 12, 30, [RTX, APU]), laptop=host(2, 16, 14, [APU]), server=host(3, 2, 4))
    offers = {
        name: (
            entry["node"]["cpus"],
            entry["node"]["gpus"]["count"],
            entry["node"]["labels"]["meshfleet/accelerator"],
            round(entry["node"]["object_store_bytes"] / GIB, 1),
            entry["firewall"]["ports"],
        )
        for name, entry in result["hosts"].items()
    }
    assert offers == {
        "head": (12, 1, "nvidia", 9.0, ["6379", "8265", "20400-20521"]),
        "laptop": (16, 1, "amd", 1.4, ["20400-20534"]),
        "server": (2, 0, "none", 1.2, ["20400-20478"]),
    }
    laptop = command.describe(node(result, "laptop"), Layout(None), Path("/venv"))
    assert "--address=100.64.0.1:6379" in laptop["argv"]
    assert laptop["service_environment"]["RAY_memory_usage_threshold"] == "0.99"


machines = st.tuples(
    st.integers(1, 512), st.floats(1, 2048), st.lists(st.sampled_from([RTX, APU]), max_size=8)
)


@given(st.lists(machines, min_size=1, max_size=14))
def test_any_fleet_fits_its_hosts_and_guards_exactly_its_ports(fleet):
    names = ["head", *(f"w{number}" for number in range(1, len(fleet)))]
    hosts = {name: host(number + 1, *machine) for number, (name, machine) in enumerate(zip(names, fleet))}
    result = planned(**hosts)
    assert len(json.loads(result["roster"])) == len(fleet)
    for name, entry in result["hosts"].items():
        mine, (*single, first, last) = entry["node"], sorted(entry["node"]["ports"].values())
        assert mine["memory_bytes"] + mine["object_store_bytes"] <= hosts[name].compute["memory_bytes"]
        assert 75 << 20 <= mine["object_store_bytes"] <= hosts[name].seen["shm_bytes"]
        assert len({*single, first, last}) == len(mine["ports"])
        assert (first, last) == (mine["ports"]["first_worker"], mine["ports"]["last_worker"])
        assert last - first >= mine["cpus"] + 20
        ranges = [list(map(int, text.split("-"))) for text in entry["firewall"]["ports"]]
        assert {port for ends in ranges for port in range(ends[0], ends[-1] + 1)} == {
            *single,
            *range(first, last + 1),
        }
        peers = {probe["name"] for probe in entry["probes"]}
        assert name not in peers
        assert peers == set(names) - {name} if name == "head" or len(fleet) <= 10 else "head" in peers


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_host_name_gives_a_valid_label_of_its_own(one, other):
    assert re.fullmatch(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", label_for(one), re.ASCII)
    assert (label_for(one) == label_for(other)) == (one == other)


@given(st.text(min_size=1, max_size=200))
def test_rays_temp_folder_is_short_wherever_the_home_is(home):
    assert len(bytes(Layout.at(home).temp)) < 44


def test_members_outside_the_run_keep_their_place_until_they_are_absent():
    roster = {"head": "100.64.0.1", "asleep": "100.64.0.7", "sold": "100.64.0.8", "old-name": "100.64.0.2"}
    result = planned(head=host(1, seen={"roster": roster}), renamed=host(2), leaving=["sold"])
    assert json.loads(result["roster"]) == {
        "head": "100.64.0.1",
        "asleep": "100.64.0.7",
        "renamed": "100.64.0.2",
    }


def test_without_the_head_in_the_run_only_known_members_converge():
    first = planned(head=host(1), known=host(2))
    head_seen = host(1, seen={"node": node(first, "head"), "roster": json.loads(first["roster"])}).seen
    assert node(planned(head_seen, known=host(2)), "known") == node(first, "known")
    with pytest.raises(Refusal, match="without --limit"):
        planned(head_seen, new=host(3))
    with pytest.raises(Refusal, match="head: The head did not answer"):
        planned(None, known=host(2))


def test_a_hanging_tool_or_a_new_kernel_does_not_change_a_node():
    before = node(planned(head=host(1, gibibytes=30.1, gpus=[RTX])), "head")
    assert (
        node(planned(head=host(1, gibibytes=30.09, tool="timeout", seen={"node": before})), "head") == before
    )


def test_old_ports_stay_closed_until_the_restart():
    running = {"node": node(planned(head=host(1)), "head"), "active": True}
    firewall = planned(head=host(1, seen=running, port=6400))["hosts"]["head"]["firewall"]
    assert set(firewall["ports_until_confirmed"]) - set(firewall["ports"]) == {"6379"}


@pytest.mark.parametrize(
    ("choice", "expected"), [(None, "10.0.0.5"), ("docker0", "172.17.0.1"), ("172.17.0.0/16", "172.17.0.1")]
)
def test_a_lan_address_is_found_or_chosen(choice, expected):
    seen = {"addresses": [lan("172.17.0.1", "docker0", default=False), lan("10.0.0.5")]}
    head = node(planned(head=host(1, seen=seen, use_tailnet=False, node_address=choice)), "head")
    assert (head["address"], head["dashboard_host"]) == (expected, "127.0.0.1")


@pytest.mark.parametrize(
    ("worker", "message"),
    [
        (host(2, use_tailnet=False, seen={"addresses": [lan("93.184.216.34")]}), "no single private address"),
        (host(2, use_tailnet=False), "only one of them is on the tailnet"),
        (host(2, seen={"tailnet_address": None}), "no tailnet address"),
        (host(1), "as head does"),
        (host(2, seen={"foreign_ports": [22, 20450]}), "port 20450"),
        (host(2, python="/usr/bin/python3", seen={"python_version": "3.13"}), "is Python 3.13"),
        (host(2, memory=9 * GIB), "do not suit a host"),
        (host(2, object_store_memory=8), "is 8 bytes"),
        (host(2, port_base=65500), "run up to"),
        (host(2, seen={"serving": True, "node": {"head_address": "100.64.0.9"}}), "another cluster"),
    ],
)
def test_a_problem_names_its_host_cause_and_remedy(worker, message):
    with pytest.raises(Refusal, match=f"(?s)^worker: .*{message}.*Remedy: "):
        planned(head=host(1), worker=worker)


def test_one_error_lists_every_hosts_problem():
    with pytest.raises(Refusal) as refusal:
        planned(head=host(1, dashboard_port=6379), worker=host(2, port_base=65500))
    assert [problem.host for problem in refusal.value.problems] == ["head", "worker"]


def test_a_path_from_another_source_address_is_refused():
    hosts = planned(head=host(1), worker=host(2))["hosts"]
    probes = [{**probe, "outcome": "closed", "source": "10.9.9.9"} for probe in hosts["worker"]["probes"]]
    with pytest.raises(Refusal, match=r"Set ray_node_address to 10\.9\.9\.9"):
        paths.check(hosts, {"worker": probes})
