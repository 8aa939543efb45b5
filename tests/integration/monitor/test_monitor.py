"""Ray on the head, a model on the server, and a laptop that is only on the tailnet."""

import json
import re
import shlex
import shutil
import tarfile
import time
from urllib.parse import quote

import pytest

from tests.integration.model_steps import give_binaries, service_pids
from tests.integration.ray_steps import HOSTS, ray_pid
from tests.integration.steps import (
    OUTPUT,
    Fleet,
    leftovers,
    on,
    open_ports,
    put,
    saved,
    tailnet_address,
    try_on,
)
from tests.lab import machines, prometheus
from tests.lab.layout import GATEWAY, MACHINES, STATE
from tests.lab.shell import run, wait_until
from tests.servers import webhook_receiver

fleet = Fleet("monitor")
PORT, SECRET = 9810, "s3cret-topic"
ON = {"meshfleet_notify": f"http://{GATEWAY}:8123/{SECRET}", "meshfleet_metrics": True}
# More than a trouble takes to be told, with a change of sender.
QUIET_SECONDS = 35
GET = "import sys, urllib.request as web; print(web.urlopen(sys.argv[1], timeout=30).read().decode())"


@pytest.fixture(scope="module")
def listening():
    with webhook_receiver(GATEWAY, 8123) as server:
        yield server


@pytest.fixture
def receiver(listening):
    """Whatever comes between tests counts for the next, so that a repeat fails one."""
    yield listening
    listening.events.clear()


def told(receiver, count):
    wait_until(lambda: len(receiver.events) >= count, f"event {count}")
    assert SECRET not in json.dumps(receiver.events)
    return [(event["event"], *event["details"]["hosts"]) for event in receiver.events]


def get(host, url):
    return try_on(host, shlex.join(["python3", "-c", GET, url]))


def query(expression):
    answer = get("laptop", f"http://127.0.0.1:9090/api/v1/query?query={quote(expression)}")
    found = json.loads(answer.text)["data"]["result"] if answer.status == 0 else []
    return [one["metric"] for one in found]


def working_pids():
    return ray_pid("head"), service_pids(["server"])


def test_by_default_there_is_only_the_command_and_it_is_repaired():
    give_binaries(["server"])
    fleet.play("site").succeeded()
    on("server", "sudo rm /usr/local/bin/meshfleet")
    on("head", "echo | sudo tee -a /usr/local/bin/meshfleet")
    repaired = fleet.play("site", "-vvv").succeeded()
    assert repaired.changed == {"head", "server"}
    assert len(re.findall(r"Using module file .*/_monitor.py", repaired.text)) == 2
    for host in HOSTS:
        assert json.loads(on(host, "meshfleet jobs --json"))["jobs"] == []
        try_on(host, "systemctl cat meshfleet-monitor").failed()


def test_turning_it_on_restarts_nothing_and_shows_no_secret():
    before = working_pids()
    checked = fleet.play("site", "--tags=monitor", "--check", "--diff", **ON).succeeded()
    assert checked.says("NoNewPrivileges=yes").changed == set(HOSTS)
    try_on("head", "ls /var/lib/meshfleet/monitor").failed()
    applied = fleet.play("site", "--diff", "-vvv", **ON).succeeded()
    assert SECRET not in checked.text + applied.text
    assert not fleet.play("site", **ON).succeeded().changed
    assert working_pids() == before
    try_on("head", "cat /var/lib/meshfleet/monitor/notify-url").failed("Permission denied")
    processes = on("head", "ps -o user:20= -p $(pgrep -d, -f '[m]onitor.pyz')")
    assert sorted(processes.split()) == ["meshfleet-monitor", *["pat"] * 4]


def test_prometheus_reads_hosts_ray_the_engine_and_jobs():
    job = {"name": "scan", "directory": "scan", "command": ["true"], "sweep": {"n": [1, 2]}}
    fleet.play("batch", batch_jobs=[{**job, "scheduler": "local", "state": "finished"}]).succeeded()
    put(
        "laptop",
        "/etc/prometheus.yml",
        (OUTPUT / "prometheus.yml").read_text() + "global: {scrape_interval: 10s}\n",
    )
    on("laptop", f"{prometheus.BIN}/promtool check config /etc/prometheus.yml")
    options = "--config.file=/etc/prometheus.yml --storage.tsdb.path=/tmp/prometheus"
    on("laptop", f"sudo systemd-run --unit=prometheus {prometheus.BIN}/prometheus {options}")
    for host in HOSTS:
        text = get("laptop", f"http://{tailnet_address(host)}:{PORT}/metrics").succeeded().text.strip()
        on("laptop", f"{prometheus.BIN}/promtool check metrics", f"{text}\n".encode())
    # Each host, Ray's three exporters, and the engine's.
    wait_until(lambda: len(query("up == 1")) == 7, "all targets", interval=2)
    for expression, hosts in {
        "meshfleet_memory_used_bytes > 0": HOSTS,
        'meshfleet_disk_free_bytes{path="/"} > 0': HOSTS,
        "meshfleet_model_up == 1": ["server"],
        'meshfleet_job_points{name="scan", state="done"} == 2': ["head"],
        "ray_node_cpu_count": ["head"],
        "llamacpp:prompt_tokens_total": ["server"],
        "meshfleet_source_up == 0": [],
    }.items():
        assert sorted(labels["host"] for labels in query(expression)) == hosts, expression
    on("laptop", "sudo systemctl stop prometheus")


