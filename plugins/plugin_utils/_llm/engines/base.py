"""What vLLM and SGLang share: how a rank is described, and the environment that it runs in."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..rank_layout import Layout, Network, Rank, Wanted
from .options import Option
from .reserved import CACHES, MODEL_FOLDER, OFFLINE, Reserved

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Launch:
    """One rank of a model. Paths are as the engine sees them."""

    layout: Layout
    index: int
    folder: str
    name: str
    task: str
    # The API's, on loopback. SGLang's other ranks open it too.
    port: int
    head_address: str
    # This and the next five are free.
    rendezvous_port: int
    # Where the other ranks reach this one.
    address: str
    interface: str
    cache_folder: str
    # All of roce.env. The layout says how much of it applies.
    fabric_environment: Mapping[str, str] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def rank(self) -> Rank:
        return self.layout.ranks[self.index]


@dataclass(frozen=True)
class Command:
    argv: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Probe:
    # It answers 200 once the model has loaded.
    ready_path: str
    # The pattern's matches in this page change for as long as any request makes progress.
    progress_path: str
    progress_pattern: str
    # By page, a pattern whose numbers add up to the tokens so far.
    tokens_written: Mapping[str, str]
    tokens_read: Mapping[str, str]


def counter(name: str, labels: str = "") -> dict[str, str]:
    """One of Prometheus's, in all its series. `labels` is a look-ahead that chooses among them."""
    return {"/metrics": rf"(?m)^{name}{labels}(?:\{{.*\}})? ([\d.e+]+)"}


class Dialect(Protocol):
    """The names that vllm.py and sglang.py have. ranked.py makes an engine of either."""

    PACKAGES: tuple[str, ...]
    PYTHON: str
    PROBE: Probe
    RESERVED: dict[str, Reserved]

    def command(self, launch: Launch) -> Command: ...

    def parse(self, arguments: Sequence[str]) -> list[Option]: ...

    def refuse_ours(self, arguments: Sequence[str], environment: Mapping[str, str]) -> None: ...

    def wanted_from(
        self, arguments: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> Wanted: ...


def memory_settings(
    options: Sequence[Option],
    texts: Mapping[str, str],
    amounts: Mapping[str, str],
    gibibytes: Mapping[str, str],
    switches: Mapping[str, tuple[str, bool]],
) -> dict[str, Any]:
    """Fields of Wanted. Each table gives a flag's field, and says how its value is read."""
    found: dict[str, Any] = {}
    for option in options:
        if option.flag in texts:
            found[texts[option.flag]] = option.value.lower()
        elif option.flag in amounts:
            found[amounts[option.flag]] = option.amount()
        elif option.flag in gibibytes:
            found[gibibytes[option.flag]] = int(option.number() * 2**30)
        elif option.flag in switches:
            found.update([switches[option.flag]])
    return found


def user_arguments(launch: Launch) -> list[str]:
    return [word.replace(MODEL_FOLDER, launch.folder) for word in launch.arguments]


def context_option(launch: Launch, flag: str) -> list[str]:
    # An embedding model's other files may lower its limit, and the engine would then refuse ours.
    if launch.task == "embedding" and launch.layout.context == launch.layout.trained_context:
        return []
    return [flag, str(launch.layout.context)]


def partition(layout: Layout, variable: str) -> dict[str, str]:
    return {variable: ",".join(map(str, layout.layers))} if layout.pipeline_parallel > 1 else {}


def is_set(environment: Mapping[str, str] | None, name: str) -> bool:
    return (environment or {}).get(name, "").strip().lower() in ("1", "true")


def environment(launch: Launch, *, defaults: Mapping[str, str], ours: Mapping[str, str]) -> dict[str, str]:
    """The user's variables override the defaults and the fabric's, but not ours."""
    return {
        **defaults,
        **_for_nccl(launch),
        **{name: value.replace(MODEL_FOLDER, launch.folder) for name, value in launch.environment.items()},
        **OFFLINE,
        **{name: launch.cache_folder + path for name, path in CACHES.items()},
        # PyTorch asks for the user's name, and an image has no entry for ours.
        "USER": "meshfleet-llm",
        "GLOO_SOCKET_IFNAME": launch.interface,
        "TP_SOCKET_IFNAME": launch.interface,
        "NCCL_SOCKET_IFNAME": f"={launch.interface}",
        **_visible_devices(launch),
        **ours,
    }


def _for_nccl(launch: Launch) -> dict[str, str]:
    layout, fabric = launch.layout, launch.fabric_environment
    if layout.network in (Network.NONE, Network.SOCKETS):
        # NCCL would try any RDMA port that it finds, wherever its cable leads.
        return {"NCCL_IB_DISABLE": "1"}
    if layout.network is Network.PART_OF_FABRIC:
        # The fabric's other variables describe all its ranks, and mislead a model on two of them.
        return {name: value for name, value in fabric.items() if name.startswith("NCCL_")}
    return dict(fabric)


def _visible_devices(launch: Launch) -> dict[str, str]:
    indices = ",".join(re.sub(r"^\D+", "", name) for name in launch.rank.devices)
    return {
        "cuda": {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": indices},
        "rocm": {"HIP_VISIBLE_DEVICES": indices},
    }.get(launch.layout.accelerator, {})
