"""A driver's connection to Ray: which nodes are alive, and calls to their spools."""

from __future__ import annotations

import contextlib
import io
import math
import secrets
import signal
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ...._host.host import read_text
from ...._ray.published import JOB_NAME
from ... import runner
from ...folder import RunFolder
from ...job import Job
from ...point_folder import Start
from ...points import Point
from . import offers, tasks
from .offers import HOST_LABEL, Offer
from .spool import Spool

ANSWER_SECONDS = 330
LOOK_SECONDS = 1
# As long as Ray's own processes wait for their head.
SILENCE_SECONDS = 60


class NoAnswer(Exception):
    """From one node."""


class NodeFault(NoAnswer):
    """Our code has failed on it, as on a full disk."""


def _call(spool: Spool, method: str, *arguments: Any) -> Any:
    return getattr(spool, method)(*arguments)


def _stream(task: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
    yield from task(*arguments)


class Fleet:
    def __init__(self, folder: RunFolder, job: Job, code: bytes) -> None:
        """`code` is the content of driver.pyz."""
        import ray

        # Nodes do not have this package, so Ray takes it to them.
        with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(io.BytesIO(code)) as driver:
            driver.extractall(scratch)
            package = f"{scratch}/{__name__.partition('.')[0]}"
            # A node remembers that an environment has failed, as one does for a driver whose head has gone.
            own = {"py_modules": [package], "env_vars": {"MESHFLEET_DRIVER": secrets.token_hex(8)}}
            named = ray.job_config.JobConfig(metadata={JOB_NAME: job.name})
            ray.init(log_to_driver=False, logging_level="ERROR", runtime_env=own, job_config=named)
        self.ray, self._job, self._umask = ray, job, runner.umask()
        self._spool = Spool(read_text(folder.id_file))
        # Ray must not repeat a task: the point may have finished on a node that is only out of reach.
        self._call = ray.remote(num_cpus=0, max_retries=0)(_call)
        self._stream = ray.remote(num_cpus=0, max_retries=0, _generator_backpressure_num_objects=4)(_stream)
        # The living nodes by host, and the ids of the others.
        self.alive: dict[str, Offer] = {}
        self.dead: set[str] = set()
        self.is_closed = False
        self._head, self._own_node = offers.connect(), ray.get_runtime_context().get_node_id()
        self.look()
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def tell(self, host: str, method: str, *arguments: Any) -> Any:
        return self._call.options(label_selector={HOST_LABEL: host}).remote(self._spool, method, *arguments)

    def ask(self, node: Offer, method: str, *arguments: Any, seconds: float = ANSWER_SECONDS) -> Any:
        reference = self.tell(node.host, method, *arguments)
        try:
            return self.get(reference, node.node_id, seconds)
        except NoAnswer:
            self.cancel(reference)
            raise

    def get(self, reference: Any, node_id: str, seconds: float = math.inf) -> Any:
        """Ray itself would wait for minutes after it has given the node up."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.ray.get(reference, timeout=LOOK_SECONDS)
            except self.ray.exceptions.GetTimeoutError:
                if node_id in self.dead or self.is_closed or time.monotonic() > deadline:
                    raise NoAnswer("It is away, or too busy to answer.") from None
            except self.ray.exceptions.RayError as error:
                kind = NodeFault if isinstance(error, self.ray.exceptions.RayTaskError) else NoAnswer
                raise kind(" ".join(str(error).split())[-300:]) from None

    def cancel(self, reference: Any) -> None:
        with contextlib.suppress(self.ray.exceptions.RayError):
            self.ray.cancel(reference)

    def run(self, hosts: Collection[str], attempts: list[tuple[Point, Start]]) -> Any:
        return self._stream.options(
            **self._reservation,
            label_selector={HOST_LABEL: f"in({','.join(sorted(hosts))})"},
            scheduling_strategy="SPREAD",
        ).remote(tasks.run, self._spool, self._job, attempts, self._umask)

    def collect(self, node: Offer, task: str, name: str, *, is_running: bool) -> Any:
        """Ray has forgotten a point whose driver died, so this task stands for it, and takes its share."""
        reservation = self._reservation if is_running and node.room(self._job) and not node.is_paused else {}
        return self._stream.options(**reservation, label_selector={HOST_LABEL: node.host}).remote(
            tasks.collect, self._spool, self._job, task, name
        )

    @property
    def _reservation(self) -> dict[str, float | None]:
        job = self._job
        # Ray counts in ten-thousandths, and three thirds must fit.
        gpus = job.gpus if job.gpus >= 1 else math.floor(job.gpus * 10_000 + 1e-6) / 10_000
        return {"num_cpus": job.cpus, "num_gpus": gpus, "memory": job.memory_bytes or None}

    def look(self) -> None:
        """It raises one of Ray's errors if the head is gone, or is a new one."""
        found = offers.read(self._head)
        self.alive = {node.host: node for node in found if node.is_alive}
        # A host that has rebooted may be listed twice for a moment.
        self.dead = {node.node_id for node in found if self.alive.get(node.host) != node}
        # A driver that has lost its head or its own node may hang anywhere. The alarm ends it, for a new one.
        signal.alarm(SILENCE_SECONDS)
        if all(node.node_id != self._own_node for node in self.alive.values()):
            signal.raise_signal(signal.SIGALRM)

    def _keep_looking(self) -> None:
        while not self.is_closed:
            time.sleep(LOOK_SECONDS)
            try:
                self.look()
            except self.ray.exceptions.RayError as error:
                # Otherwise our tasks would go on reaching the new cluster's nodes, and fail there.
                if "WrongClusterID" in str(error):
                    signal.raise_signal(signal.SIGALRM)
