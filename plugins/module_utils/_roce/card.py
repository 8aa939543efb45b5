"""A port's settings and counters, as ethtool, devlink and mlnx_qos give them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from .._host.host import NOT_FOUND
from .sysfs import Port, number

# In force after every boot.
DEFAULT_QUEUE_SIZE = 1024


class Unknown(Exception):
    """A value cannot be read, and why."""


def offload(port: Port) -> bool:
    return _offload_line(port).startswith("on")


def offload_is_fixed(port: Port) -> bool:
    return "[fixed]" in _offload_line(port)


def buffer_drops(port: Port) -> int:
    return int(_search(port, r"^\s*rx_out_of_buffer: (\d+)", "ethtool", "-S", port.netdev))


def roce_mtu(port: Port) -> int:
    return int(_search(port, r"active_mtu:\s*(\d+)", "ibv_devinfo", "-d", port.rdma_device))


def trust(port: Port) -> str:
    _need_connectx(port)
    return _search(port, r"trust state: (\w+)", "mlnx_qos", "-i", port.netdev)


def eswitch_mode(port: Port) -> str:
    return str(_devlink(port, ["dev", "eswitch", "show"], [], lambda device: device["mode"]))


def steering_mode(port: Port) -> str:
    return str(parameter(port, "flow_steering_mode"))


def parameter(port: Port, name: str) -> Any:
    return _devlink(
        port, ["dev", "param", "show"], ["name", name], lambda rows: rows[0]["values"][0]["value"]
    )


def queue_size(port: Port) -> int:
    """The size in force. devlink also shows one that waits for a reload."""
    shown = number(str(parameter(port, "hairpin_queue_size")))
    reloads, failed = _devlink(
        port,
        ["-s", "dev", "show"],
        [],
        lambda device: (
            device["stats"]["reload"]["driver_reinit"]["unspecified"],
            device.get("reload_failed"),
        ),
    )
    if failed or shown is None:
        raise Unknown("the last driver reload failed" if failed else "devlink shows no size")
    return shown if reloads else DEFAULT_QUEUE_SIZE


def or_none(read: Callable[[Port], Any], port: Port) -> Any:
    try:
        return read(port)
    except Unknown:
        return None


def _offload_line(port: Port) -> str:
    return _search(port, r"^hw-tc-offload: (.*)", "ethtool", "-k", port.netdev)


def _need_connectx(port: Port) -> None:
    if not port.is_connectx:
        raise Unknown("not a ConnectX port")


def _devlink(port: Port, verb: list[str], more: list[str], pick: Callable[[Any], Any]) -> Any:
    _need_connectx(port)
    handle = f"pci/{port.pci}"
    output = _output(port, "devlink", "-j", *verb, handle, *more)
    try:
        (section,) = json.loads(output).values()
        return pick(section[handle])
    except (ValueError, LookupError):
        raise Unknown(f"devlink {' '.join([*verb, *more])} does not show it") from None


def _search(port: Port, pattern: str, *argv: str) -> str:
    if found := re.search(pattern, _output(port, *argv), re.MULTILINE):
        return found[1]
    raise Unknown(f"{argv[0]} does not show it")


def _output(port: Port, *argv: str) -> str:
    # A driver that is stuck in a reload holds these tools too.
    done = port.host.run(argv, timeout=20)
    if not done.ok:
        raise Unknown(f"{argv[0]} is not installed" if done.status == NOT_FOUND else done.complaint)
    return done.stdout
