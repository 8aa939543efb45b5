"""One host's roce_mesh_* variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network
from pathlib import Path

from ...module_utils._host.problem import Problem
from ...module_utils._roce import sysfs
from ...module_utils._roce.contract import Setup
from .._fleet.variables import Variables
from .._problems import HostProblem, refuse_any
from .environment import RANK
from .ports import LEAST_MTU, NAME

FILES = Path(__file__).parents[3] / "roles/roce_mesh/files"
MARKER_SOURCE = FILES / "marker.c"
FOR_THE_WHOLE_FABRIC = ("offload", "relays", "network", "mtu", "verify_port", "verify_backend")


@dataclass(frozen=True)
class Settings:
    state: str
    group: str
    setup: Setup
    network: IPv4Network
    mtu: int | None
    take_over: bool
    relays: bool
    offload: bool
    environment: dict[str, str]
    management_netdev: str | None
    link_timeout: int
    verify_port: int
    verify_timeout: int
    verify_min_gbps: float | None
    verify_python: str | None
    verify_backend: str


def read(variables: Variables) -> Settings:
    variables.convert("network", _network)
    variables.convert("ports", sysfs.read_places)
    variables.within("mtu", LEAST_MTU, 9978)
    _check_environment(variables)
    variables.within("link_timeout", 0, 300)
    variables.within("undo_timeout", 10, 3600)
    variables.within("verify_timeout", 1, 600)
    variables.within("verify_port", 1024, 60000)
    variables.absolute_path("nccl_library")
    # systemd takes no program whose path has a quote or a backslash.
    for name in ("marker", "verify_python"):
        if variables[name] and not re.fullmatch(r"""/[^"'\\\x00-\x1f\x7f]*""", variables[name]):
            remedy = "Give the program's absolute path, without quotes or backslashes in it."
            variables.refuse_value(name, remedy)
    if variables["management_netdev"] and not re.fullmatch(NAME, variables["management_netdev"]):
        variables.refuse_value("management_netdev", "Give an interface's name, like enP7s7.")
    if variables["state"] == "absent":
        # The library may be gone already.
        variables["nccl_library"] = None
    setup = variables.build(Setup, marker_source=MARKER_SOURCE.read_text(encoding="utf-8"))
    return variables.build(Settings, setup=setup)


def check_agreement(by_host: Mapping[str, Settings]) -> None:
    staying = [(host, own) for host, own in by_host.items() if own.state == "present"]
    refuse_any(
        HostProblem(
            host,
            f"Its roce_mesh_{name} is {getattr(own, name)}, and {first}'s is {getattr(expected, name)}.",
            "Set it once, for the whole group.",
        )
        for first, expected in staying[:1]
        for host, own in staying[1:]
        for name in FOR_THE_WHOLE_FABRIC
        if getattr(own, name) != getattr(expected, name)
    )


def _check_environment(variables: Variables) -> None:
    # NCCL's settings are mostly whole numbers, which nobody expects to quote.
    variables["environment"] = {
        name: str(value) if isinstance(value, int) and not isinstance(value, bool) else value
        for name, value in variables["environment"].items()
    }
    variables.environment("environment")
    for name, value in variables["environment"].items():
        where = f"roce_mesh_environment.{name}"
        if name == RANK:
            variables.refuse(f"{where} is set.", "Leave it out. Ranks follow the inventory and the cables.")
        elif isinstance(value, str) and re.search(r"""["'\\\x01-\x1f\x7f]|^ | $""", value):
            cause = f"{where} has a quote, a backslash, a control character, or a space at one end."
            variables.refuse(cause, "Take that out: Docker and systemd would read roce.env differently.")


def _network(text: str) -> IPv4Network:
    problem = Problem(
        f"roce_mesh_network is {text!r}.",
        "Give a private IPv4 network by its first address, like 10.222.0.0/16.",
    )
    try:
        pool = IPv4Network(text.strip())
    except ValueError:
        raise problem from None
    is_special = pool.is_loopback or pool.is_link_local or pool.is_reserved
    if (
        is_special
        or pool.network_address.is_unspecified
        or not (pool.is_private and 8 <= pool.prefixlen <= 30)
    ):
        raise problem
    return pool
