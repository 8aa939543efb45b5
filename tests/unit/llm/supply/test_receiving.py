"""One file, from the hub or from another agent."""

import hashlib
import http.client
import json
import os
import socket
import subprocess
import sys
import threading
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import zipapp
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import wait_for
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import agent, partial
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.agent import Agent
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.hub import Hub
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.job import Item, Job, Link
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.peers import Neighbour, Server
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.receive import Receiver
from tests.lab import hub as lab
from tests.unit.llm.supply.fleet import NEEDED, NO_PROGRAMS, PIECE_BYTES

SERVER, CLIENT, STRANGER = "127.0.0.1", "127.0.0.2", "127.0.0.3"


@pytest.fixture
def content(model):
    return (model / NEEDED[2]).read_bytes()


@pytest.fixture
def item(tmp_path, hub, content):
    url = f"{hub.url}/lab/tiny/resolve/main/{NEEDED[2]}"
    return Item(
        "m", str(tmp_path / "m"), len(content), url, hashlib.sha256(content).hexdigest(), from_hub=True
    )


def download(item, **options):
    Receiver(item, [Hub("secret", **options)]).run()
    return Path(item.path).read_bytes()


def test_the_hub_names_a_files_checksum_and_commit(hub, item, content):
    head = Hub("secret").head(item.source, 4)
    assert head == (content[:4], item.size, item.sha256, hub.resolve("lab/tiny", "main"))
    assert Hub().head(f"{hub.url}/storage/{item.sha256}", 4).sha256 is None


def test_no_request_is_for_more_than_a_piece_and_a_dropped_one_goes_on(hub, item, content):
    hub.largest_reply, hub.cut_after = PIECE_BYTES, 30_000
    assert download(item) == content
    assert sum(hub.sent.values()) == item.size


def test_a_server_that_ignores_ranges_serves_too(hub, item, content):
    hub.honours_ranges = False
    assert download(item) == content


def test_an_earlier_releases_part_is_resumed(hub, item, content):
    partial.part_of(Path(item.path)).write_bytes(content[:250_000])
    assert download(item) == content
    assert sum(hub.sent.values()) == item.size - 250_000


@pytest.mark.parametrize("pieces", [None, b"", b'{"version": 1, "piece_bytes": 100000, "lengths": [9]}'])
def test_a_damaged_part_is_fetched_again(item, content, pieces):
    partial.part_of(Path(item.path)).write_bytes(bytes(250_000))
    if pieces is not None:
        partial.pieces_of(Path(item.path)).write_bytes(pieces)
    assert download(item) == content


def test_without_a_checksum_a_part_from_before_the_boot_is_not_resumed(item, content):
    partial.part_of(Path(item.path)).write_bytes(bytes(4096))
    os.utime(partial.part_of(Path(item.path)), (0, 0))
    assert download(replace(item, sha256=None)) == content


@pytest.mark.parametrize("other", [{"sha256": "0" * 64}, {"sha256": None, "git_sha1": "0" * 40}, {"size": 5}])
def test_a_file_that_is_not_the_pinned_one_never_gets_its_name(tmp_path, item, other):
    with pytest.raises(Problem, match="llm_update"):
        download(replace(item, **other))
    assert not list(tmp_path.glob("m*"))


def test_a_stalled_download_gives_up_and_keeps_what_it_has(item):
    partial.part_of(Path(item.path)).write_bytes(b"half")
    with socket.create_server((SERVER, 0)) as silent, pytest.raises(Problem, match="timed out"):
        download(replace(item, source=f"http://{SERVER}:{silent.getsockname()[1]}/m"), stall_seconds=0.05)
    assert sum(partial.kept_lengths(item)) == 4


def test_no_proxy_from_the_environment_gets_the_token(hub, item, monkeypatch):
    hub.storage_url = hub.url
    with lab.Hub((SERVER, 0)).start() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
        Hub("secret").head(item.source, 4)
        with pytest.raises(Problem):
            Hub().head(item.source, 4)
        proxy.shutdown()
    # A download without a secret still uses it.
    assert proxy.requests == [(item.source, None)]


