"""bin/meshfleet with hosts that are folders. A script stands in for ssh, which a drill has for real."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.meshfleet.compute.plugins.module_utils._command.header import MARK
from tests.lab.layout import REPOSITORY
from tests.unit.command import program

SSH = """#!/bin/sh
[ "$1" = -G ] && exit 1
for word; do host=$line; line=$word; done
home=$(dirname "$0")/$host
printf '%s\\n' "$@" > "$home/ssh-arguments"
[ -e "$home/asleep" ] && exec sleep 60
printf 'Welcome to %s' "$host"
cd "$home" && HOME=$home XDG_STATE_HOME=$home/state exec sh -c "$line"
"""
COMMAND = f"state/meshfleet/{os.uname().nodename}/meshfleet"


def heed_ctrl_c():
    """Tests that a script starts in the background inherit SIGINT as ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@dataclass(frozen=True)
class Controller:
    path: Path

    def list_hosts(self, **groups):
        """Each group is a list of names, or their variables by name. Each host gets the command."""
        (self.path / "ssh").write_text(SSH)
        (self.path / "ssh").chmod(0o755)
        listed = {
            group: {"hosts": hosts if isinstance(hosts, dict) else dict.fromkeys(hosts)}
            for group, hosts in groups.items()
        }
        everyone = {"all": {"vars": {"ansible_ssh_executable": str(self.path / "ssh")}}}
        (self.path / "hosts.yml").write_text(json.dumps(listed | everyone))
        for host in (host for hosts in groups.values() for host in hosts):
            (self.path / host / COMMAND).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program.path(), self.path / host / COMMAND)

    def replace_command(self, host, script):
        (self.path / host / COMMAND).write_bytes(MARK + script.encode())

    def start(self, *words, command=REPOSITORY / "bin/meshfleet", **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        environment |= {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "ANSIBLE_HOME": str(self.path / "ansible"),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self.path / "connections"),
            "ANSIBLE_INVENTORY": str(self.path / "hosts.yml"),
        }
        return subprocess.Popen(
            [command, *map(str, words)],
            cwd=self.path,
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=heed_ctrl_c,
        )

    def run(self, *words, status=0, **options):
        """Its output and its errors."""
        process = self.start(*words, **options)
        output, errors = process.communicate(timeout=50)
        assert process.returncode == status, errors
        assert "Unexpected" not in errors
        return output, errors
