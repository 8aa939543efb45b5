"""Reading a model from a hub or a folder, and its pin."""

import json
import shutil
import struct
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm import checksums
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import (
    ModelSource,
    Snapshot,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply import snapshot
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply.reading import Reader
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.llm.supply.fleet import NEEDED, write_model
from tests.unit.llm.test_model_files import write as write_gguf


def on_hub(hub, **given):
    return snapshot.source({"repository": "lab/tiny", **given}, "model", f"{hub.url}/")


def in_folder(folder):
    return snapshot.source({"path": f"{folder}/", "on_host": True}, "model", "")


def test_a_repository_gives_its_commit_and_only_what_an_engine_needs(fleet, hub, model):
    read = fleet.read(on_hub(hub))
    assert (read.revision, list(read.files)) == (hub.resolve("lab/tiny", "main"), NEEDED)
    assert (read.config, read.weight_bytes) == ({"model_type": "llama"}, 950_010 + 430_010)
    assert Snapshot.from_stored(json.loads(json.dumps(read.as_stored()))) == read


def test_a_known_model_costs_no_call_and_moves_only_when_it_is_forgotten(fleet, hub, tmp_path):
    first = fleet.read(on_hub(hub))
    newer = hub.publish("lab/tiny", write_model(tmp_path / "newer", seed=1))
    fleet.calls.clear()
    assert (fleet.read(replace(on_hub(hub), known=first)), fleet.calls) == (first, [])
    mirror = snapshot.source({"repository": "lab/tiny"}, "model", hub.storage_url)
    assert fleet.read(replace(mirror, known=first)).key == first.key
    assert fleet.read(on_hub(hub)).revision == newer
    hub.publish("lab/tiny", tmp_path / "newer", "refs/pr/1")
    assert fleet.read(replace(on_hub(hub, revision="refs/pr/1"), known=first)).revision == newer


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_gguf_is_pinned_too_and_one_from_an_earlier_release_is_kept(fleet, hub, tmp_path, is_mirror):
    (folder := tmp_path / "gguf").mkdir()
    content, hub.is_mirror = write_gguf(folder / "m 1.gguf").read_bytes(), is_mirror
    commit = hub.publish("lab/gguf", folder)
    (shard,) = fleet.read(ModelSource(f"{hub.url}/lab/gguf/resolve/main/m%201.gguf", on_host=True)).files
    assert (shard.url, bool(shard.sha256)) == (f"{hub.url}/lab/gguf/resolve/{commit}/m%201.gguf", True)
    hub.publish("lab/gguf", tmp_path / "published")
    fleet.supply([shard], ["h1"])
    with fleet.on("h1"):
        assert checksums.load(fleet.path("h1", shard.path)).sha256 == shard.sha256
        shutil.rmtree(checksums.layout.CHECKSUMS)
    hub.requests.clear()
    fleet.supply([shard])
    assert ([fleet.path(host, shard.path).read_bytes() for host in fleet.peers], hub.requests) == (
        [content] * 3,
        [],
    )


def test_siblings_are_the_other_places(fleet, hub, model):
    reader, top = Reader(fleet.remote("h1")), f"{hub.url}/lab/tiny/resolve/main"
    found = reader.siblings(f"{top}/original/params.json")
    assert (f"{top}/config.json" in found, f"{top}/original/params.json" in found, len(found)) == (
        True,
        False,
        9,
    )
    assert len(reader.siblings(f"{model}/config.json")) == 8


@pytest.mark.parametrize(
    ("needed", "others", "indexed"),
    [
        ("model.safetensors tokenizer.model.v3 modeling_x.py", "consolidated.safetensors a.gguf a.png", ""),
        (
            "a.safetensors mtp.safetensors",
            "model.safetensors model-00001-of-00009.safetensors",
            "a.safetensors",
        ),
        ("1_Pooling/config.json 2_Dense/model.safetensors", "onnx/config.json fp8/model.safetensors", ""),
        ("chat_template.jinja", "checkpoint-5/config.json .x/a.json pytorch_model.bin.index.json", ""),
    ],
)
def test_no_second_format_is_needed(needed, others, indexed):
    assert snapshot.needed([*needed.split(), *others.split()], indexed.split()) == sorted(needed.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_config_takes_in_nvidias_quantization_unless_it_has_its_own(fleet, model, encoding):
    (model / "hf_quant_config.json").write_text('{\r\n"quantization": "NVFP4"}\r\n', encoding)
    assert fleet.read(in_folder(model)).config["quantization_config"] == {"quantization": "NVFP4"}
    (model / "config.json").write_text('{"quantization_config": {"bits": 4}}', encoding)
    assert fleet.read(in_folder(model)).config["quantization_config"] == {"bits": 4}


def test_links_are_followed_but_not_in_a_circle(fleet, model, tmp_path):
    (folder := tmp_path / "snapshot").mkdir()
    for name in NEEDED:
        (folder / name).symlink_to(model / name)
    (folder / "1_Pooling").symlink_to(model / "original")
    (folder / "again").symlink_to(folder)
    assert list(fleet.read(in_folder(folder)).files) == ["1_Pooling/params.json", *NEEDED]


HEADER = b'{"__metadata__": {}, "a": {"data_offsets": [0, 100]}}'


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", b"{", "config.json is damaged"),
        ("config.json", b"[]", "not a mapping"),
        (NEEDED[3], None, f"lacks {NEEDED[3]}"),
        (NEEDED[3], b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (NEEDED[3], struct.pack("<Q", len(HEADER)) + HEADER + bytes(99), "cut short"),
        (NEEDED[3], struct.pack("<Q", 2**60) + HEADER, "cut short"),
        (NEEDED[4], b'{"weight_map": {"a": "../a.safetensors"}}', "lacks ../a.safetensors"),
        ("a:b.json", b"{}", "cannot be mounted safely"),
        ("100%, a.py", b"", "cannot be mounted safely"),
    ],
)
def test_a_folder_that_cannot_serve_is_refused(fleet, model, name, content, phrase):
    if content is None:
        (model / name).unlink()
    else:
        (model / name).write_bytes(content)
    with pytest.raises(Refusal, match=f"h1: .*{phrase}"):
        fleet.read(in_folder(model))


def test_a_whole_file_passes_and_one_that_the_service_may_not_read_does_not(fleet, model):
    (model / NEEDED[3]).write_bytes(struct.pack("<Q", len(HEADER)) + HEADER + bytes(100))
    known = fleet.read(in_folder(model))
    (model / NEEDED[3]).chmod(0o600)
    for source in (in_folder(model), replace(in_folder(model), known=known)):
        with pytest.raises(Refusal, match=r"chmod o\+r"):
            fleet.read(source)


def test_a_wrong_revision_or_token_is_named(fleet, hub):
    with pytest.raises(Refusal, match=r"(?s)revision/v9: .*404.*Check the model's repository"):
        fleet.read(on_hub(hub, revision="v9"))
    fleet.token = ""
    with pytest.raises(Refusal, match=r"(?s)401.*llm_hub_token"):
        fleet.read(on_hub(hub))


@pytest.mark.parametrize(
    "given",
    [{"repository": "https://huggingface.co/a/b"}, {"repository": "a/../b"}, {"path": "m", "on_host": True}],
)
def test_a_source_that_is_none_is_refused(given):
    with pytest.raises(Problem, match=r"llm_models\.chat\.model"):
        snapshot.source(given, "llm_models.chat.model", "https://hub")
