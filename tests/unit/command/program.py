"""The command as a host has it: the real zipapp, in a process of its own."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ansible_collections.meshfleet.compute.plugins.plugin_utils._command import executable

_FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def path():
    file = Path(_FOLDER.name, "meshfleet")
    file.write_bytes(executable([sys.executable]))
    file.chmod(0o755)
    return file


def attempt(*words, cwd=None, **variables):
    return subprocess.run(
        [path(), *map(str, words)],
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=120,
    )


def meshfleet(*words, **options):
    """What it prints."""
    done = attempt(*words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def report(*words, **options):
    return json.loads(meshfleet(*words, "--json", **options))


def refusal(*words, **options):
    """Its error."""
    done = attempt(*words, **options)
    assert (done.returncode, done.stdout) == (1, "")
    assert "\nRemedy: " in done.stderr
    assert "Unexpected" not in done.stderr
    return done.stderr
