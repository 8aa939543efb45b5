"""One host's llm_* variables. The leader's say which models there are, and entries.py reads those."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._llm.contract import Setup
from ...module_utils._llm.supply.contract import ModelSource
from .._fields import Fields, text
from .._fleet.variables import Variables, size

RANGES = {
    "context": (1, 2**24),
    "parallel": (1, 256),
    "threads": (1, 4096),
    "port": (1024, 65535),
    "rpc_port": (1024, 65534),
    "probe_timeout": (4, 86400),
}
# The secrets that llama.cpp reads from its environment, which every user of a host may see in node.json.
SECRET_VARIABLES = {"LLAMA_API_KEY": "llm_api_key", "HF_TOKEN": "llm_hub_token"}


@dataclass(frozen=True)
class Settings:
    state: str
    group: str
    setup: Setup
    model: ModelSource | None
    # As given.
    models: dict[Any, Any]
    name: str | None
    context: int | None
    parallel: int | None
    objective: str
    split: dict[str, int]
    # By device, in upper case.
    memory: dict[str, int]
    headroom: int | None
    threads: int | None
    source: str | None
    cmake_options: list[str]
    address: str | None
    port: int
    rpc_port: int
    hub_url: str
    hub_cache: str | None
    remeasure: bool
    update: bool
    prune: bool
    idle_timeout: int
    interrupt_work: bool
    start_timeout: int
    probe_timeout: int | None


def read(variables: Variables) -> Settings:
    for name, (least, most) in RANGES.items():
        variables.within(name, least, most)
    variables.convert("model", lambda given: gguf(given, "llm_model", variables["hub_url"]))
    variables.convert("name", lambda given: text(given, "llm_name"))
    variables.convert("memory", _memory)
    variables.convert("split", lambda given: split(given, "llm_split"))
    variables.size("headroom")
    for name in ("binaries", "hub_cache"):
        variables.absolute_path(name)
    for name in ("environment", "install_environment"):
        variables.environment(name)
    for name, proper in SECRET_VARIABLES.items():
        if name in variables["environment"]:
            variables.refuse(
                f"llm_environment sets {name}, and is not kept secret.", f"Use {proper} instead."
            )
    if variables["models"] and variables["name"] is not None:
        variables.refuse("llm_name is set beside llm_models, whose keys are the names.", "Remove llm_name.")
    key = variables["api_key"]
    if key is not None and not re.fullmatch(r"[\w.~+/=-]{16,}", key, re.ASCII):
        variables.refuse("llm_api_key is too short, or not one word.", "Give 16 or more letters and digits.")
    return variables.build(
        Settings, setup=variables.build(Setup, runs_llama=True), memory=variables["memory"] or {}
    )


def hub_root(hub_url: str) -> str:
    if not re.fullmatch(r"https?://[^@\s]+", hub_url):
        raise Problem(
            "llm_hub_url is not a plain http(s) URL.",
            "Give one such as https://huggingface.co. A token goes in llm_hub_token.",
        )
    return hub_url.rstrip("/")


def gguf(given: object, where: str, hub_url: str) -> ModelSource:
    if isinstance(given, Mapping) and "repository" in given:
        fields = Fields(given, where, ("repository", "file", "revision", "projector"))

        def quoted(key: str) -> str:
            return urllib.parse.quote(fields.text(key).strip("/ "))

        revision = urllib.parse.quote(fields.text("revision", "main"), safe="")
        folder = f"{hub_root(hub_url)}/{quoted('repository')}/resolve/{revision}"
        projector = fields.values.get("projector", True)
        projector = projector if isinstance(projector, bool) else f"{folder}/{quoted('projector')}"
        return ModelSource(f"{folder}/{quoted('file')}", on_host=True, projector=projector)
    fields = Fields(
        given if isinstance(given, Mapping) else {"path": given}, where, ("path", "on_host", "projector")
    )
    on_host = fields.flag("on_host")

    def path(key: str) -> str:
        found = fields.text(key)
        if "://" in found or (on_host and not found.startswith("/")):
            remedy = "Give a file's path, whole if it is on the host, or {repository: ..., file: ...}."
            raise Problem(f"{where if key == 'path' else fields.at(key)} is {found!r}.", remedy)
        return found

    projector = fields.values.get("projector", True)
    return ModelSource(
        path("path"), on_host, projector=projector if isinstance(projector, bool) else path("projector")
    )


def split(given: object, where: str) -> dict[str, int]:
    layers = Fields(given, where)
    return {key: layers.whole(key, least=0) for key in layers.values}


def _memory(given: object) -> dict[str, int]:
    """One size alone is the RAM's."""
    limits = Fields(given if isinstance(given, Mapping) else {"cpu": given}, "llm_memory")
    return {device.upper(): size(value, limits.at(device)) for device, value in limits.values.items()}
