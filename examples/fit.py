"""Fit a line to noisy points by gradient descent, and write the answer to result.json."""

import argparse
import json
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--rate", type=float, required=True)
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--config", type=Path)
arguments = parser.parse_args()
config = json.loads(arguments.config.read_text()) if arguments.config else {"data": {"noise": 0.1}}

generator = random.Random(arguments.seed)
points = [(x / 50, 3 * x / 50 + generator.gauss(0, config["data"]["noise"])) for x in range(50)]
slope = 0.0
for _ in range(40):
    slope -= arguments.rate * sum(2 * x * (slope * x - y) for x, y in points) / len(points)

Path("result.json").write_text(json.dumps({"slope": round(slope, 9)}) + "\n")
print(f"slope {slope:.3f}")
