"""Which inventories may change the hosts of a running model: a leads b and c."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import other_models, routes
from tests.unit.llm.hosts import found, member, observed, planned, three_hosts

NODES = three_hosts().nodes[""]
LEADER = replace(NODES["a"], workers={"b": NODES["a"].workers["bb"], "c": NODES["a"].workers["ccc"]})


def host(number, node=None, slug="", **others):
    return observed(number, {slug: found(node, **others)} if node else {})


A, SPARE = host(1, LEADER), host(9)
B, C = host(2, NODES["bb"], is_led=True), host(3, NODES["ccc"], is_led=True)
UNLED_B = host(2, NODES["bb"])
# As release 0.1.0 stored it, without the head's name.
OLD_B = host(2, replace(NODES["bb"], head=None), is_led=True)

# a leads, and a model of llm_models runs on bb and ccc.
HOSTS = [member("a", 8), member("bb", 32), member("ccc", 32)]
NAMED = planned(*HOSTS, models={"m": {"hosts": ["bb", "ccc"]}}).nodes
GATEWAY = observed(1, gateway=routes.gateway(HOSTS[0], NAMED, ()))
HEAD, WORKER = host(2, NAMED["m"]["bb"], "m"), host(3, NAMED["m"]["ccc"], "m", is_led=True)

CASES = {
    "its own": ({"a": A, "b": B, "c": C}, []),
    "its own, from the earlier release": ({"a": A, "b": OLD_B, "c": C}, []),
    "a host is added": ({"a": A, "b": B, "c": C, "new": SPARE}, []),
    "all are renamed": ({"x": A, "y": B, "z": C}, []),
    "a worker is listed and out of reach": ({"a": A, "b": B, "c": None}, []),
    "the leader has a new address": ({"a": host(7, LEADER), "b": B, "c": C}, []),
    "the first run ended before the leader started": ({"a": host(1), "b": B, "c": C}, []),
    "the leader was reinstalled": ({"a": SPARE, "b": UNLED_B}, []),
    "a stopped worker": ({"other": SPARE, "b": host(2, NODES["bb"], phase="stopped")}, []),
    "a worker under another leader": ({"other": SPARE, "b": B}, ["b"]),
    "the same, from the earlier release": ({"other": SPARE, "b": OLD_B}, ["b"]),
    "the same, while its leader reboots": ({"other": SPARE, "b": UNLED_B}, ["b"]),
    "another leader of the same name": ({"a": SPARE, "b": B}, ["b"]),
    "a worker as leader": ({"b": B}, ["b"]),
    "the leader as worker": ({"other": SPARE, "a": A}, ["a"]),
    "the leader with other workers": ({"a": A, "other": SPARE}, ["a"]),
    "a new order": ({"b": B, "a": A, "c": C}, ["b", "a", "c"]),
    "a model away from its leader": ({"a": GATEWAY, "bb": HEAD, "ccc": WORKER}, []),
    "its head is asleep": ({"a": GATEWAY, "bb": None, "ccc": WORKER}, []),
    "its hosts under another leader": ({"other": SPARE, "bb": HEAD, "ccc": WORKER}, ["bb"]),
    "its worker alone under another leader": ({"other": SPARE, "ccc": WORKER}, ["ccc"]),
    "its leader alone": ({"a": GATEWAY}, ["a"]),
    "its leader under another": ({"other": SPARE, "a": GATEWAY}, ["a"]),
}


@pytest.mark.parametrize(("inventory", "refused"), CASES.values(), ids=CASES)
def test_the_hosts_that_are_refused(inventory, refused):
    seen = {name: found for name, found in inventory.items() if found}
    problems = other_models.problems(seen, next(iter(inventory)), list(inventory))
    assert [problem.host for problem in problems] == refused
