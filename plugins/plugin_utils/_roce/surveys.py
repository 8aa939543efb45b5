"""The hosts' surveys, read as one fabric."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from ...module_utils._roce import ranks
from ...module_utils._roce.contract import Desired, HostFacts, Observed, PortFacts
from .._problems import HostProblem
from . import discovery, ports
from .ports import Facts, Port
from .settings import Settings


@dataclass(frozen=True)
class Surveyed:
    settings: Settings
    seen: Observed

    @property
    def facts(self) -> HostFacts:
        return with_management(self.seen.facts, self.settings)

    def holds(self, desired: Desired) -> bool:
        seen = self.seen
        is_the_same = (seen.plan, seen.addresses) == (desired.mesh, desired.addresses)
        return seen.is_converged and is_the_same and not desired.take_over


def with_management(facts: HostFacts, settings: Settings) -> HostFacts:
    return replace(facts, management_netdev=settings.management_netdev or facts.management_netdev)


def read(hosts: Mapping[str, Surveyed]) -> tuple[list[Port], list[list[Port]], list[HostProblem]]:
    """All ports, those that share each cable or switch, and what could not be read."""
    found, problems = ports.parse({name: _completed(host) for name, host in hosts.items()}, list(hosts))
    probed = {name: host.seen.probed for name, host in hosts.items()}
    return found, discovery.segments(found, probed), problems


def as_facts(hosts: Mapping[str, Surveyed], found: Mapping[Port, PortFacts]) -> Facts:
    """The hosts' facts with only these ports."""
    facts = {name: replace(host.facts, ports={}) for name, host in hosts.items()}
    for port, own in found.items():
        facts[port.host].ports[port.netdev] = own
    return facts


def stored_ranks(hosts: Mapping[str, Surveyed]) -> dict[str, int]:
    """Of the hosts that hold a plan, from the lowest."""
    plans = {name: asdict(host.seen.plan) for name, host in hosts.items() if host.seen.plan.ports}
    found = {name: ranks.from_stored(plan)[0] for name, plan in plans.items()}
    return dict(sorted(found.items(), key=lambda item: item[1]))


def rdma_users(hosts: Mapping[str, Surveyed], *, but: str | None = None) -> list[str]:
    return [f"{name}'s {user}" for name, host in hosts.items() if name != but for user in host.seen.users]


def management_address(host: Surveyed) -> str | None:
    addresses = host.seen.ipv4.get(host.facts.management_netdev or "")
    return addresses[0].partition("/")[0] if addresses else None


def own_addresses(host: Surveyed) -> list[str]:
    return [address.partition("/")[0] for own in host.seen.ipv4.values() for address in own]


def _completed(host: Surveyed) -> HostFacts:
    """Its facts, with what the probes and the host's records add to them."""
    seen, completed = host.seen, {}
    for netdev, facts in seen.facts.ports.items():
        ipv4 = seen.addresses[netdev].ipv4 if netdev in seen.addresses else facts.ipv4
        if not ipv4 and facts.state != "up" and netdev in seen.plan.ports:
            # A network manager takes the address off a port that has no link.
            ipv4 = seen.plan.ports[netdev].ipv4
        # The far end may have been switched off again since it was heard.
        was_heard = netdev in seen.probed and seen.probed[netdev].heard
        completed[netdev] = replace(facts, state="up" if was_heard else facts.state, ipv4=ipv4)
    return replace(host.facts, ports=completed)
