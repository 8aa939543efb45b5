"""Which inventories may change the hosts of a running model: a leads b and c."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import other_models
from tests.unit.llm.hosts import observed as host
from tests.unit.llm.hosts import three_hosts

PLANNED = three_hosts().desired["a"].node
LEADER = replace(PLANNED, workers={"b": PLANNED.workers["bb"], "c": PLANNED.workers["ccc"]})
A, SPARE = host(1, LEADER), host(9)
B, C = host(2, LEADER.workers["b"], is_led=True), host(3, LEADER.workers["c"], is_led=True)
# As release 0.1.0 stored it, without the leader's name.
OLD_B = replace(B, node=replace(B.node, leader=None))

CASES = {
    "its own": ({"a": A, "b": B, "c": C}, []),
    "its own, from the earlier release": ({"a": A, "b": OLD_B, "c": C}, []),
    "a host is added": ({"a": A, "b": B, "c": C, "new": SPARE}, []),
    "all are renamed": ({"x": A, "y": B, "z": C}, []),
    "a worker is listed and out of reach": ({"a": A, "b": B, "c": None}, []),
    "the leader has a new address": ({"a": host(7, LEADER), "b": B, "c": C}, []),
    "the first run ended before the leader started": ({"a": host(1), "b": B, "c": C}, []),
    "the leader was reinstalled": ({"a": SPARE, "b": replace(B, is_led=False)}, []),
    "a stopped worker": ({"other": SPARE, "b": replace(B, is_active=False)}, []),
    "a worker under another leader": ({"other": SPARE, "b": B}, ["b"]),
    "the same, from the earlier release": ({"other": SPARE, "b": OLD_B}, ["b"]),
    "the same, while its leader reboots": ({"other": SPARE, "b": replace(B, is_led=False)}, ["b"]),
    "another leader of the same name": ({"a": SPARE, "b": B}, ["b"]),
    "a worker as leader": ({"b": B}, ["b"]),
    "the leader as worker": ({"other": SPARE, "a": A}, ["a"]),
    "the leader with other workers": ({"a": A, "other": SPARE}, ["a"]),
    "a new order": ({"b": B, "a": A, "c": C}, ["b", "a", "c"]),
}


@pytest.mark.parametrize(("inventory", "refused"), CASES.values(), ids=CASES)
def test_the_hosts_that_are_refused(inventory, refused):
    seen = {name: found for name, found in inventory.items() if found}
    problems = other_models.problems(seen, next(iter(inventory)), list(inventory))
    assert [problem.host for problem in problems] == refused
