"""The manual's inventories pass the roles' real checks, which site.yml makes before it reaches any host."""

import pytest
import yaml

from tests.lab.layout import REPOSITORY
from tests.support import markdown
from tests.support.guide import FILE_NAME
from tests.unit.controller import ansible


@pytest.fixture
def sparks(tmp_path):
    """The folder of inventory files that the reader of the Sparks' guide ends with."""
    (tmp_path / "inventory").mkdir()
    for block in markdown.blocks((REPOSITORY / "docs/sparks-and-a-model.md").read_text()):
        if named := FILE_NAME.match(block.text):
            (tmp_path / named[1]).write_text(block.text)
    return tmp_path / "inventory"


def site(inventory):
    ssh = inventory.with_name("ssh")
    # The status with which ssh says that it could not connect.
    ssh.write_text("#!/bin/sh\nexit 255\n")
    ssh.chmod(0o755)
    arguments = [f"--inventory={inventory}", "meshfleet.compute.site"]
    return ansible(inventory.parent, "playbook", *arguments, ANSIBLE_SSH_EXECUTABLE=str(ssh))


def test_the_sparks_guide_is_stopped_only_by_its_absent_hosts(sparks):
    assert site(sparks).failed("[spark1]: UNREACHABLE", "[spark2]: UNREACHABLE").status == 4


def test_a_mistake_in_it_would_be_refused(sparks):
    models = sparks / "models.yml"
    models.write_text(models.read_text().replace("idle_unload", "idle_unlaod"))
    assert "UNREACHABLE" not in site(sparks).failed("idle_unlaod").text


def test_it_is_the_example_inventory(sparks):
    groups = {}
    for file in sparks.iterdir():
        groups |= yaml.safe_load(file.read_text())
    assert groups == yaml.safe_load((REPOSITORY / "inventories/spark-models/hosts.yml").read_text())
