"""One host's ray_* variables."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass

from ...module_utils._ray import gpus
from ...module_utils._ray.contract import Setup
from ...module_utils._ray.published import LABEL_VALUE
from .._fleet.variables import Variables

DEFAULT_PYTHON = "3.12"
# Token authentication came with 2.52; the last known remote code execution was fixed in 2.56.
OLDEST_RAY = (2, 56)
# Overriding these would open the cluster, or split it.
RESERVED_VARIABLES = ("RAY_AUTH_", "RAY_ADDRESS", "ROCR_VISIBLE_DEVICES")


@dataclass(frozen=True)
class Settings:
    state: str
    head_group: str
    worker_group: str
    setup: Setup
    embedded: bool
    # None unless the node is embedded.
    home: str | None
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
    start_timeout: int
    idle_timeout: int
    interrupt_work: bool
    verify_timeout: int
    # How many GPUs ray_environment chooses, for each kind of which it chooses any.
    chosen_gpus: dict[str, int]


def read(variables: Variables) -> Settings:
    if not variables["embedded"]:
        variables["home"] = None
    elif not variables["home"].startswith(("/", "~")):
        variables.refuse(f"meshfleet_home is {variables['home']!r}.", "Give a path that starts with / or ~.")
    if variables["python_version"] is None:
        own = "{}.{}".format(*sys.version_info)
        variables["python_version"] = own if variables["embedded"] else DEFAULT_PYTHON
    for name in ("port", "dashboard_port", "port_base"):
        variables.within(name, 1024, 65535)
    for name in ("num_cpus", "num_gpus", "max_actors"):
        variables.within(name, 0, 10_000)
    for name in ("memory", "object_store_memory", "log_limit"):
        variables.size(name)
    for check in (_versions, _resources, _labels, _environments, _packages):
        check(variables)
    return variables.build(Settings, setup=variables.build(Setup), chosen_gpus=chosen_gpus(variables))


def chosen_gpus(variables: Variables) -> dict[str, int]:
    counts = {}
    for kind in gpus.VARIABLES:
        choice = gpus.chosen(kind, variables["environment"])
        if isinstance(choice, str):
            # The drivers ignore a negative number and all after it, so -1 chooses none.
            counts[kind] = len(re.findall(r"[^,\s]+", re.split(r"(?:^|,)\s*-", choice)[0]))
    return counts


def _refuse_as_text(variables: Variables, name: str, value: object) -> None:
    variables.refuse(f"{name} was read as {value!r}, not as text.", "Quote it.")


def _versions(variables: Variables) -> None:
    ray, python = variables["version"], variables["python_version"]
    if not isinstance(ray, str):
        _refuse_as_text(variables, "ray_version", ray)
    elif not re.fullmatch(r"\d+\.\d+\.\d+", ray):
        variables.refuse_value("version", "Give one exact version, such as '2.61.0'.")
    elif tuple(map(int, ray.split("."))) < OLDEST_RAY:
        variables.refuse(
            f"Ray {ray} has known ways to run code remotely.", "Use {}.{} or later.".format(*OLDEST_RAY)
        )
    if not isinstance(python, str):
        _refuse_as_text(variables, "ray_python_version", python)
    elif not re.fullmatch(r"3\.[1-9]\d", python):
        variables.refuse_value("python_version", "Give a minor version from '3.10' on, such as '3.12'.")


def _resources(variables: Variables) -> None:
    for name, amount in variables["resources"].items():
        if not isinstance(name, str):
            _refuse_as_text(variables, "A name in ray_resources", name)
        elif name in ("CPU", "GPU", "memory", "object_store_memory"):
            variables.refuse(f"ray_resources sets {name}.", "Use ray_num_cpus, ray_num_gpus or ray_memory.")
        elif isinstance(amount, bool) or not isinstance(amount, (int, float)) or amount < 0:
            variables.refuse(f"ray_resources.{name} is {amount!r}.", "Give a number, zero or more.")


def _labels(variables: Variables) -> None:
    for key, value in variables["labels"].items():
        if not isinstance(key, str) or not isinstance(value, str):
            _refuse_as_text(variables, "An entry of ray_labels", {key: value})
        elif key.startswith(("ray.io/", "meshfleet/")):
            variables.refuse(f"The label {key} has a reserved prefix.", "Rename it in ray_labels.")
        elif not re.fullmatch(rf"([a-z0-9.-]+/)?{LABEL_VALUE}", key) or not re.fullmatch(LABEL_VALUE, value):
            variables.refuse(
                f"Ray does not accept the label {key!r}: {value!r}.",
                "Use up to 63 letters, digits and inner '-', '_' or '.' in ray_labels.",
            )


def _environments(variables: Variables) -> None:
    for option in ("environment", "install_environment"):
        variables.environment(option)
        for name in variables[option]:
            if str(name).startswith(RESERVED_VARIABLES):
                remedy = "Remove it; to choose AMD GPUs, set HIP_VISIBLE_DEVICES."
                variables.refuse(f"ray_{option} sets {name}.", remedy)


def _packages(variables: Variables) -> None:
    for requirement in variables["pip_packages"]:
        if not re.fullmatch(r"[A-Za-z0-9/][^\r\n]*", requirement.strip()):
            variables.refuse(
                f"ray_pip_packages has {requirement!r}, which is not one requirement.",
                "List one per entry, such as 'torch==2.9.0'. An index goes in ray_pip_index_url.",
            )
        elif re.search(r"://[^/\s]*:[^/\s]*@", requirement):
            remedy = "Put it in ray_pip_index_url, which is hidden."
            variables.refuse("ray_pip_packages has a URL with a password.", remedy)
