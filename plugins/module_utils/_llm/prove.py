"""Whether each model answers, and whether the weights on a host's disk are sound. This reads all of them."""

from __future__ import annotations

import time
import urllib.error
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any

from .._host import http
from .._host.host import Host, read_text
from .._host.problem import Problem
from . import api, checksums, layout, observe, service, tensor_cache
from .contract import Answer, Status, Weights
from .node import Head, Node, Worker
from .place import Place, stored_nodes
from .supply import stock

TOKENS = 32
# A model that has unloaded loads first.
ANSWER_SECONDS = 3600


def prove(host: Host) -> Status:
    gateway, nodes = observe.status(host).gateway, stored_nodes()
    if gateway:
        answers = {slug: _ask(gateway.url, route.name, route.task) for slug, route in gateway.routes.items()}
    else:
        # Release 0.1.0's engine is the endpoint itself.
        heads = {slug: node for slug, node in nodes.items() if isinstance(node, Head) and not node.front}
        answers = {slug: _ask(node.url, node.name, node.task) for slug, node in heads.items()}
    found = {slug: weights(host, Place(slug), node) for slug, node in nodes.items()}
    return replace(observe.status(host), answers=answers, weights=found)


def weights(host: Host, place: Place, node: Node) -> Weights:
    try:
        if isinstance(node, Worker) and node.rpc:
            return Weights(cached=list(tensor_cache.checksums(Path(node.rpc.cache)).values()))
        paths = node.files.values()
        problems = list(stock.file_problems(paths))
        if not problems and not service.has_loaded_present_files(host, place, node):
            problems.append(Problem("The model's files are not those that were loaded.", "Run site.yml."))
        return Weights(problems) if problems else Weights(tensors=checksums.tensors(paths))
    except OSError as error:
        remedy = "Check the disk."
        if isinstance(error, PermissionError):
            remedy = "Run site.yml. If that does not help, run verify.yml with --become."
        return Weights([Problem(f"Its weights cannot be read: {error}.", remedy)])


def _ask(url: str, name: str, task: str) -> Answer:
    def request(tokens: int) -> Any:
        path, body = api.trial(name, task, tokens=tokens)
        return http.ask(url + path, key=read_text(layout.API_KEY), body=body, timeout=ANSWER_SECONDS)

    try:
        # The first request loads the model, and so is not timed.
        first = request(1)
        if task == "embedding":
            return Answer(f"{len(first['data'][0]['embedding'])} dimensions")
        began = time.monotonic()
        reply = request(TOKENS)
        return Answer(
            reply["choices"][0]["text"], reply["usage"]["completion_tokens"] / (time.monotonic() - began)
        )
    except urllib.error.HTTPError as error:
        return Answer(None, error=f"{error.code} {error.read(300).decode(errors='replace')}")
    except (OSError, HTTPException, ValueError, LookupError) as error:
        return Answer(None, error=str(error))
