from dataclasses import replace
from datetime import datetime

from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import hardware
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import page
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports.report import Picture

MARKUP = '"><script>alert(1)</script>'


def test_users_text_stays_text_and_a_sleeping_host_is_one_problem(tmp_path):
    (tmp_path / "picture.html.j2").write_text("<em>{{ values.name }} {{ report.subject }}</em>")
    asleep = hardware.report({MARKUP: {"unreachable": True, "msg": MARKUP}})
    drawn = replace(asleep, picture=Picture(tmp_path / "picture.html.j2", {"name": MARKUP}))
    html = page.render([asleep, drawn], now=datetime.now())
    assert "<script" not in html
    assert "&lt;/script&gt; compute</em>" in html
    assert html.index("1 problem<") < html.index("&lt;script&gt;") < html.index("Hardware")
