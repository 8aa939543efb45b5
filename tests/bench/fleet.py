"""site.yml and facts.yml, in a clone and as an installed collection without our ansible.cfg."""

import functools
import hashlib
import json
import os
from pathlib import Path
from statistics import median

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stamp import Stamp
from ansible_collections.meshfleet.compute.plugins.plugin_utils._command import executable
from tests.bench.measure import Figure, timed
from tests.integration.install_steps import Installed, build_tarball
from tests.integration.steps import on
from tests.lab import machines
from tests.lab.layout import CROWD, MACHINES, REPOSITORY, STATE
from tests.lab.shell import write
from tests.unit.ray.fleets import converged as converged_hosts

WORK, HERE = STATE / "fleet-bench", Path(__file__).parent
LAB = f"--inventory={REPOSITORY}/extensions/molecule/shared/lab.yml"
ROUNDS = 5
WAYS = ("in a clone", "installed")


@functools.cache
def installed():
    WORK.mkdir(exist_ok=True)
    return Installed(WORK).install(build_tarball(WORK))


def play(way, playbook, *options, **environment):
    """Seconds and megabytes. A playbook that is a Path is not ours."""
    name = playbook if isinstance(playbook, Path) else f"meshfleet.compute.{playbook}"
    argv = ("ansible-playbook", name, *options, f"-emeshfleet_output={WORK}/output")
    if way == "installed":
        return timed(*argv, cwd=WORK, env=installed().environment | environment)
    return timed(*argv, cwd=REPOSITORY, env=os.environ | environment)


def one_task(module):
    """With pipelining, as our plays have."""
    task = {
        "hosts": "all",
        "gather_facts": False,
        "vars": {"ansible_ssh_pipelining": True},
        "tasks": [{module: {}}],
    }
    write(WORK / f"{module}.yml", json.dumps([task]))
    return WORK / f"{module}.yml"


def inventory(hosts, **variables):
    head, *workers = hosts
    groups = {"ray_head": [head], "ray_workers": workers, "tailnet": hosts}
    listed = {group: {"hosts": dict.fromkeys(members)} for group, members in groups.items()}
    write(WORK / "hosts.json", json.dumps({**listed, "all": {"vars": variables}}))
    return f"--inventory={WORK}/hosts.json"


def side_by_side(way, ours, baseline, *options, rounds=ROUNDS):
    """Medians of alternating runs, after one of each that opens the connections."""
    runs = [[play(way, one, *options)[0] for one in (ours, baseline)] for _ in range(rounds + 1)]
    return map(median, zip(*runs[1:]))


def converged():
    machines.create(list(MACHINES))
    options = (inventory(list(MACHINES)), LAB)
    play(WAYS[0], "site", *options)
    for way in WAYS:
        ours, ping = side_by_side(way, "site", one_task("ping"), *options)
        yield Figure(f"Converged site.yml on 4 hosts, {way}", "s", ours, "one ping", ping, at_most=2.5)
    machines.destroy(list(MACHINES))


def local():
    options = (f"--inventory={REPOSITORY}/inventories/local", f"-emeshfleet_home={WORK}/home")
    play(WAYS[0], "site", *options)
    for way in WAYS:
        ours, ping = side_by_side(way, "site", one_task("ping"), *options)
        yield Figure(f"Converged site.yml locally, {way}", "s", ours, "one ping", ping, at_most=2)
    play(WAYS[0], "teardown", *options)


def bare():
    hosts = list(MACHINES)
    options = (inventory(hosts, ray_object_store_memory=200_000_000), LAB)

    def on_bare_hosts(work):
        machines.create(hosts)
        os.sync()
        return work()

    def ours():
        return sum(play("installed", playbook, *options)[0] for playbook in ("site", "verify"))

    def script():
        seconds, _ = timed("bash", HERE / "by_hand.sh", STATE / "ssh_config", *hosts)
        # No unit stops these nodes, so each host would take 90 s to halt.
        for host in hosts:
            on(host, "sudo /opt/ray/bin/ray stop --force")
        return seconds

    seconds, baseline = map(median, zip(*((on_bare_hosts(ours), on_bare_hosts(script)) for _ in range(3))))
    yield Figure(
        "4 bare hosts to a verified cluster, installed", "s", seconds, "a script", baseline, at_most=1.2
    )
    machines.destroy(hosts)


def facts():
    for hosts in (list(MACHINES), [*MACHINES, *CROWD]):
        machines.create(hosts)
        for way in WAYS:
            rounds = ROUNDS if len(hosts) < 10 else 3
            ours, setup = side_by_side(way, "facts", one_task("setup"), inventory(hosts), rounds=rounds)
            yield Figure(f"facts.yml on {len(hosts)} hosts, {way}", "s", ours, "setup", setup, at_most=1)
        machines.destroy(hosts)


def simulated_fleet(count):
    """Options and environment for a converged fleet of that size."""
    hosts = converged_hosts(["head", *(f"host{number}" for number in range(1, count))])
    stamp = Stamp("python3", hashlib.sha256(executable(["python3"])).hexdigest(), ["ray"])
    for name, host in hosts.items():
        facts = {"compute": host.seen.compute.as_facts()}
        answer = {"reply": host.seen, "stamp": stamp, "ansible_facts": facts}
        write(WORK / "replies" / name, messages.dumps(answer))
    variables = {
        "ansible_connection": "simulated",
        "ansible_become": False,
        "ansible_python_interpreter": "python3",
    }
    environment = {
        "ANSIBLE_CONNECTION_PLUGINS": str(HERE / "simulated"),
        "ANSIBLE_PIPELINING": "true",
        "SIMULATED_REPLIES": str(WORK / "replies"),
    }
    return inventory(list(hosts), **variables), environment


def scale():
    largest = {}
    for count in (100, 1000):
        hosts, environment = simulated_fleet(count)
        for way in WAYS:
            (ours, largest[count]), (ping, _) = (
                play(way, playbook, hosts, **environment) for playbook in ("site", one_task("ping"))
            )
            name, target = (
                f"Converged site.yml on {count:,} simulated hosts, {way}",
                4 if count == 1000 else None,
            )
            yield Figure(name, "s", ours, "one ping", ping, at_most=target)
    yield Figure(
        "Its largest process, 1,000 hosts", "MB", largest[1000], "100 hosts", largest[100], at_most=12
    )
