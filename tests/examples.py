"""The examples in the collection's ansible-doc pages."""

import re

import yaml

from tests.lab.layout import REPOSITORY


def of_plugins(kind):
    pattern = re.compile(r'^EXAMPLES = r"""(.*?)"""', re.DOTALL | re.MULTILINE)
    files = sorted((REPOSITORY / "plugins" / kind).glob("*.py"))
    return {file.stem: yaml.safe_load(pattern.search(file.read_text())[1]) for file in files}


def of_roles():
    specs = (
        yaml.safe_load(file.read_text())
        for file in sorted(REPOSITORY.glob("roles/*/meta/argument_specs.yml"))
    )
    return [play for spec in specs for play in yaml.safe_load(spec["argument_specs"]["main"]["examples"])]
