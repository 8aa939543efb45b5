"""The flags and variables that only we may set, and what to use in their place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

from ....module_utils._host.problem import Problem
from .options import Option

# In an argument or a variable, this stands for the folder with the model's files.
MODEL_FOLDER = "{model_folder}"


class Reserved(Enum):
    """What a flag or variable would set. The value is the remedy."""

    MODEL = "Use the entry's model"
    REVISION = "Use the entry's model.revision"
    TASK = "Use the entry's task"
    CONTEXT = "Use the entry's context"
    TENSOR_PARALLEL = "Use the entry's tensor_parallel"
    PIPELINE_PARALLEL = "Use the entry's pipeline_parallel"
    MEMORY_FRACTION = "Use the entry's memory_fraction"
    NAME = "Rename the entry, whose key is the model's name"
    ADDRESS = "Use llm_port, since engines listen only for our gateway"
    KEY = "Use llm_api_key, which the gateway checks"
    RANKS = "Use the entry's hosts, tensor_parallel and pipeline_parallel"
    CACHE = "Remove it, since each model has its own cache folder"
    SECRET = "Remove it, since engines run offline and their settings are not kept secret"
    OFFLINE = "Remove it, since engines run offline and without telemetry"
    REPLICAS = "Remove it, since data parallelism is not planned"
    PROBED = "Remove it, since the engine is probed through its HTTP API and its metrics"
    FILE = "Give the file's settings as arguments"
    DOWNLOAD = f"Remove it or name a path under {MODEL_FOLDER}, since only the entry's model is downloaded"


def each(reserved: Reserved, names: str) -> dict[str, Reserved]:
    return dict.fromkeys(names.split(), reserved)


OFFLINE = dict.fromkeys(
    "HF_HUB_OFFLINE TRANSFORMERS_OFFLINE HF_HUB_DISABLE_TELEMETRY DO_NOT_TRACK VLLM_NO_USAGE_STATS".split(),
    "1",
)
# Under the cache folder. An image may point any of them where our user cannot write.
CACHES = {
    "HOME": "",
    "XDG_CACHE_HOME": "/.cache",
    "XDG_CONFIG_HOME": "/.config",
    "HF_HOME": "/.cache/huggingface",
    "TRITON_CACHE_DIR": "/.cache/triton",
    "TORCHINDUCTOR_CACHE_DIR": "/.cache/inductor",
    "TORCH_EXTENSIONS_DIR": "/.cache/torch_extensions",
    "CUDA_CACHE_PATH": "/.cache/cuda",
    "FLASHINFER_WORKSPACE_BASE": "",
    "VLLM_CACHE_ROOT": "/.cache/vllm",
    "SGLANG_CACHE_DIR": "/.cache/sglang",
}
VARIABLES = {
    **dict.fromkeys(CACHES, Reserved.CACHE),
    **each(Reserved.KEY, "VLLM_API_KEY SGLANG_API_KEY SGLANG_ADMIN_API_KEY"),
    **each(Reserved.ADDRESS, "VLLM_PORT SGLANG_PORT SGLANG_GRPC_PORT"),
    **each(
        Reserved.RANKS,
        "VLLM_HOST_IP SGLANG_HOST_IP HOST_IP MASTER_ADDR MASTER_PORT RANK LOCAL_RANK WORLD_SIZE "
        "GLOO_SOCKET_IFNAME NCCL_SOCKET_IFNAME TP_SOCKET_IFNAME VLLM_PP_LAYER_PARTITION "
        "SGLANG_PP_LAYER_PARTITION CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER HIP_VISIBLE_DEVICES "
        "ROCR_VISIBLE_DEVICES",
    ),
    **each(Reserved.REPLICAS, "VLLM_DP_SIZE VLLM_DP_RANK VLLM_DP_MASTER_IP VLLM_DP_MASTER_PORT"),
    "VLLM_SKIP_MODEL_NAME_VALIDATION": Reserved.NAME,
}
SECRET = re.compile(r"(^|_)(TOKEN|API_?KEY|(ACCESS|ACCOUNT|PRIVATE|SECRET)_KEY(_ID)?|SECRET|PASSWORD)$", re.I)


def of_variable(name: str, value: str) -> Reserved | None:
    if name in OFFLINE:
        return None if value.lower() in ("1", "true") else Reserved.OFFLINE
    return VARIABLES.get(name, Reserved.SECRET if SECRET.search(name) else None)


def of_option(option: Option, flags: Mapping[str, Reserved]) -> Reserved | None:
    found = flags.get(option.flag)
    if found is Reserved.DOWNLOAD and all(path.startswith(("/", MODEL_FOLDER)) for path in _paths(option)):
        return None
    return found


def _paths(option: Option) -> list[str]:
    """The other models and tokenizers that an option names."""
    if option.key or any(value.lstrip().startswith("{") for value in option.values[:1]):
        if option.values[:1] and option.values[0].startswith(MODEL_FOLDER):
            return []
        named = option.mapping()
        return [str(named[key]) for key in ("model", "path") if named.get(key)]
    # An adapter is NAME=PATH.
    return [value.rpartition("=")[2] for value in option.values]


def refuse(options: Sequence[Option], environment: Mapping[str, str], flags: Mapping[str, Reserved]) -> None:
    """It names no value, since one may be a secret."""
    found: dict[str, list[str]] = {}
    for name, remedy in _faults(options, environment, flags):
        found.setdefault(remedy, []).append(name)
    if found:
        names = [name for listed in found.values() for name in listed]
        raise Problem(
            f"arguments and environment cannot have {', '.join(names)}.",
            " ".join(f"{', '.join(listed)}: {remedy}." for remedy, listed in found.items()),
        )


def _faults(
    options: Sequence[Option], environment: Mapping[str, str], flags: Mapping[str, Reserved]
) -> Iterator[tuple[str, str]]:
    for option in options:
        if option.flag in ("", "--"):
            yield option.flag or "a word before the first flag", "Give only flags and their values"
        elif re.search(r"\s", option.flag + option.key):
            yield f"{option.flag.split()[0]} with its value", "Make each word an item of the list"
        elif reserved := of_option(option, flags):
            yield option.flag, reserved.value
    for name, value in environment.items():
        if reserved := of_variable(name, value):
            yield name, reserved.value
