"""What is read from a GGUF file's header, and which projector is a model's."""

import json
import random
import struct
from dataclasses import replace
from pathlib import Path

import gguf
import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.stored_plan import StoredPlan
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import ModelSource
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import (
    gguf_header,
    llama_options,
    model_source,
    projector,
)
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.model_source import Head
from tests.lab import made_up_models as made_up
from tests.lab.llama_server import LEADER, plan, read, wanted
from tests.lab.made_up_models import Sizes

TINY = Sizes(layers=4, width=64, hidden=128, heads=2, kv_heads=1)
HUB = "https://hub/a/b/resolve/main"


def header(content, size=None):
    return gguf_header.read("m.gguf", size or len(content), lambda length: content[:length])


def with_type(path, code):
    """Its head gets that tensor type."""
    content = path.read_bytes()
    at = content.index(b"\x0d\0\0\0\0\0\0\0output.weight") + 8 + 13 + 4 + 16
    path.write_bytes(content[:at] + struct.pack("<I", code) + content[at + 4 :])
    return path


def test_the_header_is_what_the_library_reads(tmp_path):
    path = made_up.deepseek(tmp_path / "m", replace(TINY, experts=4, active=2), rank=64)
    found, library = header(path.read_bytes()), gguf.GGUFReader(path)
    assert {name: tuple(tensor) for name, tensor in found.tensors.items()} == {
        one.name: (tuple(one.shape), one.tensor_type.name, one.n_bytes, one.data_offset)
        for one in library.tensors
    }
    own = {key: field.contents() for key, field in library.fields.items() if key.startswith("deepseek2.")}
    assert own.items() <= found.values.items()


