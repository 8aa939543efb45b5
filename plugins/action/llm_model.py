from __future__ import annotations

import base64
import zlib
from pathlib import Path
from typing import Any, ClassVar

from ..module_utils._host.digests import file_sha256
from ..module_utils._host.problem import Problem
from ..plugin_utils._action import Values
from ..plugin_utils._host_action import HostAction
from ..plugin_utils._llm import model_source


class ActionModule(HostAction):
    SPEC: ClassVar[Values] = {
        "settings": {"type": "dict", "required": True},
        "known": {"type": "dict", "default": {}},
        "bring": {"type": "dict"},
    }

    def on_host(self, arguments: Values) -> Values:
        settings = arguments["settings"]
        self._token = self._templar.template(self.variables.get("llm_hub_token"))
        if arguments["bring"]:
            self._bring(arguments["bring"]["shards"])
            return {}
        known = {} if settings["remeasure"] else arguments["known"]
        if settings["model"]["on_host"]:
            return {"model": model_source.read(settings["model"]["place"], self._peek, known, on_host=True)}
        return {
            "model": model_source.read(
                self._find(settings["model"]["place"]), model_source.peek_here, known, on_host=False
            )
        }

    def _find(self, path: str) -> str:
        tried = [
            Path(folder or ".", Path(path).expanduser()).absolute()
            for folder in (".", self.variables.get("inventory_dir"))
        ]
        if found := next((file for file in tried if file.is_file()), None):
            return str(found)
        raise Problem(
            f"llm_model names {path}, and the controller has no {tried[0]}.",
            "Correct the path. For a file that is on the leader, write {path: ..., on_host: true}.",
        )

    def _peek(self, places: list[str], length: int) -> list[dict[str, Any]]:
        files = self.module("llm_peek", places=places, length=length, token=self._token)["files"]
        return [{**file, "head": zlib.decompress(base64.b64decode(file["head"]))} for file in files]

    def _bring(self, shards: list[Values]) -> None:
        for shard in self.module("llm_weights", stage="survey", shards=shards)["unchecked"]:
            checked = self._bring_one(shard)
            spans = model_source.cached_spans(shard, self._peek)
            self.module("llm_weights", stage="record", shards=[shard], checked=checked, spans=spans)

    def _bring_one(self, shard: Values) -> Values:
        if "origin" in shard:
            shard = {**shard, "sha256": file_sha256(Path(shard["origin"]))}
        result = self.module("llm_weights", stage="bring", shards=[shard], token=self._token)
        if not result["checked"]:
            sent = self.send(shard["origin"], "model")
            result = self.module("llm_weights", stage="bring", shards=[shard], sent=sent)
        return dict(result["checked"])
