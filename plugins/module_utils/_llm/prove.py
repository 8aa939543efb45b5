"""Whether the model answers, and whether the weights on a host's disk are sound. This reads all of them."""

from __future__ import annotations

from dataclasses import replace

from .._host.host import Host
from .._host.problem import Problem
from . import checksums, layout, service, tensor_cache
from .contract import Status, Weights
from .endpoint import Endpoint
from .node import Node, Worker
from .supply import stock


def prove(host: Host, status: Status) -> Status:
    serving, node = status.serving, layout.stored_node()
    if serving and serving.is_ready:
        serving = replace(serving, completion=Endpoint(serving.node.url).complete())
    return Status(status.is_active, serving, weights(host, node) if node else Weights())


def weights(host: Host, node: Node) -> Weights:
    try:
        if isinstance(node, Worker):
            return Weights(cached=list(tensor_cache.checksums(node.cache).values()))
        paths = node.shards.values()
        problems = list(stock.file_problems(paths))
        if not problems and not service.has_loaded_present_files(host, node):
            problems.append(Problem("The model's files are not those that were loaded.", "Run site.yml."))
        return Weights(problems) if problems else Weights(tensors=checksums.tensors(paths))
    except OSError as error:
        remedy = "Check the disk."
        if isinstance(error, PermissionError):
            remedy = "Run site.yml. If that does not help, run verify.yml with --become."
        return Weights([Problem(f"Its weights cannot be read: {error}.", remedy)])
