"""Both ways to install, each as a second controller that has only the inventory."""

import tarfile

import pytest

from tests.integration.install_steps import Installed, build_tarball, make_repository
from tests.integration.steps import on


@pytest.fixture(scope="module", params=[build_tarball, make_repository])
def installed(request, tmp_path_factory):
    source = request.param(tmp_path_factory.mktemp("source"))
    return Installed(tmp_path_factory.mktemp("controller")).install(source)


def test_it_changes_nothing_in_the_lab_fleet_until_there_is_drift(installed):
    assert not installed.play("ray", "site", "-e", "tailscale_auth_key=").succeeded().changed
    on("server", "sudo systemctl disable meshfleet-ray")
    assert installed.play("ray", "site").succeeded().changed == {"server"}


def test_it_runs_the_local_fleet_from_one_line(installed):
    installed.play_locally("site").succeeded().says("localhost alive 127.0.0.1")
    installed.meshfleet("-ilocal.yml", "-e@lab.json", "top").succeeded().says("localhost up")
    installed.play_locally("status").succeeded()
    assert "localhost" in (installed.folder / "meshfleet-output/status.html").read_text()
    installed.play_locally("teardown").succeeded()
    assert not (installed.folder / "home").exists()


def test_the_tarball_holds_the_product_alone(tmp_path):
    with tarfile.open(build_tarball(tmp_path)) as tarball:
        names = tarball.getnames()
    assert {name.partition("/")[0] for name in names} == {
        *"MANIFEST.json FILES.json README.md CHANGELOG.md LICENSE".split(),
        *"requirements.txt requirements-local.txt".split(),
        *"bin changelogs docs examples inventories meta playbooks plugins roles".split(),
    }
    assert [name for name in names if "__pycache__" in name or "/." in name] == [
        "examples/project/.gitignore"
    ]
    assert [name for name in names if name.startswith("changelogs/")] == ["changelogs/changelog.yaml"]
    # Galaxy refuses a role without one.
    roles = [name for name in names if name.startswith("roles/") and name.count("/") == 1]
    assert {f"{role}/README.md" for role in roles} <= set(names)
