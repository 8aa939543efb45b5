from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import firewall
from tests.unit.ray.fleets import host, node, planned


def test_old_ports_stay_closed_until_the_change_is_confirmed(monkeypatch):
    closed = []
    monkeypatch.setattr(firewall.table, "ensure_chain", lambda *_, ports, **__: closed.append(set(ports)))
    running, moved = node(planned(head=host(1)), "head"), planned(head=host(1, port=6400)).desired["head"]
    for earlier in ([running], []):
        firewall.close(Context(None, None), moved, earlier)
    assert closed[0] - closed[1] == {"6379"}
