"""SmolLM2 over three hosts on a tailnet."""

import json
import re

import pytest

from tests.integration import model_steps as model
from tests.integration.model_steps import HOSTS, KEY
from tests.integration.steps import (
    Fleet,
    asleep,
    join_by_hand,
    on,
    open_ports,
    saved,
    saved_report,
    tailnet_address,
)
from tests.lab import llama
from tests.lab.layout import MACHINES

fleet = Fleet("llm")
BUDGET, RPC_PORTS = 70 << 20, [20300, 20301]


def url():
    return f"http://{tailnet_address('head')}:8080"


def site(*options, **variables):
    return fleet.play("site", "--tags=llm", *options, **variables)


def test_check_mode_shows_a_plan_and_installs_nothing():
    model.give_binaries()
    site("--check", "--diff").succeeded().says("head CPU embedding", "An estimate")
    assert on("head", "ls -d /opt/meshfleet /var/lib/meshfleet 2> /dev/null; true") == ""


def test_the_split_model_says_what_the_whole_one_does():
    deployed = fleet.play("site", "-vvv", "--diff").succeeded()
    assert on("head", f"cat {KEY}") not in deployed.text
    assert model.text_of(url()) == model.unsplit_text()


def test_each_host_holds_what_was_planned_and_none_could_hold_it_all():
    fleet.play("verify").succeeded().says("tokens a second")
    hosts, _ = saved("verify", "llm_proof")
    assert sorted(hosts) == sorted(HOSTS)
    assert llama.MODEL.stat().st_size > BUDGET
    for name, sizes in hosts.items():
        assert abs(sizes["held_bytes"] / sizes["planned_bytes"] - 1) < 0.02
        assert sizes["held_bytes"] < BUDGET
        claim = json.loads(on(name, "cat /var/lib/meshfleet/budget.json"))["llm"]
        assert claim["memory_bytes"] > sizes["planned_bytes"]
        # The kernel's word too, and not llama.cpp's alone.
        resident = max(map(int, on(name, "ps -u meshfleet-llm -o rss=").split())) << 10
        assert resident > sizes["planned_bytes"]
    assert saved_report("verify", "llm_proof")["completion"]["tokens_per_second"] > 0


def test_only_the_leader_reaches_a_worker_and_only_the_key_opens_the_endpoint():
    join_by_hand("outsider")
    worker = tailnet_address("server")
    # Not even another account on the leader.
    assert open_ports("head", worker, [22, *RPC_PORTS]) == {22}
    assert open_ports("head", "127.0.0.1", [8080, *RPC_PORTS]) == {8080}
    assert f"{worker}:20300" in on("server", "ss -Hltn")
    for host in ("laptop", "outsider"):
        for address in (worker, MACHINES["server"].address):
            assert open_ports(host, address, [22, *RPC_PORTS]) == {22}
    assert open_ports("outsider", MACHINES["head"].address, [8080]) == set()
    model.try_completion(url(), key="wrong", host="outsider").failed("401")
    model.try_completion(url(), key="", host="outsider").failed("401")
    key = on("head", f"cat {KEY}")
    assert model.text_of(url(), key=key, host="outsider", tokens=4)
    assert f"*{key[-4:]}" not in on("head", "sudo journalctl -u meshfleet-llm; ps -ef")
    assert "Permission denied" in on("head", f"sudo -u nobody cat {KEY} 2>&1; true")


def test_a_second_run_and_every_refusal_leave_the_services_alone(tmp_path):
    before = model.service_pids()
    converged = site("-vvv").succeeded()
    assert not converged.changed
    assert len(re.findall(r"Using module file .*/_llm\.py", converged.text)) == len(HOSTS)
    assert not site(llm_context=256, more=asleep("laptop")).failed("this run lacks laptop").changed
    (tmp_path / "cut.gguf").write_bytes(llama.MODEL.read_bytes()[:-1000])
    site(llm_model=str(tmp_path / "cut.gguf")).failed("head:", "cut short")
    refused = site(llm_context=8192).failed("too little")
    assert 512 <= int(re.search(r"llm_context: (\d+)", " ".join(refused.text.split()))[1]) < 8192
    assert model.service_pids() == before


def test_a_worker_that_restarts_is_picked_up_without_ansible():
    said, before = model.text_of(url()), model.service_pids(["head"])
    on("server", "sudo systemctl stop meshfleet-llm")
    assert "server" in [problem["host"] for problem in model.status(fleet)["problems"]]
    on("server", "sudo systemctl start meshfleet-llm")
    model.wait_for_answer(url())
    assert model.service_pids(["head"]) != before
    assert model.text_of(url()) == said
    # Only the head is large enough for llama.cpp to cache.
    assert on("laptop", "sudo find /var/lib/meshfleet/llm/tensors -type f -size +20M")


def test_a_worker_killed_while_it_caches_a_tensor_does_not_load_the_part():
    model.kill_while_caching("laptop")
    model.wait_for_answer(url())
    assert model.text_of(url()) == model.unsplit_text()
    assert "is not a whole tensor" in on("laptop", "sudo journalctl -u meshfleet-llm")


def test_a_sound_cache_is_not_sent_again():
    before = model.cached("laptop")
    assert before
    model.reload(url())
    assert model.cached("laptop") == before
    assert model.text_of(url()) == model.unsplit_text()


def test_verify_finds_a_hole_in_a_cache_and_a_restart_mends_it():
    model.make_hole("laptop", *model.cached("laptop"))
    fleet.play("verify").failed("laptop: Its cache has damaged weights", "systemctl restart")
    on("laptop", "sudo systemctl restart meshfleet-llm")
    model.wait_for_answer(url())
    assert model.text_of(url()) == model.unsplit_text()


def test_verify_finds_a_hole_in_the_models_file_and_its_remedy_works():
    file = on("head", "ls /var/lib/meshfleet/llm/models/*")
    model.make_hole("head", file)
    model.reload(url())
    assert model.text_of(url()) != model.unsplit_text()
    fleet.play("verify").failed(f"head: {file} is damaged", "Delete it, then run site.yml")
    on("head", f"sudo rm {file}")
    site().succeeded()
    assert model.text_of(url()) == model.unsplit_text()
    fleet.play("verify").succeeded()


@pytest.mark.parametrize(
    ("playbook", "hosts", "phrase"),
    [
        ("site", {"outsider": {}, "server": {}}, "server: It serves another model"),
        ("site", {"outsider": {}, "head": {"llm_state": "absent"}}, "head: It leads another model"),
        ("teardown", {"head": {}, "server": {}}, "head: It leads a model that also runs on laptop"),
    ],
)
def test_a_second_inventory_cannot_take_or_remove_a_host_of_the_model(tmp_path, playbook, hosts, phrase):
    before = model.service_pids()
    assert not model.play_second_inventory(tmp_path, playbook, hosts).failed(phrase).changed
    assert model.service_pids() == before


def test_teardown_leaves_nothing_of_ours_and_the_users_files():
    fleet.play("verify", "--tags=llm", llm_state="absent").failed("head: It is marked absent, and still")
    fleet.play("teardown", "--tags=llm").succeeded()
    fleet.play("verify", "--tags=llm", llm_state="absent").succeeded()
    ours = "/opt/meshfleet /var/lib/meshfleet/llm /etc/meshfleet /etc/systemd/system/meshfleet*"
    ours += " /var/lib/meshfleet/budget.json"
    for host in HOSTS:
        left = on(
            host,
            f"ls -d {ours} 2> /dev/null; getent passwd | grep meshfleet; "
            "pgrep 'llama|rpc'; pgrep haproxy; ls llama | wc -l",
        )
        assert left == "3"
