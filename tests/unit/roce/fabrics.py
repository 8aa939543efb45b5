"""Made-up fabrics, as facts and as the surveys that the role gathers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import (
    Count,
    Measured,
    MeshPlan,
    Observed,
    Probed,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.variables import Variables
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal, refuse_any
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import (
    collective,
    filters,
    plan,
    proof,
    report,
    settings,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce.surveys import Surveyed
from tests.unit.roce.recorded_spark import FUNCTIONS

CASES = sorted(Path(__file__).with_name("cases").glob("*.json"))
# Each end is a host's letter and its physical port.
RING = ["a0-b1", "b0-c1", "c0-d1", "d0-a1"]
NETDEVS = list(FUNCTIONS)
P0, P1, P0_SECOND, P1_SECOND = NETDEVS
VARIABLES = {
    "group": "roce_ring",
    "link_timeout": 30,
    "state": "present",
    "network": "10.222.0.0/16",
    "offload": True,
    "relays": True,
    "take_over": False,
    "environment": {},
    "verify_backend": "nccl",
    **dict.fromkeys(("mtu", "verify_python")),
    "ports": {},
    **dict.fromkeys(("management_netdev", "marker", "nccl_library", "verify_min_gbps")),
    "undo_timeout": 120,
    "verify_port": 18600,
    "verify_timeout": 20,
}


def case(number=0):
    return json.loads(CASES[number].read_text())


def ring_of(order, forward=None):
    """The cables through these hosts. `forward` has each one's port to the next."""
    ends = [*zip(order, forward or [0] * len(order))]
    return [f"{a}{out}-{b}{1 - onward}" for (a, out), (b, onward) in zip(ends, [*ends[1:], ends[0]])]


def halves(cable, function):
    return [(end[0], NETDEVS[2 * function + int(end[1])]) for end in cable.split("-")]


def facts_for(cables, prefix=24):
    """Tuned and addressed."""
    hosts = sorted({end[0] for cable in cables for end in cable.split("-")})
    facts = {host: {"management_netdev": "enP7s7", "ports": {}} for host in hosts}
    for number, host in enumerate(hosts):
        for index, (netdev, (device, pci)) in enumerate(FUNCTIONS.items()):
            facts[host]["ports"][netdev] = {
                **{"rdma_device": device, "pci": pci, "port": index % 2, "function": index // 2},
                **{"state": "down", "mac": f"02:00:00:00:{number:02x}:{index + 1:02x}", "mtu": 1500},
                **{"ipv4": None, "gid_index": None, "tc_offload": True, "steering_mode": "hmfs"},
                "hairpin_queue_size": 8192,
            }
    for number, cable in enumerate(cables):
        for function in (0, 1):
            for place, (host, netdev) in enumerate(halves(cable, function)):
                ipv4 = f"10.1.{2 * number + function}.{place + (prefix < 31)}/{prefix}"
                facts[host]["ports"][netdev] |= {"state": "up", "mtu": 9000, "ipv4": ipv4, "gid_index": 3}
    return facts


def surveys_for(cables, *, addressed=False, **variables):
    hosts = {}
    for host, cx7 in (facts := facts_for(cables)).items():
        for port in cx7["ports"].values():
            if not addressed:
                port |= {"ipv4": None, "gid_index": None, "mtu": 1500}
            port |= {
                "settled_gid_index": port["gid_index"],
                "connectx": True,
                "enabled": True,
                "trust": "pcp",
            }
            port |= {"tc_offload_fixed": False, "hairpin_num_queues": 4, "speed_mbps": 200000}
            port |= dict.fromkeys(("rx_out_of_buffer", "out_of_sequence", "packet_seq_err"), 0)
        seen = Observed(
            facts=filters.host_facts(cx7),
            probed={},
            addresses={},
            plan=MeshPlan(),
            claims={netdev: [] for netdev in NETDEVS},
            has_manager=True,
            ipv4={"enP7s7": [f"192.0.2.{ord(host)}/24"]},
            networks=["192.0.2.0/24"],
            users=[],
            hand_installed=False,
            nccl_patched=None,
        )
        hosts[host] = Surveyed(settings.read(Variables("roce_mesh", VARIABLES | variables)), seen)
    for cable in cables:
        ports = [*halves(cable, 0), *halves(cable, 1)]
        for host, netdev in ports:
            heard = [facts[far]["ports"][name]["mac"] for far, name in ports if (far, name) != (host, netdev)]
            hosts[host].seen.probed[netdev] = Probed(heard, flaps=0)
    return hosts


def update(hosts, host, **observed):
    hosts[host] = replace(hosts[host], seen=replace(hosts[host].seen, **observed))


def port_of(hosts, host, netdev):
    return hosts[host].seen.facts.ports[netdev]


def update_port(hosts, host, netdev, **facts):
    hosts[host].seen.facts.ports[netdev] = replace(port_of(hosts, host, netdev), **facts)


def plan_run(hosts, **options):
    """It raises what the step `review` would."""
    planned = plan.plan(hosts, **{"missing": [], "tuned": {}, "check_mode": False} | options)
    refuse_any(planned.problems)
    return planned


def refusal(hosts, **options):
    with pytest.raises(Refusal) as caught:
        plan_run(hosts, **options)
    return str(caught.value)


def applied(planned, hosts):
    """The surveys of hosts that hold a plan."""
    for name, wanted in planned.desired.items():
        update(hosts, name, plan=wanted.mesh, addresses=wanted.addresses)
        for netdev, entry in wanted.mesh.ports.items():
            gid = {"gid_index": entry.gid_index, "settled_gid_index": entry.gid_index}
            update_port(hosts, name, netdev, ipv4=entry.ipv4, mtu=entry.mtu, **gid)
            hosts[name].seen.networks.append(entry.ipv4.rpartition(".")[0] + ".0/24")
    return hosts


def converged(cables, **variables):
    return applied(plan_run(surveys_for(cables, **variables)), surveys_for(cables, **variables))


def cut(hosts, cable):
    for host, netdev in (*halves(cable, 0), *halves(cable, 1)):
        update_port(hosts, host, netdev, state="down", ipv4=None, gid_index=None, settled_gid_index=None)
        del hosts[host].seen.probed[netdev]
    return hosts


def verified(hosts, results=None, counters=None):
    """The report of a verify.yml in which all goes well, but for these paths' results and rules' counters."""
    measured = {trial.name: Measured(8.4, 213.05) for trial in proof.trials(hosts)} | (results or {})
    after = {}
    for name, host in hosts.items():
        prefs = [rule[9] for rule in host.seen.plan.rules]
        counted = {pref: (counters or {}).get(pref, Count(packets=500, software=0)) for pref in prefs}
        after[name] = {pref: count for pref, count in counted.items() if count}
    return report.proof(hosts, [], proof.Traffic(measured, {}, after), [], collective.Outcome())


def causes(found):
    return [f"{problem.host}: {problem.cause}" for problem in found.problems]
