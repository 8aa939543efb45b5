"""Runs that find nothing to do, each beside a playbook of one ping on the same hosts."""

import json

from tests.bench.fleet import LAB, WAYS, WORK, inventory, one_task, play, side_by_side
from tests.bench.measure import Figure
from tests.integration import model_steps
from tests.lab import cables, machines, sparks
from tests.lab.layout import MACHINES, REPOSITORY
from tests.lab.shell import write

ROUNDS = 3
IN_A_CLONE = WAYS[0]
SCENARIOS = REPOSITORY / "extensions/molecule"


def beside_a_ping(work, playbook, *options):
    ours, ping = side_by_side(IN_A_CLONE, playbook, one_task("ping"), *options, rounds=ROUNDS)
    return Figure(work, "s", ours, "one ping", ping)


def one_group(group, hosts, **variables):
    write(WORK / "group.json", json.dumps({group: {"hosts": dict.fromkeys(hosts), "vars": variables}}))
    return f"--inventory={WORK}/group.json"


def fabric():
    pair = ["spark1", "spark2"]
    sparks.create(pair)
    cables.lay(["spark1:0-spark2:1"])
    options = (one_group("roce_ring", pair), f"--inventory={SCENARIOS}/shared/sparks.yml")
    play(IN_A_CLONE, "site", *options)
    yield beside_a_ping("Converged site.yml, a fabric of 2 virtual Sparks", "site", *options)
    sparks.destroy(pair)


def served():
    machines.create(model_steps.HOSTS)
    model_steps.give_binaries()
    hosts = f"--inventory={SCENARIOS}/llm/inventory"
    play(IN_A_CLONE, "site", hosts)
    yield beside_a_ping("Converged site.yml, Tailscale and a model on 3 hosts", "site", hosts)
    machines.destroy(model_steps.HOSTS)


def status():
    machines.create(list(MACHINES))
    options = (inventory(list(MACHINES)), LAB)
    play(IN_A_CLONE, "site", *options)
    yield beside_a_ping("status.yml, Tailscale and Ray on 4 hosts", "status", *options)
    machines.destroy(list(MACHINES))


def unchanged():
    machines.create(["head"])
    job = {
        "name": "scan",
        "directory": "scan",
        "command": ["echo", "{n}"],
        "sweep": {"n": {"stop": 12}},
        "state": "finished",
    }
    hosts = one_group("batch", ["head"], batch_jobs=[job])
    play(IN_A_CLONE, "batch", hosts)
    yield beside_a_ping("Unchanged batch.yml, a finished job of 12 points", "batch", hosts)
    machines.destroy(["head"])
