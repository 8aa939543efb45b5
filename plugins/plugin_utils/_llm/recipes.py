"""A sparkrun or spark-vllm-docker recipe as the keys of an entry of llm_models. It runs nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import Faults, Fields, text
from . import recipe_command, recipe_container, recipe_file, recipe_settings
from .engines import sglang, vllm
from .engines.base import Dialect
from .rank_layout import SIZES

ENGINES: dict[str, Dialect] = {"vllm": vllm, "sglang": sglang}
RUNTIMES = {
    **dict.fromkeys(["vllm", "vllm-distributed", "vllm-ray", "eugr-vllm"], "vllm"),
    "sglang": "sglang",
    "llama-cpp": "llama.cpp",
}
READ = """recipe_version model model_revision runtime mode min_nodes max_nodes solo_only cluster_only
container containers pull_image build_args builder builder_config executor executor_config
defaults env command""".split()
# They describe the recipe, or say how its launcher waits, caches and measures.
INERT = """name description metadata benchmark readiness runtime_cache runtime_version sparkrun_version
min_sparkrun_version capabilities unsupported_capabilities""".split()
PATCHES = "Make its changes in an image, name that in the entry's image, and remove the field."
REFUSED = {
    "mods": ("runs scripts in the container", PATCHES),
    "pre_exec": ("runs commands in the container", PATCHES),
    "post_exec": ("runs commands in the container", "Remove it."),
    "post_commands": ("runs commands on the controller", "Remove it, and run them yourself."),
    "stop_after_post": ("stops the model", "Remove it."),
    "overrides": ("chooses settings by the hardware", "Move those that apply into defaults, and remove it."),
    "layout": ("places the ranks", "Remove it, and use the entry's hosts."),
    "scheduler": ("places the ranks", "Remove it, and use the entry's hosts."),
    "cluster_config": ("sets up sparkrun's hosts", "Remove it."),
    "distribution_config": ("changes what is downloaded", "Remove it."),
    "runtime_config": ("is for sparkrun's runtime", "Remove it."),
}
REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def read(path: Path, entry: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`entry` has the keys that the user wrote. What they replace is not held against the recipe."""
    recipe, faults = recipe_file.load(path), Faults()
    entry = {key: value for key, value in (entry or {}).items() if value is not None}
    _refuse_fields(recipe, faults)
    keys = {**(faults.attempt(_hosts, recipe) or {}), **(faults.attempt(_run, recipe, entry, faults) or {})}
    if not _has_own_software(entry):
        keys["image"] = faults.attempt(recipe_container.image, recipe)
    settings = faults.attempt(_mapping, recipe, "executor_config") or {}
    keys["container_options"] = recipe_container.options(settings, faults)
    if problems := list(dict.fromkeys(faults.problems)):
        listed = "".join(f"\n  - {one.cause.rstrip('.')}. {one.remedy}" for one in problems)
        raise Problem(
            f"The recipe {path} cannot be honoured:{listed}", "Change the entry, or a copy of the recipe."
        )
    return {key: value for key, value in keys.items() if value}


