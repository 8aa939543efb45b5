"""Each host in this folder came from a diagnosis, by way of `python -m tests.record_host`."""

import pytest

from tests.unit.recorded import checks
from tests.unit.recorded.replay import NAMES, RecordedHost


@pytest.mark.parametrize("name", NAMES)
def test_it_reads_as_the_real_host_did(name, tmp_path):
    recorded = RecordedHost.named(name, tmp_path)
    checks.check_hardware(recorded)
    checks.check_ports(recorded)


def test_no_path_of_an_archive_leads_out_of_the_folder(tmp_path):
    paths = {
        "files": {"/../file": "a", "/link/file": "b"},
        "folders": ["../folder"],
        "links": {"/link": "/../.."},
    }
    RecordedHost({"calls": [], "commands": [], **paths}, tmp_path / "root")
    assert [path.name for path in tmp_path.iterdir()] == ["root"]
    assert (tmp_path / "root/file").read_text() == "a"
