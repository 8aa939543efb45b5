import pytest
from hypothesis import settings

from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import NOT_FOUND, Completed, Host

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def recorded_host(tmp_path):
    """A host made of files by absolute path, and of each program's answer."""

    def make(files=None, **programs):
        for name, text in (files or {}).items():
            path = tmp_path / name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return Host(lambda argv, **_: programs.get(argv[0].replace("-", "_"), Completed(NOT_FOUND)), tmp_path)

    return make
