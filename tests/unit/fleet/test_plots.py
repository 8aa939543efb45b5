"""The page's plots, meters and states. The drill whole_fleet looks at them in a browser."""

import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import sweep_plots
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import hardware
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import axes, page, scatter
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports.report import Report, tabulate
from tests.support import made_up_reports as made_up


def sweep(points, done=None):
    return sweep_plots.sweep({"name": "fit", "done": done or len(points), "ranking": made_up.ranking(points)})


@pytest.mark.parametrize(
    ("values", "scale", "labels"),
    [
        ([1e-5, 1e-4, 1e-3], "log", ["1e-5", "0.0001", "0.001"]),
        ([2**n for n in range(11)], "log", ["1", "10", "100", "1000"]),
        (list(range(1, 101)), "linear", ["20", "40", "60", "80", "100"]),
        ([0, 1e-4, 1e-2], "linear", ["0", "0.0001", "0.01"]),
        ([1126259462.4, 1126259462.5], "linear", ["1126259462.4", "1126259462.5"]),
        (["sgd", 10, None, 9, True, [1]], "categories", ["9", "10", "sgd", "[1]", "null", "true"]),
        ([1, "1"], "categories", ["1", "1"]),
    ],
)
def test_the_values_choose_the_axis(values, scale, labels):
    axis = axes.of_values(values)
    assert axis.scale == scale
    assert [text for _, text in axis.ticks] == labels


def test_a_point_lies_at_its_value_and_its_score():
    plot = scatter.Scores([1, 2, 3]).against("rate", [0.01, 0.001, 0.1])
    x, y = ({text: place for place, text in ticks} for ticks in (plot.x_ticks, plot.y_ticks))
    assert [plot.best, *plot.others] == [(x["0.01"], y["1"]), (x["0.001"], y["2"]), (x["0.1"], y["3"])]
    assert x["0.01"] == pytest.approx((x["0.001"] + x["0.1"]) / 2, abs=0.1)
    assert y["1"] > y["3"]


def test_long_names_are_labelled_by_what_tells_them_apart():
    plot = scatter.Scores([1, 2, 3]).against("file", [f"data/part-{n}.parquet" for n in (10, 20, 30)])
    assert [text for _, text in plot.x_ticks] == ["…1…", "…2…", "…3…"]


VALUES = st.one_of(st.floats(), st.integers(-(10**400), 10**400), st.text(), st.none(), st.booleans())


@given(
    st.sampled_from([st.floats(), st.floats(1e-9, 1e9), st.floats(1, 1 + 1e-15), VALUES]).flatmap(
        lambda kind: st.lists(
            st.tuples(kind, st.none() | st.floats(allow_nan=False)), min_size=1, max_size=30
        )
    )
)
def test_every_point_is_drawn_once_and_inside_the_picture(points):
    points.sort(key=lambda point: (point[1] is None, point[1]))
    plot = scatter.Scores([score for _, score in points]).against("x", [value for value, _ in points])
    spots = [*filter(None, [plot.best]), *plot.others, *plot.apart]
    assert len(spots) == len(points)
    assert all(plot.left <= x <= scatter.WIDTH and scatter.TOP <= y <= scatter.BOTTOM for x, y in spots)


def test_a_diverged_point_and_one_without_a_number_stand_apart_and_are_counted():
    found = sweep(made_up.search(60), done=100_000)
    assert [(plot.title, plot.scale, len(plot.apart)) for plot in found.plots] == [
        ("rate", "log", 2),
        ("depth", "linear", 2),
        ("optimizer", "categories", 2),
        ("dropout", "linear", 2),
    ]
    assert "60 of the 100,000 finished points" in found.best.footer[0]
    assert "1 point without a finite loss, and 1 point far worse than the rest" in found.best.footer[0]


def test_scores_over_many_decades_are_all_on_a_log_axis():
    scores = scatter.Scores([math.exp(n) for n in range(-20, 20)])
    assert (scores.scale, scores.outliers) == ("log", 0)


def test_one_point_has_its_row_and_no_plot():
    found = sweep([({"rate": 0.1}, 0.5)])
    assert (found.best.rows, found.plots) == ([["0.5", "0.1", "sample=0"]], [])


def test_only_parameters_that_vary_are_plotted_and_not_too_many():
    found = sweep([({"fixed": 1, **{f"p{n}": score for n in range(40)}}, score) for score in (1, 2)])
    assert [plot.title for plot in found.plots] == [f"p{n}" for n in range(12)]
    assert "the first 12 of 40 parameters" in found.best.footer[0]


def test_the_load_stands_beside_what_ray_has_reserved():
    facts = made_up.facts(0)
    facts["ansible_facts"]["compute"]["load"]["cpu_percent"] = 25
    html = page.render([hardware.report({"desk": facts}), made_up.ray(["desk"])], now=made_up.NOW)
    cell = html.partition('data-name="CPU"')[2].partition("</td>")[0]
    assert re.findall(r'class="(\w+)" style="width: (.*?)"', cell) == [
        ("used", "25.0%"),
        ("reserved", "75.0%"),
    ]
    assert "25% of 16, <i>12 reserved</i>" in cell


def test_a_state_of_several_words_does_not_take_the_colour_of_one():
    table = tabulate("Storage", {"STATE": "state"}, [{"state": "not set up"}])
    assert 'class="state not-set-up"' in page.render([Report("storage", [], [], table)], now=made_up.NOW)


@pytest.mark.parametrize(
    ("line", "html"), [("Run `a <b>`.", "Run <code>a &lt;b&gt;</code>."), ("It`s <b>", "It`s &lt;b&gt;")]
)
def test_a_command_in_a_note_is_set_as_code(line, html):
    table = tabulate("Storage", {}, [], [line])
    assert f'"note">{html}</p>' in page.render([Report("storage", [], [], table)], now=made_up.NOW)


def test_users_text_stays_text_all_over_a_large_page():
    html = page.render(made_up.fleet(100), now=made_up.NOW)
    assert "<script" not in html
    assert "&lt;script&gt;" in html.partition("<figure>")[2]
    assert len(html) < 1_000_000
