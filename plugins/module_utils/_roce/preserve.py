"""Keeping what the user added to an interface by hand, while it is configured anew."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence

from .._host.host import Host

SAVE = 'ip "$3" address save dev "$2" > "$1/$2$3.a"; ip "$3" route save table all dev "$2" > "$1/$2$3.r"'
# Each passes over what is still there.
RESTORE = 'ip address restore < "$1/$2$3.a"; ip route restore < "$1/$2$3.r"'


@contextlib.contextmanager
def addresses_and_routes(host: Host, netdevs: Sequence[str], *, ipv6: bool = False) -> Iterator[None]:
    saved = list(itertools.product(netdevs, ("-4", "-6") if ipv6 else ("-4",)))
    with tempfile.TemporaryDirectory() as folder:
        for netdev, family in saved:
            host.run(["sh", "-c", SAVE, "sh", folder, netdev, family])
        try:
            yield
        finally:
            for netdev, family in saved:
                host.run(["sh", "-c", RESTORE, "sh", folder, netdev, family])
