import os

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import accounts
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context

FILES = {
    "proc/self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n",
    "proc/filesystems": "nodev\tnfs\nnodev\tnfsd\n",
    "run/systemd/system/.keep": "",
}


@pytest.fixture
def commands():
    return []


@pytest.fixture
def context(tmp_path, monkeypatch, commands):
    """A bare host, on which every program succeeds in silence and every account has the tester's ids."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(accounts, "ids", lambda name: None if name == "ghost" else (os.getuid(), os.getgid()))

    def run(argv, **_):
        commands.append(list(map(str, argv)))
        return Completed(0)

    return Context(Host(run, tmp_path), Changes(check_mode=False, state=tmp_path / "var/lib/meshfleet"))
