"""Which GPUs a node offers, where it is not all of them."""

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._compute.contract import Accelerator
from ansible_collections.meshfleet.compute.plugins.module_utils._ray import gpus
from ansible_collections.meshfleet.compute.plugins.module_utils._ray.node import Gpus
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.variables import Variables
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from ansible_collections.meshfleet.compute.plugins.plugin_utils._ray import settings
from tests.unit.ray.fleets import APU, GIB, RTX, host, node, planned

RADEON = Accelerator("amd", "Radeon", GIB, False, GIB)


def offered(found, environment, **more):
    chosen = settings.chosen_gpus(Variables("ray", {"environment": environment}))
    return node(planned(head=host(1, gpus=found, chosen_gpus=chosen, **more)), "head").gpus


@pytest.mark.parametrize(
    ("found", "environment", "expected"),
    [
        ([RADEON] * 4, {gpus.HIP: "2, 3"}, Gpus(2, "amd", False)),
        ([RADEON] * 4, {gpus.CUDA: "1"}, Gpus(1, "amd", False)),
        ([RADEON] * 2, {gpus.HIP: "0,1,2"}, Gpus(2, "amd", False)),
        ([APU, RADEON, RADEON], {}, Gpus(2, "amd", False, [1, 2])),
        ([RADEON, RADEON, APU], {}, Gpus(2, "amd", False)),
        ([RTX, RTX, APU], {gpus.CUDA: "GPU-8f3a-11", gpus.HIP: ""}, Gpus(1, "nvidia", False)),
        ([RTX], {gpus.CUDA: "-1"}, Gpus(0, "nvidia", False)),
    ],
)
def test_a_node_offers_the_chosen_gpus_or_else_the_discrete_ones(found, environment, expected):
    assert offered(found, environment) == expected


def test_more_gpus_than_are_chosen_are_refused():
    with pytest.raises(Refusal, match="ray_num_gpus is 3, but ray_environment chooses 2"):
        offered([RADEON] * 4, {gpus.HIP: "2,3"}, num_gpus=3)


@pytest.mark.parametrize("assigned", [gpus.HIP, gpus.CUDA])
def test_only_the_variable_that_ray_assigns_is_set(monkeypatch, assigned):
    monkeypatch.setattr(gpus, "ASK_RAY", f"print('{assigned}')")
    both = {gpus.HIP: "2, 3", gpus.CUDA: "0"}
    assert gpus.with_offered(Gpus(2, "amd", False), both) == {assigned: "2,3"}
    assert gpus.with_offered(Gpus(2, "amd", False, [1, 2]), {}) == {assigned: "1,2"}
    assert gpus.with_offered(Gpus(1, "nvidia", False), both) == both
