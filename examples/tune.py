"""Ray Tune with checkpoints in the fleet's shared folder. If it is stopped, run it again and it resumes.

meshfleet-run tune.py [SECONDS_A_STEP]
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from ray import tune

STEPS = 6


def train(config: dict[str, float]) -> None:
    state = {"step": 0, "x": 0.0}
    if checkpoint := tune.get_checkpoint():
        with checkpoint.as_directory() as folder:
            state = json.loads(Path(folder, "state.json").read_text())
    while state["step"] < STEPS:
        time.sleep(config["seconds"])
        state = {"step": state["step"] + 1, "x": state["x"] + config["rate"] * (3 - state["x"])}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "state.json").write_text(json.dumps(state))
            metrics = {"loss": (3 - state["x"]) ** 2, "step": state["step"]}
            tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder))


shared = os.environ["MESHFLEET_SHARED"]
if tune.Tuner.can_restore(f"{shared}/example"):
    tuner = tune.Tuner.restore(f"{shared}/example", train, resume_errored=True)
else:
    space = {"rate": tune.grid_search([0.1, 0.5]), "seconds": float(sys.argv[1]) if sys.argv[1:] else 0}
    tuner = tune.Tuner(train, param_space=space, run_config=tune.RunConfig("example", storage_path=shared))
best = tuner.fit().get_best_result("loss", "min")
print(f"Best rate: {best.config['rate']}, after {best.metrics['step']} steps, in {best.checkpoint.path}")
