from datetime import datetime

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.contract import (
    Failure,
    JobSummary,
    Progress,
    Python,
    Summary,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import report
from ansible_collections.meshfleet.compute.plugins.plugin_utils._reports import page

MARKUP = '"><script>alert(1)</script>'


def summary(progress, name="fit"):
    job = JobSummary(name, "local", 41, None, "", "finished", None, "desk:fit", progress)
    return Summary(Python("python3", "/home/pat", ""), [job], {})


def test_points_that_failed_alike_are_one_problem_and_hide_no_other():
    words = ["no data"] * 30 + [f"diverged at {n}" for n in range(11)]
    failures = [Failure(f"n={n}", "failed", 2, "desk", "run.log", [line]) for n, line in enumerate(words)]
    progress = Progress("/runs", staged=True, points=41, failed=41, failures=failures)
    found = report.status({"desk": summary(progress)}, {})
    alike, other, *_, rest = (problem.cause for problem in found.problems)
    assert alike == "fit: n=0 and 29 more failed with exit code 2.\n    | no data"
    assert other == "fit: n=30 failed with exit code 2.\n    | diverged at 0"
    assert rest == "fit: 2 more points failed."


def test_a_job_that_is_not_staged_has_its_planned_points_and_no_counts():
    (item,) = report.status({"desk": summary(Progress("/runs"))}, {}).items
    assert (item["state"], item["points"], item["staged"], item["active"]) == ("not staged", 41, False, False)
    assert item.keys().isdisjoint(report.COUNTS)


def test_on_the_page_users_text_stays_text_and_a_sleeping_host_is_a_problem():
    progress = Progress("/runs", staged=True, points=41, done=41)
    found = report.status({"desk": summary(progress, MARKUP)}, {MARKUP: MARKUP})
    html = page.render([found], now=datetime.now())
    assert "<script" not in html
    assert html.index("1 problem<") < html.index("&lt;script&gt;") < html.index("41 of 41 done")


def test_tracebacks_that_differ_only_in_their_points_folder_are_one_problem():
    failures = [
        Failure(f"n={n}", "failed", 1, "desk", "run.log", [f'File "/ray/runs/task{n}/n={n}/fit.py", line 3'])
        for n in range(3)
    ]
    progress = Progress("/runs", staged=True, points=3, failed=3, failures=failures)
    (problem,) = report.status({"desk": summary(progress)}, {}).problems
    assert problem.cause == 'fit: n=0 and 2 more failed with exit code 1.\n    | File "fit.py", line 3'
    assert "`meshfleet logs fit n=0`" in problem.remedy
