"""What one point runs with: its command, environment and files, and a fingerprint of their meaning.

A generated file has `text` and `meaning`, each a list of strings and of indexes into its `slots`. The meaning
leaves out comments, order and spacing. A slot is a template, or a `literal`.
"""

from __future__ import annotations

import json
from typing import Any

from .._host.digests import digest
from .job import Job, Template
from .points import Point, seed_of, string_literal, text_of

PARAMETERS = "params.json"
BUILT_IN = ("point", "seed")


class Recipe:
    def __init__(self, job: Job, point: Point) -> None:
        self.job, self.point = job, point
        self.seed = seed_of(job, point)
        self._literals = {"point": f'"{point.name}"', "seed": str(self.seed), **point.values}

    @property
    def argv(self) -> list[str]:
        return [self._fill(word) for word in self.job.command]

    @property
    def env(self) -> dict[str, str]:
        return {name: self._fill(value) for name, value in sorted(self.job.env.items())}

    @property
    def files(self) -> dict[str, str]:
        values = ", ".join(f'"{key}": {literal}' for key, literal in sorted(self.point.values.items()))
        parameters = (
            f'{{"version": 1, "point": "{self.point.name}", "seed": {self.seed}, "values": {{{values}}}}}\n'
        )
        return {PARAMETERS: parameters, **self._generate("text")}

    @property
    def fingerprint(self) -> str:
        """All that decides the result, except the input files, which inputs.py compares."""
        lines = (line.strip() for entry in self.job.setup for line in entry.splitlines())
        setup = [line for line in lines if line and not line.startswith("#")]
        return digest([self.argv, self.env, setup, self.seed, self._generate("meaning")])

    def _fill(self, template: Template) -> str:
        if len(template) == 1:
            return template[0]
        return "".join(text_of(self._literals[part]) if i % 2 else part for i, part in enumerate(template))

    def _generate(self, form: str) -> dict[str, str]:
        files = {}
        for name, file in sorted(self.job.generated.items()):
            slots = [self._slot(slot) for slot in file.get("slots", ())]
            if file.get("untyped") and form == "text":
                # INI continues a value on indented lines.
                slots = [text_of(literal).replace("\n", "\n\t") for literal in slots]
            elif file.get("untyped"):
                slots = [json.dumps(text_of(literal)) for literal in slots]
            files[name] = "".join(part if isinstance(part, str) else slots[part] for part in file[form])
        return files

    def _slot(self, slot: Template | dict[str, Any]) -> str:
        if isinstance(slot, dict):
            return str(slot["literal"])
        is_one_placeholder = len(slot) == 3 and slot[0] == slot[2] == ""
        return self._literals[slot[1]] if is_one_placeholder else string_literal(self._fill(slot))
