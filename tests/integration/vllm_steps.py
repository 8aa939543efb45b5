"""What the drills with real vLLM share: its hub, the openai client, and a look at an engine's processes."""

import contextlib
import socket
import subprocess

import openai

from tests.integration.model_steps import KEY
from tests.integration.steps import leftovers, on, open_ports, tailnet_address
from tests.lab import machines, vllm
from tests.lab.hub import Hub
from tests.lab.layout import GATEWAY, STATE
from tests.lab.shell import wait_until

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
PORT = 8080


@contextlib.contextmanager
def hub(**options):
    """At the llm_hub_url of the shared inventory."""
    with Hub((GATEWAY, 8001), vllm.WEIGHTS, token="hub-secret", **options) as server:
        yield server.start()
        server.shutdown()


@contextlib.contextmanager
def client_on(host, address, *, leader):
    """The lab's controller is on no tailnet, so SSH carries the client's connections to a host that is."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = ["ssh", "-F", STATE / "ssh_config", "-qN", "-L", f"127.0.0.1:{port}:{address}:{PORT}", host]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as tunnel:
        try:
            wait_until(lambda: _is_open(port), f"the tunnel to {host}")
            key = on(leader, f"cat {KEY}")
            yield openai.OpenAI(
                base_url=f"http://127.0.0.1:{port}/v1", api_key=key, max_retries=0, timeout=240
            )
        finally:
            tunnel.terminate()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def ask(client, model, **options):
    return client.chat.completions.create(
        model=model, messages=QUESTION, max_tokens=12, temperature=0, **options
    )


def answer(client, model):
    return ask(client, model).choices[0].message.content


def try_answer(client, model):
    """Its answer, or None if the address or the model is down."""
    with contextlib.suppress(openai.APIConnectionError, openai.InternalServerError):
        return answer(client, model)
    return None


def wait_for_answer(client, model):
    return wait_until(lambda: try_answer(client, model), f"an answer from {model}", 600)


def rank(host):
    """The id of the process that has the host's layers, if there is one."""
    return on(host, "pgrep -u meshfleet-llm VLLM::Worker; true")


def vllm_ports(host):
    lines = on(host, "sudo ss -Hltnp").splitlines()
    return {int(line.split()[3].rpartition(":")[2]) for line in lines if '"vllm' in line.lower()}


def open_to_others(host, ports):
    """Those open to a stranger by the tailnet and the LAN, then to a local user by two addresses."""
    own = tailnet_address(host)
    ways = [
        ("outsider", own),
        ("outsider", machines.CONTAINERS[host].address),
        (host, own),
        (host, "127.0.0.1"),
    ]
    return [open_ports(source, address, ports) for source, address in ways]


def all_leftovers(host):
    return (
        leftovers(host)
        + on(host, "pgrep -il 'vllm|haproxy'; ls /usr/sbin/haproxy 2> /dev/null; true").split()
    )
