import math
from datetime import datetime

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import drawing, page, subjects
from tests.unit.roce.fabrics import RING, converged

MARKUP = '"><script>alert(1)</script>'


def test_users_text_stays_text_and_a_sleeping_host_is_one_problem():
    asleep = {MARKUP: {"unreachable": True, "msg": MARKUP}}
    ring = subjects.roce(converged(RING), {})
    for end in (end for link in ring["items"] for end in link["ends"] if end["host"] == "a"):
        end["host"] = MARKUP
    html = page.render([subjects.compute(asleep), subjects.batch(asleep), ring], now=datetime.now())
    assert "<script" not in html
    assert html.index("1 problem<") < html.index("&lt;script&gt;") < html.index("Hardware")


def link(*ends, state="up"):
    return {"ends": [{"host": end[0], "port": int(end[1]), "state": state} for end in ends]}


def test_a_ring_is_drawn_in_cable_order_with_its_relays_and_its_dead_cable():
    cables = [link("a0", "c1"), link("c0", "b1"), link("b0", "d1", state="down"), link("d0", "a1")]
    picture = drawing.fabric({"items": cables * 2, "relays": []})
    assert list(picture["places"]) == ["a", "c", "b", "d"]
    assert [cable["is_up"] for cable in picture["cables"]] == [True, True, False, True]
    assert len(drawing.fabric(subjects.roce(converged(RING), {}))["relays"]) == 4


@pytest.mark.parametrize(
    ("links", "count"), [([link("a0", "b0"), link("a1", "b1")], 2), ([link("a0", "b0", "c0")], 3)]
)
def test_no_cable_of_a_pair_or_a_switch_hides_another(links, count):
    starts = [cable["start"] for cable in drawing.fabric({"items": links, "relays": []})["cables"]]
    assert len(starts) == count
    assert all(math.dist(one, other) > 15 for one, other in zip(starts, starts[1:]))
