import json

from ansible_collections.meshfleet.compute.plugins.module_utils._host import previous
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes


def test_it_is_stored_as_the_first_release_stored_rays_and_is_kept_secret(tmp_path):
    token, file = tmp_path / "token", tmp_path / "previous.json"
    token.write_text("hunter2")
    changes = Changes(check_mode=False, state=tmp_path / "state")
    previous.save(changes, file, {"address": "a"}, [token, tmp_path / "missing"])
    stored = {"version": 1, "node": {"address": "a"}, "files": {str(token): "hunter2"}}
    assert json.loads(file.read_text()) == stored
    assert (previous.node(file), previous.files(file)) == ({"address": "a"}, {token: "hunter2"})
    assert file.stat().st_mode & 0o777 == 0o600
    assert "hunter2" not in str(changes.diffs)
