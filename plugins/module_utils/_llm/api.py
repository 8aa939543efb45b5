"""The little of OpenAI's API that we speak ourselves."""

from __future__ import annotations

import json
from typing import Any

PROMPT = "The three primary colours are"


def trial(name: str, task: str, *, tokens: int) -> tuple[str, dict[str, Any]]:
    """The path and body of a request that makes every rank compute."""
    if task == "embedding":
        return "/v1/embeddings", {"model": name, "input": PROMPT}
    body = {"model": name, "prompt": PROMPT, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
    return "/v1/completions", body


def error(status: int, code: str, message: str) -> str:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return json.dumps({"error": {"message": message, "type": kind, "param": None, "code": code}})
