"""`{name}` in commands and settings, and `@name@` in job scripts. Each is replaced once."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from ...module_utils._batch.job import Template
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from .._fields import IDENTIFIER

BRACES = re.compile(rf"(?<!\$)\{{(=?)({IDENTIFIER.pattern})\}}")
AT_SIGNS = re.compile(r"@([A-Za-z_][A-Za-z0-9_-]*)@")


def parse(text: str, known: Collection[str], where: str) -> Template:
    parts, position = [""], 0
    for found in BRACES.finditer(text):
        parts[-1] += text[position : found.start()]
        position = found.end()
        is_literal, name = found.groups()
        if is_literal:
            parts[-1] += f"{{{name}}}"
        elif name in known:
            parts += [name, ""]
        else:
            remedy = f"{suggest(name, known)} For the text itself, write {{={name}}}."
            raise Problem(f"{where} has the unknown placeholder {{{name}}}.", remedy)
    parts[-1] += text[position:]
    return parts


def fill(text: str, values: Mapping[str, str], where: str) -> str:
    return "".join(values[part] if i % 2 else part for i, part in enumerate(parse(text, values, where)))


def fill_script(text: str, values: Mapping[str, str], where: str) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1] not in values:
            raise Problem(f"{where} has the unknown placeholder {found[0]}.", suggest(found[1], values))
        return values[found[1]]

    return AT_SIGNS.sub(value, text)
