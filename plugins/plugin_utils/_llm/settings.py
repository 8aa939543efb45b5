"""One host's llm_* variables."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass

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
}
# The secrets that llama.cpp reads from its environment, which every user of a host may see in node.json.
SECRET_VARIABLES = {"LLAMA_API_KEY": "llm_api_key", "HF_TOKEN": "llm_hub_token"}


@dataclass(frozen=True)
class Settings:
    state: str
    group: str
    setup: Setup
    model: ModelSource | None
    name: str | None
    context: int
    parallel: int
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
    remeasure: bool
    idle_timeout: int
    interrupt_work: bool
    start_timeout: int


def read(variables: Variables) -> Settings:
    for name, (least, most) in RANGES.items():
        variables.within(name, least, most)
    variables.convert("model", lambda given: _model(given, variables["hub_url"]))
    variables.convert("name", lambda given: text(given, "llm_name"))
    variables.convert("memory", _memory)
    variables.convert("split", _split)
    variables.size("headroom")
    variables.absolute_path("binaries")
    variables.environment("environment")
    for name, proper in SECRET_VARIABLES.items():
        if name in variables["environment"]:
            variables.refuse(
                f"llm_environment sets {name}, and is not kept secret.", f"Use {proper} instead."
            )
    key = variables["api_key"]
    if key is not None and not re.fullmatch(r"[\w.~+/=-]{16,}", key, re.ASCII):
        variables.refuse("llm_api_key is too short, or not one word.", "Give 16 or more letters and digits.")
    return variables.build(Settings, setup=variables.build(Setup), memory=variables["memory"] or {})


def _model(given: object, hub_url: str) -> ModelSource:
    if isinstance(given, Mapping) and "repository" in given:
        fields = Fields(given, "llm_model", ("repository", "file", "revision"))
        if not re.fullmatch(r"https?://[^@\s]+", hub_url):
            raise Problem(
                "llm_hub_url is not a plain http(s) URL.",
                "Give one such as https://huggingface.co. A token goes in llm_hub_token.",
            )
        revision = urllib.parse.quote(fields.text("revision", "main"), safe="")
        repository, file = (
            urllib.parse.quote(fields.text(key).strip("/ ")) for key in ("repository", "file")
        )
        return ModelSource(f"{hub_url.rstrip('/')}/{repository}/resolve/{revision}/{file}", on_host=True)
    fields = Fields(
        given if isinstance(given, Mapping) else {"path": given}, "llm_model", ("path", "on_host")
    )
    path, on_host = fields.text("path"), fields.flag("on_host")
    if "://" in path or (on_host and not path.startswith("/")):
        remedy = "Give a file's path, whole if it is on the host, or {repository: ..., file: ...}."
        raise Problem(f"llm_model is {path!r}.", remedy)
    return ModelSource(path, on_host)


def _memory(given: object) -> dict[str, int]:
    """One size alone is the RAM's."""
    limits = Fields(given if isinstance(given, Mapping) else {"cpu": given}, "llm_memory")
    return {device.upper(): size(value, limits.at(device)) for device, value in limits.values.items()}


def _split(given: object) -> dict[str, int]:
    split = Fields(given, "llm_split")
    return {key: split.whole(key, least=0) for key in split.values}
