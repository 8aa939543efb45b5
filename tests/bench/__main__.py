"""The benchmarks. They run in the lab, since Ray must have no route out: `make bench`.

Names on the command line choose among them.
"""

import json
import sys

from tests.bench import batch, fleet, model, projects, repeated, reports, serving
from tests.bench.measure import table
from tests.lab.layout import REPOSITORY

BENCHMARKS = {
    "converged": fleet.converged,
    "local": fleet.local,
    "bare": fleet.bare,
    "facts": fleet.facts,
    "scale": fleet.scale,
    "fabric": repeated.fabric,
    "served": repeated.served,
    "status": repeated.status,
    "unchanged": repeated.unchanged,
    "staging": batch.staging,
    "links": batch.linked_files,
    "points": batch.trivial_points,
    "edit": projects.after_an_edit,
    "ranked": projects.ranked_points,
    "jobs": reports.many_jobs,
    "sweep": reports.many_points,
    "layers": model.planning,
    "tokens": model.tokens,
    "address": serving.address,
    "weights": serving.weights,
}
OUTPUT = REPOSITORY / "meshfleet-output/bench.json"


def main(names):
    OUTPUT.parent.mkdir(exist_ok=True)
    figures = []
    for name in names or BENCHMARKS:
        print(f"bench: measuring {name}", flush=True)
        figures += BENCHMARKS[name]()
        # A whole run is long, so one that is interrupted keeps what it has measured.
        rows = [vars(figure) | {"met": figure.met} for figure in figures]
        OUTPUT.write_text(json.dumps(rows, indent=2) + "\n")
    print(table(figures))
    return not all(figure.met for figure in figures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
