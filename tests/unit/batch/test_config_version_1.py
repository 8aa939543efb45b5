"""A config that has not changed since version 1 staged it is no change."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import generated
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.points import expand
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.recipe import Recipe
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import plan
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.site import Site
from tests.unit.batch.desk import CASES

RECORDED = json.loads((CASES / "configs-version-1.json").read_text())["cases"]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["name"])
def test_an_old_point_matches(case):
    site = Site("desk", ["desk"], "/home/pat", False, [], [Path("/")], lambda _: case["text"].encode())
    definition = {"name": "job", "directory": "runs", **case["job"]}
    request = plan.plan([definition], site, output=Path("/"), overrides={}).jobs[0].request_with_version_1()
    job = replace(request.job, **vars(request.version_1))
    (config,) = job.generated.values()
    for point, recorded in zip(expand(job), case["points"]):
        recipe = Recipe(job, point)
        assert (recipe.argv, recipe.env, recipe.seed) == (recorded["argv"], recorded["env"], recorded["seed"])
        assert generated.fill(config, "meaning", point.values) == recorded["meaning"]
