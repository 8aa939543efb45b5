"""A file that each point gets its own copy of, such as a config.

It has `text` and `meaning`, each a list of strings and of indexes into its `slots`. The meaning leaves out
comments, order and spacing. A slot is a template, or a `literal`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .job import Template
from .points import fill_template, string_literal, text_of


def fill(file: Mapping[str, Any], form: str, literals: Mapping[str, str]) -> str:
    """The file's `text` or `meaning` for a point with these values."""
    slots = [_slot(slot, literals) for slot in file.get("slots", ())]
    if file.get("untyped") and form == "text":
        # INI continues a value on indented lines.
        continuation = file.get("continuation", "\n\t")
        slots = [text_of(literal).replace("\n", continuation) for literal in slots]
    elif file.get("untyped"):
        slots = [json.dumps(text_of(literal)) for literal in slots]
    return "".join(part if isinstance(part, str) else slots[part] for part in file[form])


def _slot(slot: Template | dict[str, Any], literals: Mapping[str, str]) -> str:
    if isinstance(slot, dict):
        return str(slot["literal"])
    is_one_placeholder = len(slot) == 3 and slot[0] == slot[2] == ""
    return literals[slot[1]] if is_one_placeholder else string_literal(fill_template(slot, literals))
