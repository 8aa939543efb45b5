"""What would work, for a model that is refused."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._host.problem import Problem
from .hf_config import Model
from .rank_fit import fit
from .rank_grids import subsets
from .rank_layout import SIZES, Candidate, Layout, Wanted

MOST_SUGGESTIONS, MOST_ADDED_HOSTS, MOST_CHOICES = 3, 16, 64


def remedy(model: Model, hosts: Sequence[Candidate], wanted: Wanted) -> str | None:
    """Each suggestion has been planned, so it works."""
    found = [_flow(keys) for keys in itertools.islice(_suggestions(model, hosts, wanted), MOST_SUGGESTIONS)]
    if found:
        return f"Set {' or '.join(found)} in its entry."
    if wanted.cache_bytes:
        return None
    roomiest = max(hosts, key=lambda host: (host.accelerator != "cpu", host.room))
    alike = [host for host in hosts if host.accelerator == roomiest.accelerator]
    unsized = replace(wanted, tensor_parallel=None, pipeline_parallel=None, least_hosts=None, most_hosts=None)
    for count in range(1, MOST_ADDED_HOSTS + 1):
        more = [replace(roomiest, name=f"+{number}", fabric=None) for number in range(count)]
        if layout := _attempt(model, [*alike, *more], unsized):
            sizes = _flow({key: getattr(layout, key) for key in SIZES})
            return f"Free memory, use a smaller model, or add {count} more like {roomiest.name} with {sizes}."
    return None


def _suggestions(model: Model, hosts: Sequence[Candidate], wanted: Wanted) -> Iterator[dict[str, Any]]:
    """The smallest changes that work: on the same hosts first, and then on the most of each kind."""
    is_sized = any([wanted.tensor_parallel, wanted.pipeline_parallel, wanted.least_hosts, wanted.most_hosts])
    given: list[tuple[str, ...]] = [SIZES] if is_sized else []
    given += [(key,) for key in ("context", "memory_fraction") if getattr(wanted, key)]
    freed = [
        sum(groups, ()) for size in range(len(given) + 1) for groups in itertools.combinations(given, size)
    ]
    enough: list[set[str]] = []
    for keys in freed[1:]:
        if not any(one <= set(keys) for one in enough) and (found := _settle(model, hosts, wanted, keys, {})):
            enough.append(set(keys))
            yield found
    for kind in sorted({host.accelerator for host in hosts}, key=lambda kind: (kind == "cpu", kind)):
        alike = [host for host in hosts if host.accelerator == kind]
        choices = (
            {"hosts": [host.name for host in chosen]}
            for count in range(min(len(alike), len(hosts) - 1), 0, -1)
            for chosen in subsets(alike, count)
        )
        # Other hosts are only worth naming if they spare a change that the same hosts need.
        useful = [keys for keys in freed if not any(one <= set(keys) for one in enough)]
        attempts = (
            _settle(model, hosts, wanted, keys, choice)
            for choice in itertools.islice(choices, MOST_CHOICES)
            for keys in useful
        )
        yield from itertools.islice(filter(None, attempts), 1)


def _settle(
    model: Model, hosts: Sequence[Candidate], wanted: Wanted, keys: Sequence[str], others: dict[str, Any]
) -> dict[str, Any] | None:
    """Values for `keys` that work beside `others`. They are stated, since a recipe may have its own."""
    for least in (False, True):
        layout = _attempt(model, *_changed(hosts, wanted, {**others, **dict.fromkeys(keys)}), least=least)
        if not layout:
            return None
        values = {**vars(layout), "memory_fraction": _fraction(layout, hosts)}
        found = {**others, **{key: values[key] for key in keys}}
        if _attempt(model, *_changed(hosts, wanted, found)):
            return found
    return None


def _fraction(layout: Layout, hosts: Sequence[Candidate]) -> float:
    totals = {host.name: host.devices[0].total_bytes for host in hosts}
    return max(
        rank.memory_fraction or round(sum(rank.held.values()) / totals[rank.host], 3) for rank in layout.ranks
    )


def _attempt(
    model: Model, hosts: Sequence[Candidate], wanted: Wanted, *, least: bool = True
) -> Layout | None:
    try:
        return fit(model, hosts, wanted, least=least)
    except Problem:
        return None


def _flow(keys: Mapping[str, Any]) -> str:
    shown = {
        key: f"[{', '.join(value)}]" if isinstance(value, list) else value for key, value in keys.items()
    }
    return "`{" + ", ".join(f"{key}: {value}" for key, value in shown.items()) + "}`"


def _changed(
    hosts: Sequence[Candidate], wanted: Wanted, keys: Mapping[str, Any]
) -> tuple[list[Candidate], Wanted]:
    """What becomes of them if the user adds these keys to the entry."""
    own = {key: value for key, value in keys.items() if key != "hosts"}
    if any(key in own for key in SIZES):
        # As in recipes.merge.
        own |= {"least_hosts": None, "most_hosts": None}
    return [host for host in hosts if "hosts" not in keys or host.name in keys["hosts"]], replace(
        wanted, **own
    )
