"""The guide's first sweep, through the real playbook. The drill `guides` follows the rest."""

from tests.integration.steps import plain_environment
from tests.support.guide import Guide, reader_terminal


def test_the_first_sweep_prints_what_the_guide_shows(tmp_path):
    shells = {"": reader_terminal(tmp_path, plain_environment())}
    Guide("docs/your-project.md", shells, replace={"/home/pat": str(tmp_path)}).follow(
        until="Change something"
    )
