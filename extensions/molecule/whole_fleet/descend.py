"""Gradient descent with momentum on a noisy bowl: descend.py RATE MOMENTUM STEPS."""

import json
import random
import sys
from pathlib import Path

rate, momentum, steps = map(float, sys.argv[1:])
noise, place, speed, losses = random.Random(0), 3.0, 0.0, []
for _ in range(int(steps)):
    speed = momentum * speed - rate * (2 * place + noise.gauss(0, 1))
    place += speed
    losses.append(place**2)
Path("metrics.json").write_text(json.dumps({"loss": round(sum(losses[-20:]) / 20, 5)}))
