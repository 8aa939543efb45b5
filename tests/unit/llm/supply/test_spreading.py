"""supply.yml, with real agents, sockets and files."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import disk
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import stock
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import Unused
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply import needs, snapshot
from tests.unit.llm.supply.fleet import NEEDED, PIECE_BYTES, Failed, peer, ring, write_model

LARGEST = NEEDED[2]


def from_hub(fleet, hub, **given):
    read = fleet.read(snapshot.source({"repository": "lab/tiny", **given}, "model", hub.url))
    hub.sent.clear()
    return read


def assert_supplied(fleet, read, folder, hosts=None):
    for host in hosts or fleet.peers:
        paths = {name: fleet.path(host, needs.path_on(one, host == "h1")) for name, one in read.files.items()}
        assert {name: path.read_bytes() for name, path in paths.items()} == {
            name: (folder / name).read_bytes() for name in NEEDED
        }
        assert needs.is_supplied(needs.Needs(list(read.files.values())), fleet.holdings(host))
        with fleet.on(host):
            assert not list(stock.file_problems(paths.values()))
        assert not [file for file in fleet.stored(host) if file.suffix in (".part", ".pieces")]
    assert not fleet.agents


def size(read):
    return sum(shard.size for shard in read.files.values())


def flip(file):
    """Damage that leaves the size and the time."""
    before, content = file.stat(), bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def fill_cache(fleet, host, read, folder, mode=0o644):
    blobs = fleet.cache(host) / "models--lab--tiny/blobs"
    blobs.mkdir(parents=True)
    for name, shard in read.files.items():
        Path(shutil.copy(folder / name, blobs / (shard.sha256 or shard.git_sha1))).chmod(mode)
    return blobs


def state_of(folder):
    return {file: (file.stat().st_mode, file.stat().st_ctime_ns) for file in folder.rglob("*")}


@pytest.mark.parametrize(
    "peers",
    [ring(4, has_tailnet=False), ring(2, has_tailnet=False), {f"h{n}": peer(n) for n in (1, 2, 3)}],
    ids=["ring", "pair", "tailnet"],
)
def test_one_host_downloads_for_all_and_only_it_gets_the_token(fleet, hub, model, peers):
    fleet.peers, hub.largest_reply = peers, PIECE_BYTES
    read = from_hub(fleet, hub)
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)
    assert sum(hub.sent.values()) == size(read)
    assert {host for host, _, has_token in fleet.calls if has_token} == {"h1"}
    assert {token for path, token in hub.requests if "/storage/" in path} == {None}
    fleet.calls.clear()
    fleet.supply(read.files.values())
    assert not fleet.calls


def test_a_host_that_joins_gets_it_from_a_neighbour_and_a_new_revision_only_what_changed(
    fleet, hub, model, tmp_path
):
    first = from_hub(fleet, hub)
    fleet.supply(first.files.values(), ["h2"])
    assert_supplied(fleet, first, model, ["h1", "h2"])
    assert not fleet.stored("h3")
    hub.publish("lab/tiny", newer := write_model(tmp_path / "newer", seed=1))
    second = from_hub(fleet, hub)
    fleet.supply(first.files.values())
    assert (hub.sent, fleet.changed) == ({}, {"h3"})
    fleet.supply(second.files.values())
    assert_supplied(fleet, second, newer)
    changed = first.files[NEEDED[3]]
    assert sum(hub.sent.values()) == changed.size
    in_use = [fleet.path("h3", shard.path) for shard in second.files.values()]
    with fleet.on("h3") as context:
        assert stock.unused(context.host, in_use, []) == [
            Unused(f"lab/tiny at {first.revision[:7]}", changed.size)
        ]
        stock.prune(context, in_use, [])
        assert stock.unused(context.host, in_use, []) == []
    assert fleet.stored("h3") == sorted(in_use)
    assert_supplied(fleet, second, newer)


@pytest.mark.parametrize("on_host", [True, False])
def test_a_folder_spreads_as_a_download_does_and_again_when_it_changes(fleet, model, on_host):
    source = snapshot.source({"path": str(model), "on_host": on_host}, "model", "")
    read = fleet.read(source)
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)
    assert bool(fleet.stored("h1")) != on_host
    assert {host for host, stage, _ in fleet.calls if stage == "move_in"} == (set() if on_host else {"h1"})
    assert fleet.read(replace(source, known=read)) == read
    assert not any(has_token for *_, has_token in fleet.calls)
    write_model(model, seed=1)
    again = fleet.read(replace(source, known=read))
    assert again.key != read.key
    assert not needs.is_supplied(needs.Needs(list(again.files.values())), fleet.holdings("h2"))
    fleet.supply(again.files.values())
    assert_supplied(fleet, again, model)
    before = state_of(model)
    with fleet.on("h1") as context:
        stock.prune(context, [], [])
    assert (state_of(model), fleet.stored("h1"), fleet.holdings("h1").files) == (before, [], {})


def test_a_folder_that_changes_after_it_was_read_is_refused(fleet, model):
    read = fleet.read(snapshot.source({"path": str(model), "on_host": True}, "model", ""))
    write_model(model, seed=1)
    with pytest.raises(Failed, match="has changed since it was read"):
        fleet.supply(read.files.values())


@pytest.mark.parametrize(("mode", "is_linked"), [(0o644, True), (0o600, False)])
def test_a_cache_on_any_host_spares_the_download_and_never_changes(fleet, hub, model, mode, is_linked):
    read = from_hub(fleet, hub)
    blobs = fill_cache(fleet, "h2", read, model, mode)
    flip(blobs / read.files[LARGEST].sha256)
    before = state_of(fleet.cache("h2"))
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)
    assert sum(hub.sent.values()) == read.files[LARGEST].size
    assert sum(file.is_symlink() for file in fleet.stored("h2")) == (len(NEEDED) - 1 if is_linked else 0)
    with fleet.on("h2") as context:
        stock.prune(context, [], [])
    assert (state_of(fleet.cache("h2")), fleet.stored("h2")) == (before, [])


def test_files_come_again_when_the_user_empties_the_cache(fleet, hub, model):
    read = from_hub(fleet, hub)
    blobs = fill_cache(fleet, "h1", read, model)
    fleet.supply(read.files.values())
    shutil.rmtree(blobs)
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)
    assert not hub.sent


def test_a_failed_run_keeps_what_arrived_and_the_next_resumes(fleet, hub, model, monkeypatch):
    read, pass_on = from_hub(fleet, hub), hub.pass_on

    def until_half(client, count):
        if sum(hub.sent.values()) > size(read) / 2:
            raise ConnectionError
        pass_on(client, count)

    monkeypatch.setattr(hub, "pass_on", until_half)
    with pytest.raises(Failed, match=r"(?s)h1: Could not download.*h2: h1 could not pass on"):
        fleet.supply(read.files.values())
    assert not fleet.agents
    monkeypatch.setattr(hub, "pass_on", pass_on)
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)
    assert sum(hub.sent.values()) == size(read)


def test_a_wrong_token_fails_every_host_without_a_wait(fleet, hub):
    read, fleet.token, fleet.timeout = from_hub(fleet, hub), "wrong", 600
    with pytest.raises(Failed, match=r"(?s)h1: .*401.*llm_hub_token.*more did not arrive.*h3: "):
        fleet.supply(read.files.values())


def test_a_holders_damage_is_not_passed_on(fleet, hub, model):
    read = from_hub(fleet, hub)
    fleet.supply(read.files.values(), ["h1"])
    flip(fleet.path("h1", read.files[LARGEST].path))
    with pytest.raises(Failed, match="arrived damaged from h1"):
        fleet.supply(read.files.values(), ["h2"])
    assert len(fleet.holdings("h2").files) == len(fleet.stored("h2")) == len(NEEDED) - 1
    fleet.path("h1", read.files[LARGEST].path).unlink()
    fleet.supply(read.files.values(), ["h1", "h2"])
    flip(fleet.path("h1", read.files[LARGEST].path))
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model, ["h2", "h3"])


def test_when_a_holder_dies_the_file_comes_the_other_way_round_the_ring(fleet, hub, model):
    fleet.peers, fleet.dead, fleet.timeout = ring(4, has_tailnet=False), {"h2"}, 1.5
    read = from_hub(fleet, hub)
    with pytest.raises(Failed, match=r"^h2: .* did not arrive"):
        fleet.supply(read.files.values())
    assert fleet.jobs["h3"].wanted[0].links[0].host == "h2"
    assert_supplied(fleet, read, model, ["h1", "h3", "h4"])


def test_when_the_only_holder_dies_the_origin_asks_the_hub(fleet, hub, model):
    read = from_hub(fleet, hub)
    fleet.supply(read.files.values(), ["h2"], origin="h2")
    fleet.dead, fleet.timeout = {"h2"}, 1.5
    fleet.supply(read.files.values())
    assert_supplied(fleet, read, model)


def test_no_byte_travels_if_any_disk_lacks_room(fleet, hub, monkeypatch):
    read = from_hub(fleet, hub)
    monkeypatch.setattr(disk, "room", lambda folder: size(read) - ("h3" in folder.parts))
    with pytest.raises(Failed, match=r"^h3: The model needs"):
        fleet.supply(read.files.values())
    assert not hub.sent
    assert not fleet.jobs


def test_check_mode_reports_a_change_and_touches_nothing(fleet, hub, model):
    read = from_hub(fleet, hub)
    fill_cache(fleet, "h2", read, model)
    fleet.check_mode, fleet.peers, before = True, ring(3, has_tailnet=False), state_of(fleet.folder)
    fleet.supply(read.files.values())
    assert fleet.changed == set(fleet.peers)
    shutil.rmtree(fleet.folder / "run")
    assert (state_of(fleet.folder), hub.sent, fleet.jobs) == (before, {}, {})
