"""Fit a polynomial by gradient descent."""

import argparse
import json
from pathlib import Path

import numpy as np
from model import error, features
from tqdm import trange

parser = argparse.ArgumentParser()
parser.add_argument("--data", required=True)
parser.add_argument("--rate", type=float, required=True)
parser.add_argument("--degree", type=int, required=True)
arguments = parser.parse_args()

data = np.load(arguments.data)
x, y = data["train"]
inputs, weights = features(x, arguments.degree), np.zeros(arguments.degree + 1)
for _ in trange(200):
    weights -= arguments.rate * inputs.T @ (inputs @ weights - y) / len(y)

np.save("weights.npy", weights)
metrics = {"loss": error(weights, *data["validation"]), "train": {"loss": error(weights, x, y)}}
Path("metrics.json").write_text(json.dumps(metrics))
