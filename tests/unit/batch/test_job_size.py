import itertools
import json
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.sizing import job_size
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.batch.desk import CASES

RECORDS = json.loads((CASES / "toast-sizes.json").read_text())["records"]


def size(
    max_nodes, node_mem, node_max_procs, omp_min_threads, obs_count, obs_mem, obs_max_procs, large_groups
):
    system = {"max_nodes": max_nodes, "node_mem_gb": node_mem, "node_max_procs": node_max_procs}
    requirements = {"obs_count": obs_count, "obs_mem_gb": obs_mem, "obs_max_procs": obs_max_procs}
    return job_size({**system, "omp_min_threads": omp_min_threads}, requirements, large_groups)


def fullest_node(nodes, procs, group, count, memory):
    """By handing out the observations one at a time."""
    groups = nodes * procs // group
    held = [len(range(index, count, groups)) for index in range(groups)]
    ranks = [held[rank // group] for rank in range(nodes * procs)]
    return max(sum(ranks[n * procs :][:procs]) for n in range(nodes)) * Fraction(str(memory)) / group


def test_every_valid_answer_of_toasts_is_ours():
    for record in RECORDS:
        answer = size(**record["input"])
        if not record["valid"]:
            assert answer == {"fits": True, "nodes": 1, "node_procs": 1, "omp_threads": 8, "group_size": 1}
        elif record["output"]:
            assert answer == {"fits": True, **record["output"]}, record
        else:
            assert not answer["fits"]
            assert "GB" in answer["reason"]


@settings(max_examples=1500)
@given(
    st.integers(1, 9),
    st.integers(1, 20),
    st.integers(1, 14),
    st.integers(1, 400).map(lambda n: n / 10),
    st.integers(1, 40),
    st.booleans(),
)
@example(4, 4, 1, 1, 3, True)
@example(4, 4, 1, 5, 1, True)
@example(4, 4, 1, 20, 1, False)
@example(4, 20, 1, 20, 8, False)
@example(4, 12, 6, 3, 1, False)
@example(9, 2, 5, 24, 3, False)
def test_the_answer_is_valid_and_a_fit_is_never_missed(max_nodes, max_procs, count, memory, cap, large):
    def is_valid(nodes, procs, group):
        return nodes * procs % group == 0 and fullest_node(nodes, procs, group, count, memory) <= 16

    answer = size(max_nodes, 16, max_procs, 2, count, memory, cap, large)
    if answer["fits"]:
        nodes, procs, group = (answer[key] for key in ("nodes", "node_procs", "group_size"))
        assert 1 <= nodes <= max_nodes
        assert 1 <= group <= cap
        assert is_valid(nodes, procs, group)
        assert answer["omp_threads"] >= 2
        assert 0 < procs * answer["omp_threads"] <= max_procs * 2
    else:
        shapes = itertools.product(*(range(1, most + 1) for most in (max_nodes, max_procs, cap)))
        assert not any(itertools.starmap(is_valid, shapes))


def test_one_error_lists_every_bad_key():
    with pytest.raises(Refusal) as raised:
        size(0, "lots", 4, 1, -1, 1, -3, False)
    keys = [problem.cause.split()[0] for problem in raised.value.problems]
    assert keys == [
        "system.max_nodes",
        "system.node_mem_gb",
        "requirements.obs_count",
        "requirements.obs_max_procs",
    ]
