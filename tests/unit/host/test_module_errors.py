"""Whatever goes wrong in a module, its reply has the cause."""

import json

import pytest
from ansible.module_utils.testing import patch_module_args

from ansible_collections.meshfleet.compute.plugins.module_utils._host import entry
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.remote import StageFailed


def fill_the_disk():
    with open("/dev/full", "w") as file:  # noqa: PTH123
        file.write("result")


@pytest.mark.parametrize(
    ("fault", "cause"), [(fill_the_disk, "No space left on device"), (lambda: {}["key"], "KeyError: 'key'")]
)
def test_an_unexpected_error_names_its_cause(capsys, fault, cause):
    with patch_module_args({}), pytest.raises(SystemExit):
        entry.observe({}, lambda *_: fault())
    message = str(StageFailed(json.loads(capsys.readouterr().out)))
    assert cause in message
