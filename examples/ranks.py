"""Each MPI rank says where it is, and rank 0 writes that to ranks.json. It needs mpi4py."""

import argparse
import json
import os
from pathlib import Path

from mpi4py import MPI

parser = argparse.ArgumentParser(fromfile_prefix_chars="@")
parser.add_argument("--group-size", type=int, required=True)
parser.add_argument("--label", required=True)
parser.add_argument("--verbose", action="store_true")
arguments = parser.parse_args()

world = MPI.COMM_WORLD
group = world.Split(world.rank // arguments.group_size)
place = {"host": MPI.Get_processor_name(), "group": group.size, "threads": os.environ["OMP_NUM_THREADS"]}
places = world.gather(place)
if world.rank == 0:
    Path("ranks.json").write_text(json.dumps({"ranks": places, **vars(arguments)}) + "\n")
