"""A figure beside its baseline, and timing a program."""

import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    unit: str
    value: float
    baseline_name: str
    baseline: float
    # Bounds on value / baseline.
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self):
        ratio = self.value / self.baseline
        return (self.at_most is None or ratio <= self.at_most) and ratio >= (self.at_least or 0)

    @property
    def target(self):
        return (
            f"at most {self.at_most}"
            if self.at_most
            else f"at least {self.at_least}"
            if self.at_least
            else ""
        )


def table(figures):
    """In Markdown."""
    rows = [["Work", "Measured", "Baseline", "Ratio", "Target"], ["---"] * 5]
    rows += [
        [
            figure.work,
            f"{figure.value:.3g} {figure.unit}",
            f"{figure.baseline_name}: {figure.baseline:.3g}",
            f"{figure.value / figure.baseline:.3g}",
            figure.target + ("" if figure.met else ": MISSED"),
        ]
        for figure in figures
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def timed(*argv, **options):
    """The seconds that a program takes, and the most megabytes that it or a descendant held."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile() as kibibytes:
        # Linux would count this process's memory into the peak of its own child, so GNU time stands between.
        measured = ("time", "--format=%M", f"--output={kibibytes.name}", *argv)
        began = time.perf_counter()
        process = subprocess.run(measured, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
        seconds = time.perf_counter() - began
        log.seek(0)
        assert process.returncode == 0, log.read().decode()[-3000:]
        return seconds, int(kibibytes.read()) * 1024 / 1e6
