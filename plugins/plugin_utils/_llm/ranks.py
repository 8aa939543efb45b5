"""A model's tensor and pipeline sizes, its context, and the ranks that hold it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._host.problem import Problem
from . import hf_config
from .rank_fit import fit
from .rank_layout import Candidate, Layout, Wanted
from .rank_remedies import remedy


def plan(
    config: Mapping[str, Any], weight_bytes: int, hosts: list[Candidate], wanted: Wanted, *, least: bool
) -> Layout:
    """With `least`, the cache holds one request of the whole context, and otherwise up to `parallel`."""
    model = hf_config.read(config, weight_bytes, wanted.config_overrides)
    if not hosts:
        raise Problem("The model has no host.", "List one in hosts.")
    if model.is_encoder and wanted.task != "embedding":
        raise Problem("The model is an encoder, which generates no text.", "Set `{task: embedding}`.")
    try:
        return fit(model, hosts, wanted, least=least)
    except Problem as problem:
        raise Problem(problem.cause, remedy(model, hosts, wanted) or problem.remedy) from None
