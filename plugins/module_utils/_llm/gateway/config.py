"""HAProxy's configuration, for 2.4 and later. The key is in a file of its own."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ..._host.changes import MANAGED
from ..._host.network import LOOPBACK
from .. import api
from .contract import Gateway, Route

# To choose among models, it has to hold a request up to its `model`. Only what is used takes memory.
MOST_REQUEST_MIB = 32
COMMON = """\
defaults
  mode http
  timeout connect 5s
  timeout http-request 1m
  timeout client 10m
  # A load or a long answer may take hours. A head's supervisor ends what hangs.
  timeout server 24h
  retries 0
  option http-no-delay
  # A supervisor counts requests by their connections. A client that reused its own would get no error
  # from HAProxy 2.6 when a model ends, only a closed connection.
  option httpclose
  option abortonclose
  option srvtcpka
  srvtcpka-idle 20s
  srvtcpka-intvl 10s
  srvtcpka-cnt 4
"""
# For clients in a browser, as the engines allow them.
PREFLIGHT = 'hdr Access-Control-Allow-Origin * hdr Access-Control-Allow-Headers "authorization, *"'


def text(gateway: Gateway, key_file: Path) -> str:
    routes = dict(sorted(gateway.routes.items()))
    lines = [f"# {MANAGED}", "global", "  maxconn 2048"]
    if len(routes) > 1:
        lines.append(f"  tune.bufsize {MOST_REQUEST_MIB << 20}")
    lines += [COMMON, "frontend api", *_indented(_frontend(gateway, routes, key_file))]
    for slug, route in routes.items():
        lines += [f"backend model_{slug}", *_indented(_backend(route))]
    return "\n".join(lines) + "\n"


def _frontend(gateway: Gateway, routes: dict[str, Route], key_file: Path) -> Iterator[str]:
    yield f"bind {LOOPBACK}:{gateway.port}"
    if gateway.address != LOOPBACK:
        # At boot, the tailnet's address comes later.
        yield f"bind {gateway.address}:{gateway.port} transparent"
    yield f"acl has_key 'req.fhdr(authorization),word(2, )' -m str -f {key_file}"
    yield f"acl has_key req.fhdr(x-api-key) -m str -f {key_file}"
    yield "acl health path /health"
    yield f"http-request return status 204 {PREFLIGHT} if METH_OPTIONS"
    # One model's supervisor answers for its health. With several, it is the address's own.
    if len(routes) != 1:
        yield _answer({"status": "ok"}, "health")
    refusal = _error(401, "invalid_api_key", "The API key is wrong or missing.")
    yield f"http-request return {refusal} unless has_key || health METH_GET"
    if len(routes) != 1 or not all(route.takes_all_paths for route in routes.values()):
        refusal = _error(404, "unknown_url", "The API is under /v1/.")
        yield f"http-request return {refusal} unless {{ path_beg /v1/ }} || health"
    models = [
        {"id": route.name, "object": "model", "created": 0, "owned_by": "meshfleet"}
        for route in routes.values()
    ]
    yield _answer({"object": "list", "data": models}, "{ path /v1/models /v1/models/ }")
    for model in models:
        yield _answer(model, f"{{ path,url_dec -m str {_quoted('/v1/models/' + str(model['id']))} }}")
    yield "http-request wait-for-body time 10m"
    if len(routes) == 1:
        yield f"default_backend model_{next(iter(routes))}"
    else:
        yield from _choice(routes)


def _choice(routes: dict[str, Route]) -> Iterator[str]:
    yield "http-request set-var(txn.model) req.body,json_query('$.model')"
    yield "acl has_model var(txn.model) -m found"
    for route in routes.values():
        # HAProxy's JSON reader gives up at a depth of 20, which the schemas of tools can pass.
        pattern = _quoted(rf'"model"\s*:\s*"{re.escape(route.name)}"')
        names_it = f"!has_model {{ req.body -m reg {pattern} }}"
        yield f"http-request set-var(txn.model) str({route.name}) if {names_it}"
    refusal = _error(413, "request_too_large", f"The request is above {MOST_REQUEST_MIB} MiB.")
    yield f"http-request return {refusal} if !has_model {{ req.body_len gt {(MOST_REQUEST_MIB - 1) << 20} }}"
    names = [route.name for route in routes.values()]
    refusal = _error(404, "model_not_found", f"Give one of these as `model`: {', '.join(names)}.")
    is_known = f"{{ var(txn.model) -m str -- {' '.join(map(_quoted, names))} }}"
    yield f"http-request return {refusal} unless {is_known}"
    for slug, route in routes.items():
        yield f"use_backend model_{slug} if {{ var(txn.model) -m str -- {_quoted(route.name)} }}"


def _backend(route: Route) -> Iterator[str]:
    for status in (502, 503, 504):
        message = f"The model {route.name} does not answer on {route.host}. status.yml says why."
        yield f"http-error {_error(status, 'model_unavailable', message)}"
    yield f"server head {route.address}:{route.port}"


def _answer(document: object, condition: str) -> str:
    return f"http-request return {_reply(200, json.dumps(document))} if {condition}"


def _error(status: int, code: str, message: str) -> str:
    return _reply(status, api.error(status, code, message))


def _reply(status: int, body: str) -> str:
    headers = "content-type application/json hdr Access-Control-Allow-Origin *"
    return f"status {status} {headers} string {_quoted(body)}"


def _quoted(word: str) -> str:
    """Nothing has a meaning inside single quotes. What cannot stand there goes between them, as bytes."""

    def as_bytes(found: re.Match[str]) -> str:
        return "'" + "".join(f"\\x{byte:02x}" for byte in found[0].encode()) + "'"

    return "'" + re.sub(r"[^ -&(-~]+", as_bytes, word) + "'"


def _indented(lines: Iterator[str]) -> list[str]:
    return [f"  {line}" for line in lines]
