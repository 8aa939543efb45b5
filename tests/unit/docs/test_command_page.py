import re

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._command import main
from tests.lab.layout import REPOSITORY


@pytest.mark.parametrize("verb", main.VERBS)
def test_the_reference_has_each_verb_and_each_of_its_options(verb, capsys):
    page = (REPOSITORY / "docs/reference/command.md").read_text()
    (section,) = [part for part in page.split("\n## ") if verb in part.splitlines()[0].split()]
    with pytest.raises(SystemExit):
        main.parse([verb, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help", "--json"}
    assert [option for option in options if option not in section] == []
