"""A fleet with real secrets, whose logs hold them all, and where site.yml has failed."""

import json
import os
import re

from tests.integration.diagnose import archives
from tests.integration.model_steps import KEY, give_binaries
from tests.integration.ray_steps import TOKEN
from tests.integration.steps import Fleet, on, put, tailnet_address
from tests.lab import machines
from tests.lab.layout import CACHE, MACHINES

ENVIRONMENT, JOB_ENV, INDEX_PASSWORD = 'lab-value 100% "quoted"', "job-value-77", "index-p4ss"
JOB = {
    "name": "loud",
    "directory": "~/runs/loud",
    "command": ["sh", "-c", "echo $WANDB; false"],
    "env": {"WANDB": JOB_ENV},
    "scheduler": "local",
    "state": "submitted",
}
FLEET = {
    "tailnet": {"hosts": {"head": None, "server": None, "outsider": {"ansible_port": 9}}},
    "ray_head": {"hosts": {"head": None}},
    "llm": {"hosts": {"head": None}},
    "batch": {"hosts": {"server": {"batch_jobs": [JOB]}}},
}
VARIABLES = {
    "ray_environment": {"LAB": ENVIRONMENT},
    "ray_index_url": f"http://pat:{INDEX_PASSWORD}@mirror.lab/pip/simple",
    "ray_object_store_memory": "100MiB",
    "llm_model": str(CACHE / "model/SmolLM2-135M-Instruct-q8_0.gguf"),
    "llm_binaries": "/home/pat/llama",
    "llm_context": 512,
    "llm_threads": 1,
}
# Each of our files and units, with its time of change.
STATE = (
    "sudo find /etc /opt/meshfleet /var/lib/meshfleet -path '*/ray/tmp' -prune -o -name __pycache__ -prune "
    "-o -type f -printf '%p %T@\\n' 2>/dev/null | sort; systemctl show -p MainPID 'meshfleet*' tailscaled"
)


def play(playbook, *options, **variables):
    return Fleet("diagnose").play(playbook, *options, more=FLEET, **{**VARIABLES, **variables})


def test_no_secret_name_or_address_reaches_the_archive():
    machines.create(["head", "server"])
    give_binaries(["head"])
    play("site", "--limit=head,server").succeeded()
    play("batch").succeeded()
    token, key = on("head", f"cat {TOKEN} <(echo) {KEY}").split()
    secrets = [token, key, os.environ["LAB_AUTH_KEY"], ENVIRONMENT, JOB_ENV, INDEX_PASSWORD]
    for host in ("head", "server"):
        put(host, "/root/said", "".join(f"said {text} and {json.dumps(text)}\n" for text in secrets), "600")
        on(host, "sudo systemd-run --wait --unit=meshfleet-loud cat /root/said")
    # The head still has the old value, which the inventory no longer knows.
    changed = {"ray_environment": {"LAB": "another-value"}, "ray_memory": "9TiB"}
    play("site", "--limit=head,server", "--tags=ray", **changed).failed("do not suit a host")

    before = [on(host, STATE) for host in ("head", "server")]
    done = play("diagnose", "-vvv", **changed).succeeded().says("outsider: ", "Saved as")
    assert not done.changed
    assert [on(host, STATE) for host in ("head", "server")] == before

    files, names = archives.files(), archives.pseudonyms()
    everything = "\n".join([*files, *files.values()])
    for secret in [*secrets, "lab-value", "another-value"]:
        assert secret not in everything
        assert secret not in done.text
    addresses = [
        MACHINES["head"].address,
        MACHINES["server"].address,
        *map(tailnet_address, ("head", "server")),
    ]
    for name in ["outsider", "tailnet.test", "control.lab", *addresses]:
        assert name not in everything
    assert not re.search(r"\bpat\b", everything)

    head = f"diagnosis/hosts/{names['head']}"
    assert files[f"diagnosis/hosts/{names['server']}/logs/meshfleet-loud.service.log"].count("said ") >= len(
        secrets
    )
    logs = {name.removeprefix(f"{head}/logs/") for name in files}
    assert {"meshfleet-ray.service.log", "tailscaled.service.log"} <= logs
    assert any(name.startswith("meshfleet-llm") for name in logs)
    calls = json.loads(files[f"{head}/calls.json"])["calls"]
    assert {call["subject"] for call in calls} == {"system", "tailscale", "ray", "llm"}
    node = json.loads(calls[0]["record"]["files"]["/var/lib/meshfleet/ray/node.json"])["node"]
    assert (node["name"], node["address"]) == (names["head"], names[tailnet_address("head")])
    assert "do not suit a host" in files["diagnosis/summary.json"]
    assert "loud" in files["diagnosis/status.txt"]
    machines.destroy(["head", "server"])
