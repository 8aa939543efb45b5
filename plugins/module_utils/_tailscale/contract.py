"""What crosses between the controller and a Tailscale node."""

from __future__ import annotations

from dataclasses import dataclass

from .._host.messages import Message
from .._host.stages import Effect, Stage
from .desired import Desired


@dataclass(frozen=True)
class Join(Message):
    # Without its key, which travels as a secret.
    desired: Desired
    repository: str
    timeout: int
    # The name or address by which Ansible reaches the host.
    reached_as: str


@dataclass(frozen=True)
class Leave(Message):
    reached_as: str
    # Ansible reaches other hosts through this node.
    carries_ansible: bool


@dataclass(frozen=True)
class Observed(Message):
    state: str
    ipv4: str | None
    dns_name: str | None
    key_expiry: str | None
    # This connection runs over the tailnet.
    carries_ansible: bool


@dataclass(frozen=True)
class Path(Message):
    # direct, relayed or none.
    kind: str
    via: str | None = None
    milliseconds: float | None = None


OBSERVE: Stage[None, Observed] = Stage("observe", Effect.NONE)
JOIN: Stage[Join, None] = Stage("join", Effect.HOST, secrets=("auth_key",))
LEAVE: Stage[Leave, None] = Stage("leave", Effect.HOST)
# Both are by the peer's name, and the request has its address.
TRACE: Stage[dict[str, str], dict[str, Path]] = Stage("trace", Effect.NONE)
# The same, with a packet through the tunnel. The reply is its round trip in milliseconds, if it came back.
PROVE: Stage[dict[str, str], dict[str, float | None]] = Stage("prove", Effect.NONE)
