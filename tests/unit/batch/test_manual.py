"""The manual's jobs are ones that the readers accept, and its table has every key."""

import re

import pytest
import yaml

from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import sweep_job
from tests.lab.layout import REPOSITORY
from tests.support import markdown
from tests.support.guide import FILE_NAME
from tests.unit.batch.desk import CASES

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md"), REPOSITORY / "roles/batch/README.md"]
# What a few keys on their own are added to.
PLAIN_JOB = {"name": "job", "directory": "runs/job", "command": ["true"]}
HOSTS = ["desk", "desktop", "laptop", "server", "cori"]
TOAST = (CASES / "toast-satellite.toml").read_text()
# The reader's own files, which the pages only name.
NOT_SHOWN = {
    "vision/configs/model/default.yaml": "lr: 1\n",
    "vision/configs/data/default.yaml": "batch_size: 1\n",
    "work/pipe.ini": (CASES / "pipe.ini").read_text(),
    "toast/examples/config.toml": TOAST.replace("systems.site", "systems.nersc-cori-knl").replace(
        "satellite.one", "satellite.tiny"
    ),
}


def jobs_in(found):
    if isinstance(found, list):
        return [job for play in found for role in play.get("roles", ()) for job in jobs_in(role)]
    if not isinstance(found, dict):
        return []
    if "batch_jobs" in found:
        return found["batch_jobs"]
    return [{**PLAIN_JOB, **found}] if found.keys() <= set(sweep_job.KEYS) else []


def examples(page):
    """Each with its line, and the files that the page has shown by then."""
    files = {}
    for block in markdown.blocks(page.read_text()):
        text = block.text
        if named := FILE_NAME.match(text):
            text = files[named[1]] = files[named[1]] + text if named[2] else text
        if block.language == "yaml" and (jobs := jobs_in(yaml.safe_load(text))):
            yield pytest.param(jobs, dict(files), id=f"{page.name}:{block.line}")


@pytest.mark.parametrize(("jobs", "files"), [one for page in sorted(PAGES) for one in examples(page)])
def test_a_job_is_accepted(jobs, files, desk, monkeypatch):
    monkeypatch.setenv("HOME", str(desk.path))
    for name, text in NOT_SHOWN.items():
        desk.write(name, text)
    for name, text in files.items():
        desk.write(name.removeprefix("~/") if name.startswith("~/") else f"work/{name}", text)
    desk.site = {"hosts": HOSTS, "inventory": HOSTS, "search": [desk.path / "work"]}
    assert desk.plan(*jobs).jobs


def test_the_table_has_every_key_of_a_job():
    page = (REPOSITORY / "docs/reference/batch.md").read_text()
    table = page[page.index("## Keys") : page.index("### Paths")]
    assert sorted(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == sorted(sweep_job.KEYS)