@pytest.mark.parametrize(
    ("code", "size"), [(42, 64 * 288 // 64 * 18), (43, 64 * 288)], ids=["Q2_0", "F8_E4M3"]
)
def test_types_that_the_library_lacks_are_read(tmp_path, code, size):
    assert read(with_type(made_up.plain(tmp_path / "m", TINY), code)).head_bytes == size + 64 * 4


def test_an_unknown_type_is_named_as_the_cause(tmp_path):
    with pytest.raises(Problem, match=r"output.weight as tensor type 99") as raised:
        read(with_type(made_up.plain(tmp_path / "m", TINY), 99))
    assert "again" not in str(raised.value)


def test_a_damaged_header_is_read_or_refused_and_nothing_else(tmp_path):
    path = made_up.gemma4(tmp_path / "m", replace(TINY, layers=6, head=32))
    content, generator = path.read_bytes(), random.Random(1)
    end, refused = min(tensor.offset for tensor in header(content).tensors.values()), 0
    for _ in range(400):
        damaged = bytearray(content)
        damaged[generator.randrange(generator.choice([1200, end]))] = generator.choice([0, 1, 8, 9, 255])
        path.write_bytes(damaged)
        try:
            model = read(path)
            plan(model, wanted(model, 512))
        except Problem:
            refused += 1
    assert 50 < refused < 400


def test_layers_for_multi_token_prediction_are_not_counted_but_are_placed(tmp_path):
    without, model = (read(made_up.qwen35(tmp_path / f"m{n}", replace(TINY, nextn=n))) for n in (0, 1))
    assert model.layer_bytes == without.layer_bytes
    # A split may count them, as the released planner did.
    for split in ({LEADER: 1, "a": 1, "b": 2}, {LEADER: 1, "a": 1, "b": 3}):
        asked = wanted(model, 512, split=split)
        argv = llama_options.server(
            model, asked, plan(model, asked), leader=LEADER, workers={"a": "a:1", "b": "b:1"}, folder=Path()
        )
        assert "--n-gpu-layers 5 --tensor-split 1,4" in " ".join(argv)


def test_an_encoder_is_for_embeddings_only(tmp_path):
    model = read(made_up.bert(tmp_path / "m", TINY))
    assert model.gives_embeddings
    with pytest.raises(Problem, match="task: embedding"):
        plan(model, wanted(model, 512, task="generate"))


@pytest.mark.parametrize(
    ("model", "others", "chosen"),
    [
        ("gemma-3-4b-it-Q4_K_M", "gemma-3-4b-it-Q8_0 mmproj-model-f16", "mmproj-model-f16"),
        (
            "Q-VL-UD-Q4_K_XL",
            "Q-VL-BF16-00001-of-00002 mmproj-BF16 mmproj-F16 mmproj-F32 imatrix",
            "mmproj-F16",
        ),
        ("a_b-7B-IQ2_XXS", "mmproj-a_b-7B-bf16 mmproj-a_b-27B-f16 a_b-27B-Q4_0", "mmproj-a_b-7B-bf16"),
        ("Eye-2B.Q6_K", "Eye-2B.MMPROJ-Q8_0", "Eye-2B.MMPROJ-Q8_0"),
        ("one-Q4_0", "other-Q4_0 mmproj-F16", None),
        ("one-Q4_0", "mmproj-other-F16", None),
        ("one-Q4_0", "one-Q8_0", None),
    ],
)
def test_a_projector_is_taken_only_where_it_is_surely_the_models(model, others, chosen):
    found = projector.choose(f"{model}.gguf", [f"{name}.gguf" for name in others.split()] + ["README.md"])
    assert found == (chosen and f"{chosen}.gguf")


@pytest.fixture
def seeing(tmp_path):
    made_up.projector(tmp_path / "mmproj-F16.gguf", TINY, TINY.width, image=224)
    return made_up.gemma3(tmp_path / "m.gguf", TINY)


def test_a_projector_changes_neither_the_models_key_nor_its_files(seeing):
    model, blind = read(seeing), read(seeing, projector=False)
    assert (model.key, model.shards) == (blind.key, blind.shards)
    assert list(llama_options.file_names(model)) == ["model.gguf", "projector.gguf"]
    assert list(llama_options.file_names(blind)) == ["model.gguf"]


def test_a_doubtful_or_damaged_projector_is_named_in_a_warning(seeing):
    def warnings():
        model = read(seeing)
        assert not model.projector
        return " ".join(llama_options.warnings(model, wanted(model, 512), plan(model, wanted(model, 512))))

    (other := seeing.with_name("other.gguf")).touch()
    assert "If mmproj-F16.gguf is its projector" in warnings()
    other.unlink()
    seeing.with_name("mmproj-F16.gguf").write_text("version https://git-lfs")
    assert "mmproj-F16.gguf" in warnings()


def test_a_named_projector_must_be_the_models(seeing):
    with pytest.raises(Problem, match="is not a projector"):
        read(seeing, projector=str(seeing))
    with pytest.raises(Problem, match="another model's projector"):
        read(seeing, projector=str(made_up.projector(seeing.with_name("p"), replace(TINY, width=96), 128)))


def test_a_known_model_follows_its_projectors_file_and_the_users_choice(seeing):
    def again(known, choice=True):
        source = ModelSource(str(seeing), on_host=True, known=known, projector=choice)
        return model_source.read(
            source, model_source.peek_here, lambda _: list(map(str, seeing.parent.iterdir()))
        )

    known = read(seeing)
    assert again(known) is known
    assert again(again(known, choice=False)) == known
    made_up.projector(Path(known.projector.place), replace(TINY, layers=8), TINY.width, image=224)
    assert again(known).projector.size > known.projector.size
    Path(known.projector.place).unlink()
    assert not again(known).projector


def test_a_hubs_model_in_a_plan_of_version_1_gets_its_shape_and_no_new_download(seeing):
    def peek(places, length):
        files = (seeing if "mmproj" not in place else seeing.with_name("mmproj-F16.gguf") for place in places)
        return [Head(file.stat().st_size, "sum", file.read_bytes()[:length]) for file in files]

    def without_hub(places, length):
        assert not any("://" in place for place in places)
        return peek(places, length)

    source, siblings = ModelSource(f"{HUB}/m.gguf", on_host=True), lambda _: [f"{HUB}/mmproj-F16.gguf"]
    fresh = model_source.read(source, peek, siblings)
    assert fresh.projector.shard.url == f"{HUB}/mmproj-F16.gguf"
    released = replace(fresh, key="earlier", shape=None, projector=None)
    model = model_source.read(replace(source, known=released), without_hub, siblings)
    assert (model.key, model.files, model.shape) == ("earlier", released.shards, fresh.shape)
    assert model.other_projectors == ["mmproj-F16.gguf"]
    assert model_source.read(replace(source, known=model), None, None) is model


def test_a_plan_of_version_1_opens_and_one_of_today_comes_back_whole(seeing):
    stored = json.loads(Path(__file__).with_name("cases").joinpath("plan_version_1.json").read_text())
    earlier = StoredPlan.from_stored(stored)
    gibibytes = {"a": 11, "bb": 10, "ccc": 21}
    assert llama_options.planned_weights(earlier.model, earlier.stages, leader="a") == {
        host: size << 30 for host, size in gibibytes.items()
    }
    model = read(seeing)
    today = replace(earlier, model=model, stages=plan(model, wanted(model, 512)))
    assert StoredPlan.from_stored(json.loads(json.dumps(today.as_stored()))) == today
    assert messages.loads(messages.dumps(today)) == today
