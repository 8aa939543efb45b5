"""What the user asks of a llama.cpp model."""

from __future__ import annotations

from dataclasses import dataclass

# llama.cpp rounds a cache up to a multiple of this many tokens.
CONTEXT_STEP = 256
SHARING_REQUESTS = 4


@dataclass(frozen=True)
class Wanted:
    context: int
    # The requests at once, each with a cache of its own. With None, several share one.
    parallel: int | None
    # generate or embedding.
    task: str
    objective: str
    split: dict[str, int]

    @property
    def slots(self) -> int:
        """The requests that run at once."""
        return self.parallel or SHARING_REQUESTS

    @property
    def cells(self) -> int:
        """The tokens that all caches together hold."""
        return padded(self.context) * (self.parallel or 1)

    @property
    def is_embedding(self) -> bool:
        return self.task == "embedding"


def padded(tokens: int) -> int:
    return -(-tokens // CONTEXT_STEP) * CONTEXT_STEP
