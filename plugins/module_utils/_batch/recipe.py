"""What one point runs with: its command, environment and files, and a fingerprint of their meaning."""

from __future__ import annotations

from functools import cached_property

from .._host.digests import digest
from . import generated
from .job import Job, Template
from .points import Point, fill_template, seed_of

PARAMETERS = "params.json"
BUILT_IN = ("point", "seed")


class Recipe:
    def __init__(self, job: Job, point: Point) -> None:
        self.job, self.point = job, point
        self.seed = seed_of(job, point)
        self._literals = {"point": f'"{point.name}"', "seed": str(self.seed), **point.values}

    @property
    def argv(self) -> list[str]:
        return [self.fill(word) for word in self.job.command]

    @property
    def env(self) -> dict[str, str]:
        return {name: self.fill(value) for name, value in sorted(self.job.env.items())}

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each generated file, by its path in the point's folder."""
        values = ", ".join(f'"{key}": {literal}' for key, literal in sorted(self.point.values.items()))
        parameters = (
            f'{{"version": 1, "point": "{self.point.name}", "seed": {self.seed}, "values": {{{values}}}}}\n'
        )
        texts, places = self._generate("text").items(), self.job.places
        return {
            PARAMETERS: parameters,
            **{path: text for key, text in texts for path in places.get(key, [key])},
        }

    @property
    def fingerprint(self) -> str:
        """All that decides the result, except the input files, which inputs.py compares."""
        lines = (line.strip() for entry in self.job.setup for line in entry.splitlines())
        setup = [line for line in lines if line and not line.startswith("#")]
        # Only where they are set, so that a job without them keeps its fingerprint.
        optional = filter(None, [sorted(self.job.upstream), self.job.packages.get("digest")])
        return digest([self.argv, self.env, setup, self.seed, self._generate("meaning"), *optional])

    def fill(self, template: Template) -> str:
        return fill_template(template, self._literals)

    def _generate(self, form: generated.Form) -> dict[str, str]:
        files = sorted(self.job.generated.items())
        return {name: generated.fill(file, form, self._literals) for name, file in files}
