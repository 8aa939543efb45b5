"""Reading GGUF files, and downloading them from a stand-in hub."""

import hashlib
import os
import socket
import struct
import threading

import gguf
import numpy as np
import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import (
    blank_model,
    download,
    layout,
    model_files,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import ModelSource
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.endpoint import Endpoint
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import Shard
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import model_source
from tests.lab.hub import Hub


def write(path, *, tied=False, vocabulary=10, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(2)
    writer.add_embedding_length(64)
    writer.add_head_count(4)
    writer.add_head_count_kv([1, 2])
    writer.add_token_list([f"{n:01000}" for n in range(vocabulary)])
    sizes = {
        "token_embd": 80,
        "blk.0.attn_q": 16,
        "blk.1.attn_q": 16,
        "blk.1.ffn_up": 800_000,
        "output_norm": 8,
    }
    for name, size in {**sizes, **({} if tied else {"output": 40})}.items():
        writer.add_tensor(f"{name}.weight", np.zeros(size, np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def read(path):
    return model_source.read(ModelSource(str(path), on_host=False), model_source.peek_here, lambda _: [])


@pytest.mark.parametrize(("tied", "head"), [(False, 96), (True, 176)])
def test_sizes_are_those_of_the_tensors(tmp_path, tied, head):
    # A vocabulary that is longer than the first read.
    model = read(write(tmp_path / "tiny.gguf", tied=tied, vocabulary=1500))
    assert (model.layer_bytes, model.embedding_bytes, model.head_bytes) == (
        [32, 1_600_032],
        160,
        head,
    )
    assert model.cache_bytes_per_token == 2 * 2 * 16 * 2
    assert model.name == "tiny"


def test_any_shard_names_the_whole_model_and_a_missing_one_is_named(tmp_path):
    write(tmp_path / "m.gguf", split_max_tensors=2)
    model = read(tmp_path / "m-00002-of-00003.gguf")
    assert (model.layer_bytes, len(model.shards), model.name) == ([32, 1_600_032], 3, "m")
    (tmp_path / "m-00001-of-00003.gguf").rename(tmp_path / "alone.gguf")
    with pytest.raises(Problem, match="m-00001-of-00003"):
        read(tmp_path / "m-00002-of-00003.gguf")
    with pytest.raises(Problem, match="a model of 3 files"):
        read(tmp_path / "alone.gguf")


def endless_list(content):
    at = content.index(b"head_count_kv") + len(b"head_count_kv") + 8
    return content[:at] + struct.pack("<Q", 2**60) + content[at + 8 : 5000]


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda content: content[:-100], "cut short"),
        (lambda content: content[:300], "cut short"),
        (lambda content: content[:4] + b"\x63" + content[5:], "too new"),
        (lambda content: content.replace(b"token_embd", b"patch_embd"), "not a language model"),
        (lambda _: b"", "not a GGUF file"),
        (lambda _: b"<html>Please log in", "not a GGUF file"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (endless_list, "damaged"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(tmp_path, damage, phrase):
    file = write(tmp_path / "m.gguf")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(Problem, match=phrase):
        read(file)


def test_the_model_of_zeros_is_as_large_as_it_says(tmp_path):
    size = blank_model.write(tmp_path / "blank.gguf", 100 << 20)
    assert sum(tensor.n_bytes for tensor in gguf.GGUFReader(tmp_path / "blank.gguf").tensors) == size


@pytest.fixture
def hub(tmp_path):
    with Hub(("127.0.0.1", 0), tmp_path, token="secret", cut_after=400_000) as server:
        server.storage_url = server.url.replace("127.0.0.1", "localhost")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_resumes_is_checked_and_keeps_the_token_from_the_storage(tmp_path, hub):
    content, url = write(tmp_path / "m.gguf").read_bytes(), f"{hub.url}/a/b/resolve/main/m.gguf"
    client, copy = download.Hub("secret"), tmp_path / "copy"
    head, size, checksum = client.head(url, 4)
    assert (head, size, checksum) == (b"GGUF", len(content), hashlib.sha256(content).hexdigest())
    download.partial(copy).write_bytes(b"wrong")
    with pytest.raises(Problem, match="damaged"):
        client.fetch(url, copy, size=size, checksum=checksum)
    client.fetch(url, copy, size=size, checksum=checksum)
    assert copy.read_bytes() == content
    assert {token for path, token in hub.requests if "/storage/" in path} == {None}
    with pytest.raises(Problem, match="llm_hub_token"):
        download.Hub().head(url, 4)


def test_a_long_download_returns_now_and_then_and_goes_on_from_there(tmp_path, hub):
    content, copy = write(tmp_path / "m.gguf").read_bytes(), tmp_path / "copy"
    client, url, positions = download.Hub(report_seconds=0), f"{hub.url}/storage/m.gguf", []
    while not client.fetch(url, copy, size=len(content), checksum=hashlib.sha256(content).hexdigest()):
        positions.append(download.partial(copy).stat().st_size)
    assert len(positions) >= 4
    assert positions == sorted(set(positions))
    assert copy.read_bytes() == content


def test_without_a_checksum_a_download_from_before_the_boot_is_not_resumed(tmp_path, hub):
    content, copy = write(tmp_path / "m.gguf").read_bytes(), tmp_path / "copy"
    download.partial(copy).write_bytes(bytes(4096))
    os.utime(download.partial(copy), (0, 0))
    download.Hub().fetch(f"{hub.url}/storage/m.gguf", copy, size=len(content), checksum=None)
    assert copy.read_bytes() == content


def test_no_proxy_from_the_environment_gets_the_hubs_token_or_the_models_key(tmp_path, hub, monkeypatch):
    write(tmp_path / "m.gguf")
    (key := tmp_path / "api-key").write_text("the-key\n")
    monkeypatch.setattr(layout, "API_KEY", key)
    with Hub(("127.0.0.1", 0), tmp_path, token="secret", cut_after=400_000) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
        Endpoint(hub.url).is_ready()
        download.Hub("secret").head(f"{hub.url}/a/b/resolve/main/m.gguf", 4)
        download.Hub().head(f"{hub.url}/storage/m.gguf", 4)
        proxy.shutdown()
    assert {token for _, token in hub.requests} == {"Bearer the-key", "Bearer secret", None}
    # A download without a secret still uses it.
    assert proxy.requests == [(f"{hub.url}/storage/m.gguf", None)]


def test_a_stalled_download_gives_up_and_keeps_what_it_has(tmp_path):
    download.partial(tmp_path / "m").write_bytes(b"half")
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(Problem, match="timed out"):
        download.Hub(stall_seconds=0.05).fetch(
            f"http://127.0.0.1:{silent.getsockname()[1]}/m", tmp_path / "m", size=8, checksum=None
        )
    assert download.partial(tmp_path / "m").read_bytes() == b"half"


def test_a_model_too_large_for_the_disk_is_refused_first(tmp_path):
    with pytest.raises(Problem, match="The model needs 1048576"):
        model_files.unchecked([Shard(str(tmp_path / "m"), 2**50)])
