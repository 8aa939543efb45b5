import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import shell
from tests.unit.batch.desk import Desk


@pytest.fixture
def desk(tmp_path, tmp_path_factory, monkeypatch):
    # Each test is a host of its own, and installs nothing at this machine's boot.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("MESHFLEET_START_AT_BOOT", "no")
    # A module's process ends with its call, and this cache with it. It would hold another test's HOME.
    shell._environment_after.cache_clear()
    yield Desk(tmp_path)
    # A point that a failed test left waiting would hold up every later sized job.
    (tmp_path / "gate").touch()
