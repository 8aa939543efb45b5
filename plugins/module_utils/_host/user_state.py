"""Where an account keeps what holds for it on this host, without root."""

from __future__ import annotations

import os
import socket
from pathlib import Path

# Our own processes get the place through it, since a job's `env` or Ray may give them another home.
VARIABLE = "MESHFLEET_JOB_RECORD"


def folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    # Hosts may share a home.
    return Path(os.environ.get(VARIABLE) or Path(state, "meshfleet", socket.gethostname()))
