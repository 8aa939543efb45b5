"""Whether the weights on a host's disk are sound. This reads all of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._host.digests import file_sha256
from .._host.host import Host
from .._host.problem import Problem
from . import checksums, layout, service, tensor_cache


def weights(host: Host, node: service.Node) -> dict[str, Any]:
    """`problems`, and the checksums to compare: the model's `tensors` on a leader, else those `cached`."""
    try:
        if not node["is_leader"]:
            cached = tensor_cache.checksums(Path(node["environment"]["LLAMA_CACHE"]))
            return {"problems": [], "cached": list(cached.values())}
        paths = node["shards"].values()
        problems = list(file_problems(map(Path, paths)))
        if not problems and not service.has_loaded_present_files(host, node):
            problems.append(Problem("The model's files are not those that were loaded.", "Run site.yml."))
        if problems:
            return {"problems": [problem.as_dict() for problem in problems]}
        return {"problems": [], "tensors": checksums.tensors(paths)}
    except OSError as error:
        remedy = "Check the disk."
        if isinstance(error, PermissionError):
            remedy = "Run site.yml. If that does not help, run verify.yml with --become."
        return {"problems": [Problem(f"Its weights cannot be read: {error}.", remedy).as_dict()]}


def file_problems(files: Iterable[Path]) -> Iterator[Problem]:
    for file in files:
        record = checksums.load(file)
        if not record:
            yield Problem(f"{file} has no checksums yet, so the weights may be damaged.", "Run site.yml.")
        elif not file.exists():
            yield Problem(f"{file} is gone.", "Run site.yml.")
        elif file_sha256(file) != record["sha256"]:
            remedy = f"Unless you meant that, restore it and restart {layout.UNIT}. Then run site.yml."
            if file.is_relative_to(layout.MODELS):
                remedy = "Delete it, then run site.yml."
            yield Problem(f"{file} is damaged, or was changed: its checksum differs.", remedy)
