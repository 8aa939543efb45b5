"""Geometric ranges and random draws."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.job import Job
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.points import expand
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import sweeps
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fields import Fields

RATE = {"log_uniform": [1e-5, 1e-2]}
quick = settings(max_examples=60, derandomize=True, deadline=None)


def points(**job):
    return list(expand(Job("job", "/", [], axes=sweeps.read(Fields(job, "")))))


def values(axis, **job):
    return [point.values["x"] for point in points(sweep={"x": axis}, **job)]


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ({"start": "1e-4", "stop": 1}, "0.0001 0.001 0.01 0.1"),
        ({"start": 16, "stop": 129, "step": 2}, "16 32 64 128"),
        ({"start": 1, "stop": 0.1, "step": 0.5}, "1 0.5 0.25 0.125"),
        ({"start": 2**60, "stop": 2**61, "step": 2}, str(2**60)),
    ],
)
def test_a_log_range_multiplies_by_its_step(axis, expected):
    assert values({**axis, "log": True}) == expected.split()


@quick
@given(
    st.decimals("0.001", 1000, places=3), st.sampled_from(["2", "10", "1.5", "3", "0.1"]), st.integers(1, 12)
)
def test_a_log_range_excludes_a_stop_that_it_meets(start, factor, count):
    stop = start * Decimal(factor) ** count
    found = values({"start": str(start), "stop": str(stop), "step": factor, "log": True})
    expected = [float(Fraction(start) * Fraction(factor) ** index) for index in range(count)]
    assert list(map(float, found)) == pytest.approx(expected, rel=1e-14)


def test_each_draw_is_crossed_with_the_lists_and_more_samples_keep_the_earlier_ones():
    sweep = {"rate": RATE, "depth": [2, 4], "drop": {"uniform": [0, 1]}}
    few, more = points(sweep=sweep, samples=20), points(sweep=sweep, samples=30)
    assert (len({point.name for point in few}), more[:40]) == (40, few)
    assert {point.values["rate"] for point in few} == {
        point.values["rate"] for point in points(sweep={"rate": RATE}, samples=20)
    }
    assert not {point.name for point in few} & {one.name for one in points(sweep=sweep, samples=20, seed=1)}


def test_draws_never_change():
    """They name users' folders."""
    assert values({"uniform": [0, 1]}, samples=2) == ["0.5761207", "0.6445362"]
    assert values(RATE, samples=2) == ["0.00053501026", "0.00085823965"]


@pytest.mark.parametrize(("kind", "scale"), [("uniform", float), ("log_uniform", math.log)])
def test_draws_are_spread_evenly(kind, scale):
    found = sorted(scale(float(value)) for value in values({kind: [0.001, 50]}, samples=2000))
    shares = [(value - scale(0.001)) / (scale(50) - scale(0.001)) for value in found]
    # Kolmogorov and Smirnov's bound at 1%.
    assert max(abs(share - index / 2000) for index, share in enumerate(shares)) < 1.63 / math.sqrt(2000)


@quick
@given(st.floats(1e-30, 1e30), st.floats(1e-9, 1e9), st.sampled_from(["uniform", "log_uniform"]))
def test_draws_are_distinct_floats_within_their_bounds(low, width, kind):
    high = low * (1 + width)
    found = values({kind: [low, high]}, samples=20)
    assert len(set(found)) == 20
    assert all(isinstance(json.loads(one), float) and low <= float(one) <= high for one in found)


@pytest.mark.parametrize(
    ("axis", "job", "phrase"),
    [
        (RATE, {}, "samples: 20"),
        ([1], {"samples": 2}, "no parameter is drawn"),
        (RATE, {"samples": 10**9}, "the limit is 1,000,000"),
        ({"log_uniform": [0, 1]}, {"samples": 2}, "above 0"),
        ({"uniform": [1, 1]}, {"samples": 2}, "LOW, HIGH"),
        ({"uniform": [0, 1], **RATE}, {"samples": 2}, "one distribution"),
        ({"loguniform": [1, 2]}, {"samples": 2}, "Did you mean log_uniform"),
        ({"start": 0, "stop": 1, "log": True}, {}, "above 0"),
        ({"start": 1, "stop": 0.1, "log": True}, {}, "is empty"),
        ({"start": 1, "stop": 1e9, "step": "1.000000001", "log": True}, {}, "the limit is"),
    ],
)
def test_a_mistake_is_named(axis, job, phrase):
    with pytest.raises(Problem, match=phrase):
        values(axis, **job)
