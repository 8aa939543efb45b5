"""One host fetches weights and images for three, with real systemd, Docker, podman and huggingface_hub."""

import hashlib
import io
import json
import os
import shutil
import signal
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.integration.steps import Fleet, attempt, leftovers, on, plain_environment, try_on
from tests.lab import embedding, machines, registry, vllm
from tests.lab.hub import Hub
from tests.lab.layout import GATEWAY, STATE
from tests.lab.shell import wait_until

fleet = Fleet("llm_supply")
PLAYBOOK = "../tests/integration/llm_supply/supply"
RUNTIMES = {"serve1": "docker", "serve2": "podman", "serve3": "docker"}
ADDRESSES = {}
TOKEN, PORT, STORE = "hub-secret", 20999, "/var/lib/meshfleet/llm/models"
WEIGHTS = vllm.WEIGHTS / "model.safetensors"


@pytest.fixture(scope="module", autouse=True)
def hub():
    machines.create(list(RUNTIMES))
    registry.start()
    with ThreadPoolExecutor() as pool:
        list(pool.map(registry.install_runtime, RUNTIMES, RUNTIMES.values()))
    ADDRESSES.update({host: on(host, "echo $SSH_CONNECTION").split()[2] for host in RUNTIMES})
    (STATE / "gguf").mkdir()
    shutil.copy(embedding.MODEL, STATE / "gguf/e.gguf")
    os.environ["SUPPLY_DRILL"] = str(STATE)
    with Hub((GATEWAY, 0), token=TOKEN) as server:
        server.publish("lab/smol", vllm.WEIGHTS)
        server.publish("lab/gguf", STATE / "gguf")
        yield server.start()
        server.shutdown()


def want(models=(), images=(), *, first="serve1", update=False):
    wanted = {"models": dict(models), "images": list(images), "first": first, "update": update}
    (STATE / "wanted.json").write_text(json.dumps(wanted))


def supply(*options):
    return fleet.play(PLAYBOOK, *options, llm_hub_token=TOKEN)


def from_hub(hub):
    return {f"{hub.url}/lab/smol/resolve/main": True, f"{hub.url}/lab/gguf/resolve/main/e.gguf": True}


def pinned(reference=registry.IMAGE):
    return json.loads((STATE / "pinned.json").read_text())[reference]


def releases(image, hosts=RUNTIMES):
    command = f"run --rm --pull=never --network=host --entrypoint=cat {image} /release"
    return {on(host, f"sudo {RUNTIMES[host]} {command} 2>/dev/null") for host in hosts}


def images(host):
    return sorted(
        on(host, f"sudo {RUNTIMES[host]} images --format '{{{{.Repository}}}}:{{{{.Tag}}}}'").split()
    )


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def assert_nothing_runs():
    for host in RUNTIMES:
        assert on(host, f"ls -d /run/meshfleet* {STORE}/*.p* {STORE}/*.tar 2>/dev/null; true") == ""
        assert (
            on(host, "systemctl list-units --all --no-legend 'meshfleet*'; pgrep -f '[a]gent.pyz'; true")
            == ""
        )


def test_check_mode_reports_changes_and_makes_none(hub):
    want(from_hub(hub), [registry.IMAGE])
    assert supply("--check").succeeded().changed == set(RUNTIMES)
    assert not registry.pullers()
    assert [leftovers(host).count("/var/lib/meshfleet") for host in RUNTIMES] == [0, 0, 0]


def test_the_agents_keep_the_token_and_the_weights_to_themselves(hub):
    want(from_hub(hub))
    hub.bytes_per_second = 10e6
    hub.sent.clear()
    with fleet.begin(PLAYBOOK, "--forks=1", llm_hub_token=TOKEN) as running:
        try:
            # With one fork, Ansible now waits for the first host alone.
            arriving = f"du -s --threshold=70M {STORE} 2>/dev/null; true"
            wait_until(
                lambda: running.poll() is not None or on("serve3", arriving), "weights on the last host"
            )
            assert running.poll() is None, running.stdout.read()
            files = "sudo grep -ra . /run/meshfleet-supply /run/systemd/transient"
            assert TOKEN not in on("serve1", f"ps -eo args; systemctl show meshfleet-supply; {files}")
            with socket.create_connection((ADDRESSES["serve1"], PORT), 10) as stranger:
                assert stranger.recv(1) == b""
        finally:
            os.killpg(running.pid, signal.SIGKILL)
    on("serve1", "sudo systemctl kill --signal=KILL meshfleet-supply")
    wait_until(lambda: not on("serve1", "ls -d /run/meshfleet-supply 2>/dev/null; true"), "the agent's end")


