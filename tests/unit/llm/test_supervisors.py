"""The supervisors as real processes, around an engine that fails on request. The lab has the real engines."""

import contextlib
import json
import multiprocessing
import os
import signal
import socket
import sys
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._command import models
from ansible_collections.meshfleet.compute.plugins.module_utils._host import http, stored
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import layout, published, state
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.node import Checks, Contact, Front
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.place import Place
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supervisor import head, main, meter, room
from tests.lab.shell import wait_until
from tests.unit.llm.hosts import three_hosts

NODES = three_hosts().nodes[""]
# Files in its folder steer it. It notes its process id there, and each other engine that runs as it starts.
ENGINE = """
import http.server, json, os, pathlib, sys, time
folder, port = pathlib.Path(sys.argv[1]), int(sys.argv[2])
pids = {file.parent.name: file.read_text() for file in folder.parent.glob("*/pid")}
others = [name for name, pid in pids.items() if os.path.exists(f"/proc/{pid}")]
with open(folder / "starts", "a") as starts: print(json.dumps(others), file=starts)
(folder / "new").write_text(str(os.getpid())); (folder / "new").rename(folder / "pid")
if (folder / "broken").exists(): sys.exit(3)
class Handler(http.server.BaseHTTPRequestHandler):
    tokens = 0
    def do_GET(self):
        if self.path == "/metrics":
            return self.reply(200, {"tokens": Handler.tokens})
        self.reply(200, time.time() if (folder / "progress").exists() else 0)
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        Handler.tokens += body.get("max_tokens", 0)
        while (folder / "hold").exists(): time.sleep(0.02)
        if body.get("crowd") and not (folder / "crowded").exists():
            (folder / "crowded").touch()
            return self.reply(500, "Context size has been exceeded.")
        self.reply(200, {"key": self.headers["Authorization"]})
    def reply(self, status, value):
        self.protocol_version = "HTTP/1.1"
        self.send_response(status); self.end_headers(); self.wfile.write(json.dumps(value).encode())
    def log_message(self, *_): pass
http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Supervised:
    def __init__(self, slug, node, **fields):
        self.place, self.port, self.own_port = Place(slug), free_port(), free_port()
        self.folder = self.place.runtime
        for folder in (self.place.locks, self.folder):
            folder.mkdir(parents=True)
        for name in (room.LOADED, room.WANTED):
            (self.place.locks / name).touch()
        argv = [sys.executable, "-ISc", ENGINE, str(self.folder), str(self.port)]
        self.node = replace(node, argv=argv, address="127.0.0.1", held={"CPU": 6}, files={}, **fields)
        self.process = None

    def start(self):
        self.place.node.write_text(stored.dump(self.node.as_stored(), version=2))
        self.process = multiprocessing.get_context("fork").Process(target=self._run)
        self.process.start()
        wait_until(lambda: self.state, "a state")
        return self

    def _run(self):
        # Each worker is a host of its own.
        if not hasattr(self.node, "workers"):
            layout.LOCKS = self.place.locks
            (layout.LOCKS / room.LOADING).touch()
        sys.argv[1:] = [str(self.place.node)]
        main.main()

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.join()

    @property
    def state(self):
        return state.read(self.place)

    @property
    def starts(self):
        return [json.loads(line) for line in (self.folder / "starts").read_text().splitlines()]

    def reaches(self, phase, loads=1):
        wait_until(lambda: (self.state.phase, self.state.loads) == (phase, loads), f"{phase}, load {loads}")

    def kill_engine(self):
        os.kill(int((self.folder / "pid").read_text()), signal.SIGKILL)

    def ask(self, **body):
        try:
            return http.ask(
                f"http://127.0.0.1:{self.own_port}/v1/completions", key="k", body=body, timeout=60
            )
        except urllib.error.HTTPError as error:
            return json.load(error)["error"]["message"]


@pytest.fixture
def make(tmp_path, monkeypatch):
    for name in ("SERVED", "RUN", "LOCKS", "ROOM"):
        monkeypatch.setattr(layout, name, tmp_path / name)
    monkeypatch.setattr(head, "PAUSES", (0, 0))
    layout.LOCKS.mkdir()
    for name in (room.QUEUE, room.LOADING):
        (layout.LOCKS / name).touch()
    layout.ROOM.write_text(layout.dump({"bytes": {"CPU": 10}}))

    def make_head(slug, *, worker=None, idle_unload=None, timeout=600):
        one = Supervised(
            slug, NODES["a"], name=slug, reads_log=False, idle_unload=idle_unload, unloads=bool(idle_unload)
        )
        one.node = replace(
            one.node,
            url=f"http://127.0.0.1:{one.port}",
            front=Front("127.0.0.1", one.own_port, "a", None),
            checks=Checks("/", "/", ".+", timeout, timeout, 600, [["/metrics", r"\d+"]]),
            workers={"bb": Contact("127.0.0.1", worker.own_port, None)} if worker else {},
        )
        stack.callback(one.stop)
        return one

    def make_worker():
        one = Supervised("worker", NODES["bb"], rpc=None, head_address="127.0.0.1")
        one.node = replace(one.node, watch_port=one.own_port)
        stack.callback(one.stop)
        return one

    with contextlib.ExitStack() as stack:
        make_head.worker = make_worker
        yield make_head


ANSWER = {"key": None}


def test_all_ranks_restart_together_until_it_gives_up_and_says_why(make):
    worker = make.worker().start()
    model = make("m", worker=worker).start()
    for load, rank in enumerate([worker, model, worker], 1):
        model.reaches("ready", load)
        wait_until(lambda: (worker.folder / "pid").exists() and len(worker.starts) == load, "the worker")  # noqa: B023
        assert model.ask() == ANSWER
        rank.kill_engine()
    model.reaches("failed", 3)
    assert "m has failed. Its engine on bb was ended by signal 9. After 3 failures" in model.ask()
    assert len(model.starts) == len(worker.starts) == 3


def test_a_host_that_comes_and_goes_is_waited_for_and_is_no_failure(make):
    worker = make.worker()
    model = make("m", worker=worker).start()
    for load in range(1, 4):
        wait_until(lambda: "It needs bb" in model.state.reason, "the wait")
        assert "is waiting" in model.ask()
        worker.start()
        model.reaches("ready", load)
        worker.stop()
    assert model.state.failures == 0


def test_a_hang_is_a_failure_and_a_long_request_that_gets_on_is_not(make):
    hanging, working = make("hanging", timeout=1).start(), make("working", timeout=1).start()
    for model in (hanging, working):
        model.reaches("ready")
    (working.folder / "progress").touch()
    with ThreadPoolExecutor() as pool:
        for model in (working, hanging):
            (model.folder / "hold").touch()
        request = pool.submit(working.ask)
        wait_until(lambda: hanging.state.failures, "the hang to be noticed")
        (working.folder / "hold").unlink()
        assert request.result() == ANSWER
    assert (working.state.failures, len(working.starts)) == (0, 1)


def test_a_drain_lets_requests_finish_and_takes_no_new_one(make):
    model = make("m").start()
    model.reaches("ready")
    (model.folder / "hold").touch()
    with ThreadPoolExecutor() as pool:
        request = pool.submit(model.ask)
        wait_until(lambda: model.state.requests == 1, "the request")
        state.drain(model.place)
        assert model.ask() == "The model m is being changed."
        (model.folder / "hold").unlink()
        assert request.result() == ANSWER
    state.stop_draining(model.place)
    assert model.ask() == ANSWER


def test_models_that_share_the_room_take_turns_and_never_run_together(make):
    models = [make(slug, idle_unload=600).start() for slug in ("one", "two")]
    assert [model.state.phase for model in models] == ["unloaded", "unloaded"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: models[n % 2].ask(), range(12))) == [ANSWER] * 12
    assert {len(others) for model in models for others in model.starts} == {0}


def test_an_idle_model_unloads_and_a_load_that_fails_answers_at_once(make):
    model = make("m", idle_unload=1).start()
    assert model.ask() == ANSWER
    model.reaches("unloaded")
    (model.folder / "broken").touch()
    assert "ended with status 3" in model.ask()


def test_a_request_that_was_crowded_out_of_the_cache_runs_again(make):
    model = make("m").start()
    model.reaches("ready")
    assert model.ask(crowd=True) == ANSWER
    assert (model.folder / "crowded").exists()


def test_a_models_speed_and_metrics_are_published_while_it_is_loaded(make, monkeypatch):
    monkeypatch.setattr(meter, "LOOK_SECONDS", 0.1)
    model = make("m").start()
    model.reaches("ready")
    wait_until(lambda: model.state.tokens_per_second == 0, "the first measurement")
    # The watchdog's trial has made two.
    assert published.metrics("m") == '{"tokens": 2}\n'
    wait_until(lambda: model.ask(max_tokens=50) and model.state.tokens_per_second, "a speed")
    wait_until(lambda: model.state.tokens_per_second == model.state.requests_per_second == 0, "its end")
    (listed,) = models.collect(None)["models"]
    assert json.loads(published.metrics("m")) == {"tokens": 2 + 50 * listed["served"]}
    assert (listed["name"], listed["state"], listed["hosts"], listed["requests"]) == ("m", "ready", ["a"], 0)
    (model.folder / "broken").touch()
    model.kill_engine()
    model.reaches("failed")
    assert (published.metrics("m"), model.state.tokens_per_second) == ("", None)
