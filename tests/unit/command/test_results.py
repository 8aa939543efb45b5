"""`meshfleet results`."""

import csv

from tests.unit.batch.desk import until
from tests.unit.command.program import meshfleet, refusal, report

SCRIPT = r"""
until [ -e "$DESK/gate" -o $1 != 24 ]; do sleep 0.02; done
case $1 in
  3) echo '{"loss": NaN}' ;;
  *) echo "{\"loss\": $(( ($1 - 7) ** 2 )).123456789, \"note\": \"\\u001b[2J\"}" ;;
esac > metrics.json
"""


def test_a_sweep_is_ranked_while_it_runs_and_as_in_its_table(desk):
    results = {"file": "metrics.json", "minimize": "loss"}
    job = desk.counting(SCRIPT, sweep={"n": list(range(25))}, results=results)
    desk.apply(job)
    assert meshfleet("results", "job") == "job: 0 of 25 points done\n"
    desk.apply({**job, "state": "submitted"})
    until(lambda: report("results", "job")["done"] == 24)
    lines = meshfleet("results", "job").splitlines()
    assert lines[0] == "job: 24 of 25 points done, by lowest loss"
    assert lines[2].split() == ["1", "n=7", "0.123457", "\\x1b[2J"]
    assert lines[-2:] == [
        "--all shows 4 more points.",
        "1 finished point came last. For n=3, metrics.json has no number as loss.",
    ]
    (desk.path / "gate").touch()
    desk.finish(job)
    rows = report("results", "job", "--all")["rows"]
    with (desk.runs / "results.csv").open() as table:
        assert [row["point"] for row in rows] == [row["point"] for row in csv.DictReader(table)]
    assert (rows[0]["parameters"], rows[0]["values"]["loss"]) == ({"n": 7}, 0.123456789)
    assert (rows[-1]["rank"], rows[-1]["values"]) == (None, {"loss": "NaN"})


def test_a_job_without_results_says_how_to_get_them(desk):
    desk.apply(desk.counting())
    assert "Add `results: {" in refusal("results", "job")
