"""Changes to a running model that have to wait, are killed, or do not come up."""

import contextlib
import os
import signal
import tarfile
from concurrent.futures import ThreadPoolExecutor

from tests.integration import model_steps as model
from tests.integration.model_steps import HOSTS
from tests.integration.steps import Fleet, attempt, host_variables, on, put, tailnet_address, try_on
from tests.lab import llama
from tests.lab.shell import wait_until

fleet = Fleet("llm_rollback")
BUILDS, STATE = "/opt/meshfleet/llm/builds", "/var/lib/meshfleet/llm"
UNIT = "/etc/systemd/system/meshfleet-llm.service"
# It passes the measurements, and ends when it is to serve.
BROKEN_SERVER = """#!/bin/sh
test "$1" = --version && exec /usr/local/lib/llama-server --version
echo 'assert: this build cannot serve'
exit 1
"""
# A compiler would take many minutes. This lasts until the test lets it end, and yields the lab's build.
SLOW_CMAKE = """#!/bin/sh
test "$1" = --build || exit 0
mkdir -p "$2/bin"
cp /home/pat/llama/* "$2/bin"
echo begun >> /run/builds
until test -e /run/finish; do sleep 0.2; done
"""


def url():
    return f"http://{tailnet_address('head')}:8080"


def site(*options, **variables):
    return fleet.play("site", "--tags=llm", *options, **variables)


def configuration():
    files = f"{UNIT} {STATE}/*.json {STATE}/api-key {STATE}/sources/* /etc/meshfleet/*/llm.chain"
    files += " /var/lib/meshfleet/budget.json"
    show = f"sha256sum {files} 2> /dev/null; nft --stateless list chain inet meshfleet llm"
    return [on(host, f"sudo sh -c '{show}'") for host in HOSTS]


def test_a_first_start_that_fails_has_nothing_to_go_back_to():
    model.give_binaries()
    failed = fleet.play("site", llm_environment={"LLAMA_ARG_MMPROJ": "/nowhere"})
    assert "rolled back" not in failed.failed("has not come up").text
    site().succeeded()
    assert model.text_of(url()) == model.unsplit_text()


def test_a_change_to_a_workers_unit_alone_waits_for_the_leaders_request():
    on("server", f"echo '# An edit' | sudo tee -a {UNIT}")
    before, worker = model.service_pids(), on("laptop", "pgrep ggml-rpc")
    # With a worker held still, the request lasts as long as the test needs.
    on("laptop", f"sudo kill -STOP {worker}")
    with ThreadPoolExecutor() as pool:
        request = pool.submit(model.text_of, url())
        try:
            wait_until(lambda: on("head", "pgrep -f '[p]ython3 - http'; true"), "the request")
            site(llm_idle_timeout=1).failed("still answering a request")
            assert model.service_pids() == before
        finally:
            try_on("laptop", f"sudo kill -CONT {worker}")
        assert request.result() == model.unsplit_text()
    since = on("head", "date +@%s")
    site().succeeded()
    assert "An edit" not in on("server", f"cat {UNIT}")
    assert "Lost the worker" not in on("head", f"sudo journalctl -u meshfleet-llm --since {since}")


def test_a_build_that_does_not_serve_is_rolled_back_with_all_that_changed_beside_it():
    before, (build,) = configuration(), on("head", f"ls {BUILDS}").split()
    on("head", "cp -r llama broken; sudo install llama/llama-server /usr/local/lib")
    put("head", "/home/pat/broken/llama-server", BROKEN_SERVER, mode="755")
    copy = model.give("head", llama.MODEL, "other.gguf")
    site(
        more=host_variables("head", llm_binaries="/home/pat/broken"),
        llm_model={"path": copy, "on_host": True},
        llm_api_key="a-key-that-never-served",
        llm_rpc_port=20310,
        llm_memory="200MiB",
        llm_split={"head": 5, "server": 25},
    ).failed("is rolled back, and it serves as before", "this build cannot serve")
    assert configuration() == before
    assert build in on("head", f"ls {BUILDS}")
    assert model.text_of(url()) == model.unsplit_text()


def test_a_killed_runs_build_is_waited_for_and_then_replaces_the_others(tmp_path):
    for tool in ("cmake", "make", "g++"):
        put("head", f"/usr/local/bin/{tool}", SLOW_CMAKE, mode="755")
    (tmp_path / "list").write_text("ggml-rpc-server")
    with tarfile.open(tmp_path / "source.tar", "w") as archive:
        archive.add(tmp_path / "list", "tools/rpc/CMakeLists.txt")
    old = on("head", f"ls {BUILDS}").split()
    wanted = {"more": host_variables("head", llm_binaries=None), "llm_source": str(tmp_path / "source.tar")}
    with fleet.begin("site", "--tags=llm", **wanted) as first:
        wait_until(lambda: first.poll() or on("head", "cat /run/builds 2> /dev/null; true"), "the build")
        assert first.poll() is None, first.stdout.read()
        # Ansible's workers have process groups of their own.
        for pid in [*attempt(["pgrep", "-P", str(first.pid)]).text.split(), first.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
    site("--check", **wanted).succeeded()
    with fleet.begin("site", "--tags=llm", **wanted) as second:
        try:
            wait_until(lambda: on("head", "grep -e '-> FLOCK' /proc/locks; true"), "the second run to wait")
        finally:
            on("head", "sudo touch /run/finish")
        output, _ = second.communicate()
    assert second.returncode == 0, output
    assert on("head", "cat /run/builds") == "begun"
    (build,) = on("head", f"ls {BUILDS}").split()
    assert build not in old
    assert [on(host, f"ls {STATE}/previous.json 2> /dev/null; true") for host in HOSTS] == ["", "", ""]
    assert model.text_of(url()) == model.unsplit_text()
