"""The reports of made-up fleets of any size, for the status page. The figures are seeded."""

import math
import random
from dataclasses import asdict, replace
from datetime import datetime, timezone

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import contract as batch
from ansible_collections.meshfleet.compute.plugins.module_utils._compute import contract as compute
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.contract import Cluster, LivingNode
from ansible_collections.meshfleet.compute.plugins.module_utils._storage import contract as storage
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.node import Node
from ansible_collections.meshfleet.compute.plugins.module_utils._tailscale import contract as tailscale
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import report as batch_report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import hardware
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import report as llm_report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import report as ray_report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports.report import Report, tabulate
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import report as roce_report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._storage import report as storage_report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._tailscale import report as tailscale_report
from tests.unit.roce.fabrics import RING, converged

GIB = 1 << 30
NOW = datetime(2027, 1, 2, 9, 30, tzinfo=timezone.utc)
MARKUP = '"><script>alert(1)</script>'
LONG = "a-name-as-long-as-a-cloud-gives.eu-central-1.compute.internal"


def fleet(count):
    """Every subject's report. A large fleet also has sleeping hosts, many jobs and awkward names."""
    hosts = ["desktop", "laptop", LONG, MARKUP, *(f"node{number}" for number in range(5, 101))][:count]
    asleep = dict.fromkeys(hosts[9::10], "No route to host")
    awake = [host for host in hosts if host not in asleep]
    share = storage.Status(Node("/fleet", "100.64.0.1:/fleet", "tailnet"), None, 310 * GIB, 1800 * GIB, [])
    sweeps = {"tune": search(60), **(awkward_sweeps() if count > 2 else {})}
    return [
        hardware.report(
            {host: facts(index) for index, host in enumerate(awake)}
            | {host: {"msg": error} for host, error in asleep.items()}
        ),
        _tailnet(awake, asleep),
        ray(awake),
        storage_report.status(dict.fromkeys(awake, share), asleep, members=hosts),
        *([roce_report.status(converged(RING), [])] if count > 2 else []),
        _model(awake[:8]),
        jobs(sweeps, plain=count - 1),
    ]


def facts(index):
    draw = random.Random(index)
    gpus = [
        [compute.GpuLoad("nvidia", "GeForce RTX 4090", 97, 24 * GIB, 19 * GIB, False, 71)],
        [],
        [compute.GpuLoad("nvidia", "H100", 10 * n, 80 * GIB, n * GIB, False, 50) for n in range(8)],
        [compute.GpuLoad("nvidia", "GB10", None, None, None, True, None)],
    ][index % 4]
    disks = [compute.Disk("/", 900 * GIB, draw.randrange(900) * GIB)]
    sensor = compute.Sensor("coretemp", draw.uniform(35, 90)) if index % 4 != 3 else None
    load = compute.Load(16, draw.uniform(0, 100), 64 * GIB, draw.randrange(64 * GIB), gpus, sensor, disks)
    found = compute.Compute(16, 64 * GIB, [], "missing", []).as_facts()
    return {"ansible_facts": {"compute": {**found, "load": asdict(load)}}}


def ray(hosts):
    nodes = []
    for index, host in enumerate(hosts):
        total = {"cpus": 16, "gpus": (1, 0, 8, 1)[index % 4], "memory_bytes": 56 * GIB}
        free = {name: amount * (index % 3 + 1) / 4 for name, amount in total.items()}
        nodes.append(LivingNode(host, f"100.64.0.{index + 1}", {}, total, free))
    cluster = Cluster(nodes, {}, {}, None, "http://100.64.0.1:8265", "/usr/local/bin/meshfleet-run", "")
    return ray_report.status(cluster, {}, head=hosts[0], members=hosts)


def search(count):
    """As (parameters, score). One point diverges, and one has no number."""
    draw, points = random.Random(count), []
    for _ in range(count):
        rate, depth, optimizer = (
            round(10 ** draw.uniform(-5, -1), 7),
            draw.choice([2, 4, 8]),
            draw.choice(["adam", "sgd"]),
        )
        loss = (
            0.2
            + 0.1 * (math.log10(rate) + 3) ** 2
            + 0.3 / depth
            + draw.uniform(0, 0.1)
            + 0.1 * (optimizer == "sgd")
        )
        values = {
            "rate": rate,
            "depth": depth,
            "optimizer": optimizer,
            "dropout": round(draw.uniform(0, 0.5), 3),
        }
        points.append((values, loss))
    return [*points[2:], (points[0][0], 3e8), (points[1][0], None)]


def awkward_sweeps():
    draw = random.Random(0)
    odd = [MARKUP, LONG, "学習率の設定ファイル", None, True, [1, 2], 3]
    return {
        "large": search(500),
        MARKUP: [
            (
                {MARKUP: odd[n % 7], "file": f"data/part-{n:04}.parquet", "start": 1126259462.4 + n / 1000},
                1.7**-n,
            )
            for n in range(40)
        ],
        "wide": [({f"p{n}": draw.gauss(0, 1e6) for n in range(40)}, draw.gauss(-1e5, 10)) for _ in range(30)],
        "single": [({"rate": 0.1}, 0.5)],
    }


def jobs(sweeps, plain=0):
    summaries = []
    for index, name in enumerate([*sweeps, *(f"scan{number}" for number in range(plain))]):
        done = 100_000 if name == "large" else len(sweeps.get(name, range(index % 30)))
        counts = {"done": done, "running": 4, "waiting": 16, "queued": 16}
        progress = batch.Progress(f"/home/pat/runs/{name}", staged=True, points=done + 20, **counts)
        summaries.append(batch.JobSummary(name, "ray", done + 20, None, "", "submitted", None, "", progress))
    report = batch_report.status(
        {"desktop": batch.Summary(batch.Python("python3", "", ""), summaries, {})}, {}
    )
    items = [
        {**item, "ranking": ranking(sweeps[item["name"]]) if item["name"] in sweeps else None}
        for item in report.items
    ]
    return replace(report, items=items)


def ranking(points):
    ordered = sorted(points, key=lambda point: (point[1] is None, point[1]))
    sample = [
        {"point": f"sample={index}", "score": score, "values": list(values.values())}
        for index, (values, score) in enumerate(ordered)
    ]
    best = {one["point"]: f"{one['score']:.6g}" for one in sample[:5] if one["score"] is not None}
    found = {
        "metric": "loss",
        "maximize": False,
        "best": best,
        "faults": 0,
    }
    return {**found, "first_fault": "", "sample": {"parameters": list(points[0][0]), "points": sample}}


def _tailnet(hosts, asleep):
    observed = {
        host: tailscale.Observed("Running", f"100.64.0.{index + 1}", f"{host}.tailnet.test", None, False)
        for index, host in enumerate(hosts)
    }
    path = tailscale.Path("direct", "192.0.2.1:41641", 3)
    traced = {host: dict.fromkeys(hosts[: min(index, 12)], path) for index, host in enumerate(hosts) if index}
    return tailscale_report.status(observed, asleep, traced, now=NOW, warning_days=14)


def _model(hosts):
    items = [
        {"model": "chat", "host": host, "holds": f"layers {8 * n}-{8 * n + 7}", "weight_bytes": (n + 2) * GIB}
        for n, host in enumerate(hosts)
    ]
    details = {"models": [{"name": "chat", "engine": "llama.cpp", "phase": "ready"}]}
    table = tabulate("Models", {"MODEL": "model", "HOST": "host", "HOLDS": "holds"}, items)
    return Report("llm", items, [], table, details, llm_report.PICTURE)
