"""Planning a model's layers, and the speed of the plan beside llama.cpp's own split."""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.bench.measure import Figure
from tests.integration import model_steps as steps
from tests.integration.steps import Fleet, on
from tests.lab import distance, llama, machines, made_up_models

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.placement import OBJECTIVES, layer_plan  # isort: skip

ROUNDS, ONE_WAY_SECONDS = 15, 0.005
OURS = "http://127.0.0.1:8080"
# 247 MiB, of which a token reads a quarter.
EXPERTS = made_up_models.Sizes(layers=24, hidden=192, experts=16, active=2)


def planning():
    generator = random.Random(1)
    model = {
        "layer_bytes": [generator.randint(2**29, 2**30) for _ in range(128)],
        "embedding_bytes": 2**30,
        "head_bytes": 2**30,
    }
    # Every node could hold it all, which leaves the most splits to weigh.
    nodes = [
        {
            "name": f"n{n}",
            "memory_bytes": 2**40,
            "bytes_per_second": generator.uniform(1e10, 1e12),
            "hop_seconds": 0.001,
        }
        for n in range(32)
    ]
    for objective in OBJECTIVES:
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            assert layer_plan(model, nodes, objective)["fits"]
            seconds.append(time.perf_counter() - began)
        yield Figure(
            f"Planning 128 layers on 32 nodes for {objective}",
            "s",
            median(seconds),
            "the limit",
            1,
            at_most=1,
        )


def tokens():
    machines.create(steps.HOSTS)
    steps.give_binaries()
    workers = ",".join(steps.work_by_hand(host, 20400) for host in steps.HOSTS[1:])
    # Each host has room for what llama.cpp's own split gives a worker, and none for the whole model.
    yield from _compare(
        "equal hosts", llama.MODEL, workers, dict.fromkeys(steps.HOSTS, "95MiB"), at_least=0.97
    )
    relay = distance.move_away("server", one_way_seconds=ONE_WAY_SECONDS)
    with tempfile.TemporaryDirectory() as folder:
        sparse = made_up_models.qwen3(Path(folder, "experts.gguf"), EXPERTS)
        for kind, model, near in (("a dense model", llama.MODEL, "95MiB"), ("experts", sparse, "140MiB")):
            budgets = {"head": near, "laptop": near, "server": "1GiB"}
            yield from _compare(f"{kind}, a roomy host 10 ms away", model, workers, budgets, at_least=2)
    relay.kill()
    machines.destroy(steps.HOSTS)


def _compare(situation, model, workers, budgets, *, at_least):
    steps.give("head", model, "model.gguf")
    hosts = {host: {"llm_memory": budget, "llm_address": "eth0"} for host, budget in budgets.items()}
    Fleet("llm").play(
        "site", "--tags=llm", more={"llm": {"hosts": hosts}}, llm_model=str(model), llm_remeasure=True
    ).succeeded()
    urls = [
        OURS,
        steps.serve_by_hand("default", 9001, "--rpc", workers, "-ngl", "99"),
        steps.serve_by_hand("whole", 9002),
    ]
    # In turn, so that a busy moment of the machine hits all three.
    rounds = [
        [steps.completion(url)["timings"]["predicted_per_second"] for url in urls] for _ in range(ROUNDS)
    ]
    ours, default, whole = map(median, zip(*rounds))
    on("head", "sudo systemctl stop default whole")
    yield Figure(f"Our plan, {situation}", "tokens/s", ours, "llama.cpp's split", default, at_least=at_least)
    yield Figure(f"Our plan, {situation}", "tokens/s", ours, "unsplit", whole)
