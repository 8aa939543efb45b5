"""What stops a run however the hosts are cabled and addressed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._roce.contract import HAND_INSTALLED, NCCL_PATCH_MARK
from .._problems import HostProblem
from .cabling import Cabling
from .surveys import Surveyed


def of_hosts(hosts: Mapping[str, Surveyed], *, is_relayed: bool) -> Iterator[HostProblem]:
    for name, host in hosts.items():
        found = host.seen.obstacles
        for_relays = [*found.relays, *(found.offload if host.settings.offload else [])] if is_relayed else []
        yield from (HostProblem.of(name, problem) for problem in (*found.always, *for_relays))
        if host.seen.hand_installed:
            yield HostProblem(
                name,
                f"The hand-installed service {HAND_INSTALLED} manages these ports.",
                "To take over, stop RDMA jobs, and run: "
                f"sudo systemctl disable --now {HAND_INSTALLED}.service; "
                f"sudo systemctl stop '{HAND_INSTALLED}-marker@*'. Then run site.yml.",
            )


def partly_patched(hosts: Mapping[str, Surveyed], found: Cabling) -> Iterator[HostProblem]:
    patched = [name for name, host in hosts.items() if host.seen.nccl_patched]
    for name, host in hosts.items():
        if found.shape == "ring" and patched and name not in patched and not host.seen.obstacles.always:
            yield HostProblem(
                name,
                f"{host.settings.setup.nccl_library or 'Its NCCL'} lacks {NCCL_PATCH_MARK}, "
                f"and {patched[0]}'s library has that patch.",
                "Name the same build in roce_mesh_nccl_library on every host, or on none.",
            )
