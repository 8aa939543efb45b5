"""Real vLLM over two hosts, beside two llama.cpp models, at one address."""

import json
import math
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.integration import model_steps
from tests.integration import vllm_steps as steps
from tests.integration.steps import Fleet, join_by_hand, on, tailnet_address
from tests.lab import embedding, llama, machines
from tests.lab.layout import STATE
from tests.lab.shell import wait_until

fleet = Fleet("llm_vllm")
HOSTS = ["head", "laptop"]
# About 1,500 tokens.
LONG_PROMPT = "The bicycle has two wheels. " * 250


@pytest.fixture(scope="module")
def hub():
    with steps.hub(cut_after=100 << 20) as server:
        yield server


@pytest.fixture(scope="module")
def client():
    join_by_hand("outsider")
    with steps.client_on("outsider", tailnet_address("head"), leader="head") as made:
        yield made


def site(*options, **variables):
    return fleet.play("site", "--tags=llm", *options, **variables)


def ranks():
    return [steps.rank(host) for host in HOSTS]


def llama_server(host):
    return on(host, "pgrep -u meshfleet-llm llama-server; true")


def embed(client, *texts):
    return [item.embedding for item in client.embeddings.create(model="embed", input=list(texts)).data]


def assert_all_ranks_come_back(client, before):
    assert "Paris" in steps.wait_for_answer(client, "chat")
    assert all(old and new and old != new for old, new in zip(before, ranks()))


def test_check_mode_shows_every_plan_and_changes_nothing(hub):
    model_steps.give_binaries(HOSTS)
    site("--check").succeeded().says("chat", "small", "embed", "pipeline")
    for host in HOSTS:
        assert on(host, "ls -d /opt/meshfleet /var/lib/meshfleet 2> /dev/null; true") == ""


@pytest.mark.usefixtures("hub")
def test_a_split_that_does_not_divide_is_refused_before_any_download():
    entry = {"engine": "vllm", "model": {"repository": "lab/smol"}, "tensor_parallel": 2}
    site(llm_models={"chat": entry}, llm_address="eth0").failed("does not divide", "pipeline_parallel")
    for host in HOSTS:
        assert on(host, "sudo find /opt /var/lib -name '*.safetensors*' -o -name pyvenv.cfg") == ""


@pytest.mark.usefixtures("hub")
def test_one_run_starts_all_models():
    deployed = fleet.play("site", "-vvv", "--diff").succeeded()
    assert on("head", f"cat {model_steps.KEY}") not in deployed.text
    assert "hub-secret" not in deployed.text
    assert all(ranks())


def test_one_address_answers_for_each_model(client):
    assert sorted(model.id for model in client.models.list()) == ["chat", "embed", "small"]
    for name in ("chat", "small"):
        reply = steps.ask(client, name)
        assert reply.model == name
        assert "Paris" in reply.choices[0].message.content
    assert steps.ask(client, "chat").system_fingerprint.startswith("vllm")
    cat, kitten, taxes = embed(client, "A cat sleeps.", "The kitten is napping.", "Taxes are due in April.")
    assert len(cat) == embedding.DIMENSIONS
    assert math.dist(cat, kitten) < math.dist(cat, taxes)


def test_it_answers_on_localhost_too():
    with steps.client_on("head", "localhost", leader="head") as local:
        assert "Paris" in steps.answer(local, "chat")


@pytest.mark.parametrize("model", ["chat", "small"])
def test_a_stream_comes_in_parts(client, model):
    parts = [chunk.choices[0].delta.content or "" for chunk in steps.ask(client, model, stream=True)]
    assert len(parts) > 3
    assert "".join(parts) == steps.answer(client, model)


def test_the_command_shows_vllms_speed_and_each_ranks_log(client):
    fleet.play("site", "--tags=monitor").succeeded()
    model_steps.check_speed_is_shown(client, "head", "chat")
    assert all("INFO" in on(host, "sudo meshfleet logs chat") for host in HOSTS)


def test_a_long_request_is_routed_and_answered(client):
    # The unused field is larger than HAProxy's default buffer.
    reply = client.completions.create(model="chat", prompt=LONG_PROMPT, max_tokens=6, user="x" * (1 << 20))
    assert reply.usage.prompt_tokens > 1400
    assert "bicycle" in reply.choices[0].text


def test_concurrent_requests_each_get_their_own_answer(client):
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Germany": "Berlin"}

    def says_capital(model, country):
        question = [{"role": "user", "content": f"What is the capital of {country}?"}]
        reply = client.chat.completions.create(model=model, messages=question, max_tokens=12, temperature=0)
        return reply.model == model and capitals[country] in reply.choices[0].message.content

    requests = [(model, country) for model in ("chat", "chat", "small") for country in capitals]
    with ThreadPoolExecutor(len(requests)) as pool:
        assert all(pool.map(says_capital, *zip(*requests)))


def test_an_unknown_model_a_wrong_key_and_vllms_keyless_paths_are_refused(client):
    with pytest.raises(openai.NotFoundError, match="chat, embed, small") as refusal:
        steps.ask(client, "gpt")
    assert refusal.value.code == "model_not_found"
    with pytest.raises(openai.AuthenticationError):
        steps.ask(client.with_options(api_key="wrong"), "chat")
    outside = client.with_options(base_url=str(client.base_url).removesuffix("v1/"))
    with pytest.raises(openai.NotFoundError):
        outside.post("/invocations", cast_to=object, body={"model": "chat", "messages": steps.QUESTION})


