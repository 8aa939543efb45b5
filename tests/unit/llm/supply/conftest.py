import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import partial, peers
from tests.lab.hub import Hub
from tests.unit.llm.supply.fleet import PIECE_BYTES, Fleet, write_model


@pytest.fixture(autouse=True)
def _small_and_quick(monkeypatch):
    monkeypatch.setattr(partial, "PIECE_BYTES", PIECE_BYTES)
    monkeypatch.setattr(peers, "HOLD_SECONDS", 0.02)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "published")


@pytest.fixture
def hub(model):
    with Hub(("127.0.0.1", 0), token="secret") as server:
        server.storage_url = server.url.replace("127.0.0.1", "localhost")
        server.publish("lab/tiny", model)
        yield server.start()
        server.shutdown()


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    made = Fleet(tmp_path / "fleet", monkeypatch)
    yield made
    made.close()
