"""A Ray driver that reserves all of its own node, which then looks full to every job.

Ray cannot undo a drain, and ends a drained node under its drivers. Nor may the node shrink below its size:
Ray fails the tasks that wait on a node, once no node is large enough for them. So placement groups reserve
every GPU, and as many CPUs as the node has. For the CPUs that are busy the node grows meanwhile, and it
shrinks again as their work ends. It grows by less than a CPU at a time, which is too little for a task.
"""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from .._host.host import wait_for
from . import published, shield
from .node import Node
from .shield import ANSWER_SECONDS, STEP

LOOK_SECONDS = 0.25
# Room that we made is ours by then, unless a task has taken it.
ROOM_SECONDS = 2
# Ray lists no job in such a one, so no restart waits for this.
NAMESPACE = "_ray_internal_meshfleet"
# Ray counts in ten-thousandths, and rounds down.
HALF_A_UNIT = 0.00005


class Holder:
    def __init__(self, node: Node, is_wanted: Callable[[], bool]) -> None:
        import ray

        self._ray, self._node, self._is_wanted = ray, node, is_wanted
        self._address = os.environ["RAY_ADDRESS"]
        self._head = ray._raylet.GcsClient(address=self._address)
        if not hasattr(self._head, "resize_raylet_resource_instances"):
            sys.exit(f"Ray {node.version} cannot pause a node. Raise ray_version, and run site.yml.")
        wait_for(self._own_entries, ANSWER_SECONDS)
        # After a reboot, the head may list the node's earlier life too.
        self._id = max(self._own_entries(), key=lambda one: one.start_time_ms).node_id.hex()
        self._here = {"ray.io/node-id": self._id}
        # The groups for which the node has grown.
        self._steps: list[Any] = []

    def hold(self, on_held: Callable[[], object]) -> None:
        """For as long as that is wanted. `on_held` is called once no new work can begin."""
        # A node that began paused has none.
        has_cpus = self._resize({published.PAUSED: 1}) > 0
        if has_cpus or self._node.gpus.count:
            self._connect()
        for _ in range(self._node.gpus.count):
            # It waits for a GPU that is in use.
            self._reserve({"GPU": 1})
        reserved = self._reserve_cpus() if has_cpus else 0
        if has_cpus and self._trim() > reserved + HALF_A_UNIT and not self._shield(reserved, on_held):
            return
        on_held()
        wait_for(lambda: not self._is_wanted(), math.inf, LOOK_SECONDS)

    def release(self) -> None:
        """A step at a time while the node is too large, or waiting tasks would crowd it."""
        self._resize({published.PAUSED: 0})
        for group in self._steps:
            if (size := self._trim()) > self._node.cpus:
                self._ray.util.remove_placement_group(group)
                smaller = max(self._node.cpus, size - STEP) + HALF_A_UNIT
                wait_for(lambda: self._trim() <= smaller, ROOM_SECONDS, 0.01)  # noqa: B023 (called at once)
        self._ray.shutdown()
        if self._trim() < self._node.cpus:
            self._resize({"CPU": self._node.cpus + HALF_A_UNIT})

    def shed_extra_cpus(self) -> None:
        """Those that tasks took while the node had grown."""
        wait_for(lambda: self._is_wanted() or self._trim() < self._node.cpus + 0.01, math.inf, LOOK_SECONDS)

    def _reserve_cpus(self) -> float:
        ray, reserved = self._ray, 0.0
        self._trim()
        if whole := min(math.floor(shield.free_cpus(self._id)), self._node.cpus):
            if (group := self._reserve({"CPU": whole})).wait(ROOM_SECONDS):
                reserved = whole
            else:
                ray.util.remove_placement_group(group)
        while reserved < self._node.cpus and self._is_wanted():
            self._make_room()
            # Until the head has heard of it, or the group would wait a second for its next try.
            wait_for(lambda: shield.free_cpus(self._id) >= STEP, ROOM_SECONDS, 0.01)
            self._steps.append(group := self._reserve({"CPU": STEP}))
            while not group.wait(ROOM_SECONDS) and self._is_wanted():
                self._make_room()
            reserved += STEP
        return reserved

    def _shield(self, reserved: float, on_raised: Callable[[], object]) -> bool:
        """Returns True when no CPU is in use any more, or False if the pause ends before that."""
        ray, is_raised, next_try = self._ray, False, 0.0
        where = (self._address, self._id, self._node.cpus)
        actor = ray.remote(num_cpus=0, label_selector=self._here)(shield.Trimmer).remote(*where)
        ray.get(actor.trim.remote())
        task = ray.remote(num_cpus=STEP, label_selector=self._here, max_retries=0)(shield.run)
        stream = task.remote(actor, *where)
        while self._is_wanted():
            if not is_raised and time.monotonic() > next_try:
                self._make_room()
                next_try = time.monotonic() + 3 * ROOM_SECONDS
            if ray.wait([stream], timeout=LOOK_SECONDS)[0]:
                size, is_raised = ray.get(next(stream)), True
                on_raised()
                if size <= reserved + 0.01:
                    break
        is_done = self._is_wanted()
        ray.cancel(stream)
        ray.wait([stream.completed()], timeout=ANSWER_SECONDS)
        ray.kill(actor)
        self._trim()
        return is_done

    def _make_room(self) -> None:
        self._resize({"CPU": self._trim() + STEP + HALF_A_UNIT})

    def _trim(self) -> float:
        """Take away what is free beyond the node's own size."""
        return self._resize({"CPU": self._node.cpus})

    def _resize(self, amounts: dict[str, float]) -> float:
        return shield.resize(self._head, self._id, amounts)

    def _reserve(self, amounts: dict[str, float]) -> Any:
        """For as long as this process is connected."""
        return self._ray.util.placement_group([amounts], bundle_label_selector=[self._here])

    def _own_entries(self) -> list[Any]:
        known = self._head.get_all_node_info(timeout=ANSWER_SECONDS).values()
        return [one for one in known if one.node_name == self._node.name and one.state == one.ALIVE]

    def _connect(self) -> None:
        # Workers do not have this file.
        self._ray.cloudpickle.register_pickle_by_value(shield)
        self._ray.init(log_to_driver=False, logging_level="ERROR", namespace=NAMESPACE)
