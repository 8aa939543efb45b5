from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import subjects, text

ASLEEP = {"unreachable": True, "msg": "No route to host"}


def causes(report):
    return {problem["host"]: problem["cause"] for problem in report["problems"]}


def proof(*nodes, roster=()):
    good = {"tasks": 8, "task_errors": [], "object_from": "head", "object": "intact", "gpus": []}
    answer = {"nodes": [good | node for node in nodes], "roster": roster, "problem": None, "log_hint": "log"}
    return subjects.ray_proof({"proof": answer}, head="head", members=["head", "worker"])


def test_the_hardware_table():
    gpu = {"name": "NVIDIA GB10", "memory_bytes": 120 << 30, "unified": True}
    facts = {"cpus": 20, "memory_bytes": 120 << 30, "total_memory_bytes": 120 << 30, "accelerators": [gpu]}
    report = subjects.compute(
        {"spark": {"ansible_facts": {"compute": {**facts, "problems": []}}}, "laptop": ASLEEP}
    )
    assert text.render([report]).splitlines() == [
        "Problems",
        "laptop: It did not answer: No route to host",
        "  Remedy: Wake it, or check SSH.",
        "",
        "Hardware",
        "HOST   CPUS  MEMORY     ACCELERATORS",
        "spark  20    120.0 GiB  NVIDIA GB10 (120.0 GiB, shared)",
        "In all: 20 CPUs, 120.0 GiB of memory, 120.0 GiB with the GPUs' own.",
    ]


def test_with_the_head_asleep_the_others_are_unknown():
    report = subjects.ray(ASLEEP, {}, head="head", members=["head", "worker"])
    assert list(causes(report)) == ["head"]
    assert "worker  unknown" in text.render([report])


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
