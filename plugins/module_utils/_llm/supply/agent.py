"""The process that brings a host's files, and passes them on while they arrive. It runs without Ansible.

So all hosts work at once, however few forks Ansible has. It ends by itself, once its own work is over and no
other agent has asked for a while.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from ..._host.host import Host
from ..._host.problem import Problem
from .hub import Hub
from .job import Item, Job, Progress
from .peers import Neighbour, Server
from .receive import Receiver, Source
from .runtime import Runtime

JOB_FILE, PROGRESS_FILE = "job.json", "progress.json"
# One core hashes about 2 GB a second.
FILES_AT_ONCE = 4


class Agent:
    def __init__(self, job: Job, hub: Hub, host: Host) -> None:
        self.job, self._hub = job, hub
        self._runtime = Runtime(host, job.runtime or "")
        self._neighbours = {link: Neighbour(link, job) for item in job.wanted for link in item.links}
        # In one order on all hosts, so that no two wait for each other. Images load while the rest arrives.
        ordered = sorted(job.wanted, key=lambda item: (not item.is_image, item.name))
        self._receivers = [Receiver(item, self._sources(item)) for item in ordered]
        self._problems: list[Problem] = []
        self._activity = ""
        self._has_worked, self._stopped = threading.Event(), threading.Event()

    def run(self, report: Callable[[Progress], None]) -> None:
        with contextlib.ExitStack() as stack:
            servers = self._serve(stack)
            for neighbour in self._neighbours.values():
                _in_background(self._greet, neighbour)
            _in_background(self._work)
            while not self._has_worked.wait(0.5):
                report(self.progress())
            report(self.progress())
            ended = time.monotonic()
            while not self._stopped.wait(self.job.timeout / 10):
                last = max([ended, *(server.last_asked for server in servers)])
                if time.monotonic() > last + 2 * self.job.timeout:
                    return

    def stop(self) -> None:
        """Stop waiting for clients."""
        self._stopped.set()

    def progress(self) -> Progress:
        is_done = self._has_worked.is_set()
        sources = sorted({source.name for one in self._receivers if (source := one.source)})
        return Progress(
            is_done=is_done,
            received_bytes=sum(one.partial.received_bytes for one in self._receivers),
            activity=f"from {', '.join(sources)}" if sources else self._activity,
            problems=[[problem.cause, problem.remedy] for problem in self._problems],
        )

    def _sources(self, item: Item) -> list[Source]:
        sources: list[Source] = [self._neighbours[link] for link in item.links]
        return [*sources, self._hub] if item.from_hub else sources

    def _serve(self, stack: contextlib.ExitStack) -> list[Server]:
        arriving, servers = {one.partial.item.name: one.partial for one in self._receivers}, []
        for address in self.job.clients:
            try:
                server = stack.enter_context(Server(address, self.job, arriving))
            except OSError as error:
                cause = f"It cannot listen on {address}:{self.job.port}, to pass files on: {error}."
                self._problems.append(Problem(cause, "Run this again."))
                continue
            _in_background(server.serve_forever, 0.1)
            stack.callback(server.shutdown)
            servers.append(server)
        return servers

    def _greet(self, neighbour: Neighbour) -> None:
        while not self._has_worked.is_set():
            neighbour.greet()
            self._has_worked.wait(self.job.timeout / 10)

    def _work(self) -> None:
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            for receiver in self._receivers:
                pool.submit(self._attempt, self._bring, receiver)
            if self.job.pull:
                pool.submit(self._attempt, self._runtime.pull, self.job.pull, self._note)
        self._has_worked.set()

    def _bring(self, receiver: Receiver) -> None:
        receiver.run()
        if (item := receiver.partial.item).is_image:
            self._note(f"loading {item.source}")
            self._runtime.load(Path(item.path))

    def _note(self, activity: str) -> None:
        self._activity = activity

    def _attempt(self, work: Callable[..., None], *arguments: object) -> None:
        try:
            work(*arguments)
        except Exception as error:
            problem = error if isinstance(error, Problem) else None
            self._problems.append(
                problem or Problem(f"{error!r}.", "Mend that on the host, and run this again.")
            )
            print(self._problems[-1], file=sys.stderr, flush=True)


def main() -> None:
    folder = Path(sys.argv[1])
    given = json.loads((folder / JOB_FILE).read_bytes())
    (folder / JOB_FILE).unlink()
    # For proxies, certificates and a registry's login.
    os.environ.update(given["environment"])

    def report(progress: Progress) -> None:
        (scratch := folder / "progress.new").write_text(json.dumps(asdict(progress)))
        scratch.replace(folder / PROGRESS_FILE)

    Agent(Job.from_dict(given["job"]), Hub(given["token"]), Host()).run(report)


def _in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
