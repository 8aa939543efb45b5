"""What one address for all models costs, and what one download for all hosts saves."""

import json
import os
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.measure import Figure
from tests.integration import model_steps, vllm_steps
from tests.integration.steps import Fleet, on
from tests.lab import embedding, llama, machines, vllm

fleet = Fleet("llm_vllm")
ROUNDS, TOKENS, MOST_CLIENTS = 15, 64, 16
UPLINK_MBITS = 50
# The engine's own port is closed to other users.
AS_ENGINE = ("sudo", "-u", "meshfleet-llm")
FIRST_TASK, LAST_TASK = "Look for the models' files", "record the checksums"
# Streamed, so that each token passes through the gateway by itself.
CLIENTS = """
import concurrent.futures, json, sys, time, urllib.request as web
url, clients, tokens = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
headers = {"Authorization": "Bearer " + input(), "Content-Type": "application/json"}
body = dict(model="small", prompt="Here is a short history of the bicycle.", max_tokens=tokens, temperature=0,
            ignore_eos=True, stream=True, stream_options={"include_usage": True})

def ask(_):
    reply = web.urlopen(web.Request(url + "/v1/completions", json.dumps(body).encode(), headers))
    last = [line for line in reply if line.startswith(b"data: {")][-1]
    return json.loads(last[6:])["usage"]["completion_tokens"]

began = time.perf_counter()
made = sum(concurrent.futures.ThreadPoolExecutor(clients).map(ask, range(clients)))
assert made == clients * tokens
print(made / (time.perf_counter() - began))
"""
DOWNLOAD = """
import shutil, sys, urllib.request as web
request = web.Request(sys.argv[1], headers={"Authorization": "Bearer hub-secret"})
shutil.copyfileobj(web.urlopen(request), open("weights", "wb"))
"""


def address():
    hosts = ["head", "laptop"]
    machines.create(hosts)
    model_steps.give_binaries(hosts)
    # With a second model, the gateway has to read each request.
    models = {
        "small": {"model": str(llama.MODEL), "hosts": ["head"], "parallel": MOST_CLIENTS, "context": 2048},
        "embed": {"model": str(embedding.MODEL), "hosts": ["laptop"], "task": "embedding"},
    }
    fleet.play("site", llm_models=models).succeeded()
    engine = json.loads(on("head", "sudo cat /var/lib/meshfleet/llm/served/small/node.json"))["url"]
    urls, key = [f"http://127.0.0.1:{vllm_steps.PORT}", engine], on("head", f"cat {model_steps.KEY}")
    for clients, who in ((1, "1 client"), (MOST_CLIENTS, f"{MOST_CLIENTS} clients")):
        speeds = {url: [] for url in urls}
        # In turn, so that a busy moment of the machine hits both.
        for _ in range(ROUNDS):
            urls.reverse()
            for url in urls:
                argv = [*AS_ENGINE, "python3", "-Ic", CLIENTS, url, str(clients), str(TOKENS)]
                speeds[url].append(float(on("head", shlex.join(argv), f"{key}\n".encode())))
        direct = median(speeds.pop(engine))
        (ours,) = map(median, speeds.values())
        yield Figure(f"Through our address, {who}", "tokens/s", ours, "the engine", direct, at_least=0.97)
    machines.destroy(hosts)


def weights():
    hosts, file = model_steps.HOSTS, vllm.WEIGHTS / "model.safetensors"
    size = file.stat().st_size
    machines.create(hosts)
    more = {"llm": {"hosts": dict.fromkeys(hosts)}}
    fleet.play("site", "--tags=tailscale", more=more).succeeded()
    with vllm_steps.hub(bytes_per_second=UPLINK_MBITS * 1e6 / 8) as hub, ThreadPoolExecutor() as pool:
        began = time.perf_counter()
        download = f"python3 - {hub.url}/lab/smol/resolve/main/{file.name}; stat -c %s weights; rm weights"
        assert set(pool.map(lambda host: on(host, download, DOWNLOAD.encode()), hosts)) == {str(size)}
        separate = time.perf_counter() - began
        ours = _seconds_to_supply(more)
    for host in hosts:
        assert on(host, f"sudo find /var/lib/meshfleet -type f -size {size}c")
    machines.destroy(hosts)
    work = f"{size / 1e6:.0f} MB to three hosts, over {UPLINK_MBITS} Mbit/s"
    yield Figure(work, "MB/s", size / 1e6 / ours, "three downloads", size / 1e6 / separate, at_least=2.5)


def _seconds_to_supply(more):
    """Of the tasks that fetch, spread and check the files. The run is ended before it starts vLLM."""
    chat = {
        "engine": "vllm",
        "model": {"repository": "lab/smol"},
        "packages": ["vllm-lab"],
        "python": str(vllm.PYTHON),
        "pipeline_parallel": 3,
        "context": 512,
    }
    began, task, output = None, "", []
    with fleet.begin("site", "--tags=llm", more=more, llm_models={"chat": chat}) as play:
        for line in play.stdout:
            output.append(line)
            if not line.startswith("TASK ["):
                continue
            if LAST_TASK in task:
                os.killpg(play.pid, signal.SIGKILL)
                return time.perf_counter() - began
            if FIRST_TASK in line:
                began = time.perf_counter()
            task = line
    raise AssertionError("".join(output[-40:]))
