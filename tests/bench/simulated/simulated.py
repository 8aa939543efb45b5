"""A connection plugin whose hosts are all converged, and answer at once. It measures the controller alone."""

import os
import re
from pathlib import Path

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = "{name: simulated, extends_documentation_fragment: connection_pipelining}"
ANSWERS = {b"ping": b'{"ping": "pong"}', b"_tailscale": b'{"reply": null}'}


class Connection(ConnectionBase):
    transport = "simulated"
    has_pipelining = True

    def exec_command(self, cmd, in_data=None, sudoable=True):
        module = re.search(rb"(?:ansible|plugins)\.modules\.(\w+)", in_data)[1]
        # What Ray observes. The run fails if it takes this for the reply to any other stage.
        observed = Path(os.environ["SIMULATED_REPLIES"], self._play_context.remote_addr)
        return 0, observed.read_bytes() if module == b"_ray" else ANSWERS[module], b""

    def _connect(self):
        return self

    def put_file(self, in_path, out_path):
        raise NotImplementedError

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError

    def close(self):
        pass
