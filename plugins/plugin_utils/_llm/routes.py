"""The gateway, from the models' heads."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils._host.network import LOOPBACK
from ...module_utils._llm.gateway.contract import Gateway, Route
from ...module_utils._llm.node import Head
from .engines import LLAMA_CPP
from .member import Member
from .rollout import Models


def gateway(leader: Member, models: Models, untouched: Collection[str]) -> Gateway | None:
    """None if the head of release 0.1.0 is back, which is the endpoint itself."""
    stored = leader.seen.gateway
    routes = {slug: route for slug, route in stored.routes.items() if slug in untouched} if stored else {}
    for slug, nodes in models.items():
        for host, node in nodes.items():
            if isinstance(node, Head):
                if not node.front:
                    return None
                front = node.front
                routes[slug] = Route(
                    node.name, node.task, host, front.address, front.port, node.engine == LLAMA_CPP
                )
    return Gateway(leader.seen.machine.tailnet_address or LOOPBACK, leader.settings.port, routes)
