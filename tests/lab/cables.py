"""Cables between virtual Sparks. An end is written HOST:PORT, as in spark1:0.

A cable is a bridge that holds both PCIe halves of each end, so each half hears both halves at the far end.
With more than two ends, it is a switch.
"""

from pathlib import Path

from . import sparks
from .layout import ALL_SPARKS, SPARK_PORTS
from .shell import run

# Against the hosts' order, and with spark3 the other way round.
SHUFFLED_RING = ["spark1:0-spark3:0", "spark3:1-spark4:1", "spark4:0-spark2:1", "spark2:0-spark1:1"]


def lay(cables):
    """Replace all cables."""
    for name in sparks.running():
        for port in SPARK_PORTS:
            sparks.set_carrier(name, port, False)
            run("ip", "link", "set", sparks.tap(name, port), "nomaster")
    for number, cable in enumerate(cables):
        bridge = f"cable{number}"
        settings = Path("/proc/sys/net/ipv6/conf", bridge)
        if not settings.exists():
            run("ip", "link", "add", bridge, "type", "bridge", "mcast_snooping", "0")
            (settings / "disable_ipv6").write_text("1")
            run("ip", "link", "set", bridge, "up")
        for name, port in _halves(cable):
            run("ip", "link", "set", sparks.tap(name, port), "master", bridge)
        mend(cable)


def cut(cable):
    for name, port in _halves(cable):
        sparks.set_carrier(name, port, False)


def mend(cable):
    for name, port in _halves(cable):
        sparks.set_carrier(name, port, True)


def set_mtu(cable, mtu):
    """As on a switch's ports. Larger frames are dropped without a word."""
    for name, port in _halves(cable):
        run("ip", "link", "set", sparks.tap(name, port), "mtu", str(mtu))


def _halves(cable):
    ends = (end.split(":") for end in cable.split("-"))
    return [
        (ALL_SPARKS[name].name, port)
        for name, number in ends
        for port in SPARK_PORTS
        if port.port == int(number)
    ]
