"""Which inventories may change the hosts of a running model: a leads b and c."""

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import other_models


def host(number, node=None, **seen):
    addresses = [{"address": f"100.64.0.{number}"}]
    return {"node": node or {}, "active": bool(node), "is_led": False, "addresses": addresses, **seen}


def worker(name, number):
    return {"host": name, "is_leader": False, "address": f"100.64.0.{number}", "leader_address": "100.64.0.1"}


LEADER = {"is_leader": True, "url": "http://100.64.0.1:8080", "workers": [worker("b", 2), worker("c", 3)]}
A, SPARE = host(1, LEADER), host(9)
B, C = (host(n, {**worker(name, n), "leader": "a"}, is_led=True) for name, n in (("b", 2), ("c", 3)))
# As release 0.1.0 stored it, without the leader's name.
OLD_B = host(2, worker("b", 2), is_led=True)

CASES = {
    "its own": ({"a": A, "b": B, "c": C}, []),
    "its own, from the earlier release": ({"a": A, "b": OLD_B, "c": C}, []),
    "a host is added": ({"a": A, "b": B, "c": C, "new": SPARE}, []),
    "all are renamed": ({"x": A, "y": B, "z": C}, []),
    "a worker is listed and out of reach": ({"a": A, "b": B, "c": None}, []),
    "the leader has a new address": ({"a": host(7, LEADER), "b": B, "c": C}, []),
    "the first run ended before the leader started": ({"a": host(1), "b": B, "c": C}, []),
    "the leader was reinstalled": ({"a": SPARE, "b": {**B, "is_led": False}}, []),
    "a stopped worker": ({"other": SPARE, "b": {**B, "active": False}}, []),
    "a worker under another leader": ({"other": SPARE, "b": B}, ["b"]),
    "the same, from the earlier release": ({"other": SPARE, "b": OLD_B}, ["b"]),
    "the same, while its leader reboots": ({"other": SPARE, "b": {**B, "is_led": False}}, ["b"]),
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
