"""Made-up hosts for Ray's planner."""

from dataclasses import replace

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator, Compute
from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import TAILNET, Address
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import probes
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.contract import (
    Cluster,
    LivingNode,
    Observed,
    Preview,
    Setup,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.node import Roster
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.nodes import Host
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.plan import plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray.settings import Settings

GIB = 1 << 30
RTX, APU = Accelerator("nvidia", "RTX", GIB, False, GIB), Accelerator("amd", "APU", GIB, True, 0)
SETUP = Setup("2.61.0", "3.12", None, [], True, [])
DEFAULTS = Settings(
    **dict.fromkeys(("home", "node_address", "num_cpus", "num_gpus", "memory", "object_store_memory")),
    **dict.fromkeys(("embedded", "rotate_token", "interrupt_work"), False),
    **dict.fromkeys(("start_timeout", "idle_timeout", "verify_timeout"), 60),
    state="present",
    head_group="ray_head",
    worker_group="ray_workers",
    setup=SETUP,
    use_tailnet=True,
    labels={},
    chosen_gpus={},
    resources={},
    port=6379,
    dashboard_port=8265,
    port_base=20400,
    max_actors=64,
    log_limit=GIB,
)


def lan(address, interface="eth0", is_default=True):
    return Address(address, interface, is_default)


def host(number, cpus=4, gibibytes=8, gpus=(), tool="ok", machine=None, seen=None, **settings):
    compute = Compute(cpus, int(gibibytes * GIB), list(gpus), tool, [])
    end = f"{number // 256}.{number % 256}"
    addresses = [lan(f"192.168.{end}"), Address(f"100.64.{end}", TAILNET)]
    observed = Observed(
        **dict.fromkeys(("node", "previous_node", "token_sha256")),
        machine=replace(Machine(addresses, [], {}, None, True, []), **machine or {}),
        shm_bytes=compute.memory_bytes // 2,
        is_active=False,
        is_serving=False,
        roster=Roster(),
        roster_digest="",
        log_hint="log",
        compute=compute,
    )
    return Host(replace(DEFAULTS, **settings), replace(observed, **seen or {}))


def planned(head_seen=None, absent=(), check_mode=False, **hosts):
    head_seen = hosts["head"].seen if "head" in hosts else head_seen
    return plan(hosts, head="head", head_seen=head_seen, absent=set(absent), check_mode=check_mode)


def node(result, name):
    return result.desired[name].node


def converged(names):
    """Each host, as it is observed once it runs its plan. The first must be named head."""
    hosts = {name: host(number) for number, name in enumerate(names, 1)}
    first, amounts = planned(**hosts), {"cpus": 4, "gpus": 0, "memory_bytes": 4 * GIB}
    living = [
        LivingNode(name, address, {}, amounts, amounts) for name, address in first.roster.members.items()
    ]
    cluster, digest = Cluster(living, first.roster.members, {}, None, "", "", "log"), first.roster.digest()
    for name, desired in first.desired.items():
        tried = [replace(one, outcome="open", source=desired.node.address) for one in probes.targets(desired)]
        seen = replace(
            hosts[name].seen,
            node=desired.node,
            is_active=True,
            is_serving=True,
            roster=first.roster if name == "head" else Roster(),
            roster_digest=digest,
            token_sha256="0",
            preview=Preview([], False, False, tried, cluster if name == "head" else None),
        )
        hosts[name] = replace(hosts[name], seen=seen)
    return hosts