def test_an_idle_model_unloads_and_its_next_request_waits_for_it(client):
    before = embed(client, "A cat sleeps.")
    wait_until(lambda: not llama_server("head"), "the embedding model to unload")
    assert embed(client, "A cat sleeps.") == before


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.usefixtures("client")
def test_the_engines_ports_are_closed_and_the_users_own_are_open(host):
    ports = steps.vllm_ports(host)
    assert len(ports) > 5
    # In the range from which the engines take their random ports.
    own = next(port for port in range(45000, 45100) if port not in ports)
    on(host, f"sudo systemd-run --uid=pat --unit=own python3 -m http.server --directory=/var/empty {own}")
    wait_until(lambda: f":{own} " in on(host, "ss -Hltn"), "the user's server")
    assert steps.open_to_others(host, [own, *ports]) == [{own}] * 4
    on(host, "sudo systemctl stop own")


def test_a_second_run_changes_nothing_and_asks_no_hub(hub):
    before, asked = ranks(), len(hub.requests)
    assert not fleet.play("site").succeeded().changed
    assert (ranks(), len(hub.requests)) == (before, asked)


def test_status_shows_and_verify_asks_each_model():
    for playbook in ("status", "verify"):
        fleet.play(playbook, "--tags=llm").succeeded().says("chat", "small", "embed")


def test_a_killed_rank_restarts_all_ranks_and_no_other_model(client):
    before, small = ranks(), llama_server("laptop")
    on("laptop", f"sudo kill -KILL {before[1]}")
    wait_until(lambda: steps.rank("head") != before[0], "the head's rank to stop")
    with pytest.raises(openai.InternalServerError, match="The model chat is") as refusal:
        steps.ask(client, "chat")
    assert refusal.value.code == "model_unavailable"
    assert "Paris" in steps.answer(client, "small")
    assert_all_ranks_come_back(client, before)
    assert llama_server("laptop") == small


def test_a_request_whose_engine_dies_gets_an_error_in_openais_form(client):
    # A client reuses its connection.
    steps.ask(client, "small")
    engine = llama_server("laptop")
    on("laptop", f"sudo kill -STOP {engine}")
    with ThreadPoolExecutor() as pool:
        request = pool.submit(steps.ask, client, "small")
        state = "cat /run/meshfleet-llm-small/state.json"
        wait_until(lambda: json.loads(on("laptop", state))["requests"], "the request to arrive")
        on("laptop", f"sudo kill -KILL {engine}")
        assert request.exception().code == "model_unavailable"
    assert "Paris" in steps.wait_for_answer(client, "small")


def test_a_frozen_rank_fails_its_request_and_restarts_all_ranks(client):
    before = ranks()
    on("laptop", f"sudo kill -STOP {before[1]}")
    with pytest.raises(openai.InternalServerError):
        steps.ask(client, "chat")
    assert_all_ranks_come_back(client, before)
    assert "computed nothing for 30 s" in on("head", "sudo journalctl -u meshfleet-llm-chat")
    assert on("laptop", "pgrep -u meshfleet-llm --runstates T; true") == ""


@pytest.mark.parametrize("host", ["laptop", "head"])
def test_all_models_come_back_after_a_reboot(client, host):
    machines.reboot([host])
    for model in ("small", "chat"):
        assert "Paris" in steps.wait_for_answer(client, model)
    assert embed(client, "A cat sleeps.")
    assert not site().succeeded().changed


def test_no_unit_keeps_restarting():
    for host in HOSTS:
        restarts = on(host, "systemctl show --property=NRestarts 'meshfleet*.service'")
        assert set(restarts.split()) == {"NRestarts=0"}


def test_a_model_is_swapped_under_load_while_the_other_answers_every_request(client):
    with pytest.raises(openai.BadRequestError):
        client.completions.create(model="small", prompt=LONG_PROMPT, max_tokens=1)
    other = shutil.copy(llama.MODEL, STATE / "other.gguf")
    before, is_done = ranks(), threading.Event()

    def keep_asking(model, tokens):
        """How each answer ended, or the code of its refusal."""
        outcomes, options = set(), {"max_tokens": tokens, "stream": True, "extra_body": {"ignore_eos": True}}
        while not is_done.wait(0.05):
            try:
                *_, last = client.chat.completions.create(model=model, messages=steps.QUESTION, **options)
                outcomes.add(last.choices[0].finish_reason)
            except openai.InternalServerError as refusal:
                outcomes.add(refusal.code)
        return outcomes

    with ThreadPoolExecutor() as pool:
        # Long answers, so that the change meets one.
        chat, small = pool.submit(keep_asking, "chat", 8), pool.submit(keep_asking, "small", 200)
        try:
            swapped = site(small_model=str(other), small_context=2048)
        finally:
            is_done.set()
    swapped.succeeded()
    assert chat.result() == {"length"}
    assert small.result() == {"length", "model_unavailable"}
    assert ranks() == before
    assert (
        client.completions.create(model="small", prompt=LONG_PROMPT, max_tokens=1).usage.prompt_tokens > 1400
    )


def test_teardown_leaves_nothing():
    fleet.play("teardown").succeeded()
    for host in HOSTS:
        assert steps.all_leftovers(host) == []
