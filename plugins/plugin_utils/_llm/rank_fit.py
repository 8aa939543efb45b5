"""The fastest grid that holds a model, with its context and cache."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._host.problem import Problem
from .._sizes import show_size
from .hf_config import Model
from .rank_grids import grids
from .rank_layout import Candidate, Layout, Wanted
from .rank_memory import WHOLE, Footprint, given_thousandths

DEFAULT_PARALLEL = 4
# Powers of two, and the steps halfway between them.
ROUND_CONTEXTS = sorted((base << shift for base in (512, 768) for shift in range(16)), reverse=True)
# A slower split is chosen for a longer context only up to this one.
AMPLE_CONTEXT = 32768


def fit(model: Model, hosts: Sequence[Candidate], wanted: Wanted, *, least: bool = True) -> Layout:
    contexts = _contexts(model, wanted)
    footprints = [Footprint(model, wanted, grid) for grid in grids(model, hosts, wanted)]
    best: tuple[Footprint, int] | None = None
    for footprint in footprints:
        longer = [one for one in contexts if not best or one > best[1]]
        if context := next((one for one in longer if footprint.share_out(one, 1, evenly=False)), None):
            best = footprint, context
            if context >= min(AMPLE_CONTEXT, contexts[0]):
                break
    if not best:
        raise _too_large(footprints, contexts[-1])
    footprint, context = best
    requests = 1 if least else _requests(footprint, context)
    counts = footprint.share_out(context, requests)
    assert counts
    grid = footprint.grid
    return Layout(
        tensor_parallel=grid.tensor,
        pipeline_parallel=grid.pipeline,
        context=context,
        ranks=footprint.ranks(counts, context, requests),
        accelerator=hosts[0].accelerator,
        layers=tuple(counts),
        network=grid.network,
        trained_context=model.trained_context,
        most_requests=footprint.most_requests,
        cache_tokens=None if wanted.memory_fraction else footprint.tokens(context, requests),
        cache_states=None if wanted.memory_fraction else footprint.states(requests) or None,
    )


def _contexts(model: Model, wanted: Wanted) -> list[int]:
    """Those to try, the longest first."""
    longest = min(model.trained_context, wanted.cache_tokens or model.trained_context)
    if not wanted.context:
        return [longest, *(one for one in ROUND_CONTEXTS if one < longest)]
    if wanted.context > model.trained_context and not wanted.may_exceed_trained:
        raise Problem(
            f"context is {wanted.context}, but the model was trained for {model.trained_context}.",
            "Lower it.",
        )
    if wanted.cache_tokens and wanted.context > wanted.cache_tokens:
        raise Problem(
            f"context is {wanted.context}, but arguments fix the cache at {wanted.cache_tokens} tokens.",
            "Lower it.",
        )
    return [wanted.context]


def _requests(footprint: Footprint, context: int) -> int:
    """The most that fit, of those wanted."""
    wanted = footprint.wanted
    if wanted.memory_fraction or wanted.cache_bytes:
        return 1
    # An embedding request is done in one pass, and then frees its cache.
    usual = 1 if wanted.task == "embedding" else min(DEFAULT_PARALLEL, footprint.most_requests)
    low, high = 1, wanted.parallel or usual
    while low < high:
        middle = (low + high + 1) // 2
        if footprint.share_out(context, middle, evenly=False):
            low = middle
        else:
            high = middle - 1
    return low


def _too_large(footprints: Sequence[Footprint], context: int) -> Problem:
    footprint = max(
        footprints, key=lambda one: sum(slot.capacity for slot in one.slots) - one.needed(context)
    )
    wanted, hosts = footprint.wanted, footprint.grid.hosts
    remedy = "Free memory on these hosts, list others, or use a smaller or more quantised model."
    tightest = min(hosts, key=footprint.most_thousandths)
    most = footprint.most_thousandths(tightest)
    if wanted.memory_fraction and given_thousandths(wanted.memory_fraction) > most:
        return Problem(
            f"memory_fraction is {wanted.memory_fraction}, but {tightest.name} has room for {most / WHOLE}.",
            remedy,
        )
    if wanted.cache_bytes and not footprint.is_mixed and footprint.least_cache(context) > wanted.cache_bytes:
        return Problem(
            f"arguments fix the cache at {show_size(wanted.cache_bytes)}, but a context of {context} needs "
            f"{show_size(footprint.least_cache(context))}.",
            "Raise it, or leave it out.",
        )
    rooms = ", ".join(
        f"{show_size(sum(slot.capacity for slot in footprint.slots if slot.host is host))} on {host.name}"
        for host in hosts
    )
    needs = show_size(footprint.needed(context))
    if len(footprint.slots) > 1:
        needs += f" in {len(footprint.slots)} parts"
    return Problem(f"With a context of {context} the model needs {needs}, and may have {rooms}.", remedy)
