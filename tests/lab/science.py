"""ringdown and TOAST, for the drills. Each has a Python of its own, which the lab's hosts can run."""

import functools

from .shell import run

# By its folder in PROGRAMS: the Python from conda-forge, and the program from pip.
ENVIRONMENTS = {
    "ringdown": ("python=3.12", "ringdown==1.1.0"),
    # It uses np.int. mpi4py's wheel takes the site's own MPI.
    "toast": ("python=3.9", "toast==2.3.14 numpy<1.24 mpi4py>=4.1"),
}


def build_environment(python, requirements, folder):
    run("micromamba", "create", "--yes", "--prefix", folder / "env", "--channel=conda-forge", python, "pip")
    run(folder / "env/bin/python", "-m", "pip", "install", *requirements.split())


# By its folder in PROGRAMS: the function that fills that folder, then what the build depends on.
BUILDS = {
    name: (functools.partial(build_environment, *packages), *packages)
    for name, packages in ENVIRONMENTS.items()
}
