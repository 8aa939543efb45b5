"""A recipe's command as words, without a shell."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._host.problem import Problem

MOST_PASSES, MOST_CHARACTERS = 10, 64 << 10
PLACEHOLDER = r"(?<!\$)\{([A-Za-z_][\w.-]*)\}"
# The pieces of shell text, in which only the last two are more than words.
PIECES = re.compile(
    r"""(?P<continuation>\\[ \t]*(?:\n|\Z))|(?P<comment>(?<!\S)\#.*)|\\.|'[^']*'"""
    r"""|(?P<quoted>"(?:\\[\s\S]|[^"\\])*")|(?P<end>\n|;|&&)|(?P<construct>[&|<>()$`])"""
)
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
PROGRAMS = {
    "vllm": r"(\S*/)?vllm serve|\S*python[\d.]* -m vllm\.entrypoints\.openai\.api_server",
    "sglang": r"(\S*/)?sglang serve|\S*python[\d.]* -m sglang\.launch_server",
    "llama.cpp": r"(\S*/)?llama-server",
}
# sparkrun's names for the defaults that are not named as their flags are.
SHARED_FLAGS = {
    "tensor_parallel": "--tensor-parallel-size",
    "pipeline_parallel": "--pipeline-parallel-size",
    "data_parallel": "--data-parallel-size",
}
FLAGS = {
    "vllm": SHARED_FLAGS,
    "sglang": {
        **SHARED_FLAGS,
        "expert_parallel": "--ep-size",
        "gpu_memory_utilization": "--mem-fraction-static",
        "max_model_len": "--context-length",
        "max_num_seqs": "--max-running-requests",
        "chunked_prefill": "--chunked-prefill-size",
    },
}


def as_text(value: Any) -> str:
    if not isinstance(value, (dict, list)):
        return str(value)
    try:
        return json.dumps(value, default=str)
    except (TypeError, ValueError):
        raise Problem("A value cannot be written as JSON", "Give it as text.") from None


def render(template: str, values: Mapping[str, Any]) -> str:
    """Fills in each {key}. A text that has {{ anywhere doubles all its own braces."""
    # Each value as filled in, by its key and by how many more levels it may use.
    done: dict[tuple[str, int], str] = {}

    def fill(text: str, levels: int) -> str:
        length = len(text)

        def one(match: re.Match[str]) -> str:
            nonlocal length
            key = match[1]
            if key is None:
                return match[0][0]
            if values.get(key) is None:
                # It may be a template for the engine, and one that is a whole value is refused later.
                return match[0]
            if levels and (key, levels) not in done:
                done[key, levels] = fill(as_text(values[key]), levels - 1)
            length += len(done.get((key, levels), ""))
            if not levels or length > MOST_CHARACTERS:
                raise Problem(f"defaults.{key} expands too far", "Check that it does not use itself.")
            return done[key, levels]

        return re.sub(rf"\{{\{{|\}}\}}|{PLACEHOLDER}" if "{{" in text else PLACEHOLDER, one, text)

    return fill(template, MOST_PASSES)


def split(command: str) -> tuple[dict[str, str], list[str]]:
    """The variables that it sets first, and the words of its one command."""
    variables: dict[str, str] = {}
    commands: list[list[str]] = []
    for line in PIECES.sub(_plain, command).split("\0"):
        try:
            words = shlex.split(line)
        except ValueError:
            raise Problem("command has a quote that is not closed", "Close it.") from None
        while words and (words[0] in ("export", "env", "exec") or ASSIGNMENT.fullmatch(words[0])):
            if (found := ASSIGNMENT.fullmatch(words.pop(0))) and not commands:
                variables[found[1]] = found[2]
        if words:
            commands.append(words)
    if len(commands) != 1:
        raise Problem(
            f"command has {len(commands)} commands",
            "Leave only the engine's, with a backslash at the end of each line but the last.",
        )
    for word in commands[0]:
        if found := re.fullmatch(rf"(?:-[\w.-]+=)?{PLACEHOLDER}", word):
            raise Problem(f"command has {{{found[1]}}}, which defaults lacks", "Add it there.")
    return variables, commands[0]


def _plain(piece: re.Match[str]) -> str:
    expands = piece["quoted"] and re.search(r"[$`]", re.sub(r"\\.", "", piece["quoted"]))
    if construct := piece["construct"] or (expands and expands[0]):
        raise Problem(f"command has {construct}, which needs a shell", "Write out what it stands for.")
    if piece["continuation"] or piece["comment"]:
        return ""
    if piece["quoted"]:
        # shlex keeps these backslashes, and a shell does not.
        return re.sub(r"\\([\s\S])", lambda one: {"\n": "", "$": "$", "`": "`"}.get(one[1], one[0]), piece[0])
    return "\0" if piece["end"] else piece[0]


def program(words: Sequence[str]) -> tuple[str, list[str]]:
    """The engine, and its arguments."""
    for engine, pattern in PROGRAMS.items():
        for count in (1, 2, 3):
            if re.fullmatch(pattern, " ".join(words[:count])):
                return engine, list(words[count:])
    raise Problem(f"command runs {words[0]}", "Use `vllm serve` or `sglang serve`.")


def with_defaults(
    engine: str,
    words: list[str] | None,
    defaults: Mapping[str, Any],
    values: Mapping[str, Any],
    variables: Mapping[str, Any],
) -> list[str]:
    """The engine's arguments. A recipe without a command has None as `words`, and its defaults are flags."""
    if words is None:
        # But not those that are only there to fill in another value.
        helpers = set(
            re.findall(r"\{(?:config\.)?([\w-]+)\}", str([*defaults.values(), *variables.values()]))
        )
        helpers -= FLAGS["sglang"].keys()
        return _flags(engine, {key: one for key, one in defaults.items() if key not in helpers}, values)
    # sparkrun counts the hosts by these, even if the command does not use them.
    sizes = _flags(engine, {key: defaults.get(key) for key in SHARED_FLAGS}, values)
    start = next((at for at, word in enumerate(words) if word.startswith("-")), len(words))
    return [*words[:start], *sizes, *words[start:]]


def _flags(engine: str, defaults: Mapping[str, Any], values: Mapping[str, Any]) -> list[str]:
    words = []
    for key, value in defaults.items():
        flag = FLAGS[engine].get(key, "--" + key.replace("_", "-"))
        if isinstance(value, str) and value.lower() in ("true", "false"):
            value = value.lower() == "true"
        if value is True:
            words.append(flag)
        elif value is False:
            # All of SGLang's switches are off unless they are named.
            words += [f"--no-{flag[2:]}"] if engine == "vllm" else []
        elif isinstance(value, list):
            words += [flag, *map(as_text, value)]
        elif value not in (None, ""):
            text = render(f"{{{key}}}", values)
            words += [flag, *(text.split() if re.fullmatch(r"[\d ]+", text) else [text])]
    return words
