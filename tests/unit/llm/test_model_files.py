"""Reading GGUF files."""

import struct

import gguf
import numpy as np
import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import http
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import (
    blank_model,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import ModelSource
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


def test_no_proxy_from_the_environment_gets_the_models_key(monkeypatch):
    with Hub(("127.0.0.1", 0)).start() as server, Hub(("127.0.0.1", 0)).start() as proxy:
        for name in ("http_proxy", "all_proxy", "no_proxy"):
            for spelling in (name, name.upper()):
                monkeypatch.setenv(spelling, "" if name == "no_proxy" else proxy.url)
        with pytest.raises(OSError, match="404"):
            http.ask(server.url, key="the-key", timeout=10)
        server.shutdown()
        proxy.shutdown()
    assert ({token for _, token in server.requests}, proxy.requests) == ({"Bearer the-key"}, [])
