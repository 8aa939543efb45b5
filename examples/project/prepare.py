"""Make noisy samples of a curve, in three sets."""

import numpy as np

random = np.random.default_rng(0)
x = random.uniform(-1, 1, (3, 200))
y = np.sin(3 * x) + random.normal(0, 0.1, x.shape)
np.savez("data.npz", train=(x[0], y[0]), validation=(x[1], y[1]), test=(x[2], y[2]))