def merge(recipe: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """The entry's keys override the recipe's, and its arguments and container options come after."""
    own = {key: value for key, value in entry.items() if value is not None}
    base = dict(recipe)
    if any(key in own for key in SIZES):
        base = {key: value for key, value in base.items() if key not in ("least_hosts", "most_hosts")}
    if _has_own_software(own) and "image" not in own:
        base = {key: value for key, value in base.items() if key not in ("image", "container_options")}
    if "parallel" in own and "arguments" in base:
        options = ENGINES[base["engine"]].parse(base["arguments"])
        kept = [one for one in options if one.flag not in ("--max-num-seqs", "--max-running-requests")]
        base["arguments"] = [word for option in kept for word in option.words]
    merged = {**base, **own}
    for key in base.keys() & own.keys():
        if key in ("arguments", "container_options"):
            merged[key] = [*base[key], *own[key]]
        elif key == "environment" or (key == "model" and not _has_own_model(own)):
            merged[key] = {**base[key], **own[key]}
    return merged


def _has_own_software(entry: Mapping[str, Any]) -> bool:
    return "image" in entry or "packages" in entry


def _has_own_model(entry: Mapping[str, Any]) -> bool:
    """A revision alone pins the recipe's model."""
    return "model" in entry and not (
        isinstance(entry["model"], Mapping) and set(entry["model"]) <= {"revision"}
    )


def _refuse_fields(recipe: Mapping[str, Any], faults: Faults) -> None:
    for key, value in recipe.items():
        if key in REFUSED:
            cause, remedy = REFUSED[key]
            faults.problems += [Problem(f"{key} {cause}", remedy)] if value else []
        elif key not in (*READ, *INERT):
            faults.problems.append(Problem(f"{key} is not a known field", suggest(key, [*READ, "metadata"])))
    if str(recipe.get("recipe_version") or 2).removesuffix(".0") not in ("1", "2"):
        faults.problems.append(
            Problem("recipe_version is neither 1 nor 2", "Use a recipe of those versions.")
        )
    if recipe.get("executor") not in (None, "", "docker"):
        faults.problems.append(Problem("executor is not docker", "Remove it."))


def _hosts(recipe: Mapping[str, Any]) -> dict[str, int | None]:
    fields = Fields(recipe, "")
    mode = fields.choice("mode", ["auto", "solo", "cluster"])
    least = max(fields.whole("min_nodes", 1), 2 if fields.flag("cluster_only") else 1)
    most = fields.whole("max_nodes") if "max_nodes" in fields else None
    if fields.flag("solo_only") or mode == "solo":
        most = 1
    if most and most < least:
        raise Problem(
            f"It asks for at least {least} hosts and at most {most}", "Correct min_nodes or max_nodes."
        )
    return {"least_hosts": least if least > 1 else None, "most_hosts": most}


def _mapping(recipe: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = recipe.get(key) or {}
    if not isinstance(value, dict):
        raise Problem(f"{key} is not a mapping", "Give it as `key: value` lines.")
    return {str(name): one for name, one in value.items()}


def _run(recipe: Mapping[str, Any], entry: Mapping[str, Any], faults: Faults) -> dict[str, Any]:
    """The engine, the model, and their settings."""
    fields, defaults = Fields(recipe, ""), _mapping(recipe, "defaults")
    model, revision = fields.text("model", "").strip(), fields.text("model_revision", "")
    # Ours replace these, so any value will do.
    values: dict[str, Any] = dict.fromkeys(["host", "port", "served_model_name", "api_key"], "ours")
    values |= {"model": model or None, "model_revision": revision or None, **defaults}
    variables = _mapping(recipe, "env")
    environment = recipe_settings.from_variables(variables, values, entry, faults)
    name, words = _engine(fields, None, model), None
    if command := fields.text("command", "").strip():
        variables, words = recipe_command.split(text(recipe_command.render(command, values), "command"))
        environment |= recipe_settings.from_variables(variables, values, entry, faults)
        started, words = recipe_command.program(words)
        name = _engine(fields, started, model)
    if entry.get("engine", name) != name:
        raise Problem(f"Its arguments are {name}'s, but the entry's engine is another", "Leave engine out.")
    words = recipe_command.with_defaults(name, words, defaults, values, variables)
    for word in (*words, *environment.values()):
        text(word, "An argument or variable")
    keys = recipe_settings.from_arguments(ENGINES[name], words, model, entry, faults)
    if any(key in keys for key in SIZES):
        # As the engines take it.
        keys = {**dict.fromkeys(SIZES, 1), **keys}
    served, revision = keys.pop("model", model), keys.pop("revision", revision)
    if not _has_own_model(entry):
        keys["model"] = _model(served, revision)
    return {"engine": name, "environment": environment, **keys}


def _engine(fields: Fields, started: str | None, model: str) -> str:
    runtime = fields.text("runtime", "").strip().lower()
    if runtime and runtime not in RUNTIMES:
        raise Problem(f"runtime is {runtime!r}", "Use a recipe whose runtime is vllm or sglang.")
    name = RUNTIMES.get(runtime) or started or "vllm"
    if name == "llama.cpp":
        repository, _, quantization = model.partition(":")
        raise Problem(
            "runtime is llama-cpp, whose arguments we plan ourselves",
            f"In place of recipe, give the entry `model: {{repository: {repository}, file: NAME.gguf}}`, "
            f"with the name of the {quantization or 'GGUF'} file.",
        )
    if started not in (None, name):
        raise Problem(f"runtime is {runtime}, but command starts {started}", "Correct one of them.")
    return name


def _model(repository: str, revision: str) -> dict[str, str]:
    if not REPOSITORY.fullmatch(repository):
        # A path would let a recipe choose which of the host's files its container sees.
        cause = f"model is {repository}, which is not a repository" if repository else "model is missing"
        raise Problem(cause, "Give the entry its own model.")
    return {"repository": repository, **({"revision": revision} if revision else {})}
