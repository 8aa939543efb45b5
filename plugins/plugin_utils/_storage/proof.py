"""Who tries whose files, and what the tries show. Each host is compared with the server, or the first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...module_utils._firewall import others
from ...module_utils._storage import layout
from ...module_utils._storage.contract import Fault, Trial, Written
from ...module_utils._storage.node import Client
from .._problems import HostProblem

# Of the other hosts' files, the reference tries this many hosts'.
MOST_PEERS = 8


@dataclass(frozen=True)
class Proof:
    server: str
    trials: dict[str, Trial]
    # The server's ufw or firewalld, if one is on, and whom that must admit.
    firewall: str | None
    clients: Mapping[str, Client]

    def to_change(self, written: Mapping[str, Written]) -> dict[str, list[str]]:
        """The folders that each host is to change."""
        able = [name for name, one in written.items() if not one.failure]
        able.sort(key=lambda name: name != self.server)
        peers = {name: able[: MOST_PEERS + 1] if name == able[0] else [able[0], name] for name in able}
        return {
            name: [folder for peer in names for folder in written[peer].folders.values()]
            for name, names in peers.items()
        }

    def problems(
        self, written: Mapping[str, Written], faults: Mapping[str, list[Fault]]
    ) -> list[HostProblem]:
        """The first for each host."""
        found: dict[str, HostProblem] = {}
        for problem in self._all_problems(written, faults):
            found.setdefault(problem.host, problem)
        return list(found.values())

    def _all_problems(
        self, written: Mapping[str, Written], faults: Mapping[str, list[Fault]]
    ) -> Iterator[HostProblem]:
        makers = {folder: (name, who) for name, one in written.items() for who, folder in one.folders.items()}
        for name, one in written.items():
            if one.failure:
                yield HostProblem(name, one.failure, self._remedy(name))
        for name, own in faults.items():
            path = self.trials[name].setup.path
            for fault in own:
                host, maker = makers[fault.folder]
                if fault.kind == "silent":
                    yield HostProblem(name, f"{path} stopped answering.", self._remedy(name))
                elif fault.kind == "missing":
                    odd, other = (host, name) if name == self.server else (name, host)
                    yield HostProblem(
                        odd, f"{path} here is not the folder that {other} has.", self._remedy(odd)
                    )
                else:
                    verb = "read" if fault.kind == "unreadable" else "change"
                    cause = f"{fault.account} cannot {verb} a file that {maker} made on {host}."
                    yield HostProblem(name, cause, self._remedy(name))

    def _remedy(self, name: str) -> str:
        setup = self.trials[name].setup
        if setup.existing:
            return (
                f"Mount the share at {setup.path} on every host, so that you and Ray's user can change each "
                "other's files: export it with all_squash, or give it a default ACL that admits both."
            )
        remedy = f"Check that {self.server} is awake and has room, run site.yml, and read: "
        remedy += f"journalctl -u {layout.MOUNT_UNIT}"
        client = self.clients.get(name)
        if self.firewall and client and name != self.server:
            opening = others.how_to_open(self.firewall, [str(layout.PORT)], client.addresses)
            remedy += f"\n  On {self.server}: {opening}"
        return remedy
