"""A host from a diagnosis: its files lie under a folder, and its commands give their recorded answers."""

import json
import os
import re
from pathlib import Path

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import NOT_FOUND, Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.messages import CLASS_KEY

FOLDER = Path(__file__).parent
NAMES = sorted(file.stem for file in FOLDER.glob("*.json"))


class RecordedHost:
    def __init__(self, recording, root):
        self.calls, self.root = recording["calls"], root
        self.answers = {
            tuple(command["argv"]): Completed(command["status"], command["stdout"], command["stderr"])
            for command in recording["commands"]
        }
        self.host = Host(self.run, root)
        for folder in recording["folders"]:
            self._place(folder).mkdir(exist_ok=True)
        for path, text in recording["files"].items():
            self._place(path).write_text(text or "")
        # Last, so that nothing is written through one.
        links = {self._place(path): (path, target) for path, target in recording["links"].items()}
        for link, (path, target) in links.items():
            # Code compares these with a device's name, and does not follow them.
            is_open_device = re.fullmatch(r"/proc/\d+/fd/\d+", path) and target.startswith("/dev/")
            if not os.path.lexists(link):
                link.symlink_to(target if is_open_device else self._inside(target))

    @classmethod
    def named(cls, name, root):
        return cls(json.loads((FOLDER / f"{name}.json").read_text()), root)

    def run(self, argv, **_):
        """It runs nothing. A command that the host was never asked is not found."""
        return self.answers.get(tuple(map(str, argv)), Completed(NOT_FOUND, stderr="not recorded"))

    def replied(self, kind):
        """The last message of that class in the real host's replies, as JSON, or None."""
        found = None
        values = [call.get("reply") for call in self.calls]
        while values:
            value = values.pop(0)
            if isinstance(value, dict) and value.get(CLASS_KEY, "").endswith(f".{kind}"):
                found = value
            elif isinstance(value, (dict, list)):
                values[:0] = value.values() if isinstance(value, dict) else value
        return found

    def _inside(self, path):
        """An archive is a stranger's, so no path may lead out of the folder."""
        return self.root / os.path.normpath(f"/{path}").lstrip("/")

    def _place(self, path):
        self._inside(path).parent.mkdir(parents=True, exist_ok=True)
        return self._inside(path)
