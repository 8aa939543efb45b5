from dataclasses import replace

from ansible_collections.meshfleet.compute.plugins.module_utils._ray.contract import NodeProof, Proof
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import text

GOOD = NodeProof("", 8, [], "head", "intact", [])


def causes(made):
    return {problem.host: problem.cause for problem in made.problems}


def proof(*nodes, roster=()):
    answer = Proof([replace(GOOD, **node) for node in nodes], dict.fromkeys(roster), None, "log")
    return report.proof(answer, head="head", members=["head", "worker"])


def test_with_the_head_asleep_the_others_are_unknown():
    made = report.status("No route to host", {}, head="head", members=["head", "worker"])
    assert list(causes(made)) == ["head"]
    assert "worker  unknown" in text.render([made])


def test_an_unproven_gpu_is_no_problem():
    assert causes(proof({"name": "head", "gpus": ["not proven: in use"]}, {"name": "worker"})) == {}


def test_a_living_node_that_did_no_work_is_named():
    idle = {"name": "worker", "tasks": 0, "task_errors": ["failed: no answer"]}
    assert causes(proof({"name": "head"}, idle)) == {"worker": "It did no work: failed: no answer"}


def test_a_lost_object_names_both_ends():
    lost = {"name": "worker", "object": "failed: no answer"}
    assert causes(proof({"name": "head"}, lost)) == {"worker": "Moving an object from head failed: no answer"}


def test_a_member_dropped_from_the_inventory_is_still_shown():
    assert "still admit" in causes(proof({"name": "head"}, {"name": "worker"}, roster=["sold"]))["sold"]
