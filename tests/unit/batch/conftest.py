import pytest

from tests.unit.batch.desk import Desk


@pytest.fixture
def desk(tmp_path):
    yield Desk(tmp_path)
    # A point that a failed test left waiting would hold up every later sized job.
    (tmp_path / "gate").touch()
