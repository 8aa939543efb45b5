"""Seeing who has what, and taking a machine back. The head and the laptop have one CPU each."""

import json

import pytest

from tests.integration.ray_steps import end_keeper, ray_pid, start_keeper, wait_until_whole
from tests.integration.steps import Fleet, on, saved, try_on
from tests.lab import machines
from tests.lab.shell import wait_until

fleet = Fleet("every_day")
HOSTS = ["head", "laptop"]
# It keeps Ray's queue full until ~/stream.stop is there, notes where each task ran, and fails if one does.
STREAM = """
import os, time, ray
ray.init(log_to_driver=False)
@ray.remote(max_retries=0)
def work():
    time.sleep(1)
    return ray.get_runtime_context().get_node_labels()["meshfleet/host"]
pending = [work.remote() for _ in range(20)]
while not os.path.exists("stream.stop"):
    done, pending = ray.wait(pending, timeout=1)
    for host in ray.get(done):
        print(host, file=open("stream.hosts", "a"), flush=True)
        pending.append(work.remote())
open("stream.ended", "w")
"""
ACTORS = """
import ray
ray.init(log_to_driver=False)
@ray.remote
class Actor:
    def host(self):
        return ray.get_runtime_context().get_node_labels()["meshfleet/host"]
actors = [Actor.remote() for _ in range(4)]
print(*set(ray.get([actor.host.remote() for actor in actors])))
"""


def top(host="head"):
    return {one["host"]: one for one in json.loads(on(host, "meshfleet top --json"))["hosts"]}


def ended_on():
    return on("head", "cat stream.hosts").split()


def next_tasks(count):
    """Where the next ones run, after any that may have begun already."""
    first = len(ended_on()) + len(HOSTS)
    wait_until(lambda: len(ended_on()) >= first + count, "more tasks", 120)
    return set(ended_on()[first:])


def states(playbook, subject):
    fleet.play(playbook, "--tags=ray").succeeded()
    hosts, problems = saved(playbook, subject)
    assert problems == []
    return {host: item["state"] for host, item in hosts.items()}


@pytest.fixture(autouse=True)
def resumed():
    yield
    for host in HOSTS:
        on(host, "sudo meshfleet resume")


@pytest.fixture
def stream():
    on("head", "rm -f stream.*; touch stream.hosts; cat > stream.py", STREAM.encode())
    on("head", "setsid -f meshfleet-run stream.py > stream.log 2>&1 < /dev/null")
    wait_until(lambda: set(ended_on()) == set(HOSTS), "tasks on both hosts", 120)
    yield
    on("head", "touch stream.stop")
    wait_until(lambda: try_on("head", "test -e stream.ended").status == 0, "the script to end well", 30)


def test_top_shows_every_hosts_load_and_who_has_reserved_it(stream):
    def holders():
        return {host: [one["name"][:9] for one in item["reserved"]] for host, item in top("laptop").items()}

    wait_until(lambda: holders() == {host: ["stream.py"] for host in HOSTS}, "the script in top")
    hosts = top("laptop")
    assert [(host, one["measured_by"]) for host, one in hosts.items()] == [
        ("laptop", "host"),
        ("head", "ray"),
    ]
    for one in hosts.values():
        assert 0 < one["load"]["memory_used_bytes"] < one["load"]["memory_bytes"]
        assert (one["state"], one["ray"]["cpus"], one["load"]["disks"][0]["path"]) == ("up", 1, "/")
    print(on("head", "meshfleet top"))


def test_another_account_sees_only_its_host_and_cannot_pause():
    try_on("laptop", "sudo -u nobody meshfleet top").succeeded().says("You may not use the cluster")
    assert len(json.loads(on("laptop", "sudo -u nobody meshfleet top --json"))["hosts"]) == 1
    try_on("laptop", "meshfleet pause").failed("Only root may pause", "sudo meshfleet pause")


@pytest.mark.parametrize(("paused", "other"), [("head", "laptop"), ("laptop", "head")])
def test_a_paused_host_gets_no_task_of_a_busy_script_and_nothing_restarts(stream, paused, other):
    before = [ray_pid(host) for host in HOSTS]
    print(on(paused, "sudo meshfleet pause"))
    assert next_tasks(6) == {other}
    wait_until(lambda: top(other)[paused]["state"] == "paused", "the other host to see it")
    assert top()[paused]["reserved"] == []
    on(paused, "sudo meshfleet resume")
    wait_until(lambda: paused in ended_on()[-3:], "a task there")
    assert [ray_pid(host) for host in HOSTS] == before


def test_with_every_host_paused_tasks_wait_and_do_not_fail(stream):
    for host in reversed(HOSTS):
        on(host, "sudo meshfleet pause")
    # Ray's report of the nodes is up to five seconds old.
    wait_until(lambda: states("status", "ray") == dict.fromkeys(HOSTS, "paused"), "the report")
    before = ended_on()
    assert states("verify", "ray_proof") == dict.fromkeys(HOSTS, "paused")
    assert ended_on() == before
    on("head", "sudo meshfleet resume")
    assert next_tasks(3) == {"head"}


def test_an_actor_outlives_a_pause_and_the_playbooks_leave_the_pause_alone():
    start_keeper("head", num_cpus=1, label_selector={"meshfleet/host": "laptop"})
    pid = on("laptop", "pgrep -f '^ray::Keeper'")
    on("laptop", "sudo meshfleet pause --now")
    assert not fleet.play("site", "--tags=ray").succeeded().changed
    assert states("verify", "ray_proof") == {"head": "alive", "laptop": "paused"}
    assert [(one["name"], one["cpus"]) for one in top()["laptop"]["reserved"]] == [("keeper", 1)]
    on("laptop", "sudo meshfleet resume")
    assert on("laptop", "pgrep -f '^ray::Keeper'") == pid
    end_keeper()


def test_new_actors_go_elsewhere():
    on("head", "sudo meshfleet pause")
    assert on("head", "meshfleet-run python - 2> /dev/null", ACTORS.encode()) == "laptop"


def test_a_pause_holds_up_no_restart_and_lasts_through_it():
    on("laptop", "sudo meshfleet pause")
    before, label = ray_pid("laptop"), {"all": {"hosts": {"laptop": {"ray_labels": {"room": "attic"}}}}}
    fleet.play("site", "--tags=ray", more=label, ray_idle_timeout=20).succeeded()
    assert ray_pid("laptop") != before
    wait_until(lambda: top()["laptop"]["state"] == "paused", "the head to see it")
    fleet.play("site", "--tags=ray").succeeded()


def test_a_pause_lasts_through_a_reboot(stream):
    on("laptop", "sudo meshfleet pause")
    assert next_tasks(2) == {"head"}
    machines.reboot(["laptop"])
    since = len(ended_on())
    wait_until_whole(HOSTS)
    assert states("status", "ray") == {"head": "alive", "laptop": "paused"}
    assert saved("status", "ray")[0]["laptop"]["total"]["cpus"] == 1
    assert set(ended_on()[since:]) == {"head"}
    on("laptop", "sudo meshfleet resume")
    wait_until(lambda: "laptop" in ended_on()[since:], "a task on the laptop")
