"""One host's ray_* variables, checked beyond their types."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .._problems import HostProblem, refuse_any
from .._sizes import parse_size

DEFAULT_PYTHON = "3.12"
# Token authentication came with 2.52; the last known remote code execution was fixed in 2.56.
OLDEST_RAY = (2, 56)
LABEL_VALUE = r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
# Overriding these would open the cluster, or split it.
RESERVED_VARIABLES = ("RAY_AUTH_", "RAY_ADDRESS", "ROCR_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Settings:
    """What planning reads."""

    state: str
    version: str
    python_version: str
    python: str | None
    embedded: bool
    use_tailnet: bool
    node_address: str | None
    num_cpus: int | None
    num_gpus: int | None
    memory: int | None
    object_store_memory: int | None
    labels: dict[str, str]
    resources: dict[str, float]
    port: int
    dashboard_port: int
    port_base: int
    max_actors: int
    log_limit: int
    rotate_token: bool

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        return cls(**{field.name: values[field.name] for field in fields(cls)})


def check(host: str, values: dict[str, Any], *, controller_python: str) -> dict[str, Any]:
    """Returns the values with sizes in bytes, the Python version settled, and no home unless embedded."""
    values = {**values, "home": values["home"] if values["embedded"] else None}
    if values["python_version"] is None:
        values["python_version"] = controller_python if values["embedded"] else DEFAULT_PYTHON
    faults = [
        *_versions(values),
        *_numbers(values),
        *_labels(values),
        *_environments(values),
        *_packages(values),
    ]
    if values["embedded"] and not values["home"].startswith(("/", "~")):
        faults.append((f"meshfleet_home is {values['home']!r}.", "Give a path that starts with / or ~."))
    for name in ("memory", "object_store_memory", "log_limit"):
        if values[name] is not None:
            given, values[name] = values[name], parse_size(values[name])
            if values[name] is None:
                faults.append((f"ray_{name} is {given!r}, which is no size.", "Write it as 512MiB or 8GiB."))
    refuse_any(HostProblem(host, *fault) for fault in faults)
    return values


def _not_text(name: str, value: object) -> tuple[str, str]:
    return f"{name} was read as {value!r}, not as text.", "Quote it."


def _versions(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    ray, python = values["version"], values["python_version"]
    if not isinstance(ray, str):
        yield _not_text("ray_version", ray)
    elif not re.fullmatch(r"\d+\.\d+\.\d+", ray):
        yield f"ray_version is {ray!r}.", "Give one exact version, such as '2.61.0'."
    elif tuple(map(int, ray.split("."))) < OLDEST_RAY:
        yield f"Ray {ray} has known ways to run code remotely.", "Use {}.{} or later.".format(*OLDEST_RAY)
    if not isinstance(python, str):
        yield _not_text("ray_python_version", python)
    elif not re.fullmatch(r"3\.[1-9]\d", python):
        yield f"ray_python_version is {python!r}.", "Give a minor version from '3.10' on, such as '3.12'."


def _numbers(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    ports, counts = (1024, 65535), (0, 10_000)
    ranges = dict.fromkeys(("port", "dashboard_port", "port_base"), ports)
    for name, (low, high) in (ranges | dict.fromkeys(("num_cpus", "num_gpus", "max_actors"), counts)).items():
        value = values[name]
        if value is not None and (isinstance(value, bool) or not low <= value <= high):
            yield f"ray_{name} is {value}.", f"Give a whole number from {low} to {high}."
    for name, amount in values["resources"].items():
        if not isinstance(name, str):
            yield _not_text("A name in ray_resources", name)
        elif name in ("CPU", "GPU", "memory", "object_store_memory"):
            yield f"ray_resources sets {name}.", "Use ray_num_cpus, ray_num_gpus or ray_memory."
        elif isinstance(amount, bool) or not isinstance(amount, (int, float)) or amount < 0:
            yield f"ray_resources.{name} is {amount!r}.", "Give a number, zero or more."


def _labels(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in values["labels"].items():
        if not isinstance(key, str) or not isinstance(value, str):
            yield _not_text("An entry of ray_labels", {key: value})
        elif key.startswith(("ray.io/", "meshfleet/")):
            yield f"The label {key} has a reserved prefix.", "Rename it in ray_labels."
        elif not re.fullmatch(rf"([a-z0-9.-]+/)?{LABEL_VALUE}", key) or not re.fullmatch(LABEL_VALUE, value):
            yield (
                f"Ray does not accept the label {key!r}: {value!r}.",
                "Use up to 63 letters, digits and inner '-', '_' or '.' in ray_labels.",
            )


def _environments(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for option in ("environment", "install_environment"):
        for name, value in values[option].items():
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(name)):
                yield f"ray_{option} has the name {name!r}.", "Use letters, digits and underscores."
            elif not isinstance(value, str):
                # The value may be a secret.
                yield f"ray_{option}.{name} was not read as text.", "Quote it."
            elif str(name).startswith(RESERVED_VARIABLES):
                yield f"ray_{option} sets {name}.", "Remove it; to choose AMD GPUs, set HIP_VISIBLE_DEVICES."


def _packages(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for requirement in values["pip_packages"]:
        if not re.fullmatch(r"[A-Za-z0-9/][^\r\n]*", requirement.strip()):
            yield (
                f"ray_pip_packages has {requirement!r}, which is not one requirement.",
                "List one per entry, such as 'torch==2.9.0'. An index goes in ray_pip_index_url.",
            )
        elif re.search(r"://[^/\s]*:[^/\s]*@", requirement):
            yield (
                "ray_pip_packages has a URL with a password.",
                "Put it in ray_pip_index_url, which is hidden.",
            )
