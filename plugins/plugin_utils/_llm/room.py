"""How much each device has left for layers, once all else that llama.cpp allocates has its place."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ...module_utils._llm.node import CPU
from .devices import Usable
from .memory import Memory

# In the leader's RAM, llama.cpp rearranges weights of these types, and of more on some processors.
REPACKED = {"Q4_0", "Q4_K", "IQ4_NL", "MXFP4"}


@dataclass(frozen=True)
class Terms:
    # How much of a device's headroom its buffers may take. The rest of them displaces layers.
    headroom_share: float
    # Recurrent states then count as buffers, and not as cache.
    has_states_in_headroom: bool = False


# The first that fits is taken. The last lets weights and attention's cache fill all that is usable.
TERMS = (Terms(0.5), Terms(1), Terms(1, has_states_in_headroom=True))


@dataclass(frozen=True)
class Room:
    memory: Memory
    # In llama.cpp's order, so the leader's RAM is first.
    devices: list[Usable]
    terms: Terms
    has_projector: bool
    # Two things about the plan that enlarge its buffers.
    is_pipelined: bool = False
    has_layers_in_ram: bool = False

    @property
    def ram(self) -> Usable:
        return self.devices[0]

    @property
    def shared_head(self) -> int:
        """In the leader's RAM, a head that is the embedding again takes no room, unless it is rearranged."""
        kind = self.memory.shape.embedding_type
        is_repacked = kind in REPACKED or (self.ram.repacks_most_types and "Q" in kind)
        return 0 if is_repacked else self.memory.model.tied_bytes

    @cached_property
    def projector_device(self) -> Usable | None:
        """The leader's roomiest GPU if that can hold it, or else its RAM."""
        projector = self.memory.model.projector
        if not (projector and self.has_projector):
            return None
        gpus = [
            one
            for one in self.devices[1:]
            if one.host == self.ram.host and one.usable_bytes >= projector.size
        ]
        return max(gpus, key=lambda gpu: gpu.usable_bytes, default=self.ram)

    @cached_property
    def for_layers(self) -> dict[Usable, int]:
        """Below zero where a device cannot hold even the rest."""
        left = {device: self._left(device, self._buffers(device)) for device in self.devices}
        for ram in (device for device in self.devices if device.name == CPU):
            if gpu := self.unified_gpu(ram.host):
                # Both have the same headroom, and what the RAM lacks comes out of the GPU's part of it.
                left[ram] = self._left(ram, self._buffers(ram) + self._buffers(gpu))
                if 0 < -left[ram] <= (gpu.borrowed_bytes or 0):
                    left[gpu] = min(left[gpu], gpu.usable_bytes - self._fixed(gpu) + left[ram])
                    left[ram] = 0
        return left

    def unified_gpu(self, host: str) -> Usable | None:
        return next(
            (one for one in self.devices if one.host == host and one.borrowed_bytes is not None), None
        )

    def borrowed_weights(self, device: Usable) -> int:
        """For a prompt, the leader's GPU computes the layers in its RAM too, from a copy of one at a time."""
        is_leaders_gpu = device.host == self.ram.host and device is not self.ram
        return max(self.memory.model.layer_bytes) if is_leaders_gpu and self.has_layers_in_ram else 0

    def _left(self, device: Usable, buffers: int) -> int:
        beyond_headroom = max(0, buffers - int(device.headroom_bytes * self.terms.headroom_share))
        return device.usable_bytes - self._fixed(device) - beyond_headroom

    def _fixed(self, device: Usable) -> int:
        model = self.memory.model
        projector = model.projector.size if model.projector and device is self.projector_device else 0
        return projector + (model.embedding_bytes if device is self.ram else 0)

    def _buffers(self, device: Usable) -> int:
        """The most, whichever layers it gets."""
        memory, count = self.memory, len(self.memory.model.layer_bytes)
        states = sum(memory.states) if self.terms.has_states_in_headroom and device.usable_bytes else 0
        if device is self.ram:
            with_layers = memory.leader_buffers(count, is_pipelined=False) + states
            without = memory.leader_buffers(0, is_pipelined=self.is_pipelined)
            return max(without, with_layers if self.has_layers_in_ram else 0)
        if not device.usable_bytes:
            return 0
        may_follow = self.is_pipelined or self.has_layers_in_ram
        own = memory.largest_device_buffer(may_follow=may_follow, is_pipelined=self.is_pipelined)
        return own + states + self.borrowed_weights(device)
