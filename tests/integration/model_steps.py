"""What the scenarios with a model share."""

import functools
import json
import shlex

from tests.integration.steps import attempt, on, plain_environment, saved_report, try_on
from tests.lab import llama, machines
from tests.lab.layout import MACHINES, REPOSITORY
from tests.lab.shell import run, wait_until

HOSTS = ["head", "server", "laptop"]
KEY = "/var/lib/meshfleet/llm/api-key"
TENSORS = "/var/lib/meshfleet/llm/tensors"
PROMPT = "Here is a short history of the bicycle."
ASK = """
import json, sys, urllib.request as web
url, key, body = sys.argv[1:]
headers = {"Authorization": "Bearer " + (open(key).read().strip() if key.startswith("/") else key)}
print(web.urlopen(web.Request(url + "/v1/completions", body.encode(), headers), timeout=300).read().decode())
"""


def give(host, file, name):
    """Put a large file in the login user's home, which is closed to others."""
    run("cp", "-r", file, machines.root_of(host) / "home/pat" / name)
    on(host, f"sudo chown -R pat: {shlex.quote(name)}; chmod 700 ~")
    return f"/home/pat/{name}"


def give_binaries(hosts=HOSTS):
    for host in hosts:
        give(host, llama.PROGRAMS, "llama")


def try_completion(url, key=KEY, host="head", tokens=64):
    body = {
        "prompt": PROMPT,
        "max_tokens": tokens,
        "temperature": 0,
        "ignore_eos": True,
        "cache_prompt": False,
    }
    return try_on(host, shlex.join(["python3", "-", url, key, json.dumps(body)]), ASK.encode())


def completion(url, **options):
    return json.loads(try_completion(url, **options).succeeded().text)


def text_of(url, **options):
    return completion(url, **options)["choices"][0]["text"]


def wait_for_answer(url):
    wait_until(lambda: try_completion(url, tokens=1).status == 0, f"an answer from {url}")


def serve_by_hand(name, port, *options):
    """Start llama-server on the leader as a user would without us, and return its URL."""
    command = [
        "/home/pat/llama/llama-server",
        "-m",
        "/home/pat/model.gguf",
        "-c",
        "512",
        "-np",
        "1",
        "-t",
        "1",
    ]
    on(
        "head",
        shlex.join(
            ["sudo", "systemd-run", f"--unit={name}", *command, "--offline", "--port", str(port), *options]
        ),
    )
    wait_for_answer(url := f"http://127.0.0.1:{port}")
    return url


@functools.cache
def unsplit_text():
    give("head", llama.MODEL, "model.gguf")
    text = text_of(serve_by_hand("whole", 9000))
    on("head", "sudo systemctl stop whole")
    assert len(text.split()) > 30
    return text


def cached(host):
    """The size and time of each file in a worker's cache, by path."""
    lines = on(host, f"sudo find {TENSORS} -type f -printf '%p %s %T@\\n'").splitlines()
    return {path: (int(size), time) for path, size, time in map(str.split, lines)}


def reload(url):
    on("head", "sudo systemctl restart meshfleet-llm")
    wait_for_answer(url)


def kill_while_caching(host, size=10 << 20):
    """Start a first load, in which the kernel ends the worker once it has written that much of a tensor."""
    on("head", "sudo systemctl stop meshfleet-llm")
    supervisor = on(host, "systemctl show --value -p MainPID meshfleet-llm")
    limit = f"sudo -u meshfleet-llm prlimit --pid {supervisor} --fsize"
    on(host, f"sudo find {TENSORS} -type f -delete; {limit}={size}:")
    on("head", "sudo systemctl start meshfleet-llm")
    wait_until(lambda: size in [found for found, _ in cached(host).values()], "a cut file")
    on(host, f"{limit}=unlimited:")


def make_hole(host, path):
    """Zero a mebibyte and keep the file's size and time, as a power cut or a bad disk may."""
    zero = f"dd if=/dev/zero of={path} bs=1M seek=8 count=1 conv=notrunc"
    on(host, f'time=$(sudo stat -c %y {path}) && sudo {zero} && sudo touch -d "$time" {path}')


def work_by_hand(host, port):
    address = MACHINES[host].address
    on(host, f"sudo systemd-run --unit=by-hand /home/pat/llama/ggml-rpc-server -H {address} -p {port} -t 1")
    wait_until(lambda: f":{port}" in on(host, "ss -Hltn"), f"the worker on {host}")
    return f"{address}:{port}"


def play_second_inventory(folder, playbook, hosts):
    variables = {"llm_model": str(llama.MODEL), "llm_binaries": "/home/pat/llama"}
    (folder / "hosts.json").write_text(json.dumps({"llm": {"hosts": hosts, "vars": variables}}))
    argv = ["ansible-playbook", f"--inventory={folder}/hosts.json", f"playbooks/{playbook}.yml", "--tags=llm"]
    return attempt(
        argv, cwd=REPOSITORY, env=plain_environment(ANSIBLE_CONFIG=str(REPOSITORY / "ansible.cfg"))
    )


def status(fleet, **variables):
    fleet.play("status", "--tags=llm", **variables).succeeded()
    return saved_report("status", "llm")


def service_pids(hosts=HOSTS):
    return [on(host, "pgrep -u meshfleet-llm | xargs") for host in hosts]


def listed(host, name):
    """By `meshfleet models`, as the login user."""
    return next(
        one for one in json.loads(on(host, "meshfleet models --json"))["models"] if one["name"] == name
    )


def check_speed_is_shown(client, host, name):
    """While one long answer is written, and not only once it has ended."""
    served = listed(host, name)["served"]
    options = {"max_tokens": 400, "stream": True, "extra_body": {"ignore_eos": True}}

    def is_shown():
        with client.completions.create(model=name, prompt=PROMPT, **options) as stream:
            looks = (listed(host, name) for index, _ in enumerate(stream) if index % 20 == 0)
            return any(one["requests"] == 1 and one["tokens_per_second"] for one in looks)

    wait_until(is_shown, f"the speed of {name}")
    wait_until(lambda: listed(host, name)["served"] > served, "the request to be counted")
