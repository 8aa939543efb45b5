"""The filters' planner, on facts alone."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._roce import envfiles
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import files
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce.filters import mesh_plan, ring_order
from tests.unit.roce.fabrics import CASES, NETDEVS, P0, P0_SECOND, P1, RING, case, facts_for, halves, ring_of


def plan(facts, **options):
    return mesh_plan(facts, sorted(facts), **options)


def refusal(facts, **options):
    with pytest.raises(Refusal) as caught:
        plan(facts, **options)
    assert all(problem.host and problem.remedy for problem in caught.value.problems)
    return str(caught.value)


@pytest.mark.parametrize("number", range(4), ids=lambda number: CASES[number].stem)
def test_the_cases_match_exactly(number):
    given = case(number)
    planned = mesh_plan(given["facts"], given["rank_order"])
    hosts = {
        name: {
            "routes": [route["argv"] for route in host["routes"]],
            "rules": [rule["argv"] for rule in host["rules"]],
            "markers": [marker["device"] for marker in host["markers"]],
        }
        for name, host in planned["hosts"].items()
    }
    found = {"hosts": hosts, **{key: planned[key] for key in ("ring_order", "fabric", "env")}}
    assert found == given["expected"]
    assert list(planned["env"]) == list(given["expected"]["env"])
    assert ring_order(given["facts"], given["rank_order"]) == given["expected"]["ring_order"]


def test_the_filters_work_in_a_playbook(tmp_path):
    given = case(1)
    task = {
        "ansible.builtin.assert": {
            "that": [
                "facts | meshfleet.compute.ring_order(rank_order) == expected.ring_order",
                "(facts | meshfleet.compute.mesh_plan(rank_order)).fabric == expected.fabric",
                "'skip_sw' not in facts | meshfleet.compute.mesh_plan(rank_order, offload=false) | to_json",
            ]
        }
    }
    refused = {"ansible.builtin.debug": {"msg": "{{ facts | meshfleet.compute.mesh_plan(rank_order[:3]) }}"}}
    play = {"hosts": "localhost", "gather_facts": False, "vars": given, "tasks": [task, refused]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "--inventory=localhost,", tmp_path / "play.yml"],
        input="",
        capture_output=True,
        text=True,
    )
    assert "All assertions passed" in done.stdout, done.stdout
    assert "spark4: It has facts, and is not in rank_order" in done.stdout


@st.composite
def rings(draw):
    order, forward = draw(st.permutations("abcd")), draw(st.lists(st.integers(0, 1), min_size=4, max_size=4))
    cables = [f"{order[i]}{forward[i]}-{order[(i + 1) % 4]}{1 - forward[(i + 1) % 4]}" for i in range(4)]
    cables = draw(st.permutations(cables))
    return cables, facts_for(cables, draw(st.sampled_from([24, 30, 31]))), draw(st.permutations("abcd"))


def word_after(argv, *words):
    return next(argv[i + len(words)] for i in range(len(argv)) if tuple(argv[i : i + len(words)]) == words)


def walk(cables, facts, planned, host, netdev, destination):
    """Where a marked frame ends up, going by nothing but the cables and the planned commands."""

    def across(host, netdev, mac):
        ports = next(both for c in cables if (host, netdev) in (both := [*halves(c, 0), *halves(c, 1)]))
        (receiver,) = [(h, n) for h, n in ports if h != host and facts[h]["ports"][n]["mac"] == mac]
        return receiver

    owners = {p["ipv4"].split("/")[0]: p for own in facts.values() for p in own["ports"].values()}
    (route,) = [r["argv"] for r in planned["hosts"][host]["routes"] if r["argv"][3] == f"{destination}/32"]
    source = facts[host]["ports"][netdev]
    assert (word_after(route, "dev"), owners[word_after(route, "src")]) == (netdev, source)
    assert source["rdma_device"] in [marker["device"] for marker in planned["hosts"][host]["markers"]]
    gateway = owners[word_after(route, "via")]["mac"]
    relay, way_in = across(host, netdev, gateway)
    (rule,) = [
        argv
        for argv in (rule["argv"] for rule in planned["hosts"][relay]["rules"])
        if [word_after(argv, key) for key in ("dev", "protocol", "src_mac", "dst_mac")]
        == [way_in, "0x88b5", source["mac"], gateway]
    ]
    assert word_after(rule, "type", "set") == "0x0800"
    return across(relay, word_after(rule, "redirect", "dev"), word_after(rule, "dst", "set"))


@given(rings(), st.booleans())
def test_a_frame_reaches_the_right_port_and_its_reply_comes_back(ring, offload):
    cables, facts, ranks = ring
    planned = mesh_plan(facts, ranks, offload=offload)
    assert planned["ring_order"][0] == ranks[0]
    for host in ranks:
        assert len(planned["hosts"][host]["routes"]) == 2
        for route in (route["argv"] for route in planned["hosts"][host]["routes"]):
            netdev, destination = word_after(route, "dev"), route[3].removesuffix("/32")
            far, far_netdev = walk(cables, facts, planned, host, netdev, destination)
            assert facts[far]["ports"][far_netdev]["ipv4"].startswith(f"{destination}/")
            assert not any(host in cable and far in cable for cable in cables)
            assert walk(cables, facts, planned, far, far_netdev, word_after(route, "src")) == (host, netdev)


@given(rings())
def test_the_devices_that_two_ranks_use_for_each_other_are_joined(ring):
    cables, facts, ranks = ring
    planned = mesh_plan(facts, ranks)
    maps = [
        dict(item.split("=") for item in group.split(","))
        for group in planned["env"]["B12X_ROCE_PEER_HCA_MAPS"].split(";")
    ]
    for rank, host in enumerate(ranks):
        for peer_rank, indices in maps[rank].items():
            peer = ranks[int(peer_rank)]
            for function, index in enumerate(indices.split("/")):
                near = (host, NETDEVS[int(index)])
                far = (peer, NETDEVS[int(maps[int(peer_rank)][str(rank)].split("/")[function])])
                if not any({near, far} == set(halves(cable, function)) for cable in cables):
                    address = facts[peer]["ports"][far[1]]["ipv4"].split("/")[0]
                    assert walk(cables, facts, planned, *near, address) == far


def test_path_arguments_are_in_ring_ranks():
    assert plan(facts_for(RING))["hosts"]["a"]["paths"] == [
        *("1,0,rocep1s0f0,3,1", "1,1,roceP2p1s0f0,3,1"),
        *("2,0,rocep1s0f0,3,2", "2,1,roceP2p1s0f1,3,2"),
        *("3,0,rocep1s0f1,3,1", "3,1,roceP2p1s0f1,3,1"),
    ]


FAULTS = [
    ({"state": "down"}, "is down: no link on its cable to c enp1s0f1np1"),
    ({"ipv4": None}, "has no IPv4 address"),
    ({"ipv4": "10.1.0.1/24"}, "has a duplicate address: a enp1s0f0np0"),
    ({"ipv4": "10.9.0.1/24"}, "is the only port in the subnet 10.9.0.0/24"),
    ({"ipv4": "10.1.2.255/24"}, "has 10.1.2.255/24, which is no host address"),
    ({"ipv4": "10.1.2"}, "has the ipv4 '10.1.2'"),
    ({"mtu": 1500}, "has MTU 1500, not 9000"),
    ({"gid_index": 4}, "has its GID at index 4, not 3"),
    ({"gid_index": None}, "has no RoCE v2 GID"),
    ({"tc_offload": False}, "has hw-tc-offload off"),
    ({"tc_offload": None, "unknown": {"tc_offload": "ethtool is not installed"}}, "unknown (ethtool is not"),
    ({"steering_mode": "dmfs"}, "has the flow steering mode dmfs, not hmfs"),
    ({"trust": "dscp"}, "trusts dscp"),
    ({"eswitch_mode": "switchdev"}, "has its eswitch in mode switchdev"),
    ({"mac": "03:00:00:00:00:01"}, "which is no unicast address"),
    ({"mac": "00:00:00:00:00:00"}, "which is no unicast address"),
    ({"mac": "02:00:00:00:00:01"}, "as a enp1s0f0np0 does"),
    ({"rdma_device": "x; reboot"}, "has the rdma_device 'x; reboot'"),
    ({"port": None}, "has the port None"),
]


@pytest.mark.parametrize(("change", "cause"), FAULTS)
def test_a_fault_is_named_with_its_host_and_port(change, cause):
    facts = facts_for(RING)
    facts["b"]["ports"][P0] |= change
    assert any(line.startswith(f"b: {P0} ") and cause in line for line in refusal(facts).splitlines())


def test_one_error_lists_every_problem():
    facts = facts_for(RING)
    facts["a"]["ports"][P1]["mtu"] = 1500
    facts["b"]["ports"][P0]["ipv4"] = None
    facts["d"]["ports"][P0_SECOND]["tc_offload"] = False
    said = refusal(facts)
    assert all(
        text in said for text in (f"a: {P1} has MTU", f"b: {P0} has no IPv4", f"d: {P0_SECOND} has hw-tc")
    )


def test_a_subnet_with_three_ports():
    facts = facts_for(RING)
    facts["c"]["ports"][P0]["ipv4"] = "10.1.0.3/24"
    assert f"a: {P0} is one of 3 ports in the subnet 10.1.0.0/24" in refusal(facts)


def test_crossed_pcie_halves():
    facts = facts_for(RING)
    first, second = facts["a"]["ports"][P0], facts["a"]["ports"][P0_SECOND]
    first["ipv4"], second["ipv4"] = second["ipv4"], first["ipv4"]
    assert "the PCIe halves are crossed" in refusal(facts)


def test_halves_that_lead_to_different_hosts():
    facts = facts_for(RING)
    first, second = facts["a"]["ports"][P0], facts["a"]["ports"][P1]
    first["ipv4"], second["ipv4"] = second["ipv4"], first["ipv4"]
    assert "and the other PCIe half of its port reaches" in refusal(facts)


@pytest.mark.parametrize(
    ("cables", "cause"),
    [
        (["a0-b1", "b0-a1", "c0-d1", "d0-c1"], "two separate loops: a, b and c, d"),
        (RING[:3], "a, d: The cables make an open chain"),
        (["a0-b1", "b0-c1"], "a, c: The cables make an open chain"),
        (ring_of("abcdefghi"), "a ring has at most 8"),
        ([*ring_of("abc"), *ring_of("def")], "two separate loops: a, b, c and d, e, f"),
        (ring_of("abcdef")[:-1], "a, f: The cables make an open chain"),
        (["a0-b0-c0", "d0-a1"], "d: It has no port in 10.1.0.0/24"),
    ],
)
def test_other_shapes_are_refused(cables, cause):
    assert cause in refusal(facts_for(cables))


@pytest.mark.parametrize(
    ("ranks", "cause"),
    [
        ("abcd", "rank_order is not a list"),
        (["a"], "2 to 254 hosts"),
        (["a"] * 100_000, "2 to 254 hosts"),
        ([*"abcda"], "a: It is in rank_order twice"),
        ([*"abcde"], "e: It has no facts"),
        ([*"abc", False], "Quote it"),
    ],
)
def test_a_bad_rank_order(ranks, cause):
    with pytest.raises(Refusal, match=cause):
        mesh_plan(facts_for(RING), ranks)


def test_the_management_interface_is_no_port_of_a_ring_of_four():
    facts = facts_for(RING)
    facts["a"]["management_netdev"], facts["b"]["management_netdev"] = P0, None
    assert f"a: {P0} is the management interface" in refusal(facts)
    assert "b: It has no management_netdev" in refusal(facts)


def without_a_card(facts):
    for host in facts.values():
        for port in host["ports"].values():
            port |= {"gid_index": port["gid_index"] and 1, "tc_offload": False, "steering_mode": None}
    return facts


def test_software_mode_has_the_same_rules_and_is_never_chosen_silently():
    hardware, facts = plan(facts_for(RING))["hosts"]["a"], without_a_card(facts_for(RING))
    assert "set roce_mesh_offload: false" in refusal(facts)
    software = plan(facts, offload=False)["hosts"]["a"]
    assert [rule["argv"] for rule in software["rules"]] == [
        [word for word in rule["argv"] if word != "skip_sw"] for rule in hardware["rules"]
    ]
    assert [word_after(marker["argv"], "type", "set") for marker in software["markers"]] == ["0x88b5"] * 2


@pytest.mark.parametrize(
    ("cables", "shape", "devices", "by_subnet"),
    [
        (["a0-b0"], "pair", "rocep1s0f0,roceP2p1s0f0", False),
        (["a1-b0"], "pair", "rocep1s0f1,roceP2p1s0f1", False),
        (["a0-b0", "a1-b1"], "pair", "rocep1s0f0,rocep1s0f1,roceP2p1s0f0,roceP2p1s0f1", False),
        (["a0-b1", "a1-b0"], "pair", "rocep1s0f0,rocep1s0f1,roceP2p1s0f0,roceP2p1s0f1", True),
        (["a0-b1", "b0-c1", "c0-a1"], "ring", "rocep1s0f0,rocep1s0f1,roceP2p1s0f0,roceP2p1s0f1", True),
        (["a1-b0-c0"], "switch", "rocep1s0f1,roceP2p1s0f1", False),
        (["a0-b0-c0-d0-e0-f0"], "switch", "rocep1s0f0,roceP2p1s0f0", False),
    ],
)
def test_shapes_without_relays(cables, shape, devices, by_subnet):
    planned = plan(without_a_card(facts_for(cables)))
    assert (planned["shape"], planned["fabric"], planned["env"]) == (shape, None, {})
    assert not any(host[key] for host in planned["hosts"].values() for key in ("routes", "rules", "markers"))
    variables = planned["hosts"]["a"]["env"]
    assert (variables["NCCL_IB_HCA"], variables["NCCL_IB_GID_INDEX"]) == (devices, "1")
    assert ("NCCL_IB_SUBNET_AWARE_ROUTING" in variables) == by_subnet
    assert ("NCCL_ALGO" in variables) == (shape == "ring")


@pytest.mark.parametrize("prefix", [24, 30, 31])
def test_nccl_on_a_ring_of_four(prefix):
    planned = plan(facts_for(RING, prefix))
    expected = {
        **dict.fromkeys(("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"), "enP7s7"),
        **{"NCCL_IB_GID_INDEX": "3", "NCCL_IB_SUBNET_PREFIX_LEN": str(prefix), "MESHFLEET_RANK": "2"},
        **planned["env"],
    }
    assert expected.items() <= planned["hosts"]["c"]["env"].items()


def test_one_unreadable_queue_gives_the_small_cap():
    facts = facts_for(RING)
    facts["d"]["ports"][P1]["hairpin_queue_size"] = None
    assert plan(facts)["env"]["SGLANG_ROCE_MAX_SIZE"] == "81920"


def test_a_device_whose_name_starts_another_is_matched_exactly():
    facts = facts_for(["a0-b0"])
    for port, name in zip(facts["a"]["ports"].values(), ("mlx5_1", "mlx5_10", "mlx5_2", "mlx5_3")):
        port["rdma_device"] = name
    assert plan(facts)["hosts"]["a"]["env"]["NCCL_IB_HCA"] == "=mlx5_1,mlx5_2"


def test_the_written_files_load_in_a_shell():
    planned = plan(facts_for(RING))
    written, variables = files.of(planned), planned["hosts"]["a"]["env"]
    for name in ("up.sh", "down.sh"):
        subprocess.run(["sh", "-n"], input=written[f"hosts/a/{name}"], text=True, check=True)
    assert written["hosts/a/up.sh"].count("--source-port 65535 --replacement-ethertype 0x88b5") == 2
    loaded = subprocess.check_output(["sh", "-ec", envfiles.for_shell(variables) + "env"], env={}, text=True)
    assert set(written["hosts/a/roce.env"].splitlines()[1:]) <= set(loaded.splitlines())
