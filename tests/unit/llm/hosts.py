"""Made-up hosts and made-up models for the planner."""

from dataclasses import replace

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator, Compute
from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import TAILNET, Address
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import toolkit
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import (
    Found,
    Measured,
    Observed,
    Resources,
    Setup,
    Toolkit,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.state import READY, State
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import Device, Model, Shard
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import (
    Holdings,
    ModelSource,
    Snapshot,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.inventory import Members
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import entries, plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.member import Member
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.plan import Planner
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.settings import Settings
from tests.unit.llm.hf_models import MODELS

GIB = 2**30
MODEL = Model("k", "m", ["/m"], [Shard("/m", 1)], [GIB] * 40, GIB, GIB, 0, 4096, None)
SETTINGS = Settings(
    state="present",
    group="llm",
    setup=Setup("auto", None, {}),
    model=ModelSource("/m", on_host=True),
    models={},
    name=None,
    context=None,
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
    hub_url="https://hub.example",
    hub_cache=None,
    remeasure=False,
    update=False,
    prune=False,
    idle_timeout=300,
    interrupt_work=False,
    start_timeout=1800,
    probe_timeout=None,
)


def card(size, kind="nvidia", unified=False):
    return Accelerator(kind, kind, size * GIB, unified, 0 if unified else size * GIB)


def found(node, record=None, phase=READY, **others):
    return replace(Found(node, record, State(phase, loads=1), is_led=False, loaded={}), **others)


def observed(number, parts=None, *, machine=None, **seen):
    own = Machine([Address(f"100.64.0.{number}", TAILNET)], [], {}, None, True, [])
    return replace(Observed(replace(own, **(machine or {})), parts or {}, None, {}), **seen)


def member(name, ram, *gpus, settings=None, resources=None, **seen):
    """Its address ends in the length of its name."""
    compute = Compute(8, ram * GIB, list(gpus), "ok", [])
    accelerator = toolkit.choose("auto", compute)
    holdings = Holdings(runtime="docker")
    has = Resources(compute, ram * GIB, {}, None, [], [], holdings, accelerator, Toolkit(), [accelerator])
    own = replace(SETTINGS, **(settings or {}))
    return Member(name, own, observed(len(name), **seen), replace(has, **(resources or {})))


def read(entry):
    """A repository is one of MODELS, and a GGUF called N.gguf has N layers of 1 GiB."""
    place = entry.source.place
    if entry.engine == "llama.cpp":
        return (
            MODEL
            if place == "/m"
            else replace(MODEL, key=place, layer_bytes=[GIB] * int(place.split(".")[0]))
        )
    config, size = MODELS[place.split("/")[4]]
    return Snapshot(
        place, "c" * 40, {"model.safetensors": Shard(f"/store/{size}", size, url=place)}, config, size
    )


def planner(*members, models=None, untouched=()):
    leader = members[0]
    group = Members([one.name for one in members], set())
    settings = replace(leader.settings, models=models, parallel=None) if models else leader.settings
    wanted = entries.read(leader.name, settings, group, None).by_slug
    records = plan.records({one.name: one.seen for one in members})
    contents = {slug: read(entry) for slug, entry in wanted.items()}
    return Planner(
        {one.name: one for one in members}, wanted, contents, set(untouched), records, "source", False
    )


def planned(*members, fresh=None, **options):
    return planner(*members, **options).plan(fresh or {}, {})


def running(members, deployed):
    """The hosts, once they run that plan."""

    def parts(host):
        return {slug: found(part.node, part.record) for slug, part in deployed.desired[host].parts.items()}

    return [
        replace(one, seen=replace(one.seen, parts=parts(one.name), room=deployed.desired[one.name].room))
        for one in members
    ]


def measured(gib, version="1", round_trips=None):
    return Measured(version, {"CPU": Device("CPU", "RAM", gib * GIB, gib * GIB, 1e10)}, round_trips or {})


def three_hosts():
    """The plan of the short form in which a leads bb and ccc."""
    leader = member("a", 32, settings={"split": {"a": 10, "bb": 10, "ccc": 20}})
    hosts = [leader, member("bb", 32), member("ccc", 32)]
    return planned(*hosts, fresh={one.name: measured(32) for one in hosts})
