import json

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.access import Access
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.service import Service


class Recorder:
    """A supervisor that notes what its service read at each start."""

    name, log_hint = "demo.service", "its log"

    def __init__(self, file):
        self.file, self.running, self.starts = file, False, []

    def is_active(self):
        return self.running

    def ensure_running(self, _):
        if not self.running:
            self.running = True
            self.starts.append(self.file.read_bytes())

    def ensure_stopped(self, _):
        self.running = False


@pytest.fixture
def key(tmp_path):
    return tmp_path / "key"


@pytest.fixture
def service(tmp_path, key):
    changes = Changes(check_mode=False, state=tmp_path / "state")
    made = Service(changes, Recorder(key), tmp_path / "previous.json", {key: Access(0o600)})
    made.start({key: b"hunter2"})
    return made


def test_what_is_saved_has_the_first_releases_format_and_is_kept_secret(service, key, tmp_path):
    service.save({"address": "a"}, [key, tmp_path / "missing"])
    stored = {"version": 1, "node": {"address": "a"}, "files": {str(key): "hunter2"}}
    assert json.loads(service.previous_file.read_text()) == stored
    assert service.previous_file.stat().st_mode & 0o777 == 0o600
    service.stop()
    service.start({key: b"new"})
    service.roll_back()
    assert service.supervisor.starts == [b"hunter2", b"new", b"hunter2"]
    assert key.stat().st_mode & 0o777 == 0o600
    assert service.previous() is None
    assert "hunter2" not in str(service.changes.diffs)


def test_no_file_changes_under_a_running_service(service, key):
    with pytest.raises(Problem, match="needs a restart"):
        service.start({key: b"new"})
    assert key.read_bytes() == b"hunter2"


def test_a_replacement_that_does_not_come_up_goes_back_byte_for_byte(service, key):
    program = bytes(range(256))
    service.replace({key: program}, is_up=lambda: True)
    service.replace({key: program}, is_up=lambda: False)
    with pytest.raises(Problem, match="It runs as before"):
        service.replace({key: b"broken"}, is_up=lambda: False)
    assert service.supervisor.starts == [b"hunter2", program, b"broken", program]


def test_a_first_install_that_does_not_come_up_fails_every_run_until_it_does(service, key):
    files = {key: b"hunter2", key.with_name("unit"): "new"}
    for _ in range(2):
        with pytest.raises(Problem, match="did not come up"):
            service.replace(files, is_up=lambda: False)
    service.replace(files, is_up=lambda: True)
    assert service.previous() is None
