import pytest

from tests.integration.steps import plain_environment
from tests.lab import machines
from tests.support.guide import reader_terminal


@pytest.fixture
def boot():
    """Boots bare hosts, which last until the test ends."""
    booted = []

    def create(*names):
        booted.extend(names)
        machines.create(names)

    yield create
    machines.destroy(booted)


@pytest.fixture
def terminal(tmp_path):
    """The reader's, at home in `tmp_path`."""
    return reader_terminal(tmp_path, plain_environment())
