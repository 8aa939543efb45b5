"""A recipe's arguments and variables, sorted into an entry's keys, what is ours, and what is refused."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._host.problem import Problem
from .._fields import IDENTIFIER, Faults
from .engines import reserved
from .engines.base import Dialect
from .engines.options import Option
from .engines.reserved import MODEL_FOLDER, Reserved
from .recipe_command import as_text

# Ours replace these. The token is for a download, which is ours too.
REPLACED = (Reserved.NAME, Reserved.ADDRESS, Reserved.KEY, Reserved.RANKS, Reserved.CACHE)
HUB_TOKENS = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "--hf-token")
# With the value 1, these ask for nothing.
COUNTS = (
    "--data-parallel-size -dp --dp-size --api-server-count -asc --prefill-context-parallel-size -pcp".split()
)
# The container's runtime reads these before it gives up its privileges.
FOR_THE_RUNTIME = re.compile(r"LD_PRELOAD|LD_AUDIT|(NVIDIA|DOCKER|CONTAINERS?|PODMAN)_(?!TF32).*")
TEMPLATE = re.compile(r"(?<![${])\{(config|launch)\.(\w+)\}")
IN_THE_ENTRY = "Remove it, or set it in the entry if you trust it."


def from_arguments(
    engine: Dialect, words: Sequence[str], model: str, entry: Mapping[str, Any], faults: Faults
) -> dict[str, Any]:
    """An entry's keys, but with the model and its revision as plain text."""
    found: dict[str, Any] = {"arguments": []}
    repeated = {option.flag for option in engine.parse(entry.get("arguments") or [])}
    options = engine.parse(words)
    if options and not options[0].flag:
        model = found["model"] = options[0].values[0]
        options = engine.parse(words[1:])
    for option in options:
        try:
            found |= _keys(engine, _in_own_folder(engine, option, model), found["arguments"])
        except Problem as problem:
            # The entry's own flag takes its place.
            if not option.flag or option.flag not in repeated:
                faults.problems.append(problem)
    return found


def _in_own_folder(engine: Dialect, option: Option, model: str) -> Option:
    """A draft model or tokenizer in the model's own repository needs no second download."""
    if engine.RESERVED.get(option.flag) is not Reserved.DOWNLOAD or not model:
        return option
    whole = re.compile(rf'(?<![^="]){re.escape(model)}(?![^"])')
    return engine.parse([whole.sub(MODEL_FOLDER, word) for word in option.words])[0]


def _keys(engine: Dialect, option: Option, arguments: list[str]) -> dict[str, Any]:
    kind = reserved.of_option(option, engine.RESERVED)
    if kind in REPLACED or option.flag in HUB_TOKENS or (option.flag in COUNTS and option.values == ("1",)):
        return {}
    if kind is None:
        _refuse_unusable(option)
        engine.refuse_ours(option.words, {})
        return {"arguments": [*arguments, *option.words]}
    if kind in (Reserved.MODEL, Reserved.REVISION) and option.flag.startswith(("--model", "--revision")):
        return {kind.name.lower(): option.value}
    if kind in (Reserved.TENSOR_PARALLEL, Reserved.PIPELINE_PARALLEL):
        return {kind.name.lower(): option.amount()}
    if kind is Reserved.CONTEXT:
        return {"context": None if option.value.lower() in ("auto", "-1") else option.amount()}
    if kind is Reserved.MEMORY_FRACTION:
        if not 0 < option.number() <= 1:
            raise Problem(f"{option.flag} is {option.value}", "Give a fraction, such as 0.8.")
        return {"memory_fraction": option.number()}
    if kind is Reserved.TASK and option.values in ((), ("pooling",), ("embed",), ("embedding",)):
        return {"task": "embedding"}
    if kind is Reserved.TASK and option.values in (("auto",), ("generate",)):
        return {}
    raise Problem(f"{option.flag} cannot be honoured", f"{kind.value}.")


def _refuse_unusable(option: Option) -> None:
    if not option.flag:
        raise Problem("command has a stray word after the model", "Remove it.")
    if option.flag == "--allowed-local-media-path":
        raise Problem(f"{option.flag} lets clients read the host's files", IN_THE_ENTRY)
    if option.flag == "--load-format" and option.values == ("b12x",):
        raise Problem(
            "--load-format b12x needs io_uring, which containers are not allowed",
            "Add `--load-format, auto` to the entry's arguments.",
        )
    if option.flag == "--convert" and option.values in (("classify",), ("reward",)):
        raise Problem(f"--convert {option.value} neither generates nor embeds", "Use another recipe.")


def from_variables(
    variables: Mapping[str, Any], values: Mapping[str, Any], entry: Mapping[str, Any], faults: Faults
) -> dict[str, str]:
    found = {}
    for name, value in variables.items():
        if name not in (entry.get("environment") or {}):
            found[name] = faults.attempt(_variable, name, "" if value is None else as_text(value), values)
    return {name: value for name, value in found.items() if value is not None}


def _variable(name: str, value: str, values: Mapping[str, Any]) -> str | None:
    kind = reserved.of_variable(name, value)
    if kind in REPLACED or name in HUB_TOKENS:
        return None
    if kind:
        raise Problem(f"env.{name} cannot be honoured", f"{kind.value}.")
    if not IDENTIFIER.fullmatch(name):
        raise Problem(f"env has the name {name!r}", "Use letters, digits and underscores.")
    if FOR_THE_RUNTIME.fullmatch(name):
        raise Problem(f"env.{name} would act on the container's runtime", IN_THE_ENTRY)
    if re.search(r"\$[\w{(]|`", value):
        raise Problem(f"env.{name} needs a shell", "Give its whole value in the entry's environment.")

    def fill(match: re.Match[str]) -> str:
        if match[0] == "{launch.model_path}":
            return MODEL_FOLDER
        if match[1] == "launch" or values.get(match[2]) is None:
            raise Problem(f"env.{name} has {match[0]}", "Give its whole value in the entry's environment.")
        return as_text(values[match[2]])

    return TEMPLATE.sub(fill, value)
