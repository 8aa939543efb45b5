"""A model built from source and downloaded from a hub, then changed while it runs."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import gguf
import pytest

from tests.integration import model_steps as model
from tests.integration.steps import Fleet, on, saved, tailnet_address
from tests.lab import llama, machines
from tests.lab.hub import Hub
from tests.lab.layout import GATEWAY, STATE
from tests.lab.shell import wait_until

fleet = Fleet("llm_changes")
HOSTS = ["head", "server", "outsider"]
SHARDS = STATE / "shards"
WANTED = {
    "llm_model": {"repository": "lab/smol", "file": "smol-00002-of-00002.gguf"},
    "llm_hub_token": "hub-secret",
}


@pytest.fixture(scope="module", autouse=True)
def hub():
    SHARDS.mkdir()
    reader = gguf.GGUFReader(llama.MODEL)
    writer = gguf.GGUFWriter(SHARDS / "smol.gguf", "llama", split_max_tensors=150)
    for name, field in reader.fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(name, field.contents(), *field.types[:2])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with Hub((GATEWAY, 0), SHARDS, token="hub-secret", cut_after=30 << 20) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        WANTED["llm_hub_url"] = server.url
        yield server
        server.shutdown()


def url():
    return f"http://{tailnet_address('head')}:8080"


def site(*options, **variables):
    return fleet.play("site", "--tags=llm", *options, **{**WANTED, **variables})


def holders(**variables):
    fleet.play("verify", **WANTED, **variables).succeeded()
    return sorted(saved("verify", "llm_proof")[0])


def test_one_host_builds_for_all_and_a_sharded_download_resumes(hub):
    fleet.play("site", "--tags=tailscale").succeeded()
    site(llm_hub_token="wrong").failed("401", "llm_hub_token")
    built = site("-vvv").succeeded()
    assert "hub-secret" not in built.text
    assert [host for host in HOSTS if on(host, "command -v cmake; true")] == ["head"]
    assert holders() == sorted(HOSTS)
    asked = len(hub.requests)
    assert not site().succeeded().changed
    assert len(hub.requests) == asked


def test_a_mismatched_build_is_refused_before_a_service_is_touched():
    before = model.service_pids(HOSTS)
    model.give_binaries(["server"])
    other = {"llm": {"hosts": {"server": {"llm_binaries": "/home/pat/llama"}}}}
    site(more=other).failed("server: Its llama.cpp is")
    assert model.service_pids(HOSTS) == before


@pytest.mark.parametrize("host", ["server", "head"])
def test_it_comes_back_after_a_reboot(host):
    said = model.text_of(address := url())
    machines.reboot([host])
    model.wait_for_answer(address)
    assert model.text_of(address) == said


def test_a_leader_that_vanished_without_a_word_does_not_hold_its_workers():
    address = url()
    subprocess.run(["ip", "link", "set", "head", "nomaster"], check=True)
    pid = (STATE / "head/pid").read_text()
    machines.reboot(["head"])
    assert pid != (STATE / "head/pid").read_text()
    model.wait_for_answer(address)


def test_a_change_waits_for_a_running_request():
    with ThreadPoolExecutor() as pool:
        # With a worker held still, the request lasts as long as the test needs.
        worker = on("server", "pgrep ggml-rpc")
        on("server", f"sudo kill -STOP {worker}")
        request = pool.submit(model.text_of, url())
        wait_until(lambda: on("head", "pgrep -f '[p]ython3 - http'; true"), "the request")
        site(llm_context=256, llm_idle_timeout=1).failed("still answering a request")
        on("server", f"sudo kill -CONT {worker}")
        assert request.result()


def test_a_split_by_hand_and_a_worker_that_leaves():
    roomy = {"llm_memory": "200MiB"}
    site(llm_split={"server": 10, "outsider": 20}, **roomy).succeeded().says(
        "server CPU layers 0-9", "layers 10-29, head"
    )
    assert holders() == sorted(HOSTS)
    site(
        llm_split={"head": 5, "server": 25},
        more={"llm": {"hosts": {"outsider": {"llm_state": "absent"}}}},
        **roomy,
    ).succeeded()
    assert on("outsider", "getent passwd meshfleet-llm; ls /opt/meshfleet/llm 2> /dev/null; true") == ""
    site("--limit=head", llm_context=256).succeeded().says("this run lacks server, outsider")


def test_a_model_in_a_closed_home_runs_on_the_leader_alone_if_that_is_best():
    path = model.give("head", llama.MODEL, "pat's 100%: model.gguf")
    key = "a-key-of-my-own-choosing"
    mine = {"llm_model": {"path": path, "on_host": True}, "llm_memory": "300MiB", "llm_api_key": key}
    assert (
        key
        not in site("-vvv", "--diff", llm_split={"head": 30}, **mine)
        .succeeded()
        .says("server - nothing")
        .text
    )
    assert holders() == ["head"]
    assert model.text_of(url(), key=key)
    assert model.service_pids(["server", "outsider"]) == ["", ""]
    fleet.play("teardown").succeeded()
    assert on("head", "ls *.gguf; command -v cmake; true") == "pat's 100%: model.gguf"
