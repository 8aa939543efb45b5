"""What a model takes on each device of a grid."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from ...module_utils._llm.node import CPU
from .hf_config import Model
from .hf_layers import Layer
from .rank_grids import Grid
from .rank_layout import Candidate, Device, Rank, Wanted
from .rank_stages import balanced, fill, stage_sums

MIB, GIB = 1 << 20, 1 << 30
# Fractions are whole thousandths, so that what is planned is exactly what the engine is told.
WHOLE = 1000
# Above the first, a host with unified memory can freeze without an error.
MOST_OF_UNIFIED, MOST_OF_CARD = 850, 920
# The RAM of the engine's processes: on each host, and more for each GPU.
PROCESS_BYTES, PROCESS_BYTES_PER_GPU = 2 * GIB, GIB
# On each GPU: kernels and graphs, NCCL's buffers, and the activations of images.
KERNEL_BYTES, NCCL_BYTES, VISION_BYTES = 3 * GIB // 2, GIB, 2 * GIB
# A batch's activations, for each token and each unit of the hidden size.
ACTIVATION_BYTES = 32
BATCH_TOKENS, MOST_REQUESTS = 8192, 32
# A request's last block is partly empty, one is kept spare, and beside recurrent layers they are large.
SPARE_TOKENS, SPARE_TOKENS_WITH_STATE = 256, 4096
# For scales and a draft layer; and for the padding that gives unlike layers pages of one size.
CACHE_MARGIN, MIXED_CACHE_MARGIN = 1.03, 1.2
LEAST_CACHE_BYTES = 16 * MIB


@dataclass(frozen=True)
class Slot:
    """A device that holds a part of one stage."""

    host: Candidate
    device: Device
    # The most that its weights, cache and buffers may take together.
    capacity: int


class Footprint:
    def __init__(self, model: Model, wanted: Wanted, grid: Grid) -> None:
        self.model, self.wanted, self.grid = model, wanted, grid
        self.on_cpu = grid.hosts[0].accelerator == "cpu"
        self.has_state = any(layer.state_bytes for layer in model.layers)
        self.is_mixed = self.has_state or any(layer.window_values for layer in model.layers)
        self.most_requests = wanted.most_requests or max(MOST_REQUESTS, wanted.parallel or 0)
        self.buffers = self._buffers()
        self.slots = [slot for host in grid.hosts for slot in self._slots(host)]
        self.stages = [self.slots[at : at + grid.tensor] for at in range(0, len(self.slots), grid.tensor)]

    def tokens(self, context: int, requests: int) -> int:
        spare = SPARE_TOKENS_WITH_STATE if self.has_state else SPARE_TOKENS
        return self.wanted.cache_tokens or requests * (context + spare)

    def states(self, requests: int) -> int:
        # The engines keep up to five for a running request, and want some for every one that may run.
        return max(5 * requests, self.most_requests // 2) if self.has_state else 0

    def least_cache(self, context: int) -> int:
        """Of the device that needs most, if the layers are shared out evenly."""
        return sum(self._caches(context, 1)) // self.grid.pipeline

    def needed(self, context: int) -> int:
        """On all devices together, for one request."""
        caches = (
            self.grid.pipeline * self.wanted.cache_bytes
            if self.wanted.cache_bytes
            else sum(self._caches(context, 1))
        )
        stages = sum(self._fixed_weights(stage) + self.buffers for stage in range(self.grid.pipeline))
        return self.grid.tensor * (sum(self._weights()) + caches + stages)

    def share_out(self, context: int, requests: int, *, evenly: bool = True) -> list[int] | None:
        """Each stage's count of layers, or None if they do not fit. Without `evenly`, any that fit."""
        caches, fixed_cache = self._caches(context, requests), self.wanted.cache_bytes
        sizes = self._weights() if fixed_cache else [a + b for a, b in zip(self._weights(), caches)]
        extra = self.buffers + (fixed_cache or LEAST_CACHE_BYTES)
        rooms = [
            min(slot.capacity for slot in stage) - self._fixed_weights(index) - extra
            for index, stage in enumerate(self.stages)
        ]
        choices = [fill(sizes, rooms)]
        if choices[0] and len(rooms) > 1 and (evenly or fixed_cache):
            # By the devices' sizes if that fits, so that other models' coming and going changes nothing.
            totals = [min(slot.device.total_bytes for slot in stage) for stage in self.stages]
            choices = [balanced(sizes, totals), balanced(sizes, rooms), *choices]
        for counts in filter(None, choices):
            fits = all(size <= room for size, room in zip(stage_sums(sizes, counts), rooms))
            # For unlike layers the estimate is too rough to overrule a size that the user gave.
            if fits and (not fixed_cache or self.is_mixed or max(stage_sums(caches, counts)) <= fixed_cache):
                return counts
        return None

    def ranks(self, counts: list[int], context: int, requests: int) -> tuple[Rank, ...]:
        weights = [
            size + self._fixed_weights(at) for at, size in enumerate(stage_sums(self._weights(), counts))
        ]
        caches = [
            self.wanted.cache_bytes or math.ceil(max(size, LEAST_CACHE_BYTES - MIB) / MIB) * MIB
            for size in stage_sums(self._caches(context, requests), counts)
        ]
        ranks = []
        for host in self.grid.hosts:
            own = [(slot, at // self.grid.tensor) for at, slot in enumerate(self.slots) if slot.host is host]
            ranks.append(self._rank(host, [(slot, weights[stage], caches[stage]) for slot, stage in own]))
        return tuple(ranks)

    def most_thousandths(self, host: Candidate) -> int:
        """The largest fraction that the host has room for, whatever is safe."""
        devices, ram = self._devices(host), host.ram_bytes - self._ram_beside()
        if ram < 0:
            return 0
        shares_ram = host.unified or self.on_cpu
        rooms = [
            min(one.usable_bytes, ram // len(devices)) if shares_ram else one.usable_bytes for one in devices
        ]
        beyond = self._beyond_fraction()
        return max(0, min((room - beyond) * WHOLE // one.total_bytes for room, one in zip(rooms, devices)))

    def _slots(self, host: Candidate) -> list[Slot]:
        if self.wanted.memory_fraction:
            thousandths = given_thousandths(self.wanted.memory_fraction)
            if thousandths > self.most_thousandths(host):
                return [Slot(host, device, 0) for device in self._devices(host)]
        else:
            safe = WHOLE if self.on_cpu else MOST_OF_UNIFIED if host.unified else MOST_OF_CARD
            thousandths = min(safe, self.most_thousandths(host))
        return [
            Slot(host, device, device.total_bytes * thousandths // WHOLE + self._beyond_fraction())
            for device in self._devices(host)
        ]

    def _rank(self, host: Candidate, parts: list[tuple[Slot, int, int]]) -> Rank:
        """`parts` has each device's weights and cache."""
        slots, weights = [part[0] for part in parts], sum(part[1] for part in parts)
        cache = sum(part[2] for part in parts)
        if self.wanted.memory_fraction:
            thousandths = given_thousandths(self.wanted.memory_fraction)
            if not self.wanted.cache_bytes:
                cache = sum(slot.capacity - self.buffers for slot in slots) - weights
        else:
            thousandths = max(
                -(-(a + b + self.buffers) * WHOLE // slot.device.total_bytes) for slot, a, b in parts
            )
        names, held = tuple(slot.device.name for slot in slots), {CPU: self._ram_beside()}
        if self.on_cpu:
            return Rank(
                host.name, names, None, weights, cache, {CPU: held[CPU] + weights + cache + self.buffers}
            )
        for slot in slots:
            name = CPU if host.unified else slot.device.name
            held[name] = (
                held.get(name, 0) + slot.device.total_bytes * thousandths // WHOLE + self._beyond_fraction()
            )
        return Rank(host.name, names, thousandths / WHOLE, weights, cache, held)

    def _devices(self, host: Candidate) -> list[Device]:
        roomiest = sorted(host.devices, key=lambda device: -device.usable_bytes)[: self.grid.devices_per_host]
        return [device for device in host.devices if device in roomiest]

    def _buffers(self) -> int:
        activations = (self.wanted.batch_tokens or BATCH_TOKENS) * self.model.hidden * ACTIVATION_BYTES
        if self.on_cpu:
            return activations
        is_split = self.grid.tensor * self.grid.pipeline > 1
        vision = VISION_BYTES if self.model.vision_bytes else 0
        return activations + KERNEL_BYTES + (NCCL_BYTES if is_split else 0) + vision

    def _beyond_fraction(self) -> int:
        return self.buffers if self.wanted.memory_fraction and not self.wanted.buffers_in_fraction else 0

    def _ram_beside(self) -> int:
        each = self.wanted.offloaded_bytes + self.wanted.ram_cache_bytes + PROCESS_BYTES_PER_GPU
        return PROCESS_BYTES + (0 if self.on_cpu else self.grid.devices_per_host * each)

    def _loaded(self, stored: int) -> int:
        """Unless told otherwise, the engines load unquantised values in 16 bits."""
        return stored * value_bytes(self.wanted.dtype) // self.model.stored_value_bytes

    def _fixed_weights(self, stage: int) -> int:
        """A device's part of what is not in a layer. Every stage builds the vision tower."""
        tables = 1 if stage in (0, self.grid.pipeline - 1) else 0
        if self.grid.pipeline == 1 and self.model.has_own_output:
            tables = 2
        return self._loaded(tables * self.model.embedding_bytes // self.grid.tensor + self.model.vision_bytes)

    def _weights(self) -> list[int]:
        """A device's part of each layer."""
        sizes = list(self.model.layer_bytes)
        if not self.model.is_quantized:
            is_8_bit = "fp8" in (self.wanted.quantization or "")
            sizes = [
                size // self.model.stored_value_bytes if is_8_bit else self._loaded(size) for size in sizes
            ]
        offloaded = 0 if self.on_cpu else self.wanted.offloaded_bytes * self.grid.pipeline // len(sizes)
        return [max(1, -(-size // self.grid.tensor) - offloaded) for size in sizes]

    def _caches(self, context: int, requests: int) -> list[int]:
        """A device's cache for each layer."""
        sizes = {layer: self._cache(layer, context, requests) for layer in set(self.model.layers)}
        return [sizes[layer] for layer in self.model.layers]

    def _cache(self, layer: Layer, context: int, requests: int) -> int:
        wanted, tokens = self.wanted, self.tokens(context, requests)
        # Beside its window, a layer holds the two batches that may be under way.
        in_windows = requests * (layer.window + SPARE_TOKENS) + 2 * (wanted.batch_tokens or BATCH_TOKENS)
        values = layer.context_values * tokens / wanted.cache_shards
        values += layer.window_values * (min(tokens, in_windows) if wanted.trims_windows else tokens)
        if wanted.cache_dtype != "auto":
            each = value_bytes(wanted.cache_dtype)
        else:
            each = 1 if self.model.has_fp8_cache else value_bytes(wanted.dtype)
        size = math.ceil(layer.kv_heads / self.grid.tensor) * values * each
        size += layer.state_bytes * self.states(requests) / self.grid.tensor
        return math.ceil(size * (MIXED_CACHE_MARGIN if self.is_mixed else CACHE_MARGIN))


def given_thousandths(fraction: float) -> int:
    return max(1, round(fraction * WHOLE))


def value_bytes(dtype: str) -> int:
    """Types of fewer than 8 bits count as 8, which covers their scales."""
    if dtype in ("float", "float32"):
        return 4
    return 1 if re.search(r"fp[48]|int[48]|quant|octave", dtype) else 2
