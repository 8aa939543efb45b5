import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.placement import layer_plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal

small = st.integers(0, 12)
models = st.fixed_dictionaries(
    {
        "layer_bytes": st.lists(st.integers(1, 20), min_size=1, max_size=7),
        "embedding_bytes": small,
        "head_bytes": small,
        "cache_bytes_per_layer": st.integers(0, 3),
    }
)
# Powers of two, so that sums of times are exact.
figures = st.tuples(st.integers(0, 70), st.sampled_from([1, 2, 8]), st.sampled_from([0, 0.5, 4]))
fleets = st.lists(figures, min_size=1, max_size=4).map(
    lambda listed: [node(f"n{n}", *one) for n, one in enumerate(listed)]
)


def node(name, memory, speed=1, hop=0):
    return {"name": name, "memory_bytes": memory, "bytes_per_second": speed, "hop_seconds": hop}


def times(model, stages):
    """None if a node is overfilled."""
    found = []
    for index, (one, start, end) in enumerate(stages):
        read = sum(model["layer_bytes"][start:end]) + model["head_bytes"] * (index == len(stages) - 1)
        held = read + model["cache_bytes_per_layer"] * (end - start) + model["embedding_bytes"] * (index == 0)
        if held > one["memory_bytes"]:
            return None
        found.append(read / one["bytes_per_second"] + one["hop_seconds"])
    return found


def every_plan(model, nodes):
    layers = len(model["layer_bytes"])
    for count in range(1, len(nodes) + 1):
        for used, cuts in itertools.product(
            itertools.combinations(nodes, count), itertools.combinations(range(1, layers), count - 1)
        ):
            if found := times(model, list(zip(used, (0, *cuts), (*cuts, layers)))):
                yield found


@settings(max_examples=600)
@given(models, fleets, st.sampled_from(["latency", "throughput"]))
def test_the_plan_is_as_good_as_the_best_of_all(model, nodes, objective):
    def rank(found):
        return max(found) if objective == "throughput" else 0, sum(found), len(found)

    plan, best = layer_plan(model, nodes, objective), min(map(rank, every_plan(model, nodes)), default=None)
    assert plan["fits"] == bool(best)
    if best:
        stages, by_name = plan["stages"], {one["name"]: one for one in nodes}
        assert [s["host"] for s in stages] == sorted({s["host"] for s in stages})
        assert [n for s in stages for n in range(s["start_layer"], s["end_layer"])] == list(
            range(len(model["layer_bytes"]))
        )
        assert [(s["has_embedding"], s["has_lm_head"]) for s in stages] == [
            (s is stages[0], s is stages[-1]) for s in stages
        ]
        assert (
            rank(times(model, [(by_name[s["host"]], s["start_layer"], s["end_layer"]) for s in stages]))
            == best
        )
    else:
        more = int(plan["reason"].partition("fit with ")[2].split()[0])
        for extra, fits in ((more, True), (more - 1, False)):
            assert (
                any(
                    every_plan(model, [{**one, "memory_bytes": one["memory_bytes"] + extra} for one in nodes])
                )
                == fits
            )


def test_no_fit_says_by_how_much_and_what_context_would():
    model = {"layer_bytes": [100] * 4, "embedding_bytes": 0, "head_bytes": 0, "cache_bytes_per_layer": 100}
    reason = layer_plan(model, [node("a", 300), node("b", 300)])["reason"]
    assert "200 bytes too little" in reason
    assert "50% of the context" in reason


def test_one_error_lists_every_problem():
    with pytest.raises(Refusal) as raised:
        layer_plan(
            {"layer_bytes": [1, -1], "embedding_bytes": 0}, [node("a", "lots"), node("a", 1, 0)], "speed"
        )
    for phrase in (
        "layer_bytes[1]",
        "head_bytes",
        "memory_bytes of a",
        "bytes_per_second of a",
        "Two nodes",
        "objective",
    ):
        assert phrase in str(raised.value)
