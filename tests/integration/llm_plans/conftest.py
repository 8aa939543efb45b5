import pytest

from tests.lab import llama_server


@pytest.fixture(scope="session")
def workers():
    with llama_server.worker() as one, llama_server.worker() as other:
        yield {"one": one, "other": other}
