"""`meshfleet top`: this host as it measures itself, and for a user of the cluster the others as Ray does."""

from __future__ import annotations

import argparse
import os
import socket
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from .._batch import overview
from .._batch.glance import Listings, glance
from .._compute import load
from .._host import pause
from .._host.host import Host
from .._host.problem import Problem
from .._llm import published as models
from .._ray import local, occupancy
from . import top_text

EXAMPLES = """
meshfleet top                How busy is each host, and who has reserved what?
watch meshfleet top          The same, again and again
"""
Item = dict[str, Any]

show = top_text.show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def collect(arguments: argparse.Namespace) -> dict[str, Any]:
    # First and alone, or it would measure our own work.
    measured = asdict(load.measure(Host()))
    (name, others, notes), ranks = _cluster(), models.ranks()
    name = name or next((rank.host for rank in ranks if rank.host), socket.gethostname())
    own = others.pop(name, None) or _item(name, "up")
    own.update(state="paused" if pause.is_paused() else "up", load=measured, measured_by="host")
    own["reserved"] += [*(_model(rank) for rank in ranks if rank.holds_memory), *_local_jobs()]
    return {"hosts": [own, *(others[host] for host in sorted(others))], "notes": notes}


def merge(by_host: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Each host's own figures. Ray's fill in for one that has not answered, or cannot ask Ray itself."""
    from_ray = {one["host"]: one for data in by_host.values() for one in data["hosts"] if one["ray"]}
    hosts = {one["host"]: one for data in by_host.values() for one in data["hosts"][1:]} | from_ray
    for name, data in by_host.items():
        own = data["hosts"][0]
        hosts.pop(own["host"], None)
        if not own["ray"] and name in from_ray:
            reserved = [*from_ray[name]["reserved"], *own["reserved"]]
            own = {**own, "ray": from_ray[name]["ray"], "reserved": reserved}
        hosts[name] = {**own, "host": name}
    notes = [] if from_ray else [note for data in by_host.values() for note in data["notes"]]
    return {"hosts": [hosts[name] for name in sorted(hosts)], "notes": list(dict.fromkeys(notes))}


def _item(host: str, state: str) -> Item:
    return {"host": host, "state": state, "load": None, "measured_by": None, "ray": None, "reserved": []}


def _cluster() -> tuple[str | None, dict[str, Item], list[str]]:
    """This host's name in it, its hosts, and why there are none."""
    layout = local.find()
    if layout and not os.access(layout.state, os.X_OK):
        return None, {}, ["You may not use the cluster, so this shows nothing of Ray. See ray_users."]
    if not layout or not (node := layout.stored_node()):
        return None, {}, []
    try:
        living = occupancy.hosts(occupancy.ask(layout, node))
    except Problem as problem:
        return node.name, {}, [f"This shows nothing of Ray. {problem.cause} {problem.remedy}"]
    hosts = {name: _item(name, "missing") for name in layout.stored_roster().members}
    for name, one in living.items():
        hosts[name] = _item(name, "paused" if one["is_paused"] else "up")
        hosts[name].update(load=one["load"], measured_by=one["load"] and "ray")
        hosts[name].update(ray=one["offers"], reserved=one["reserved"])
    return node.name, hosts, []


def _model(rank: models.Rank) -> Item:
    sizes = {"memory_bytes": rank.memory_bytes, "gpu_memory_bytes": rank.gpu_memory_bytes}
    return {"kind": "model", "name": rank.name, "cpus": 0, "gpus": 0, **sizes}


def _local_jobs() -> Iterator[Item]:
    """This account's. `meshfleet jobs` explains one that cannot be read."""
    for one in overview.listed():
        if one.job and one.scheduler == "local":
            try:
                running = glance(one.folder, one.job, Listings()).progress().running
            except (OSError, Problem):
                continue
            if running:
                amounts = {key: running * getattr(one.job, key) for key in ("cpus", "gpus", "memory_bytes")}
                yield {"kind": "local job", "name": one.name, **amounts}
