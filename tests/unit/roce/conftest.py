import time

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._roce import layout, node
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
    return plan_run(surveys_for(RING, addressed=True))["hosts"]["a"]


@pytest.fixture
def stages(spark, wanted):
    """Runs stages of the module on the spark, and returns what they changed."""

    def run(*names, busy=(), check_mode=False):
        changes = node.Changes(check_mode=check_mode, state=spark.host.path("/var/lib/meshfleet"))
        for name in names:
            node.run(spark.host, changes, name, wanted, busy=list(busy))
        return [diff["before_header"] for diff in changes.diffs]

    return run
