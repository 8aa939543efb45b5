"""The real llama.cpp on this machine's loopback, started from a plan, and what its log says it allocated."""

import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import urllib.request
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from . import llama
from .shell import wait_until

# isort: split
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import ModelSource
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import llama_options, model_source
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.devices import Usable
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.split import Wanted, stages

LEADER = "leader"
BUFFER = re.compile(r"(\S+) +(\w+) buffer size = *([\d.]+) MiB")
PROJECTOR_WEIGHTS = re.compile(r"load_hparams: model size: *([\d.]+) MiB")


def read(path, projector=True):
    source = ModelSource(str(path), on_host=True, projector=projector)
    others = [str(file) for file in path.parent.iterdir() if file != path]
    return model_source.read(source, model_source.peek_here, lambda _: others)


def wanted(model, context, parallel=None, split=None, task=None):
    """Without a split, all is on the leader."""
    task = task or ("embedding" if model.gives_embeddings else "generate")
    return Wanted(context, parallel, task, "latency", split or {LEADER: len(model.layer_bytes)})


def plan(model, asked):
    hosts = [Usable(host, "CPU", 2**40, 1e10) for host in dict.fromkeys([LEADER, *asked.split])]
    return stages(model, hosts, {}, asked, leader=LEADER)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


@contextlib.contextmanager
def running(program, *arguments, ready, environment=()):
    """Yields a function that gives its log so far."""
    with tempfile.NamedTemporaryFile("a") as log:
        argv = [llama.PROGRAMS / program, *map(str, arguments), "--host", "127.0.0.1", "--threads", "1"]
        process = subprocess.Popen(argv, stdout=log, stderr=log, env={**os.environ, **dict(environment)})

        def text():
            return Path(log.name).read_text(errors="replace")

        try:
            wait_until(lambda: process.poll() is not None or ready(text()), program, interval=0.02)
            assert process.poll() is None, text()[-3000:]
            yield text
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def worker():
    """Yields its ADDRESS:PORT."""
    port = free_port()

    def listens(_log):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running("ggml-rpc-server", "--port", port, ready=listens):
        yield f"127.0.0.1:{port}"


@dataclass(frozen=True)
class Server:
    url: str
    log: object
    workers: dict

    def ask(self, path, **body):
        request = urllib.request.Request(self.url + path, json.dumps(body).encode() if body else None)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=120
        ) as answer:
            return json.load(answer)

    def allocated(self):
        """By host, the bytes of each kind of buffer: model, KV, RS, compute, output and projector."""
        hosts = {address: host for host, address in self.workers.items()}
        found = {LEADER: Counter()}
        for buffer, kind, size in BUFFER.findall(self.log()):
            host = hosts[remote[1]] if (remote := re.search(r"\[(.*)\]", buffer)) else LEADER
            found.setdefault(host, Counter())[kind] += float(size) * 2**20
        for size in PROJECTOR_WEIGHTS.findall(self.log())[-1:]:
            found[LEADER]["projector"] = float(size) * 2**20
        return found


@contextlib.contextmanager
def server(model, asked, planned, workers):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        for file, shard in llama_options.file_names(model).items():
            (folder / file).symlink_to(shard.path)
        options = llama_options.server(model, asked, planned, leader=LEADER, workers=workers, folder=folder)
        # Warming up would only take time, but a projector reserves its buffer then.
        options += ["--port", port, "--offline", "--no-webui", *([] if model.projector else ["--no-warmup"])]
        with running(
            "llama-server",
            *options,
            ready=lambda log: "listening on" in log.partition("model loaded")[2],
            environment=llama_options.ENVIRONMENT,
        ) as log:
            yield Server(f"http://127.0.0.1:{port}", log, workers)
