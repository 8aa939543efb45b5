"""Finding a vendor's GPUs on the PCI bus."""

from __future__ import annotations

from pathlib import Path

from .._host.host import Host, read_text

# Display controllers, and processing accelerators such as AMD Instinct.
GPU_CLASSES = ("0x03", "0x12")


def pci_gpus(host: Host, vendor: str) -> list[Path]:
    return [
        device
        for device in sorted(host.path("/sys/bus/pci/devices").glob("*"))
        if read_text(device / "vendor") == vendor and read_text(device / "class").startswith(GPU_CLASSES)
    ]
