"""A connection plugin whose hosts are all converged, and answer at once. It measures the controller alone."""

import json
import os
import re

from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = "{name: simulated, extends_documentation_fragment: connection_pipelining}"
GIB = 1 << 30


def address(number):
    return f"100.64.{number // 250}.{number % 250 + 1}"


def facts(number, roster):
    compute = {"cpus": 8, "memory_bytes": 16 * GIB, "accelerators": [], "problems": [], "tools": {}}
    seen = {
        **dict.fromkeys(("host_firewall", "python_version", "node", "previous_node", "active", "serving")),
        **{name: [] for name in ("addresses", "foreign_ports", "closed_gpu_devices", "problems")},
        **{
            "tailnet_address": address(number),
            "shm_bytes": 8 * GIB,
            "token_sha256": "0" * 64,
            "roster": roster,
        },
    }
    return {"ray": seen, "ansible_facts": {"compute": compute}}


def preview(roster):
    amounts = {"cpus": 8, "gpus": 0, "memory_bytes": 8 * GIB}
    nodes = [
        {"name": n, "address": a, "labels": {}, "total": amounts, "free": amounts} for n, a in roster.items()
    ]
    cluster = {
        "nodes": nodes,
        "roster": roster,
        "missing": {},
        "problem": None,
        "launcher": "",
        "dashboard_url": "",
    }
    return {"probes": [], "pending": [], "restarts": False, "switches": False, "cluster": roster and cluster}


class Connection(ConnectionBase):
    transport = "simulated"
    has_pipelining = True

    def exec_command(self, cmd, in_data=None, sudoable=True):
        number = int(self._play_context.remote_addr.removeprefix("host"))
        roster = {} if number else {f"host{n}": address(n) for n in range(int(os.environ["SIMULATED_HOSTS"]))}
        module = re.search(rb"(?:ansible|plugins)\.modules\.(\w+)", in_data)[1].decode()
        answers = {"ray_facts": facts(number, roster), "ray_node": preview(roster)}
        answers |= {"tailscale_node": {}, "ping": {"ping": "pong"}}
        return 0, json.dumps(answers[module]).encode(), b""

    def _connect(self):
        return self

    def put_file(self, in_path, out_path):
        raise NotImplementedError

    def fetch_file(self, in_path, out_path):
        raise NotImplementedError

    def close(self):
        pass
