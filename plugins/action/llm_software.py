from __future__ import annotations

import fcntl
from pathlib import Path
from typing import ClassVar

from ansible import constants

from ..plugin_utils._action import Values
from ..plugin_utils._host_action import HostAction
from ..plugin_utils._llm import source


class ActionModule(HostAction):
    SPEC: ClassVar[Values] = {
        "settings": {"type": "dict", "required": True},
        "step": {"type": "dict", "required": True},
        "source": {"type": "str"},
    }

    def on_host(self, arguments: Values) -> Values:
        settings, step = arguments["settings"], arguments["step"]
        if self._task.check_mode:
            return {"changed": not step["has_build"]}
        # Shared by this run's hosts, and removed with it.
        shared = Path(constants.DEFAULT_LOCAL_TMP)
        packed, given = shared / f"llama-{step['build']}.tar.gz", dict[str, object]()
        if step["makes"] and settings["binaries"]:
            given["binaries"] = settings["binaries"]
        elif step["makes"]:
            archive = Path(arguments["source"]).expanduser() if arguments["source"] else _downloaded(shared)
            self._display.display(f"{self.host}: building llama.cpp, which takes many minutes")
            how = {**step["how"], "options": [*step["how"]["options"], *settings["cmake_options"]]}
            given.update(source=self.send(archive, "source"), how=how)
        elif not step["has_build"]:
            given["packed"] = self.send(packed, "packed")
        if step["gives"]:
            given["pack_to"] = self.remote_scratch("packed")
        self.module("llm_build", build=step["build"], **given)
        if step["gives"]:
            self._connection.fetch_file(given["pack_to"], str(packed))
        return {}


def _downloaded(shared: Path) -> Path:
    folder = shared / "llama-source"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return next(folder.glob("*.tar.gz"), None) or source.download(folder)
