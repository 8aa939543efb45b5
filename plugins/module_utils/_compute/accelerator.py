"""What both vendors' GPUs have in common."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .._host.host import Host, read_text

# Display controllers, and processing accelerators such as AMD Instinct.
GPU_CLASSES = ("0x03", "0x12")


@dataclass(frozen=True)
class Accelerator:
    kind: str
    name: str
    # All that it can use; unknown is None.
    memory_bytes: int | None
    unified: bool
    # The part of that which is not also in the host's memory.
    dedicated_bytes: int


def pci_gpus(host: Host, vendor: str) -> list[Path]:
    return [
        device
        for device in sorted(host.path("/sys/bus/pci/devices").glob("*"))
        if read_text(device / "vendor") == vendor and read_text(device / "class").startswith(GPU_CLASSES)
    ]
