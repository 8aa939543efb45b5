"""Made-up hosts and a made-up model for the planner."""

from dataclasses import replace

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator, Compute
from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import TAILNET, Address
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import toolkit
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import (
    Measured,
    Observed,
    Resources,
    Setup,
    Toolkit,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import Device, Model, Shard
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.member import Member
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.plan import Planner
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.settings import Settings

GIB = 2**30
MODEL = Model("k", "m", ["/m"], [Shard("/m", 1)], [GIB] * 40, GIB, GIB, 0, 4096, None)
SETTINGS = Settings(
    state="present",
    group="llm",
    setup=Setup("auto", None, {}),
    model=None,
    name=None,
    context=4096,
    parallel=1,
    objective="latency",
    split={},
    memory={},
    headroom=GIB,
    threads=None,
    source=None,
    cmake_options=[],
    address=None,
    port=8080,
    rpc_port=20300,
    remeasure=False,
    idle_timeout=300,
    interrupt_work=False,
    start_timeout=1800,
)


def card(size, kind="nvidia", unified=False):
    return Accelerator(kind, kind, size * GIB, unified, 0 if unified else size * GIB)


def observed(number, node=None, *, machine=None, **seen):
    found = Machine([Address(f"100.64.0.{number}", TAILNET)], [], {}, None, True, [])
    return replace(Observed(replace(found, **(machine or {})), node, bool(node), is_led=False), **seen)


def member(name, ram, *gpus, settings=None, resources=None, **seen):
    """Its address ends in the length of its name."""
    compute = Compute(8, ram * GIB, list(gpus), "ok", [])
    accelerator = toolkit.choose("auto", compute)
    found = Resources(compute, ram * GIB, {}, [], accelerator, Toolkit(), [accelerator])
    own = replace(SETTINGS, **(settings or {}))
    return Member(name, own, observed(len(name), **seen), replace(found, **(resources or {})))


def planner(*members):
    return Planner(list(members), MODEL, "source", check_mode=False)


def measured(gib, version="1", round_trips=None):
    return Measured(version, {"CPU": Device("CPU", "RAM", gib * GIB, gib * GIB, 1e10)}, round_trips or {})


def three_hosts():
    """The plan in which a leads bb and ccc."""
    leader = member("a", 32, settings={"split": {"a": 10, "bb": 10, "ccc": 20}})
    hosts = [leader, member("bb", 32), member("ccc", 32)]
    return planner(*hosts).plan({one.name: measured(32) for one in hosts})