@pytest.fixture
def relay(item):
    """A host at which the item is arriving: its file, and a client's view of it."""
    arriving = partial.Partial(item)
    arriving.open()
    job = Job(clients={SERVER: [CLIENT]}, key="the-key", timeout=30)
    with Server(SERVER, job, {item.name: arriving}) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield arriving, Neighbour(Link("relay", SERVER, server.server_address[1], CLIENT), job)
        server.shutdown()
    arriving.close()


def test_a_file_is_passed_on_and_hashed_while_it_arrives(item, content, relay):
    arriving, neighbour = relay
    receiver = Receiver(replace(item, path=f"{item.path}-copy"), [neighbour])
    (thread := threading.Thread(target=receiver.run, daemon=True)).start()
    arriving.write(0, content[:250_000])
    arriving.write(3 * PIECE_BYTES, content[3 * PIECE_BYTES :][:10])
    # The fourth piece comes by another stream than the unfinished third.
    assert wait_for(
        lambda: (receiver.partial.digest.length, receiver.partial.received_bytes) == (250_000, 250_010),
        30,
        0.01,
    )
    arriving.write(250_000, content[250_000:])
    thread.join(30)
    assert Path(f"{item.path}-copy").read_bytes() == content


def test_damage_that_a_relay_passed_on_is_mended_once_the_relay_has_checked_its_file(item, content, relay):
    arriving, neighbour = relay
    arriving.write(0, bytes(item.size))
    receiver = Receiver(replace(item, path=f"{item.path}-copy"), [neighbour])
    first_digest = receiver.partial.digest
    (thread := threading.Thread(target=receiver.run, daemon=True)).start()
    assert wait_for(lambda: receiver.partial.digest is not first_digest, 30, 0.01)
    assert not list(neighbour.read(item, 0, 9, checked=True))
    arriving.restart()
    arriving.write(0, content)
    while arriving.hash_on():
        pass
    arriving.complete()
    thread.join(30)
    assert Path(f"{item.path}-copy").read_bytes() == content


def test_only_a_listed_host_with_the_key_gets_a_byte(item, content, relay):
    arriving, neighbour = relay
    arriving.write(0, content)
    assert list(neighbour.read(item, 0, 9)) == [(0, content[:9])]
    with pytest.raises(ConnectionError, match="403"):
        list(replace(neighbour, job=replace(neighbour.job, key="another")).read(item, 0, 9))
    with pytest.raises((OSError, http.client.HTTPException)):
        list(replace(neighbour, link=replace(neighbour.link, own_address=STRANGER)).read(item, 0, 9))
    with pytest.raises(Problem, match="could not pass on"):
        list(neighbour.read(replace(item, name="another"), 0, 9))


def test_an_agent_ends_by_itself_and_closes_its_port(item):
    with socket.create_server((SERVER, 0)) as free:
        port = free.getsockname()[1]
    job, reports = Job(wanted=[item], clients={SERVER: [CLIENT]}, port=port, timeout=0.1), []
    assert Job.from_dict(asdict(job)) == job
    Agent(job, Hub("secret"), NO_PROGRAMS).run(reports.append)
    assert (reports[-1].is_done, reports[-1].received_bytes, reports[-1].problems) == (True, item.size, [])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((SERVER, port))


def test_the_packed_agent_runs_alone_and_deletes_its_secrets(tmp_path, item, content):
    (folder := tmp_path / "run").mkdir()
    (folder / "agent.pyz").write_bytes(zipapp.build(agent))
    given = {"job": asdict(Job(wanted=[item], timeout=0.1)), "token": "secret", "environment": {}}
    (folder / agent.JOB_FILE).write_text(json.dumps(given))
    subprocess.run([sys.executable, "-IS", folder / "agent.pyz", folder], check=True, timeout=60)
    assert Path(item.path).read_bytes() == content
    assert not [file for file in folder.glob("*.json") if "secret" in file.read_text()]
