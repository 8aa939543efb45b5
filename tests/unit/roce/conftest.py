import time
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._roce import layout
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import MeshPlan
from tests.unit.roce.fabrics import RING, facts_for, plan_run, surveys_for
from tests.unit.roce.recorded_spark import RecordedSpark


@pytest.fixture
def spark(tmp_path, monkeypatch):
    """Host a of an addressed ring of four, as it is after a boot. Waiting takes no time."""
    clock = [time.time()]
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.append(clock.pop() + seconds))
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(time, "time", lambda: clock[0])
    made = RecordedSpark(tmp_path, facts_for(RING)["a"]["ports"])
    made.host.path(layout.STATE).mkdir(parents=True)
    return made


@pytest.fixture
def wanted():
    return plan_run(surveys_for(RING, addressed=True)).desired["a"]


@pytest.fixture
def stages(spark, wanted):
    """Runs stages of the module on the spark, and returns what they changed."""

    def run(*names, remote_users=()):
        desired, context = replace(wanted, remote_users=list(remote_users)), spark.context()
        leaving = replace(desired, addresses={}, mesh=MeshPlan())
        for name in names:
            spark.call(name, leaving if name == "remove" else desired, context)
        return [diff["before_header"] for diff in context.changes.diffs]

    return run
