"""Planning a model's layers, and the speed of the plan beside llama.cpp's own split."""

import random
import time
from statistics import median

from tests.bench.measure import Figure
from tests.integration import model_steps as steps
from tests.integration.steps import Fleet, on
from tests.lab import distance, llama, machines

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.placement import OBJECTIVES, layer_plan  # isort: skip

ROUNDS, ONE_WAY_SECONDS = 9, 0.005
OURS = "http://127.0.0.1:8080"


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
    steps.give("head", llama.MODEL, "model.gguf")
    workers = ",".join(steps.work_by_hand(host, 20400) for host in steps.HOSTS[1:])
    yield from _compare("equal hosts", workers, dict.fromkeys(steps.HOSTS, "70MiB"), at_least=0.95)
    relay = distance.move_away("server", one_way_seconds=ONE_WAY_SECONDS)
    yield from _compare(
        "a roomy host 10 ms away",
        workers,
        {"head": "110MiB", "laptop": "110MiB", "server": "1GiB"},
        at_least=1.3,
    )
    relay.kill()
    machines.destroy(steps.HOSTS)


def _compare(situation, workers, budgets, *, at_least):
    hosts = {host: {"llm_memory": budget, "llm_address": "eth0"} for host, budget in budgets.items()}
    Fleet("llm").play("site", "--tags=llm", more={"llm": {"hosts": hosts}}, llm_remeasure=True).succeeded()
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
