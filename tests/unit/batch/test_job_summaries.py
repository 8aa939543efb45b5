"""What status.yml learns of a host's jobs."""

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import job_summaries, table
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.contract import Python, Scope, Summary
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import report


def test_a_defined_job_is_listed_once_and_a_damaged_one_is_a_problem(desk):
    desk.apply(*(desk.counting(name=name, directory=str(desk.path / name)) for name in "abc"))
    (desk.path / "link").symlink_to(desk.path / "b")
    desk.write("c/.meshfleet/job.json", "{")
    jobs = job_summaries.within(Scope([str(desk.path / "link")], []))
    found = report.status({"desk": Summary(Python("", "", ""), jobs, {})}, {})
    assert [(job["name"], job["state"]) for job in found.items] == [
        ("b", "staged"),
        ("a", "staged"),
        ("c", "unknown"),
    ]
    assert ["is damaged" in problem.cause for problem in found.problems] == [True]
    assert [job.name for job in job_summaries.within(Scope([], ["a"]))] == ["a"]


def test_the_sample_is_bounded_and_has_the_best_and_the_whole_range(desk, monkeypatch):
    desk.apply(desk.counting(sweep={"n": list(range(60))}, results={"file": "out", "minimize": "loss"}))
    for number in range(60):
        desk.write(f"{desk.runs}/n={number}/out", f'{{"loss": {number or "-Infinity"}}}')
        desk.write(f"{desk.runs}/n={number}/.meshfleet-exit-0", "")
    monkeypatch.setattr(table, "SAMPLED", 10)
    sample = job_summaries.within(Scope([], []))[0].ranking.sample
    assert [point["score"] for point in sample["points"]] == [None, 1, 2, 3, 4, 5, 16, 27, 38, 49]
    assert sample["ranked"] == 60
