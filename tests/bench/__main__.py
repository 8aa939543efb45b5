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
    figures = [figure for name in names or BENCHMARKS for figure in BENCHMARKS[name]()]
    print(table(figures))
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(json.dumps([vars(figure) | {"met": figure.met} for figure in figures], indent=2) + "\n")
    return not all(figure.met for figure in figures)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
