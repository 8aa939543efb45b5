"""The fabric on the status page."""

import math
from datetime import datetime

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import page
from ansible_collections.meshfleet.compute.plugins.plugin_utils._roce import drawing, report
from tests.unit.roce.fabrics import RING, converged


def link(*ends, state="up"):
    return {"ends": [{"host": end[0], "port": int(end[1]), "state": state} for end in ends]}


def test_a_hosts_name_stays_text():
    hosts = converged(RING)
    hosts['"><script>alert(1)</script>'] = hosts.pop("a")
    html = page.render([report.status(hosts, [])], now=datetime.now())
    assert "<script" not in html
    assert "&lt;script&gt;" in html.partition("<svg")[2].partition("</svg>")[0]


def test_a_ring_is_drawn_in_cable_order_with_its_relays_and_its_dead_cable():
    cables = [link("a0", "c1"), link("c0", "b1"), link("b0", "d1", state="down"), link("d0", "a1")]
    picture = drawing.fabric(cables * 2, [])
    assert list(picture["places"]) == ["a", "c", "b", "d"]
    assert [cable["is_up"] for cable in picture["cables"]] == [True, True, False, True]
    assert len(report.status(converged(RING), []).picture.values["fabric"]["relays"]) == 4


@pytest.mark.parametrize(
    ("links", "count"), [([link("a0", "b0"), link("a1", "b1")], 2), ([link("a0", "b0", "c0")], 3)]
)
def test_no_cable_of_a_pair_or_a_switch_hides_another(links, count):
    starts = [cable["start"] for cable in drawing.fabric(links, [])["cables"]]
    assert len(starts) == count
    assert all(math.dist(one, other) > 15 for one, other in zip(starts, starts[1:]))
