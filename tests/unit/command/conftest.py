from tests.unit.batch.conftest import desk  # noqa: F401 (a fixture)
