from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import hardware
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import text

ASLEEP = {"unreachable": True, "msg": "No route to host"}


def test_the_hardware_table():
    gpu = {"name": "NVIDIA GB10", "memory_bytes": 120 << 30, "unified": True}
    facts = {"cpus": 20, "memory_bytes": 120 << 30, "total_memory_bytes": 120 << 30, "accelerators": [gpu]}
    report = hardware.report(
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
    report = hardware.report({"desktop": {"ansible_facts": {"compute": {**facts, "problems": []}}}})
    assert text.render([report]).endswith("64.0 GiB of memory, 88.0 GiB with the GPUs' own.")
