"""The fleet's guides as one story: a first fleet, then models on it, then every day with it.

Other scenarios do what is not run here: `default` runs `make setup` in a clone, `roce_shapes` cables a pair
of Sparks, `monitor` starts Prometheus, and `release_upgrade` upgrades the collection.
"""

import json

import pytest
import yaml

from tests.integration.model_steps import give_binaries
from tests.integration.steps import leftovers, plain_environment, tailnet_address
from tests.integration.vllm_steps import client_on
from tests.lab import embedding, llama, machines
from tests.lab.layout import GATEWAY, REPOSITORY, STATE
from tests.lab.shell import wait_until
from tests.servers import webhook_receiver
from tests.support.guide import Guide, reader_terminal

HOSTS, NEWCOMER = ["head", "laptop"], "server"
SSH = {program: f"{program} -F {STATE}/ssh_config" for program in ("ssh", "scp")}
# What differs between runs and machines.
VARYING = (
    # The host that Ray chose for a point.
    r"(head|laptop)(?= \d+s$| demo batch job)",
    r"100\.64\.0\.\d+",
    r"([\d.]+/)?[\d.]+ ?([KMG]iB|m?s)\b",
    r"\d+%( of \S+)?",
    r"\d+ / \d+",
    # The number of metrics.
    r"(?<=works 1 )\d+",
    # The CPUs in the table of hardware.
    r"\d+(?= \.\.\. - CPU)",
)
# llama.cpp and two small models stand in for vLLM and Qwen. The drill llm_vllm runs vLLM.
SMALL_MODELS = {
    "{repository: Qwen/Qwen3-32B}": str(llama.MODEL),
    "{repository: Qwen/Qwen3-Embedding-0.6B}": str(embedding.MODEL),
    "context: 32768": "context: 512\n        split: {head: 15, laptop: 15}",
    "context: 8192": "context: 512",
}


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    """One terminal and the same hosts for the whole story."""
    home = tmp_path_factory.mktemp("home")
    lab = yaml.safe_load((REPOSITORY / "extensions/molecule/shared/lab.yml").read_text())
    variables = lab["all"]["vars"]
    del variables["tailscale_auth_key"]
    variables.update(llm_binaries="/home/pat/llama", llm_threads=1)
    (home / "fleet/inventory").mkdir(parents=True)
    (home / "fleet/inventory/lab.json").write_text(json.dumps(lab))
    machines.create([*HOSTS, NEWCOMER])
    environment = plain_environment()
    yield reader_terminal(home, {**environment, "TS_AUTHKEY": environment["LAB_AUTH_KEY"]})
    machines.destroy([*HOSTS, NEWCOMER])


def test_a_first_fleet(terminal):
    guide = Guide("docs/first-fleet.md", {"": terminal}, {"desktop": "head", **SSH}, VARYING)
    guide.follow(until="Without a clone")


def test_a_model_answers_the_openai_client(terminal):
    def guide(more):
        words = {"spark1": "head", "spark2": "laptop", **SSH, **SMALL_MODELS, **more}
        return Guide("docs/sparks-and-a-model.md", {"": terminal}, words, VARYING)

    give_binaries(HOSTS)
    serving = guide({})
    serving.skip(until="Serve the models")
    serving.follow(until="Ask a model")
    with client_on("laptop", tailnet_address("head"), leader="head") as tunnel:
        asking = guide({"http://spark1:8080/v1": str(tunnel.base_url)})
        asking.skip(until="Ask a model")
        asking.follow()


def test_every_day(terminal):
    def counts():
        (job,) = json.loads(terminal.run("meshfleet jobs --json").succeeded().text)["jobs"]
        return job["done"], job["running"]

    with webhook_receiver(GATEWAY) as receiver:
        words = {"desktop": "head", "https://ntfy.sh/A-TOPIC-THAT-NOBODY-CAN-GUESS": receiver.url}
        guide = Guide("docs/every-day.md", {"": terminal}, words, VARYING)
        guide.follow(until="meshfleet jobs")
        # A reader is slower than the two short points.
        wait_until(lambda: counts() == (2, 1), "the short points")
        guide.follow(until="Add or remove a host")
        wait_until(lambda: "alerts arrive here" in json.dumps(receiver.events), "the test alert")
        terminal.run("grep -q scrape_configs meshfleet-output/prometheus.yml").succeeded()
        guide.follow()
    assert leftovers(NEWCOMER) == []
    terminal.run("ansible-playbook meshfleet.compute.teardown").succeeded()