def test_the_next_run_resumes_and_one_host_fetches_for_all(hub):
    want(from_hub(hub), [registry.IMAGE])
    before, hub.bytes_per_second = hub.sent[ADDRESSES["serve1"]], None
    assert TOKEN not in supply("--forks=1", "-vvv").succeeded().text
    assert set(hub.sent) == registry.pullers() == {ADDRESSES["serve1"]}
    assert hub.sent[ADDRESSES["serve1"]] - before < WEIGHTS.stat().st_size + embedding.MODEL.stat().st_size
    for host in RUNTIMES:
        assert {sha256(WEIGHTS), sha256(embedding.MODEL)} <= set(on(host, f"sha256sum {STORE}/*").split())
        assert images(host) == [pinned()]
        try_on(host, f"sudo -u nobody ls {STORE}").failed("Permission denied")
    assert releases(pinned()) == {"first"}
    assert_nothing_runs()


def test_the_image_moves_only_when_asked_and_the_users_tag_never():
    first = pinned()
    on("serve1", f"sudo docker pull {registry.IMAGE}")
    registry.publish("second")
    want(images=[registry.IMAGE])
    assert not supply().succeeded().changed
    assert pinned() == first
    want(images=[registry.IMAGE], update=True)
    supply().succeeded()
    assert releases(pinned()) == {"second"}
    assert releases(first) == releases(registry.IMAGE, ["serve1"]) == {"first"}


def test_teardown_leaves_only_what_is_the_users():
    fleet.play("teardown", "--tags=llm").succeeded()
    assert [images(host) for host in RUNTIMES] == [[registry.IMAGE], [], []]
    assert not [one for host in RUNTIMES for one in leftovers(host) if "meshfleet" in one]


def test_podman_pulls_and_a_local_image_and_a_real_cache_are_used_as_they_are(hub):
    cache, packed = STATE / "cache", io.BytesIO()
    download = "import huggingface_hub as hub; hub.snapshot_download('lab/smol')"
    settings = {
        "HF_ENDPOINT": hub.url,
        "HF_TOKEN": TOKEN,
        "HF_HOME": str(cache),
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }
    attempt([vllm.PYTHON, "-c", download], env=plain_environment(**settings)).succeeded()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.add(cache, ".cache/huggingface")
    on("serve3", "tar -x", packed.getvalue())
    listing = "find .cache -printf '%p %m %s %C@\\n' | sort"
    before = on("serve3", listing)
    on("serve2", "tar -c -C /etc hostname | sudo podman import - vllm-node")
    hub.sent.clear()
    want({f"{hub.url}/lab/smol/resolve/main": True}, [registry.IMAGE, "vllm-node"], first="serve2")
    supply().succeeded()
    # Only config.json, to plan.
    assert sum(hub.sent.values()) == (vllm.WEIGHTS / "config.json").stat().st_size
    assert on("serve3", f"find {STORE} -type f") == ""
    assert on("serve1", f"sha256sum < {STORE}/{sha256(WEIGHTS)}").split()[0] == sha256(WEIGHTS)
    assert releases(pinned()) == {"second"}
    assert images("serve3") == sorted([pinned(), pinned("vllm-node")])
    assert_nothing_runs()
    fleet.play("teardown", "--tags=llm").succeeded()
    assert [images(host) for host in RUNTIMES] == [[registry.IMAGE], ["localhost/vllm-node:latest"], []]
    assert on("serve3", listing) == before


def test_an_image_that_no_registry_has_is_refused_by_name():
    want(images=[f"{registry.ADDRESS}/none:1"])
    supply().failed("serve1: Could not pull control.lab:5000/none:1")
    assert_nothing_runs()
