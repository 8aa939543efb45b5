"""Which hosts watch each other, and each one's plan."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping

from ...module_utils._host.network import TAILNET
from ...module_utils._host.problem import Problem
from ...module_utils._monitor.contract import Observed
from ...module_utils._monitor.node import Member, Node
from .._fleet import addresses, budget, registry
from .._fleet.inventory import Inventory
from .._problems import for_each
from .settings import Settings

# Stands for the address of a host that check mode has not joined. Nobody has it.
PENDING = "100.64.0.0"


def hosts_without_work(inventory: Inventory) -> set[str]:
    """Those whose other roles are all marked absent. Tailscale counts only where it is the one role."""
    *working, network = (registry.SUBJECTS[name] for name in registry.SUBJECTS["monitor"].follows)
    roles: dict[str, list[str]] = {}
    for entry in working:
        for host in {host for group in entry.groups for host in inventory.groups.get(group, [])}:
            roles.setdefault(host, []).append(entry.role)
    for host in (host for group in network.groups for host in inventory.groups.get(group, [])):
        roles.setdefault(host, [network.role])
    return {
        host
        for host, own in roles.items()
        if all(inventory.variable(host, f"{role}_state") == "absent" for role in own)
    }


def nodes(
    settings: Mapping[str, Settings],
    observed: Mapping[str, Observed],
    present: list[str],
    *,
    check_mode: bool,
) -> dict[str, Node]:
    """For the hosts in `observed`. The others in `present` stay members, as these have stored them."""
    own = for_each(observed, lambda host: _member(host, settings[host], observed[host], check_mode))
    known = {member.name: member for seen in observed.values() if seen.node for member in seen.node.members}
    known |= own
    watching = (host for host in present if host not in settings or settings[host].has_alerts)
    members = sorted((known[host] for host in watching if host in known), key=lambda member: member.may_sleep)
    return for_each(observed, lambda host: _node(own[host], members, settings[host], observed[host]))


def _member(host: str, settings: Settings, seen: Observed, check_mode: bool) -> Member:
    machine, tailnet = seen.machine, None
    if settings.home:
        return Member(host, settings.port, None, None, settings.may_sleep)
    if settings.use_tailnet:
        earlier = seen.node.own.tailnet if seen.node else None
        tailnet = machine.tailnet_address or earlier or (PENDING if check_mode else None)
        if not tailnet:
            raise Problem("The host has no tailnet address.", "Run site.yml without --tags.")
    return Member(host, settings.port, tailnet, _lan_address(settings, seen), settings.may_sleep)


def _lan_address(settings: Settings, seen: Observed) -> str | None:
    """What hosts tell each other there is not encrypted, so a public address is never chosen unasked."""
    if settings.address:
        return addresses.named(settings.address, seen.machine.addresses, variable="monitor_address").address
    found = (one for one in seen.machine.addresses if one.interface != TAILNET)
    private = [one for one in found if ipaddress.ip_address(one.address).is_private]
    earlier = [one for one in private if seen.node and one.address == seen.node.own.lan]
    candidates = earlier or [one for one in private if one.is_default] or private
    return candidates[0].address if candidates else None


def _node(own: Member, members: list[Member], settings: Settings, seen: Observed) -> Node:
    if not (seen.machine.has_systemd or settings.home):
        raise Problem("The host does not run systemd, which the monitor needs.", "Set monitor_state: absent.")
    budget.refuse_taken_ports(seen.machine, {own.port: "monitor_port"})
    if all(member.tailnet for member in (own, *members)):
        # A laptop's address at home or away must not change every host's plan.
        own, members = _without_lan(own), list(map(_without_lan, members))
    has_metrics = settings.metrics
    node = Node(
        own,
        members if settings.has_alerts else [],
        settings.down_after,
        settings.disk_percent,
        has_metrics,
        exporters=seen.exporters if has_metrics else {},
        has_jobs=has_metrics and settings.job_metrics,
        login_user=seen.login_user if has_metrics and (settings.job_metrics or seen.exporters) else None,
    )
    if len(node.members) > 1 and not (own.tailnet or own.lan or settings.home):
        raise Problem(
            f"It has no private address for alerts. It has: {addresses.listed(seen.machine.addresses)}.",
            "Add it to the group tailnet, or choose one with monitor_address.",
        )
    return node


def _without_lan(member: Member) -> Member:
    return Member(member.name, member.port, member.tailnet, None, member.may_sleep)
