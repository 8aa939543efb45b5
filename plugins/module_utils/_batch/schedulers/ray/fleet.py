"""The Ray nodes that can run a job, and calls to their spools. It runs on the fleet's Python."""

from __future__ import annotations

import contextlib
import io
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

from ...._host.host import read_text
from ...._host.problem import Problem
from ... import runner
from ...recipe import Recipe
from ...submissions import Submission
from .spool import HOST_LABEL, Spool, pack_store

ANSWER_SECONDS = 330


def _call(spool: Spool, method: str, *arguments: Any) -> Any:
    return getattr(spool, method)(*arguments)


def _stream(spool: Spool, method: str, *arguments: Any) -> Iterator[Any]:
    yield from getattr(spool, method)(*arguments)


class Fleet:
    def __init__(self, submission: Submission, code: bytes) -> None:
        """`code` is the content of driver.pyz."""
        import ray

        # Nodes do not have this package, so Ray takes it to them.
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(code)) as driver:
            driver.extractall(folder)
            package = f"{folder}/{__name__.partition('.')[0]}"
            ray.init(log_to_driver=False, logging_level="ERROR", runtime_env={"py_modules": [package]})
        self.ray, self._submission, self._job = ray, submission, submission.job
        self._spool = Spool(read_text(submission.folder.id_file))
        # Ray must not repeat a task: the point may have finished on a node that is only out of reach.
        self._call = ray.remote(num_cpus=0, max_retries=0)(_call)
        self._stream = ray.remote(num_cpus=0, max_retries=0, _generator_backpressure_num_objects=4)(_stream)
        self._needs = {"CPU": self._job.cpus, "GPU": self._job.gpus, "memory": self._job.memory_bytes}
        # The nodes that can run the job, and how many of its points each has room for.
        self._usable: dict[str, int] = {}
        self._umask = runner.umask()

    def hosts(self) -> dict[str, dict[str, Any]]:
        """The living nodes, by a name that a reboot does not change."""
        return {node["Labels"][HOST_LABEL]: node for node in self.ray.nodes() if node["Alive"]}

    @property
    def capacity(self) -> int:
        return sum(self._usable.values())

    def has_no_nodes(self) -> bool:
        return not self._usable.keys() & self.hosts().keys()

    def prepare(self) -> None:
        """Find the nodes that are large enough and have what the job runs, and send them its inputs."""
        hosts = self.hosts()
        room = {
            host: min(int(node["Resources"].get(key, 0) // need) for key, need in self._needs.items() if need)
            for host, node in hosts.items()
        }
        large = [host for host in hosts if room[host]]
        if not large:
            offers = "; ".join(f"{host} has {_amounts(node['Resources'])}" for host, node in hosts.items())
            raise Problem(
                f"No Ray node can run a point of job {self._job.name}, "
                f"which asks for {_amounts(self._needs)}: {offers}.",
                "Ask for less under `resources`, or wake a larger node.",
            )
        self._send_inputs(
            [h for h, has in self.ask(large, "has_inputs", self._job.inputs).items() if not has]
        )
        supplied = [host for host, has in self.ask(large, "has_inputs", self._job.inputs).items() if has]
        obstacles = self.ask(supplied, "obstacle", self._submission.example)
        self._usable = {host: room[host] for host, obstacle in obstacles.items() if not obstacle}
        for host, obstacle in obstacles.items():
            if obstacle and not self._usable:
                raise obstacle
            if obstacle:
                self._submission.warn(f"{host} is left out. {obstacle.cause}")
        if not self._usable:
            raise Problem(f"None of the Ray nodes {', '.join(large)} answers.", "Run verify.yml.")

    def stop_points(self) -> None:
        self.ask(list(self.hosts()), "stop")

    def ask(self, hosts: list[str], method: str, *arguments: Any) -> dict[str, Any]:
        """The answers of those that give one."""
        return self._answers({host: self.tell(host, method, *arguments) for host in hosts})

    def tell(self, host: str, method: str, *arguments: Any) -> Any:
        return self._call.options(label_selector={HOST_LABEL: host}).remote(self._spool, method, *arguments)

    def run(self, recipe: Recipe) -> Any:
        return self._stream.options(
            **self._reservation,
            label_selector={HOST_LABEL: f"in({','.join(self._usable)})"},
            scheduling_strategy="SPREAD",
        ).remote(self._spool, "run", recipe, self._submission.token, self._umask)

    def collect(self, host: str, token: str, name: str, *, is_running: bool) -> Any:
        """Ray has forgotten a point whose driver died, so this task stands for it, and takes its share."""
        reservation = self._reservation if is_running and host in self._usable else {}
        return self._stream.options(**reservation, label_selector={HOST_LABEL: host}).remote(
            self._spool, "collect", self._job, token, name
        )

    @property
    def _reservation(self) -> dict[str, float | None]:
        job = self._job
        return {"num_cpus": job.cpus, "num_gpus": job.gpus, "memory": job.memory_bytes or None}

    def _send_inputs(self, hosts: list[str]) -> None:
        folder, name, token = self._submission.folder, self._job.inputs, self._submission.token
        if hosts:
            for chunk in pack_store(folder.inputs / name, scratch=folder.own):
                hosts = list(self.ask(hosts, "receive_inputs", name, token, self.ray.put(chunk)))
            self.ask(hosts, "receive_inputs", name, token, None)

    def _answers(self, asked: dict[str, Any]) -> dict[str, Any]:
        self.ray.wait(list(asked.values()), num_returns=len(asked), timeout=ANSWER_SECONDS)
        answers = {}
        for host, reference in asked.items():
            try:
                answers[host] = self.ray.get(reference, timeout=1)
            except self.ray.exceptions.RayError as error:
                self._submission.warn(f"{host} did not answer: {str(error).strip().splitlines()[-1]}")
                with contextlib.suppress(self.ray.exceptions.RayError):
                    self.ray.cancel(reference)
        return answers


def _amounts(resources: dict[str, Any]) -> str:
    cpus, gpus, memory = (resources.get(key, 0) for key in ("CPU", "GPU", "memory"))
    return f"{cpus:g} CPUs, {gpus:g} GPUs and {memory / 2**30:.1f} GiB"
