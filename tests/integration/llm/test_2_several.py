"""Several models at one address, with the real openai client. The drill llm_vllm adds vLLM."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.integration import model_steps as model
from tests.integration.steps import Fleet, on, open_ports, saved_report, tailnet_address, try_on
from tests.integration.vllm_steps import QUESTION, answer, ask, client_on
from tests.lab import embedding, llama
from tests.lab.shell import wait_until

fleet = Fleet("llm")
CHAT = {"model": str(llama.MODEL), "hosts": ["head", "server"], "split": {"head": 15, "server": 15}}
# The laptop has room for one of these two.
EMBED = {"model": str(embedding.MODEL), "hosts": ["laptop"], "idle_unload": "0:10:00"}
SPARE = {"model": str(llama.MODEL), "hosts": ["laptop"], "idle_unload": "10m"}
MODELS = {"chat": CHAT, "Lab/embed": EMBED, "spare": SPARE}


def play(playbook, *options, models=MODELS, **variables):
    return fleet.play(playbook, "--tags=llm", *options, llm_models=models, llm_memory="160MiB", **variables)


def phases():
    states = on("laptop", "cat /run/meshfleet-llm-*/state.json").replace("}{", "}\n{").splitlines()
    return [json.loads(state)["phase"] for state in states]


@pytest.fixture
def client():
    with client_on("head", "localhost", leader="head") as opened:
        yield opened


def test_the_short_form_answers_any_name_and_its_key_stays_when_models_are_listed():
    fleet.play("site", "--tags=llm").succeeded()
    with client_on("laptop", tailnet_address("head"), leader="head") as client:
        assert "Paris" in answer(client, "gpt-4o")
        play("site", "--check").succeeded().says("To be removed: meshfleet-llm.service", "Lab/embed laptop")
        play("site").succeeded()
        assert [one.id for one in client.models.list()] == ["chat", "Lab/embed", "spare"]
        assert "Paris" in answer(client, "chat")
    assert on("head", "ls /etc/systemd/system | grep meshfleet-llm") == "meshfleet-llm-chat.service"
    assert not play("site").succeeded().changed


def test_streams_long_and_concurrent_requests_and_an_unknown_model(client):
    parts = [part.choices[0].delta.content or "" for part in ask(client, "chat", stream=True)]
    assert len(parts) > 3
    assert "Paris" in "".join(parts)
    assert ask(client, "chat", extra_body={"padding": "x" * 3_000_000}).model == "chat"
    # Together they outgrow the cache that they share.
    prompts = [f"{n} apples and " * 40 for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(
            lambda text: client.completions.create(model="chat", prompt=text, max_tokens=2), prompts
        )
        assert sum(reply.usage.total_tokens for reply in replies) > 512
    with pytest.raises(openai.NotFoundError, match="chat, Lab/embed, spare"):
        ask(client, "gpt-4o")


def test_the_command_shows_a_models_speed_its_memory_and_its_log(client):
    model.check_speed_is_shown(client, "head", "chat")
    assert model.listed("server", "chat")["hosts"] == ["head", "server"]
    assert "llamacpp:tokens_predicted_total" in on("head", "cat /run/meshfleet-llm-chat/metrics.txt")
    try_on("server", "meshfleet top").succeeded().says("server chat model")
    try_on("head", "sudo meshfleet logs chat").succeeded().says("The model is ready", "also runs on server")
    try_on("head", "sudo -u nobody meshfleet logs chat").failed("may not read", "with sudo")


def test_models_that_share_memory_take_turns(client):
    assert len(client.embeddings.create(model="Lab/embed", input="Hello").data[0].embedding) == 384
    assert phases() == ["ready", "unloaded"]
    assert "Paris" in answer(client, "spare")
    assert phases() == ["unloaded", "ready"]


def test_no_other_account_reaches_a_model_without_the_key():
    ports, laptop = range(20300, 20340), tailnet_address("laptop")
    assert len([line for line in on("laptop", "ss -Hltn").splitlines() if ":203" in line]) == 3
    for host, address in [("head", laptop), ("server", laptop), ("laptop", laptop), ("laptop", "127.0.0.1")]:
        assert open_ports(host, address, [22, *ports]) == {22}


def test_a_change_that_fails_is_rolled_back_and_disturbs_no_other_model(client):
    done, before = threading.Event(), model.service_pids(["head", "server"])

    def keep_asking():
        count = 0
        while not done.wait(0.5):
            count += bool(client.chat.completions.create(model="chat", messages=QUESTION, max_tokens=1))
        return count

    broken = {**MODELS, "spare": {**SPARE, "arguments": ["--no-such-flag"]}}
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            play("site", models=broken).failed(
                "The change to spare is rolled back, and it serves as before", "--no-such-flag"
            )
        finally:
            done.set()
        assert asking.result() > 1
    assert model.service_pids(["head", "server"]) == before
    assert "Paris" in answer(client, "spare")


def test_a_model_that_is_down_says_so_at_once(client):
    on("server", "sudo systemctl stop meshfleet-llm-chat")
    wait_until(lambda: "It needs server" in on("head", "cat /run/meshfleet-llm-chat/state.json"), "the wait")
    with pytest.raises(openai.InternalServerError, match=r"chat is waiting\. It needs server"):
        ask(client, "chat")
    play("status").succeeded().says("server: Its part of the model chat is not running")
    play("site").succeeded()
    play("verify").succeeded().says("Lab/embed: 384 dimensions")
    assert sorted(saved_report("verify", "llm_proof")["answers"]) == sorted(MODELS)


def test_a_model_that_is_no_longer_listed_goes_and_its_download_stays_until_it_is_pruned():
    fewer = {"chat": CHAT, "spare": SPARE}
    play("site", models=fewer).succeeded()
    play("status", models=fewer).succeeded().says("Unused on laptop", embedding.MODEL.name)
    play("site", models=fewer, llm_prune=True).succeeded()
    assert len(on("laptop", "ls /var/lib/meshfleet/llm/models").split()) == 1
    play("teardown", models=fewer).succeeded()
    for host in model.HOSTS:
        assert (
            on(host, "ls -d /opt/meshfleet /var/lib/meshfleet/llm /etc/systemd/system/meshfleet* 2>&-; true")
            == ""
        )
