"""supply.yml with one fork, on hosts that are folders. Their agents are threads on loopback addresses."""

import contextlib
import json
import random
import socket
import struct
import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import yaml

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import (
    NOT_FOUND,
    Completed,
    Host,
    wait_for,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._host.machine import Machine
from ansible_collections.meshfleet.compute.plugins.module_utils._host.network import TAILNET, Address
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context, Effect
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import layout
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import (
    contract,
    hub_cache,
    launch,
    stages,
    stock,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.agent import Agent
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.hub import Hub
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.job import Progress
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.remote import StageFailed
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.run import FAIL, Outcome, Run
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.store import Store
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply import needs, steps, transfers
from tests.lab.layout import REPOSITORY

PIECE_BYTES = 100_000
STATE = str(layout.STATE)
TASKS = [
    task["meshfleet.compute._llm"]
    for task in yaml.safe_load((REPOSITORY / "roles/llm/tasks/supply.yml").read_text())
]
NO_PROGRAMS = Host(lambda *_, **__: Completed(NOT_FOUND))
NEEDED = ["config.json", "empty.py", "model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
NEEDED += ["model.safetensors.index.json", "tokenizer.json"]


def write_model(folder, seed=0):
    """The seed changes only the second file of weights."""
    first, second = NEEDED[2:4]
    start = struct.pack("<Q", 2) + b"{}"
    files = {
        "config.json": b'{"model_type": "llama"}',
        "tokenizer.json": random.Random(1).randbytes(PIECE_BYTES),
        "empty.py": b"",
        first: start + random.Random(2).randbytes(950_000),
        second: start + random.Random(3 + seed).randbytes(430_000),
        "model.safetensors.index.json": json.dumps({"weight_map": {"a": first, "b": second}}).encode(),
        **dict.fromkeys(
            ["README.md", "pytorch_model.bin", "original/params.json", "consolidated.safetensors"], b"-"
        ),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o644)
    return folder


def peer(number, *, cables=(), has_tailnet=True, holdings=None, port=1, named=False):
    """Cable N is the network 127.1.N.0/24."""
    addresses = [Address(f"127.2.0.{number}", TAILNET)] if has_tailnet else []
    return needs.Peer(
        holdings or contract.Holdings(),
        Machine(addresses, [], {}, None, True, []),
        {f"port{cable}": f"127.1.{cable}.{number}/24" for cable in cables},
        Address(f"127.3.0.{number}", "lan") if named else None,
        port,
    )


def ring(size, **options):
    return {f"h{n}": peer(n, cables=(n, n % size + 1), **options) for n in range(1, size + 1)}


class Failed(Exception):
    pass


class Fleet:
    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        self.peers = ring(3)
        self.token, self.check_mode = "secret", False
        # Of each module call: the host, the stage, and whether it got the token.
        self.calls, self.changed, self.shown = [], set(), []
        self.agents, self.jobs, self._current = {}, {}, None
        # Its agent never starts.
        self.dead = set()
        # Only tests that wait for a dead agent shorten it.
        self.timeout = 30
        monkeypatch.setattr(launch, "start", self._start)
        monkeypatch.setattr(launch, "stop", lambda _: self._stop(self._current))
        monkeypatch.setattr(launch, "watch", self._watch)
        monkeypatch.setattr(hub_cache, "folders", lambda _: [self.cache(self._current)])

    def cache(self, host):
        return self.folder / host / "hub"

    def path(self, host, path):
        return Path(path.replace(STATE, str(self.folder / host / "llm")))

    def stored(self, host):
        return sorted(self.path(host, f"{STATE}/models").glob("*"))

    @contextlib.contextmanager
    def on(self, host, *, check_mode=False):
        state, self._current = self.folder / host / "llm", host
        with self._monkeypatch.context() as patch:
            for name, path in {
                "STATE": state,
                "MODELS": state / "models",
                "CHECKSUMS": state / "checksums",
            }.items():
                patch.setattr(layout, name, path)
            yield Context(NO_PROGRAMS, Changes(check_mode=check_mode, state=state.parent))

    def holdings(self, host):
        with self.on(host):
            return self._translate(stock.observe(NO_PROGRAMS), self.folder / host / "llm", STATE)

    def read(self, source, host="h1"):
        return transfers.read_models(self.remote(host), {"m": source})["m"]

    def supply(self, files, hosts=None, origin="h1"):
        self.changed, self.jobs = set(), {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        peers = {
            name: replace(one, holdings=self.holdings(name), port=port) for name, one in self.peers.items()
        }
        store = Store(self.folder / "run")
        store.clear()

        def new_run():
            return Run("llm", list(peers), dict.fromkeys(peers), {}, None, self.check_mode, None, store)

        run, files = new_run(), list(files)
        wanted = dict.fromkeys(hosts or peers, needs.Needs(files))
        needs.assign(run, wanted, {shard.path: origin for shard in files}, peers)
        for task in TASKS:
            if "step" in task:
                getattr(steps, task["step"])(run := new_run())
            else:
                self._do(run, task["stage"])

    def remote(self, host):
        def send(file, name):
            (self.folder / name).write_bytes(Path(file).read_bytes())
            return str(self.folder / name)

        return SimpleNamespace(
            host=host,
            call=lambda stage, request: self._call(host, stage, request),
            send=send,
            check_mode=self.check_mode,
            variables={},
            output=SimpleNamespace(show=self.shown.append),
        )

    def close(self):
        for host in list(self.agents):
            self._stop(host)

    def _do(self, run, name):
        errors = []
        for stage, requests in run.given.items():
            for host, request in requests.items() if stage.name == name else ():
                transfer = transfers.HANDLERS.by_name.get(name)
                try:
                    if stage == FAIL:
                        raise StageFailed({"msg": request})
                    reply = (
                        transfer[1](self.remote(host), request)
                        if transfer
                        else self._call(host, stage, request)
                    )
                    run.store.part("llm", "outcomes", name).put(host, Outcome(reply))
                except StageFailed as error:
                    errors.append(f"{host}: {error}")
        if errors:
            raise Failed("\n".join(errors))

    def _call(self, host, stage, request):
        self.calls.append((host, stage.name, bool(stage.secrets)))
        own = self.folder / host / "llm"
        with self.on(host, check_mode=self.check_mode or stage.effect is Effect.NONE) as context:
            context = replace(context, secrets=dict.fromkeys(stage.secrets, self.token))
            try:
                reply = stages.HANDLERS.by_name[stage.name][1](context, self._translate(request, STATE, own))
            except Problem as problem:
                raise StageFailed({"msg": str(problem)}) from None
        if context.changes.diffs:
            self.changed.add(host)
        return self._translate(reply, own, STATE)

    @staticmethod
    def _translate(message, old, new):
        return messages.loads(messages.dumps(message).replace(str(old), str(new)))

    def _start(self, _, job, token):
        self.jobs[self._current] = job
        if self._current not in self.dead:
            agent = Agent(replace(job, timeout=self.timeout), Hub(token, stall_seconds=3), NO_PROGRAMS)
            thread = threading.Thread(target=agent.run, args=[lambda _: None], daemon=True)
            self.agents[self._current] = agent, thread
            thread.start()

    def _stop(self, host):
        if host in self.agents:
            agent, thread = self.agents.pop(host)
            agent.stop()
            thread.join(30)

    def _watch(self, _):
        if self._current in self.dead:
            return Progress(is_done=True)
        agent, _ = self.agents[self._current]
        assert wait_for(lambda: agent.progress().is_done, 60, 0.01)
        return agent.progress()
