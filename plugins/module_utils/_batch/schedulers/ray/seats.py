"""When one more of our drivers may connect to Ray on this host.

Each takes one of the node's worker ports, and so does each worker that serves it. Ray ends a driver for which
it has no port, and keeps a task waiting in silence.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator

from ...._host import network
from ...._host.host import Host
from ...locks import wait_on_host
from . import offers

# The driver, the workers of its calls that use no CPU, and those that Ray starts ahead for it.
PORTS_A_DRIVER = 4
# Running points, and as many workers that Ray keeps idle.
PORTS_A_CPU = 2


class Seats:
    def __init__(self, give_up: Callable[[], bool]) -> None:
        """`give_up` is asked while there is no room."""
        node = offers.stored("node.json")["node"]
        self._ports = range(node["ports"]["first_worker"], node["ports"]["last_worker"] + 1)
        self._count = max(1, (len(self._ports) - PORTS_A_CPU * node["cpus"]) // PORTS_A_DRIVER)
        self._give_up = give_up

    def seat(self) -> contextlib.AbstractContextManager[object]:
        """For as long as the driver is connected."""
        return self._take([f"seat-{number}" for number in range(self._count)])

    @contextlib.contextmanager
    def connecting(self) -> Iterator[None]:
        """One at a time. The last driver's workers, or the user's own, may still have the seat's ports."""
        with self._take(["connecting"]):
            while self._free_ports() < min(PORTS_A_DRIVER, len(self._ports) // 2) and not self._give_up():
                time.sleep(0.5)
            yield

    def _free_ports(self) -> int:
        return len(set(self._ports) - network.listening_ports(Host()))

    def _take(self, names: list[str]) -> contextlib.AbstractContextManager[object]:
        mutex = wait_on_host([f"ray-{self._ports[0]}-{name}" for name in names], self._give_up)
        return mutex or contextlib.nullcontext()
