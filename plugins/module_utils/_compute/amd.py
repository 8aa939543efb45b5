"""AMD GPUs, through what the amdgpu driver publishes in sysfs. ROCm need not be installed."""

from __future__ import annotations

from pathlib import Path

from .._host.host import Host, read_text
from .contract import Accelerator, GpuLoad
from .pci import pci_gpus

VENDOR = "0x1002"
APU_TARGETS = {
    f"gfx{target}" for target in "801 902 909 90c 1013 1033 1035 1036 1037 1103 1150 1151 1152 1153".split()
}


def discover(host: Host, *, host_memory: int) -> list[Accelerator]:
    return list(_by_device(host, host_memory).values())


def load(host: Host, *, host_memory: int) -> list[GpuLoad]:
    found = []
    for device, gpu in _by_device(host, host_memory).items():
        used = _number(device / "mem_info_vram_used")
        if used is not None and gpu.unified:
            used += _number(device / "mem_info_gtt_used") or 0
        # The first sensor is the chip's edge. A GPU that has powered down refuses to be read.
        heat = next(map(_number, device.glob("hwmon/*/temp1_input")), None)
        percent, celsius = _number(device / "gpu_busy_percent"), heat and heat / 1000
        found.append(GpuLoad(gpu.kind, gpu.name, percent, gpu.memory_bytes, used, gpu.unified, celsius))
    return found


def _number(file: Path) -> int | None:
    text = read_text(file)
    return int(text) if text.isdigit() else None


def _by_device(host: Host, host_memory: int) -> dict[Path, Accelerator]:
    """In the order in which HIP numbers them, which is that of the driver's topology."""
    targets = targets_by_render_node(host)
    devices = [one for one in pci_gpus(host, VENDOR) if read_text(one / "mem_info_vram_total").isdigit()]
    known = {
        device: target
        for node, target in targets.items()
        for device in devices
        if (device / "drm" / node).exists()
    }
    unknown = [device for device in devices if device not in known]
    return {device: _describe(device, known.get(device, ""), host_memory) for device in [*known, *unknown]}


def _describe(device: Path, target: str, host_memory: int) -> Accelerator:
    # The driver gives a northbridge voltage to APUs alone, which covers those newer than our list.
    unified = target in APU_TARGETS or "vddnb" in map(read_text, device.glob("hwmon/*/in1_label"))
    # Firmware sets an APU's VRAM aside, outside MemTotal. It borrows the rest (GTT) from the host.
    dedicated = int(read_text(device / "mem_info_vram_total"))
    borrowed = min(int(read_text(device / "mem_info_gtt_total") or 0), host_memory) if unified else 0
    model = target or read_text(device / "device")
    name = read_text(device / "product_name") or f"AMD {'APU' if unified else 'GPU'} {model}"
    return Accelerator("amd", name, dedicated + borrowed, unified=unified, dedicated_bytes=dedicated)


def targets_by_render_node(host: Host) -> dict[str, str]:
    targets = {}
    files = host.path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")
    for file in sorted(files, key=lambda file: int(file.parent.name)):
        properties = dict(line.split(None, 1) for line in read_text(file).splitlines())
        # 90012 is major 9, minor 0, stepping 12: gfx90c.
        if version := int(properties.get("gfx_target_version", 0)):
            name = f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"
            targets[f"renderD{properties.get('drm_render_minor')}"] = name
    return targets
