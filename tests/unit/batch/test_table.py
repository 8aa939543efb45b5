"""results.csv, and the best few."""

import csv
import json
from dataclasses import asdict

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import result_file, table
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import ranking
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal

LOSS = {"file": "m.json", "minimize": "loss"}


def job_writing(desk, texts, **more):
    """Point n writes the nth text. With None it writes nothing, and with False it fails."""
    for n, text in enumerate(texts):
        desk.write(
            f"given/{n}", "false" if text is False else "true" if text is None else f"cp {n}.json m.json"
        )
        desk.write(f"given/{n}.json", text or "")
    job = {"project": "given", "command": ["sh", "{n}"], "sweep": {"n": {"stop": len(texts)}}}
    return {**job, "results": LOSS, **more}


def finish(desk, job):
    desk.finish(job)
    return table.write(RunFolder(desk.runs))


def rows(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_best_come_first_and_missing_or_nan_metrics_last(desk):
    losses = ["NaN", "10", "9.50", "null", "-1e-3", '"0.5"', "Infinity", "[1]"]
    job = job_writing(desk, [False, None, "{", '{"Loss": 0}', *(f'{{"loss": {one}}}' for one in losses)])
    top = finish(desk, job)
    assert [row["n"] for row in rows(desk.runs)] == "8 9 6 5 10 1 2 3 4 7 11 0".split()
    assert [row["state"] for row in rows(desk.runs)] == ["done"] * 11 + ["failed"]
    item = {"name": "job", "host": "desk", "fetch_to": None, "ranking": asdict(top)}
    assert list(ranking.lines([item])) == [
        f"Best of job, by lowest loss (all in desk:{desk.runs}/results.csv):",
        "  -1e-3     n=8",
        "  0.5       n=9",
        "  9.50      n=6",
        "  10        n=5",
        "  Infinity  n=10",
        "6 of the finished points of job came last. For n=1, m.json is missing.",
    ]
    desk.apply({**job, "results": {"file": "m.json", "maximize": "loss"}})
    assert [row["n"] for row in rows(desk.runs)][:6] == "10 5 6 9 8 1".split()


def test_each_parameter_and_value_has_a_column_under_its_own_name(desk):
    first = {"loss": 2, "val": {"top/1": 0.25}, "note": 'a, "b"\né', "n": 0, "rate": 0.5, "state": "CA"}
    second = {"loss": 1, "layers": [1, {"a": "b"}], "ok": True, "n": 1.0}
    finish(desk, job_writing(desk, [json.dumps(first), json.dumps(second)], rows=[{"rate": "fast"}]))
    header = "point meshfleet.state rate n loss layers ok val.top/1 note result.rate state".split()
    assert [list(row) for row in rows(desk.runs)] == [header] * 2
    assert [list(row.values())[1:] for row in rows(desk.runs)] == [
        ["done", "fast", "1", "1", '[1, {"a": "b"}]', "true", "", "", "", ""],
        ["done", "fast", "0", "2", "", "", "0.25", 'a, "b"\né', "0.5", "CA"],
    ]


def test_users_text_stays_text_in_a_spreadsheet(desk):
    values = {"loss": -1, "=name": "=1+1", "b": "@SUM(A1)", "c": " +1", "d": "007", "e": "\t=1"}
    finish(desk, job_writing(desk, [json.dumps(values)], rows=[{"flag": "-x"}]))
    assert (desk.runs / "results.csv").read_text().splitlines() == [
        """"point","state","flag","n","loss","'=name","b","c","d","e\"""",
        """"flag=-x,n=0","done","'-x",0,-1,"'=1+1","'@SUM(A1)","' +1","007","'\t=1\"""",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_later_lines_of_a_results_file_win(tmp_path, encoding):
    (file := tmp_path / "m").write_bytes('{"loss": 3, "é": 1}\r\n\r\n{"loss": 2.0}\r\n'.encode(encoding))
    assert result_file.read(str(file)) == {"loss": "2.0", "é": "1"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "is empty"), ("[1]", "not a JSON object"), ('{"a": 1} x', "not JSON"), ("[" * 10**6, "not JSON")],
    ids=range(4),
)
def test_a_file_that_cannot_be_read_has_a_cause(tmp_path, text, cause):
    (tmp_path / "m").write_text(text)
    with pytest.raises(ValueError, match=cause):
        result_file.read(f"{tmp_path}/m")


def test_a_results_file_from_a_run_by_hand_is_not_a_points(desk):
    desk.write("given/m.json", '{"loss": 0}')
    top = finish(desk, job_writing(desk, [None, '{"loss": 1}']))
    assert (top.best, top.first_fault) == (
        {"n=1": "1"},
        "For n=0, m.json is one of its inputs, and was not written.",
    )


def test_the_table_is_fetched_and_follows_the_job_and_no_file_of_the_users_is_lost(desk):
    job = job_writing(desk, ['{"loss": 2}', '{"loss": 1}'], fetch="fetched")
    desk.finish(job, results=None)
    desk.fetch()
    (desk.runs / "results.csv").write_text("mine")
    desk.apply(job, check=True)
    assert (desk.runs / "results.csv").read_text() == "mine"
    desk.apply(job)
    assert [desk.needs_fetch, desk.fetch().changed] == [True, True]
    assert [row["n"] for row in rows(desk.path / "fetched")] == ["1", "0"]
    desk.apply(job)
    assert [desk.changed, desk.needs_fetch, desk.fetch().changed] == [False] * 3

    (desk.path / "fetched/results.csv").write_text("edited")
    desk.apply({**job, "results": "m.json"})
    desk.fetch()
    assert [row["n"] for row in rows(desk.path / "fetched")] == ["0", "1"]
    desk.apply({**job, "results": None})
    desk.fetch()
    left = {
        file.name: file.read_text() for file in desk.path.glob("*/results.csv*") if file.parent == desk.runs
    }
    assert left == {"results.csv.earlier-1": "mine"}
    assert [file.read_text() for file in desk.path.glob("fetched/results.csv*")] == ["edited"]


@pytest.mark.parametrize(
    ("results", "phrase"),
    [
        ({"minimize": "loss"}, "results.file is missing"),
        ({**LOSS, "maximize": "a"}, "both"),
        ({"file": "m.json", "minimise": "a"}, "Did you mean minimize"),
        ("../m.json", "one path in a point's folder"),
        ("m.csv", "only JSON"),
    ],
)
def test_a_mistake_is_named(desk, results, phrase):
    with pytest.raises(Refusal, match=phrase):
        desk.plan({"command": ["true"], "results": results})
