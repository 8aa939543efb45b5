"""Four seconds of white noise for H1 and L1, in GWOSC's layout."""

from pathlib import Path

import h5py
import numpy as np

Path("data").mkdir(exist_ok=True)
for n, ifo in enumerate(("H1", "L1")):
    with h5py.File(f"data/{ifo}.hdf5", "w") as f:
        f["meta/GPSstart"], f["meta/Duration"] = 1126259460, 4
        f["strain/Strain"] = np.random.default_rng(n).normal(0, 1e-21, 4 * 1024)