def test_only_the_tailnet_gets_in_and_only_to_metrics():
    address = tailnet_address("server")
    on("outsider", f"sudo ip route add {address} via {MACHINES['server'].address}")
    for tried in (MACHINES["server"].address, address):
        assert open_ports("outsider", tried, [PORT]) == set()
    assert open_ports("laptop", MACHINES["server"].address, [PORT]) == set()
    get("laptop", f"http://{address}:{PORT}/v1/models").failed("404")
    get("laptop", f"http://{address}:{PORT}/metrics/engine?name=unknown").failed("503")


def test_verify_posts_one_event_and_status_names_the_sender(receiver):
    fleet.play("verify", "--tags=monitor", **ON).succeeded()
    assert told(receiver, 1) == [("test", "head")]
    assert [item["peers"] for item in saved("verify", "monitor_proof")[0].values()] == [2, 2, 2]
    fleet.play("status", "--tags=monitor", **ON).succeeded()
    hosts, problems = saved("status", "monitor")
    assert ([item["sender"] for item in hosts.values()], problems) == (["head"] * 3, [])


def test_a_killed_model_and_a_full_disk_are_told_once_through_a_failing_receiver_and_restarts(receiver):
    receiver.answers += [(429, {"Retry-After": "1"}), (500, {})]
    # Its supervisor would start it again at once, if it could.
    engine = on("server", "pgrep -x llama-server")
    program = on("server", f"sudo readlink /proc/{engine}/exe")
    on("server", f"sudo chmod -x {program}; sudo kill -KILL {engine}")
    disk = shutil.disk_usage(STATE / "laptop")
    run("mount", "-o", f"remount,size={int(disk.used / 0.91)}", STATE / "laptop")
    troubles = [("disk_full", "laptop"), ("model_down", "server")]
    assert sorted(told(receiver, 2)) == troubles
    for host in HOSTS:
        on(host, "sudo systemctl restart meshfleet-monitor")
    fleet.play("status", "--tags=monitor", **ON).succeeded().says("Alert: the model", "is nearly full")
    run("mount", "-o", f"remount,size={disk.total}", STATE / "laptop")
    on("server", f"sudo chmod +x {program}; sudo systemctl restart meshfleet-llm")
    assert sorted(told(receiver, 4)[2:]) == [("disk_ok", "laptop"), ("model_up", "server")]
    shown = on("head", "sudo journalctl -u meshfleet-monitor; ps -efww")
    assert "HTTP 429" in shown
    assert SECRET not in shown


def test_the_sender_itself_is_told_down_and_up_once_and_accuses_nobody(receiver):
    # Over the tailnet only: it could still reach the receiver.
    chain = "add table inet cut; add chain inet cut input { type filter hook input priority -9; }"
    on("head", f"sudo nft '{chain}; add rule inet cut input iifname tailscale0 drop'")
    assert told(receiver, 1) == [("host_down", "head")]
    time.sleep(10)
    on("head", "sudo nft delete table inet cut")
    assert told(receiver, 2) == [("host_down", "head"), ("host_up", "head")]


def test_a_laptop_that_sleeps_is_told_once_and_wakes_quietly(receiver):
    with machines.suspended("laptop"):
        assert told(receiver, 1) == [("host_down", "laptop")]
    assert told(receiver, 2) == [("host_down", "laptop"), ("host_up", "laptop")]


def test_a_diagnosis_has_the_service_and_not_the_url():
    fleet.play("diagnose", "--tags=monitor", "--limit=head", **ON).succeeded()
    with tarfile.open(OUTPUT / "diagnosis.tar.gz") as archive:
        text = "".join(archive.extractfile(member).read().decode() for member in archive)
    assert "Sent: " in text
    assert SECRET not in text


def test_a_host_that_is_paused_or_torn_down_is_no_outage(receiver):
    fleet.play("teardown", "--limit=laptop", **ON).succeeded()
    assert leftovers("laptop") == []
    on("server", "sudo meshfleet pause; sleep 3")
    with machines.suspended("server"):
        time.sleep(QUIET_SECONDS)
    on("server", "sudo meshfleet resume")
    assert receiver.events == []


def test_turning_it_off_restarts_nothing_and_teardown_leaves_nothing(receiver):
    before = working_pids()
    assert fleet.play("site", "--limit=head,server").succeeded().changed == {"head", "server"}
    assert working_pids() == before
    assert [name for name in leftovers("head") + leftovers("server") if "monitor" in name] == []
    assert "monitor" not in on("head", "sudo nft list ruleset; ls /var/lib/meshfleet /opt/meshfleet")
    fleet.play("teardown", "--limit=head,server").succeeded()
    assert leftovers("head") == leftovers("server") == []
    assert receiver.events == []
