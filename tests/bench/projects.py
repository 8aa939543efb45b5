"""A large project after one edit, and a large table of results, through the playbook."""

import time
from statistics import median

from tests.bench.batch import FOLDERS, ROUNDS, make_disk, play
from tests.bench.measure import Figure


def after_an_edit():
    """From the start of the playbook to that of the first point."""
    make_disk()
    projects = {count: next(FOLDERS) for count in (1, 2000)}
    for count, project in projects.items():
        for number in range(1, count):
            (project / f"src/{number % 50}").mkdir(parents=True, exist_ok=True)
            (project / f"src/{number % 50}/{number}.py").write_text(f"# Line of module {number}\n" * 200)
        project.mkdir(exist_ok=True)
    play("site")
    for scheduler in ("local", "ray"):
        runs = {count: next(FOLDERS) for count in projects}
        rounds = [
            [_first_point(projects[count], runs[count], scheduler) for count in projects]
            for _ in range(ROUNDS + 1)
        ]
        one, many = map(median, zip(*rounds[1:]))
        work = f"The first point of 2,000 files after one edit, on {scheduler}"
        yield Figure(work, "s", many, "one file", one)
        yield Figure("The same, beyond one file", "s", many - one, "the limit", 2, at_most=1)
    play("teardown")


def _first_point(project, runs, scheduler):
    (project / "main.sh").write_text(f"date +%s.%N # {time.time()}\n")
    job = {"project": str(project), "command": ["sh", "main.sh"], "sweep": {"n": {"stop": 4}}}
    seconds, _ = play(
        "batch", directory=str(runs), scheduler=scheduler, state="finished", on_change="redo", **job
    )
    began = time.time() - seconds
    return min(float(log.read_text()) for log in runs.glob("*/run.log")) - began


def ranked_points(few=10_000):
    """Staging, running and ranking, and then ranking again."""
    make_disk()
    found = {}
    for count in (few, 10 * few):
        job = {
            "directory": str(folder := next(FOLDERS)),
            "command": ["sh", "-c", """echo "{\\"loss\\": $0, \\"note\\": \\"text\\"}" > m.json""", "{seed}"],
            "sweep": {"rate": {"log_uniform": [1e-5, 1]}, "depth": {"stop": 10}},
            "samples": count // 10,
            "results": {"file": "m.json", "minimize": "loss"},
            "state": "finished",
        }
        found[count] = (*play("batch", **job), play("batch", **job)[0])
        assert (folder / "results.csv").read_text().count('"text"') == count
    kinds = (("the whole playbook", "s"), ("the largest process", "MB"), ("a second run", "s"))
    for (what, unit), large, small in zip(kinds, found[10 * few], found[few]):
        yield Figure(f"{10 * few:,} points with results, {what}", unit, large, f"{few:,}", small, at_most=12)
