"""Today's playbooks on a fleet, a fabric, a model and run folders that the last release set up."""

import re
import threading
import time
from dataclasses import dataclass

import pytest

from tests.integration import model_steps as model
from tests.integration import spark_steps
from tests.integration.batch_steps import jobs
from tests.integration.install_steps import Installed
from tests.integration.llm_rollback.test_rollback import SLOW_CMAKE
from tests.integration.ray_steps import TOKEN, ray_pid, try_every_host
from tests.integration.steps import OUTPUT, Fleet, Run, leftovers, on, put, tailnet_address, try_on
from tests.lab import cables, llama, machines
from tests.lab.hub import Hub
from tests.lab.layout import GATEWAY, STATE
from tests.lab.shell import wait_until

fleet = Fleet("release_upgrade")
HOSTS, PAIR = ["head", "server"], ["spark1", "spark2"]
RAY_PACKAGES = "/opt/meshfleet/ray/environments/*/lib/*/site-packages"
RESULTS = "/home/pat/runs/*/*/result"
# Many times what a run takes from installing on the nodes to stopping them.
HOLD_SECONDS = 20


def files(host, pattern):
    """Each file's checksum, inode and time. One that was made again differs, even with the same content."""
    script = f"sha256sum {pattern} && stat --format='%n %i %y' {pattern}"
    return on(host, "sudo sh", script.encode()).splitlines()


def downloads():
    """The mirror's requests for Tailscale and Ray."""
    requests = (STATE / "mirror.log").read_text()
    return sorted(re.findall(r'"GET \S*/((?:tailscale|ray-)[^/ ]*\.(?:deb|whl)) ', requests))


def fabric_addresses(host):
    return sorted(re.findall(r"(\S+) +inet (10\.222\.\S+)", on(host, "ip -4 -oneline address")))


def fetched():
    return {file: (file.read_text(), file.stat().st_ctime_ns) for file in OUTPUT.glob("batch/*/*/*/result")}


def what_must_stay():
    return {
        "token": [files(host, TOKEN) for host in HOSTS],
        "tailnet addresses": [on(host, "tailscale ip") for host in HOSTS],
        "fabric addresses": [fabric_addresses(host) for host in PAIR],
        "API key": files("head", model.KEY),
        "downloads": downloads(),
        "Ray": [files(host, f"{RAY_PACKAGES}/ray/__init__.py") for host in HOSTS],
        "model": files("head", "/var/lib/meshfleet/llm/models/*.gguf"),
        "results": files("head", RESULTS),
        "fetched results": fetched(),
    }


def answer():
    return model.text_of(f"http://{tailnet_address('head')}:8080")


def gated_point_runs():
    return any(try_on(host, "pgrep -u meshfleet-ray -f /run/gate").status == 0 for host in HOSTS)


@dataclass(frozen=True)
class Released:
    kept: dict
    answer: str


@pytest.fixture(scope="module", autouse=True)
def hub():
    with Hub((GATEWAY, 8080), llama.MODEL.parent, token="hub-secret", cut_after=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    machines.create(HOSTS)
    cables.lay(["spark1:0-spark2:1"])
    model.give_binaries(HOSTS)
    # A compiler would take many minutes. With /run/finish, the stand-in yields the lab's build at once.
    for host in HOSTS:
        for tool in ("cmake", "make", "g++"):
            put(host, f"/usr/local/bin/{tool}", SLOW_CMAKE, mode="755")
        on(host, "sudo touch /run/finish")
    release = Installed(tmp_path_factory.mktemp("release")).install_last_release()
    for playbook in ("site", "batch"):
        release.play("release_upgrade", playbook, f"-emeshfleet_output={OUTPUT}").succeeded()
    wait_until(gated_point_runs, "the gated point")
    return Released(what_must_stay(), answer())


def test_the_release_has_set_up_all_that_is_compared(released):
    assert {name.rpartition(".")[2] for name in released.kept["downloads"]} == {"deb", "whl"}
    assert [len(addresses) for addresses in released.kept["fabric addresses"]] == [2, 2]
    assert "begun" in on("head", "cat /run/builds")
    assert len(released.kept["fetched results"]) == 4


def test_site_waits_for_a_running_job_and_then_restarts_the_nodes(released):
    def prepared():
        # The release's environments have no pip.
        return all(try_on(host, f"ls -d {RAY_PACKAGES}/pip").status == 0 for host in HOSTS)

    assert not prepared()
    before = [ray_pid(host) for host in HOSTS]
    with fleet.begin("site") as site:
        try:
            wait_until(lambda: site.poll() is not None or prepared(), "the nodes to be prepared", 600)
            time.sleep(HOLD_SECONDS)
            assert site.poll() is None, site.stdout.read()[-6000:]
            assert [ray_pid(host) for host in HOSTS] == before
            assert gated_point_runs()
        finally:
            for host in HOSTS:
                on(host, "sudo touch /run/gate")
            output, _ = site.communicate()
    Run(site.returncode, output).succeeded()
    on("head", "ls runs/gated/run/.meshfleet-exit-0")
    assert all(ray_pid(host) != pid for host, pid in zip(HOSTS, before))


def test_secrets_addresses_and_downloads_are_kept(released):
    assert what_must_stay() == released.kept
    # llama.cpp is compiled once more, with today's options.
    assert len(on("head", "ls /opt/meshfleet/llm/builds").split()) == 1


def test_a_second_run_changes_nothing():
    assert not fleet.play("site").succeeded().changed


def test_everything_works(released):
    fleet.play("verify").succeeded()
    assert len(spark_steps.proven_paths()) == 2
    try_every_host(HOSTS).succeeded()
    assert answer() == released.answer


def test_finished_points_are_neither_run_nor_fetched_again(released):
    fleet.play("batch", batch_job_state="finished").succeeded()
    assert {name: job["done"] for name, job in jobs().items()} == {"local": 2, "ray": 2, "gated": 1}
    assert what_must_stay() == released.kept


def test_teardown_leaves_the_results_and_nothing_of_either_release(released):
    fleet.play("teardown").succeeded()
    assert [leftovers(host) for host in HOSTS] == [[], []]
    assert [spark_steps.leftovers(host) for host in PAIR] == ["", ""]
    assert files("head", RESULTS) == released.kept["results"]
    assert fetched() == released.kept["fetched results"]
