"""The end of docs/first-fleet.md. The scenario `ray` installs from a git URL."""

from tests.integration.install_steps import build_tarball
from tests.lab.layout import REPOSITORY
from tests.support.guide import Guide


def test_the_tarball_makes_a_fleet_of_the_controller(terminal, tmp_path):
    build_tarball(tmp_path)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(f"ray_wheelhouse: {REPOSITORY}/.venv/wheelhouse\n")
    terminal.run("export ANSIBLE_HOME=~/.ansible").succeeded()
    guide = Guide("docs/first-fleet.md", {"": terminal}, varying=(r"\d+ / \d+", r"[\d.]+ GiB"))
    guide.skip(until="Without a clone")
    guide.follow()
    assert not (tmp_path / ".local/share/meshfleet").exists()
