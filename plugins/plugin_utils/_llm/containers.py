"""The command lines that run an engine in an unprivileged container, and remove it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._host.problem import Problem
from ...module_utils._llm.layout import USER
from ...module_utils._llm.node import USER_OPTION

# The image has no passwd entry for that number, and torch asks for both.
IDENTITY = {"USER": USER, "HOME": "/tmp"}
GPU_OPTIONS = {
    ("docker", "cuda"): ["--gpus=all"],
    ("podman", "cuda"): ["--device=nvidia.com/gpu=all"],
    ("docker", "rocm"): ["--device=/dev/kfd", "--device=/dev/dri"],
    ("podman", "rocm"): ["--device=/dev/kfd", "--device=/dev/dri"],
}
# GPUs and RDMA pin memory. With no limit on that, neither needs a capability.
LIMITS = ["--ulimit=memlock=-1:-1", "--ulimit=stack=67108864:67108864", "--ulimit=nofile=65535:65535"]
# By what they would break.
REFUSED = {
    "the firewall knows the engine by its user": ("--user", "-u", "--userns", "--uidmap", "--gidmap"),
    "the engine uses the host's network": ("--network", "--net", "--publish", "-p", "--publish-all", "-P"),
    "the supervisor starts, watches and removes the container": (
        *("--name", "--rm", "--rmi", "--detach", "-d", "--restart", "--entrypoint", "--pod"),
        *("--interactive", "-i", "--tty", "-t", "--"),
    ),
    "every rank runs the one pinned image": ("--pull", "--rootfs"),
}


@dataclass(frozen=True)
class Container:
    # docker or podman.
    runtime: str
    name: str
    image: str
    # cuda, rocm or cpu.
    accelerator: str
    has_rdma: bool = False
    # Both give the host's path for each path inside. These are read-only.
    mounts: dict[str, str] = field(default_factory=dict)
    writable: dict[str, str] = field(default_factory=dict)
    # The user's own.
    options: list[str] = field(default_factory=list)


def command(container: Container, argv: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """It stays in the foreground, and passes on the engine's output, signals and exit status."""
    check_options(container.options)
    program, *arguments = argv
    return [
        *(container.runtime, "run", f"--name={container.name}", "--rm", "--pull=never"),
        *(USER_OPTION, "--userns=host", "--network=host"),
        *("--cap-drop=ALL", "--security-opt=no-new-privileges"),
        # SELinux would close the weights to it, and their labels are not ours to change.
        "--security-opt=label=disable",
        *("--log-driver=none", "--no-healthcheck"),
        *_resources(container),
        *(_mount(inside, source, "readonly") for inside, source in container.mounts.items()),
        *(_mount(inside, source) for inside, source in container.writable.items()),
        *container.options,
        *(f"--env={name}={value}" for name, value in {**IDENTITY, **environment}.items()),
        *(f"--entrypoint={program}", container.image, *arguments),
    ]


def removal(container: Container) -> list[str]:
    """A container outlives the command that ran it. This ends it at once, and succeeds if there is none."""
    at_once = ["--time=0"] if container.runtime == "podman" else []
    return [container.runtime, "rm", "--force", "--volumes", *at_once, container.name]


def check_options(options: Sequence[str]) -> None:
    may_be_value = False
    for word in options:
        for reason, flags in REFUSED.items():
            if _flag(word) in flags:
                raise Problem(f"container_options has {word}, but {reason}.", "Remove that option.")
        # The runtime would take it for the image, or for one long flag.
        is_stray = not word.startswith("-") and not may_be_value
        if is_stray or re.match(r"-[\w-]+\s", word):
            raise Problem(
                f"container_options has {word!r}, which is not one option.",
                "Write each as --option=value, such as --volume=/data:/data:ro.",
            )
        may_be_value = word.startswith("-") and word == _flag(word)


def _flag(word: str) -> str:
    """A short flag's value may follow it directly."""
    return word.partition("=")[0] if word.startswith("--") else word[:2]


def _resources(container: Container) -> list[str]:
    options = list(GPU_OPTIONS.get((container.runtime, container.accelerator), []))
    if container.has_rdma:
        options.append("--device=/dev/infiniband")
    if options:
        options += LIMITS
    # podman refuses a size beside --ipc=host. It is only a ceiling.
    if "--ipc" not in map(_flag, container.options):
        options += ["--ipc=private", "--shm-size=32g"]
    return options


def _mount(inside: str, source: str, *more: str) -> str:
    """Both runtimes read it as a line of CSV, so a path may hold any character."""
    line = io.StringIO()
    csv.writer(line).writerow(["type=bind", f"source={source}", f"target={inside}", *more])
    return "--mount=" + line.getvalue().removesuffix("\r\n")
