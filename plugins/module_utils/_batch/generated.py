"""Filling the slots of a generated file with one point's values."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Literal

from .job import Generated, Template
from .points import fill_template, string_literal, text_of

Form = Literal["text", "meaning"]


def fill(file: Generated, form: Form, literals: Mapping[str, str]) -> str:
    """The file's `text` or `meaning` for a point with these values."""
    slots = [_slot(slot, literals) for slot in file.get("slots", ())]
    if file.get("untyped") and form == "text":
        # INI continues a value on indented lines.
        continuation = file.get("continuation", "\n\t")
        slots = [text_of(literal).replace("\n", continuation) for literal in slots]
    elif file.get("untyped"):
        slots = [json.dumps(text_of(literal)) for literal in slots]
    return "".join(part if isinstance(part, str) else slots[part] for part in file[form])


def _slot(slot: Template | dict[str, str], literals: Mapping[str, str]) -> str:
    if isinstance(slot, dict):
        return slot["literal"]
    is_one_placeholder = len(slot) == 3 and slot[0] == slot[2] == ""
    return literals[slot[1]] if is_one_placeholder else string_literal(fill_template(slot, literals))
