"""The engines, each behind one protocol. A run loads only those that it uses."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..order import Memory, ModelPlan, Order

LLAMA_CPP = "llama.cpp"
NAMES = (LLAMA_CPP, "vllm", "sglang")


class Engine(Protocol):
    def refuse_ours(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        """Refuse what would set an address, a name, a key, or anything that the plan decides."""

    def plan(self, order: Order, taken: Memory, *, least: bool) -> ModelPlan:
        """`taken` is what other models have. With `least`, it leaves them as much as it can."""


def named(name: str) -> Engine:
    if name == LLAMA_CPP:
        from . import llama_cpp

        return llama_cpp
    from .ranked import Ranked

    return Ranked(importlib.import_module(f".{name}", __name__))
