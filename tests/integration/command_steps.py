"""The command `meshfleet` on a lab host, as a user types it."""

import contextlib
import json
import subprocess
from dataclasses import dataclass

from tests.integration.steps import on
from tests.lab import machines
from tests.lab.layout import STATE
from tests.lab.shell import wait_until


@dataclass(frozen=True)
class Command:
    host: str
    program: str = "meshfleet"

    def __call__(self, words):
        printed = on(self.host, f"{self.program} {words}")
        print(f"$ meshfleet {words}\n{printed}")
        return printed

    def report(self, words):
        return json.loads(on(self.host, f"{self.program} {words} --json"))

    def points(self, job, key="state"):
        return {point["name"]: point[key] for point in self.report(f"jobs {job}")["points"]}

    def wait_for_points(self, job, wanted):
        wait_until(lambda: wanted.items() <= self.points(job).items(), f"{job} to have {wanted}", 90)

    @contextlib.contextmanager
    def following(self, words):
        """It yields a function for all that has been printed. The command must end by itself."""
        file, argv = (
            STATE / f"followed-on-{self.host}",
            machines.ssh_command(self.host, f"{self.program} logs {words} -f"),
        )
        with file.open("wb") as output:
            process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            yield file.read_text
            assert process.wait(90) == 0
        finally:
            process.kill()
            print(f"$ meshfleet logs {words} -f\n{file.read_text()}")
