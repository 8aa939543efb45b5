"""Ansible's programs as a user of the installed collection runs them, with no way to reach a host."""

import os
import sys
from pathlib import Path

from tests.integration.steps import attempt
from tests.lab.layout import REPOSITORY


def ansible(folder, program, *arguments, **variables):
    environment = {
        **{name: value for name, value in os.environ.items() if "PROXY" not in name.upper()},
        "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / ".venv/collections"),
        "ANSIBLE_SSH_EXECUTABLE": "false",
        "PYTHONWARNINGS": "ignore",
        **variables,
    }
    return attempt(
        [Path(sys.executable).with_name(f"ansible-{program}"), *arguments], cwd=folder, env=environment
    )
