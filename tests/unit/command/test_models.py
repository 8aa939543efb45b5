"""llama.cpp's pages have the shape of its source. vLLM's and SGLang's follow their metrics' definitions."""

import os
import stat

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._command import model_logs, models
from ansible_collections.meshfleet.compute.plugins.module_utils._host import stored
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import layout, state
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.place import Place
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.state import State
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supervisor import meter
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supervisor.meter import Sample
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.engines import llama_cpp, sglang, vllm
from tests.unit.llm.hosts import three_hosts

NODES = three_hosts().nodes[""]
NAME = NODES["a"].name
LLAMA = {
    "/metrics": "# TYPE llamacpp:tokens_predicted_total counter\nllamacpp:tokens_predicted_total 1000\n"
    "llamacpp:tokens_predicted_seconds_total 7\nllamacpp:prompt_tokens_total 1.2e+06\n",
    "/slots": '[{"id":0,"is_processing":false,"next_token":[{"n_decoded":500}]},'
    '{"id":1,"is_processing":true,"next_token":[{"n_decoded":20}]},'
    '{"id":2,"is_processing":true,"next_token":[{"n_decoded":3}]},{"id":3,"is_processing":false}]',
}
VLLM = """\
# HELP vllm:generation_tokens_total Number of generation tokens processed.
vllm:generation_tokens_total{engine="0",model_name="a} 5"} 40.0
vllm:generation_tokens_total{engine="1",model_name="a} 5"} 2.0
vllm:generation_tokens_created{engine="0"} 1.7e+09
vllm:prompt_tokens_total{engine="0"} 9.0
"""
SGLANG = """\
sglang:realtime_tokens_total{mode="prefill_compute",pp_rank="0"} 900.0
sglang:realtime_tokens_total{mode="decode",pp_rank="0"} 70.0
sglang:realtime_tokens_total{mode="decode",pp_rank="1"} 70.0
sglang:prompt_tokens_total{model_name="m"} 800.0
"""


@pytest.mark.parametrize(
    ("engine", "pages", "written", "read"),
    [
        (llama_cpp, LLAMA, 1023, 1.2e6),
        (vllm, {"/metrics": VLLM}, 42, 9),
        (sglang, {"/metrics": SGLANG}, 70, 800),
    ],
)
def test_each_engines_tokens_are_counted(engine, pages, written, read):
    assert meter.count_tokens(list(engine.PROBE.tokens_written.items()), pages) == written
    assert meter.count_tokens(list(engine.PROBE.tokens_read.items()), pages) == read
    assert meter.count_tokens(list(engine.PROBE.tokens_written.items()), {}) is None


def test_rates_are_over_the_window_and_leave_out_the_watchdogs_trials():
    assert meter.rates([Sample(0, 4, 100, False), Sample(2, 4, 100, True), Sample(4, 6, 150, False)]) == (
        0.5,
        12.5,
    )
    assert meter.rates([Sample(0, 4, 100, True), Sample(2, 4, 102, False)]) == (0, 0)
    assert meter.rates([Sample(0, 4, None, True), Sample(2, 5, None, True)]) == (0.5, None)


@pytest.fixture
def become(tmp_path, monkeypatch):
    def become(host, found):
        for name in ("STATE", "SERVED", "RUN"):
            monkeypatch.setattr(layout, name, tmp_path / host / name)
        place = Place("")
        for folder in (place.folder, place.runtime):
            folder.mkdir(parents=True, exist_ok=True)
        place.node.write_text(stored.dump(NODES[host].as_stored(), version=2))
        if found:
            state.write(place, found)
        return models.collect(None)

    return become


def test_a_model_is_listed_once_with_its_heads_figures(become):
    busy = State("ready", requests=3, served=1200, requests_per_second=0.4, tokens_per_second=57.25)
    worker, head = become("bb", State("ready")), become("a", busy)
    hosts = ", ".join(["a", *NODES["a"].workers])
    for order in ({"bb": worker, "a": head}, {"a": head, "bb": worker}):
        _, row = models.show(models.merge(order))
        assert " ".join(row.split()) == f"{NAME} ready llama.cpp {hosts} 3 1,200 0.4 57.2"
    assert models.show(worker)[-1] == f"{NAME}: this is the state of one rank. Its figures are on a."


def test_a_model_that_is_down_says_why_and_what_to_do(become):
    assert become("a", None)["models"][0]["state"] == "stopped"
    shown = models.show(become("a", State("failed", "Its engine ended with status 1.")))
    assert (
        shown[-1]
        == f"{NAME}: Its engine ended with status 1. Read `meshfleet logs {NAME}`, then run site.yml."
    )


def test_an_account_that_cannot_read_the_journal_is_told_the_remedy(become, tmp_path, monkeypatch):
    become("bb", State("ready"))
    journalctl = tmp_path / "journalctl"
    journalctl.write_text("#!/bin/sh\necho 'No journal files were opened.' >&2; exit 1\n")
    journalctl.chmod(stat.S_IRWXU)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert model_logs.names() == [NAME]
    with pytest.raises(Problem, match=r"may not read.*\n.*with sudo"):
        model_logs.show(NAME, follow=False)
