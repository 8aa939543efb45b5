"""Real vLLM over two hosts, in Docker on one and in podman on the other."""

import pytest

from tests.integration import vllm_steps as steps
from tests.integration.steps import Fleet, join_by_hand, on, tailnet_address
from tests.lab import registry

fleet = Fleet("llm_containers")
RUNTIMES = {"serve1": "docker", "serve2": "podman"}
NAME = "meshfleet-llm-chat"
each_host = pytest.mark.parametrize("host", RUNTIMES)


@pytest.fixture(scope="module", autouse=True)
def hub():
    registry.start()
    with steps.hub() as server:
        yield server


@pytest.fixture(scope="module")
def client():
    join_by_hand("outsider")
    with steps.client_on("outsider", tailnet_address("serve1"), leader="serve1") as made:
        yield made


def site(*options, **variables):
    return fleet.play("site", "--tags=llm", *options, **variables)


def runtime(host, command):
    return on(host, f"sudo {RUNTIMES[host]} {command}")


def releases():
    return [runtime(host, f"exec {NAME} cat /release") for host in RUNTIMES]


def test_a_host_without_a_runtime_is_refused():
    registry.install_runtime("serve1", "docker")
    fleet.play("site", "--tags=tailscale").succeeded()
    assert not site().failed("serve2", "podman").changed
    assert not registry.pullers()


def test_check_mode_pulls_nothing():
    registry.install_runtime("serve2", "podman")
    site("--check").succeeded().says("chat", "pipeline")
    assert not registry.pullers()


def test_one_host_pulls_the_image_and_both_run_it():
    site().succeeded()
    assert len(registry.pullers()) == 1
    assert releases() == ["first", "first"]


def test_the_split_model_answers_to_any_name(client):
    assert "Paris" in steps.answer(client, "chat")
    assert "Paris" in steps.answer(client, "gpt")


@each_host
def test_the_engine_has_no_privileges_and_cannot_write_its_weights(host):
    status = " ".join(on(host, f"cat /proc/{steps.rank(host)}/status").split())
    assert f"CapBnd: {'0' * 16}" in status
    assert "NoNewPrivs: 1" in status
    mounts = on(host, f"grep model.safetensors /proc/{steps.rank(host)}/mounts")
    assert mounts.split()[3].startswith("ro,")


@each_host
@pytest.mark.usefixtures("client")
def test_the_containers_ports_are_closed(host):
    ports = steps.vllm_ports(host)
    assert len(ports) > 5
    assert steps.open_to_others(host, [22, *ports]) == [{22}] * 4


def test_a_moved_tag_changes_nothing_until_the_user_asks():
    registry.publish("second")
    assert not site().succeeded().changed
    assert releases() == ["first", "first"]
    site(llm_update=True).succeeded()
    assert releases() == ["second", "second"]
    assert len(registry.pullers()) == 1


def test_a_stopped_unit_leaves_no_container():
    for host in RUNTIMES:
        on(host, f"sudo systemctl stop {NAME}")
    for host in RUNTIMES:
        assert runtime(host, "ps --all --quiet") == ""
        assert on(host, "pgrep -u meshfleet-llm; true") == ""


def test_teardown_removes_our_images_and_keeps_the_users():
    for host in RUNTIMES:
        on(host, f"tar -c -C /etc hostname | sudo {RUNTIMES[host]} import - localhost/mine")
    fleet.play("teardown").succeeded()
    for host in RUNTIMES:
        assert runtime(host, "images --format '{{.Repository}}'") == "localhost/mine"
        # Both runtimes need nftables themselves.
        assert [left for left in steps.all_leftovers(host) if not left.endswith("/nft")] == []
