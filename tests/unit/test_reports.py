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
        "In all: 20 CPUs, 120.0 GiB of memory.",
    ]


def test_the_total_counts_a_gpus_own_memory_apart():
    gpu = {"name": "RTX 4090", "memory_bytes": 24 << 30, "unified": False}
    facts = {"cpus": 16, "memory_bytes": 64 << 30, "total_memory_bytes": 88 << 30, "accelerators": [gpu]}
    report = subjects.compute({"desktop": {"ansible_facts": {"compute": {**facts, "problems": []}}}})
    assert text.render([report]).endswith("64.0 GiB of memory, 88.0 GiB with the GPUs' own.")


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


def test_points_that_failed_alike_are_one_problem_and_hide_no_other():
    words = ["no data"] * 30 + [f"diverged at {n}" for n in range(11)]
    failures = [
        {"point": f"n={n}", "state": "failed", "exit_code": 2, "log": "run.log", "last_lines": [line]}
        for n, line in enumerate(words)
    ]
    job = dict.fromkeys(("done", "interrupted", "waiting", "queued", "active", "was_submitted"), 0)
    job |= {"name": "fit", "staged": True, "wanted": "finished", "points": 41, "failed": 41}
    report = subjects.batch({"desk": {"jobs": [job | {"failures": failures}]}})
    alike, other, *_, rest = (problem["cause"] for problem in report["problems"])
    assert alike == "fit: n=0 and 29 more failed with exit code 2.\n    | no data"
    assert other == "fit: n=30 failed with exit code 2.\n    | diverged at 0"
    assert rest == "fit: 2 more points failed."
