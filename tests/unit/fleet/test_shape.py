"""Every subject has the shape that docs/development.md describes."""

import importlib
import inspect
import re

import pytest
import yaml

from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.registry import SUBJECTS
from tests.lab.layout import REPOSITORY

PLUGINS = REPOSITORY / "plugins"
SHARED = (
    "module_utils/_host",
    "module_utils/_firewall",
    "plugin_utils/_fleet",
    "plugin_utils/_reports",
    "module_utils/_survey",
    "plugin_utils/_diagnosis",
)
each_subject = pytest.mark.parametrize("name", SUBJECTS)


def subject(name):
    return importlib.import_module(
        f"ansible_collections.meshfleet.compute.plugins.plugin_utils._{name}.subject"
    ).SUBJECT


def imported_subjects(file):
    """As (subject, what follows it on the line)."""
    lines = re.findall(r"^\s*from (\S*\.)_(\w+)(.*)", file.read_text(), re.MULTILINE)
    return {(package, rest) for _, package, rest in lines if package in SUBJECTS}


def tasks(name):
    found = [
        task
        for file in REPOSITORY.glob(f"roles/{SUBJECTS[name].role}/tasks/*")
        for task in yaml.safe_load(file.read_text())
    ]
    for task in found:
        found += task.get("block", [])
    return found


@each_subject
def test_it_has_the_same_files(name):
    on_host = [f"module_utils/_{name}/{file}.py" for file in ("contract", "stages")]
    planning = [f"plugin_utils/_{name}/{file}.py" for file in ("settings", "steps", "report", "subject")]
    for path in (*on_host, *planning, f"action/_{name}.py", f"modules/_{name}.py"):
        assert (PLUGINS / path).is_file()
    role = REPOSITORY / "roles" / SUBJECTS[name].role
    entries = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    assert (
        {"main", "validate", "apply", "status"}
        <= entries.keys()
        <= {file.stem for file in role.glob("tasks/*")}
    )


@each_subject
def test_its_role_takes_only_known_steps_and_stages_and_every_step(name):
    ours = [(task, task[key]) for task in tasks(name) for key in task if key == f"meshfleet.compute._{name}"]
    assert {arguments["stage"] for _, arguments in ours if "stage" in arguments} <= set(
        subject(name).stage_names
    )
    steps = {arguments["step"]: task.get("run_once") for task, arguments in ours if "step" in arguments}
    functions = inspect.getmembers(subject(name).steps, inspect.isfunction)
    public = [
        step for step, one in functions if one.__module__.endswith(".steps") and not step.startswith("_")
    ]
    assert steps == dict.fromkeys(public, True)


@each_subject
def test_its_role_is_an_outline(name):
    assert not re.search("set_fact|hostvars", str(tasks(name)))


@each_subject
def test_it_uses_only_what_another_subject_publishes(name):
    files = [
        file for side in ("module_utils", "plugin_utils") for file in PLUGINS.glob(f"{side}/_{name}/**/*.py")
    ]
    others = {rest for file in files for package, rest in imported_subjects(file) if package != name}
    assert all("published" in rest for rest in others)


@each_subject
def test_a_diagnosis_reads_its_status(name):
    imports = yaml.safe_load((REPOSITORY / "playbooks/diagnose.yml").read_text())
    entries = [(one["vars"].get("__role"), one["vars"].get("__entry")) for one in imports if "vars" in one]
    assert (SUBJECTS[name].role, "status") in entries


def test_shared_code_imports_no_subject():
    files = [file for folder in SHARED for file in (PLUGINS / folder).glob("*.py")]
    assert files
    assert [file.name for file in files if imported_subjects(file)] == []


def test_there_are_few_modules_and_actions_and_the_internal_ones_say_so():
    assert len(list(PLUGINS.glob("modules/*.py"))) <= 28
    assert len(list(PLUGINS.glob("action/*.py"))) <= 9
    for file in PLUGINS.glob("modules/*.py"):
        assert ("short_description: Internal." in file.read_text()) == file.name.startswith("_")
