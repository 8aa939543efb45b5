"""Models of several engines on made-up Sparks: their memory, their ports and their networks."""

import random
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.budget import Claim
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import firewall, share
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.published import Membership
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import links, preparing, rollout, routes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.llm.hosts import GIB, card, member, planned, planner, running

QWEN = {"model": {"repository": "lab/qwen3-32b"}}
SMOL = {"model": {"repository": "lab/smollm2"}}


def spark(name, **options):
    return member(name, 121, card(121, unified=True), settings={"headroom": None}, **options)


def pair():
    def cabled(rank):
        fabric = {"p0": f"10.0.1.{rank + 1}/24"}
        return {"fabric": fabric, "membership": Membership(rank, 2, "pair", {"NCCL_IB_HCA": "=r0"})}

    return [spark("a", resources=cabled(0)), spark("bb", resources=cabled(1))]


def option(node, flag):
    return node.argv[node.argv.index(flag) + 1]


def test_a_cabled_pair_splits_its_tensors_over_the_cable_and_admits_only_each_other():
    nodes = planned(*pair(), models={"chat": QWEN}).nodes["chat"]
    assert [option(node, "--node-rank") for node in nodes.values()] == ["0", "1"]
    for node in nodes.values():
        assert (option(node, "--tensor-parallel-size"), option(node, "--master-addr")) == ("2", "10.0.1.1")
        assert node.environment["NCCL_IB_HCA"] == "=r0"
    chains = firewall.text({"chat": nodes["a"]}, None, engine_uid=900, gateway_uid=901)
    assert 'iifname "p0" ip saddr { 10.0.1.2 } tcp dport { 20311-20317 } accept' in chains
    assert 'meta skuid 900 oifname "p0" ip daddr 10.0.1.2 accept' in chains


def test_check_mode_plans_on_a_fabric_that_is_not_up_yet():
    hosts, models = {"a": spark("a"), "bb": spark("bb")}, {"chat": {**QWEN, "tensor_parallel": 2}}
    with pytest.raises(Refusal, match="cable"):
        planned(*hosts.values(), models=models)
    plan = planned(*links.with_pending_fabric(hosts, ["a", "bb"]).values(), models=models)
    assert list(plan.nodes["chat"]) == ["a", "bb"]


def test_a_model_away_from_the_leader_is_reached_and_tried_at_its_head():
    hosts = [spark("a"), spark("bb", machine={"firewall": "ufw"})]
    planning = planner(*hosts, models={"chat": {**QWEN, "hosts": ["bb"]}})
    plan = planning.plan({}, {})
    route = routes.gateway(hosts[0], plan.nodes, ()).routes["chat"]
    assert (route.address, route.port) == ("100.64.0.2", 20310)
    (target,) = preparing.preparations(planning, plan)["a"].targets
    assert "ufw allow proto tcp from 100.64.0.1 to any port 20310" in target.problem.remedy


def test_an_image_is_pulled_once_and_then_pinned():
    models = {"chat": {**QWEN, "image": "vllm:latest"}}
    first = planner(*pair(), models=models)
    assert preparing.pulls(first)["a"].references == ["vllm:latest"]
    plan = first.plan({}, preparing.pulled(first, {"a": {"vllm:latest": "ours:1"}}))
    assert {node.container.image for node in plan.nodes["chat"].values()} == {"ours:1"}
    assert not any(node.environment for node in plan.nodes["chat"].values())
    head, worker = running(pair(), plan)
    has_it = replace(worker.resources, holdings=replace(worker.resources.holdings, images=["ours:1"]))
    again = planner(head, replace(worker, resources=has_it), models=models)
    assert (preparing.pulls(again), again.plan({}, {})) == ({}, plan)
    with pytest.raises(Refusal, match="llm_update"):
        preparing.pulled(planner(head, worker, models=models), {"a": {"vllm:latest": "ours:2"}})


def test_what_does_not_fit_beside_another_model_names_it_and_fits_if_both_unload():
    with pytest.raises(Refusal, match=r"(?s)llm_models.two: .*Other models have .* on a.*idle_unload"):
        planned(spark("a"), models={"one": QWEN, "two": QWEN})
    unloading = {**QWEN, "idle_unload": "15m"}
    plan = planned(spark("a"), models={"one": unloading, "two": unloading})
    nodes, room = rollout.on_host(plan.nodes, "a"), plan.desired["a"].room
    assert (
        share.total(nodes.values())["CPU"] > room["CPU"] >= max(node.held["CPU"] for node in nodes.values())
    )
    assert share.claim(nodes, None, room).memory_bytes == room["CPU"] < 121 * GIB * 0.93


def test_ports_pass_over_those_of_ray_and_of_other_programs():
    machine = {"budget": {"ray": Claim(ports=["20315-20325"])}, "foreign_ports": [20339]}
    plan = planned(spark("a", machine=machine), models={"one": SMOL, "two": SMOL})
    assert [model.head.front.port for model in plan.models.values()] == [20340, 20350]


def test_vllms_own_package_is_refused_without_an_nvidia_gpu():
    with pytest.raises(Refusal, match="for NVIDIA's GPUs, and a has none"):
        planned(member("a", 64), models={"chat": SMOL})


def random_entry(generator):
    entry = generator.choice([QWEN, SMOL, {"model": f"{generator.choice([4, 20, 60])}.gguf"}])
    more = {
        "hosts": generator.choice([["a"], ["bb"], ["a", "bb"]]),
        "idle_unload": generator.choice([None, 60]),
    }
    return {**entry, **more}


@pytest.mark.parametrize("seed", range(40))
def test_no_spark_is_overcommitted_and_a_change_to_one_model_moves_no_other(seed):
    generator, hosts, models, before = random.Random(seed), pair(), {"m0": SMOL}, None
    for _ in range(6):
        name = f"m{generator.randrange(4)}"
        wanted = {**models, name: random_entry(generator)}
        if len(models) > 2 and generator.random() < 0.3:
            del wanted[name]
        try:
            plan = planned(*hosts, models=wanted)
        except Refusal:
            continue
        for host, own in plan.desired.items():
            nodes = rollout.on_host(plan.nodes, host)
            assert share.claim(nodes, None, own.room).memory_bytes < 121 * GIB * 0.93
            ports = [port for node in nodes.values() for port in node.ports]
            assert len(ports) == len(set(ports))
        if before:
            assert all(
                plan.models[other].parts == before.models[other].parts for other in wanted if other != name
            )
        hosts, models, before = running(pair(), plan), wanted, plan
        assert planned(*hosts, models=models).desired == plan.desired
    assert before
