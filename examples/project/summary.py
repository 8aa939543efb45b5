"""Try the best fit on the data that no fit has seen."""

import json
from pathlib import Path

import numpy as np
from model import error

losses = {
    file.parent: json.loads(file.read_text())["loss"] for file in Path("needs/train").glob("*/metrics.json")
}
best = min(losses, key=losses.get)
test_loss = error(np.load(best / "weights.npy"), *np.load("needs/prepare/run/data.npz")["test"])
Path("summary.json").write_text(json.dumps({"best": best.name, "fits": len(losses), "test_loss": test_loss}))
