"""The guides to batch jobs, and the example with which each page of their reference begins."""

import shutil

import pytest

from tests.integration.steps import on
from tests.lab.layout import MIRROR_URL, REPOSITORY, SITE
from tests.support.guide import Guide

LOCAL_PAGES = sorted(
    page.name for page in REPOSITORY.glob("docs/reference/batch*.md") if page.name != "batch-slurm.md"
)

# Of a job that may still run. `meshfleet jobs` has the column WAITING only while points wait.
PROGRESS = (r"(?<=RUNNING) (?=LEFT)", r"\w+ \d/6 .*(?= slurm)")


def set_up(terminal):
    """The reference takes these first lines of the guide for granted."""
    Guide("docs/your-project.md", {"": terminal}).follow(until="Run a sweep on this machine")


@pytest.mark.parametrize("page", LOCAL_PAGES)
def test_a_reference_page(page, terminal, tmp_path):
    set_up(terminal)
    Guide(f"docs/reference/{page}", {"": terminal}, replace={"/home/pat": str(tmp_path)}).follow()


def test_your_project(boot, terminal, tmp_path):
    page, on_the_fleet, words = "docs/your-project.md", "Run it on your fleet", {"desktop": "head"}
    Guide(page, {"": terminal}, replace={"/home/pat": str(tmp_path)}).follow(until=on_the_fleet)
    boot("head", "laptop")
    first_fleet = Guide("docs/first-fleet.md", {"": terminal}, replace=words)
    first_fleet.follow(until="ansible-playbook")
    shutil.copy(REPOSITORY / "extensions/molecule/shared/lab.yml", tmp_path / "fleet/inventory")
    terminal.run("ansible-playbook meshfleet.compute.site && cd ~/curve").succeeded()
    guide = Guide(page, {"": terminal}, replace=words)
    guide.skip(until=on_the_fleet)
    guide.follow()


def test_slurm(boot, terminal, tmp_path):
    boot(*SITE)
    words = {"partition: short": "partition: main", "/home/pat/pi": f"{tmp_path}/pi"}
    guide = Guide("docs/slurm.md", {"": terminal}, replace=words, varying=PROGRESS)
    guide.follow(until="Describe the job")
    (tmp_path / "pi/group_vars").mkdir()
    (tmp_path / "pi/group_vars/all.yml").write_text(f"batch_index_url: {MIRROR_URL}/pip/simple\n")
    guide.follow()
    assert on("login", "sed -sn 2p runs/pi/*/.meshfleet-started").count("node") == 6
    Guide("docs/reference/batch-slurm.md", {"": terminal}, replace=words).follow()
