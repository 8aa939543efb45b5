"""A real Hydra project on the Slurm site."""

import pytest

from tests.integration.hydra_steps import sweep_hydra
from tests.integration.steps import Fleet


@pytest.mark.parametrize("scheduler", ["local", "slurm"])
def test_each_point_trains_on_its_own_values(scheduler):
    sweep_hydra(Fleet("batch"), "login", scheduler, setup=["module load python"])
