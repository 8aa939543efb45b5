"""`meshfleet models`."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._host.text import table
from .._llm import published
from .._llm.state import FAILED, READY, STOPPED, UNLOADED

EXAMPLES = """
meshfleet models             Which models are up, and how busy?
meshfleet logs chat -f       What does the model chat say?
"""
COLUMNS = ["MODEL", "STATE", "ENGINE", "HOSTS", "RUNNING", "SERVED", "REQUESTS/S", "TOKENS/S"]
# Only a model's head knows these.
FIGURES = ("requests", "served", "requests_per_second", "tokens_per_second", "loads", "failures")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def collect(arguments: argparse.Namespace) -> dict[str, Any]:
    heads, found = {model.slug: model for model in published.models()}, []
    for rank in published.ranks():
        if model := heads.get(rank.slug):
            values = {key: value for key, value in asdict(model).items() if key not in ("slug", "phase")}
        else:
            hosts = [host for host in (rank.head, rank.host) if host]
            values = {"name": rank.name, "engine": None, "task": None, "hosts": hosts, "reason": ""}
            values.update(dict.fromkeys(FIGURES))
        found.append({**values, "state": rank.phase, "from_head": model is not None})
    return {"models": found}


def show(data: Mapping[str, Any]) -> list[str]:
    if not data["models"]:
        return ["No model is served here. List models in llm_models, and run site.yml."]
    notes = [note for model in data["models"] if (note := _note(model))]
    return [*table(COLUMNS, map(_row, data["models"])), *notes]


def merge(by_host: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Each model once, as its head tells it if that has answered."""
    merged: dict[str, Mapping[str, Any]] = {}
    for model in (model for data in by_host.values() for model in data["models"]):
        if model["from_head"] or model["name"] not in merged:
            merged[model["name"]] = model
    return {"models": [merged[name] for name in sorted(merged)]}


def _row(model: Mapping[str, Any]) -> list[object]:
    rates = [model["requests_per_second"], model["tokens_per_second"]]
    return [
        *(model[key] for key in ("name", "state", "engine")),
        ", ".join(model["hosts"]),
        model["requests"],
        model["served"],
        *(None if rate is None else f"{rate:,.1f}" for rate in rates),
    ]


def _note(model: Mapping[str, Any]) -> str | None:
    name, state = model["name"], model["state"]
    if not model["from_head"]:
        head = model["hosts"][0] if model["hosts"] else "its head"
        return f"{name}: this is the state of one rank. Its figures are on {head}."
    if state in (READY, UNLOADED):
        return None
    remedy = f"Read `meshfleet logs {name}`" + (", then run site.yml." if state in (FAILED, STOPPED) else ".")
    return " ".join(filter(None, [f"{name}:", model["reason"], remedy]))
