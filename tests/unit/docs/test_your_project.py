"""The guide's first sweep, through the real playbook. The drill `guides` follows the rest."""

from tests.integration.steps import plain_environment
from tests.support.guide import Guide, reader_terminal


def test_the_first_sweep_prints_what_the_guide_shows(tmp_path):
    shells = {"": reader_terminal(tmp_path, plain_environment())}
    guide = Guide("docs/your-project.md", shells, replace={"/home/pat": str(tmp_path)})
    # The reader has the command already, and needs no second path to it.
    assert "Installed the command" not in guide.follow(until="meshfleet logs").text
    guide.follow(until="Change something")
