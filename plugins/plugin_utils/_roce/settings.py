"""The role's variables, checked before any host is touched."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .._problems import HostProblem, refuse_any
from .ports import NAME

Values = Mapping[str, Any]
FOR_THE_WHOLE_FABRIC = ("offload", "network", "verify_port")
RANGES = {
    "link_timeout": (0, 300),
    "undo_timeout": (10, 3600),
    "verify_timeout": (1, 600),
    "verify_port": (1024, 60000),
}


def check(host: str, values: Values) -> None:
    refuse_any(
        HostProblem(host, f"roce_mesh_{name} is {values[name]!r}.", remedy) for name, remedy in _wrong(values)
    )


def network(values: Values) -> ipaddress.IPv4Network:
    return ipaddress.IPv4Network(values["network"].strip())


def check_agreement(by_host: Mapping[str, Values]) -> None:
    (first, expected), *others = by_host.items()
    refuse_any(
        HostProblem(
            host,
            f"Its roce_mesh_{name} is {values[name]}, and {first}'s is {expected[name]}.",
            "Set it once, for the whole group.",
        )
        for host, values in others
        for name in FOR_THE_WHOLE_FABRIC
        if values[name] != expected[name]
    )


def _wrong(values: Values) -> Iterator[tuple[str, str]]:
    try:
        pool = network(values)
        usable = pool.is_private and not (pool.is_loopback or pool.is_link_local or pool.is_reserved)
        usable = usable and 8 <= pool.prefixlen <= 30 and not pool.network_address.is_unspecified
    except ValueError:
        usable = False
    if not usable:
        yield "network", "Give a private IPv4 network by its first address, like 10.222.0.0/16."
    for name, (least, most) in RANGES.items():
        if not least <= values[name] <= most:
            yield name, f"Give a number from {least} to {most}."
    # systemd takes no program whose path has a quote or a backslash.
    if values["marker"] and not re.fullmatch(r"""/[^"'\\\x00-\x1f\x7f]*""", values["marker"]):
        yield "marker", "Give the program's absolute path, without quotes or backslashes in it."
    if values["nccl_library"] and not values["nccl_library"].startswith("/"):
        yield "nccl_library", "Give the library's absolute path."
    if values["management_netdev"] and not re.fullmatch(NAME, values["management_netdev"]):
        yield "management_netdev", "Give an interface's name, like enP7s7."
