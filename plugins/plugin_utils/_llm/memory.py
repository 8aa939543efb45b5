"""What llama.cpp allocates beside the weights.

Caches and states are exact. Compute buffers depend on how llama.cpp's allocator packs a graph, so they are
bounds, which tests/integration/llm_plans holds against the real program.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ...module_utils._llm.stored_plan import Layer, Model, Shape
from .gguf_shape import FLOAT, HALF
from .wanted import Wanted, padded

# The tokens that llama.cpp computes at once.
BATCH = 512
# Where all layers are on two or more devices, it keeps so many batches in flight, each with its inputs.
PIPELINE_COPIES = 4
# Saved states of each request's windows and recurrent layers, without which a chat's every turn starts anew.
# llama.cpp takes two near the end of a prompt.
CHECKPOINTS = 2
CELL_RECORD_BYTES, RECORD_BYTES = 32, 4096
# Positions, indices and padding, for one token.
SMALL_INPUT_BYTES = 160
# Sparse attention scores every cell for every token, and has so many such tables at once.
INDEXER_SCORES = 2


@dataclass(frozen=True)
class Memory:
    model: Model
    wanted: Wanted

    @cached_property
    def shape(self) -> Shape:
        model = self.model
        plain = [Layer(size, model.cache_bytes_per_token) for size in model.layer_bytes]
        return model.shape or Shape(plain)

    @property
    def pooling(self) -> str:
        return self.shape.pooling or ("last" if self.shape.is_causal else "mean")

    @property
    def takes_whole_inputs(self) -> bool:
        """Such an input cannot be longer than a batch."""
        can_split = self.pooling in ("last", "rank") and self.shape.is_causal and not self.shape.is_encoder
        return self.wanted.is_embedding and not can_split

    @cached_property
    def batch(self) -> int:
        context, slots = padded(self.wanted.context), self.wanted.slots
        if not self.takes_whole_inputs:
            return min(BATCH, self.wanted.cells)
        # llama.cpp aborts as it starts, unless the requests divide such a batch evenly.
        return -(-min(context, self.model.trained_context or context) // slots) * slots

    @cached_property
    def caches(self) -> list[int]:
        """Each layer's keys and values."""
        caches = self.wanted.parallel or 1
        return [
            layer.cache_bytes * self._cells(has_window=layer.has_window) * caches
            for layer in self.shape.layers
        ]

    @cached_property
    def states(self) -> list[int]:
        return [layer.state_bytes * self.wanted.slots for layer in self.shape.layers]

    def checkpoints(self) -> int:
        """In the leader's RAM, once every request has left its own."""
        if self.wanted.is_embedding:
            return 0
        cells = min(self.shape.window, padded(self.wanted.context))
        one = sum(
            layer.state_bytes + layer.has_window * layer.cache_bytes * cells for layer in self.shape.layers
        )
        if not one:
            return 0
        return (one + CELL_RECORD_BYTES * cells + RECORD_BYTES) * CHECKPOINTS * self.wanted.slots

    def device_buffer(self, start: int, end: int, *, is_pipelined: bool) -> int:
        """The compute buffer of a GPU or worker that holds these layers."""
        shape, copies = self.shape, PIPELINE_COPIES if is_pipelined else 1
        if start == 0:
            # It gets the embeddings of tokens, of images and of both, and makes each layer's own input.
            received = 3 * shape.input_width + shape.per_layer_width
            made = shape.width + 3 * shape.per_layer_width
        else:
            # Each layer's own input is a slice that spans those of all.
            received, made = shape.carried_width + shape.per_layer_width * (end - start), 0
        inputs = self._masks(start, end) + self._tokens(received) + self._shared_caches(start, end)
        work = self._work(start, end) + self._tokens(made)
        if is_pipelined:
            # The copies leave gaps.
            work += self._tokens((5 if start == 0 else 3) * shape.width)
        if start:
            work += self._work_of_earlier_layers(start, end, is_pipelined=is_pipelined)
        return inputs * copies + work

    def largest_device_buffer(self, *, may_follow: bool, is_pipelined: bool) -> int:
        """Whichever layers it gets. A stage that follows another has other inputs than the first."""
        if may_follow:
            return self._largest[is_pipelined]
        return self.device_buffer(0, len(self.caches), is_pipelined=False)

    @cached_property
    def _largest(self) -> dict[bool, int]:
        count = len(self.caches)
        return {
            way: max(self.device_buffer(start, count, is_pipelined=way) for start in range(count))
            for way in (False, True)
        }

    def leader_buffers(self, layers: int, *, is_pipelined: bool) -> int:
        """The compute and output buffers in the leader's RAM, which holds that many layers."""
        shape, copies = self.shape, PIPELINE_COPIES if is_pipelined else 1
        inputs = self._masks(0, len(shape.layers)) + self._tokens(2 * shape.input_width)
        looked_up = self._tokens(2 * shape.input_width + (3 if layers else 1) * shape.per_layer_width)
        if shape.is_encoder or shape.per_layer_width:
            # A second table is looked up.
            looked_up += self._tokens(2 * shape.width)
        return inputs * copies + looked_up + (self._work(0, layers) if layers else 0) + self._outputs()

    def _tokens(self, width: int) -> int:
        """The bytes of so many numbers for each token of a batch."""
        return width * FLOAT * self.batch

    def _cells(self, *, has_window: bool) -> int:
        """Of one cache."""
        context, sharing = padded(self.wanted.context), 1 if self.wanted.parallel else self.wanted.slots
        return padded(min(context, self.shape.window * sharing + self.batch)) if has_window else context

    def _masks(self, start: int, end: int) -> int:
        """Which cells each token may see, and which are each request's, once for each kind of cache."""
        small = SMALL_INPUT_BYTES * self.batch
        if self.shape.is_encoder:
            return small + self.batch**2 * HALF * (2 if self.shape.window else 1)
        attending = (
            layer for layer in self.shape.layers[start:end] if layer.cache_bytes or not layer.state_bytes
        )
        cells = sum(self._cells(has_window=kind) for kind in {layer.has_window for layer in attending})
        masks = cells * (HALF * self.batch + FLOAT * self.wanted.slots)
        # An unknown model may have a second kind, for a window or an indexer.
        return small + masks * (1 if self.shape.is_known else 2)

    def _shared_caches(self, start: int, end: int) -> int:
        """Gemma's last layers read the cache of an earlier one, and each gets a copy if that is elsewhere."""
        caches, layers = self.caches, self.shape.layers
        if not self.shape.window or caches[-1] or not any(caches):
            return 0
        first = caches.index(0)
        sources = (first - 2 if layer.has_window else first - 1 for layer in layers[max(first, start) : end])
        return sum(caches[source] for source in sources if source < start)

    def _work_of_earlier_layers(self, start: int, end: int, *, is_pipelined: bool) -> int:
        """A step without weights goes to a neighbour's device, by preference not to the leader's RAM."""
        layers, earlier = self.shape.layers, start - 1
        if self.shape.has_mamba and layers[start].state_bytes:
            if is_pipelined:
                return layers[earlier].work_bytes * self.batch if layers[earlier].state_bytes else 0
            # The attention before a Mamba layer is such a step, and brings its cache.
            while earlier and not (layers[earlier].cache_bytes or layers[earlier].state_bytes):
                earlier -= 1
            return self.caches[earlier] + self._masks(earlier, end) - self._masks(start, end)
        # So is the sum of the experts' outputs.
        has_experts = layers[earlier].read_bytes < self.model.layer_bytes[earlier]
        return layers[earlier].work_bytes * self.batch // 4 if has_experts and not is_pipelined else 0

    def _work(self, start: int, end: int) -> int:
        shape = self.shape
        work = max(layer.work_bytes for layer in shape.layers[start:end]) * self.batch
        # The allocator leaves gaps.
        work += work // 50
        work += self._tokens(3 * shape.carried_width) + 2 * max(self.states[start:end])
        if shape.indexer_heads:
            work += INDEXER_SCORES * self._tokens(self._cells(has_window=False))
        if end == len(shape.layers):
            work += self._outputs()
        return work if shape.is_known else 2 * work

    def _outputs(self) -> int:
        shape = self.shape
        if not self.wanted.is_embedding:
            return shape.vocabulary * FLOAT * self.wanted.slots
        return self._tokens(shape.width + (0 if shape.is_encoder else shape.vocabulary))
