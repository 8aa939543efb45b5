"""A controller that is also the batch host: the real planner, driver and processes, without Ansible."""

import contextlib
import functools
import os
import signal
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import converge, results, status
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages, processes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Host, wait_for
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import plan, sending, transfers
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.results import Results
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.site import Site
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal

CASES = Path(__file__).parent / "cases"


@dataclass
class Desk:
    path: Path
    is_local: bool = True
    changed: bool = False
    needs_fetch: bool = False
    secrets: dict = field(default_factory=dict)
    # Further fields of the Site.
    site: dict = field(default_factory=dict)

    @functools.cached_property
    def runs(self):
        return self.path / "pat's $runs"

    def write(self, name, text, mode=0o644):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        file.chmod(mode)
        return file

    def plan(self, *jobs, only=()):
        def fetch(path):
            return Path(path).read_bytes() if Path(path).is_file() else None

        site = Site(
            "desk", ["desk", "login"], str(self.path), self.is_local, [sys.executable], [self.path], fetch
        )
        site = replace(site, **{"inventory": ["desk", "login", "my laptop"], **self.site})
        jobs = [{"name": "job", "directory": str(self.runs), **job} for job in jobs]
        return plan.plan(jobs, site, output=self.path / "output", overrides={}, only=only)

    def apply(self, *jobs, check=False):
        """The jobs' states, once those that are to be finished have come to rest."""
        planned, changes = self.plan(*jobs).jobs, Changes(check_mode=check, state=self.path / "no-ledger")

        def call(desired):
            return converge.converge(
                Context(Host(), changes, secrets=self.secrets), messages.loads(messages.dumps(desired))
            )

        def send(files):
            self.sent = sorted(file.name for file in files.values())
            sending.pack(files, self.path / "inputs.tar")
            return str(self.path / "inputs.tar")

        self.sent = []
        found = transfers.converge(planned, call, send)
        self.changed, self.needs_fetch = bool(changes.diffs), transfers.needs_fetch(planned, found)
        waits = any(one.request.state == "finished" for one in planned)
        return status.watch([RunFolder(Path(one.directory)) for one in found.progress], 120 if waits else 0)

    def finish(self, job, **more):
        return self.apply({**job, "state": "finished", **more})[0]

    def fetch(self, to="fetched", runs=None, only=()):
        folder = RunFolder(runs or self.runs)
        return Results(self.path / to, "desk:job", only).fetch(
            str(folder.path), functools.partial(results.pack, folder)
        )

    def refuses(self, job, *phrases):
        before = self.snapshot()
        with pytest.raises((Problem, Refusal)) as raised:
            self.apply(job)
        assert all(phrase in str(raised.value) for phrase in phrases), raised.value
        assert self.snapshot() == before

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.runs.rglob("*")}

    def points(self):
        return sorted(path.parent.name for path in self.runs.glob("*/params.json"))

    def tally(self):
        """The lines that points have added to the file of this name."""
        return sorted((self.path / "tally").read_text().split()) if (self.path / "tally").exists() else []

    def kill_driver(self):
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if bytes(self.runs) in (line := (process / "cmdline").read_bytes()) and b"driver.pyz" in line:
                    os.kill(int(process.name), signal.SIGKILL)

    def kill_supervisor(self, name):
        os.kill(self.supervisor(name), signal.SIGKILL)

    def supervisor(self, name):
        return int((self.runs / name / ".meshfleet-started").read_text().split()[2])

    def kill_guard(self, name):
        """The supervisor's parent, which would end what that leaves."""
        os.kill(int(Path(f"/proc/{self.supervisor(name)}/stat").read_text().split()[3]), signal.SIGKILL)

    def kill_point(self, name):
        """All its processes, as a crash of the host would."""
        self.kill_supervisor(name)
        for pid, folder in processes.values_of("MESHFLEET_FOLDER").items():
            if folder == str(self.runs / name):
                processes.signal_each([pid], signal.SIGKILL)

    def counting(self, script="", **more):
        """A job whose every start is tallied. `$1` is the point's n, and `$DESK` this folder."""
        command = ["bash", "-c", f'echo $1 >> "$DESK/tally"; {script}', "-", "{n}"]
        return {"command": command, "env": {"DESK": str(self.path)}, "sweep": {"n": [1, 2, 3]}, **more}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def until(condition):
    assert wait_for(condition, 60, 0.02)
