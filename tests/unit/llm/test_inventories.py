"""Real playbook runs that end before any host is reached."""

import json

from tests.unit.controller import ansible


def play(folder, playbook, hosts, **variables):
    (folder / "hosts.json").write_text(json.dumps({"llm": {"hosts": hosts, "vars": variables}}))
    return ansible(folder, "playbook", "-ihosts.json", "--tags=llm", f"meshfleet.compute.{playbook}")


def test_every_fault_is_listed_and_no_secret(tmp_path):
    hosts = {
        "a": {"llm_model": {"path": "m.gguf", "on_host": True}, "llm_api_key": "hunter2", "llm_port": 80},
        "b": {"llm_memory": {"cuda0": "lots"}, "llm_environment": {"HF_TOKEN": "hunter3"}},
        "c": {"llm_binaries": "llama", "llm_split": {"a": -1}},
    }
    refused = play(tmp_path, "site", hosts).failed(
        "a: llm_model is 'm.gguf'",
        "a: llm_api_key is too short",
        "a: llm_port is 80",
        "b: llm_memory.cuda0 is 'lots'",
        "b: llm_environment sets HF_TOKEN",
        "c: llm_binaries is 'llama'",
        "c: llm_split.a is -1",
    )
    assert "hunter" not in refused.text
