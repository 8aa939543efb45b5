"""What the real llama.cpp serves with the options of a plan."""

import base64
import struct
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab import embedding, llama_server
from tests.lab import made_up_models as made_up
from tests.lab.llama_server import plan, server, wanted
from tests.lab.made_up_models import Sizes

TINY = Sizes(layers=2, width=64, hidden=64, heads=2, kv_heads=1)


def most_at_once(running):
    body = {"prompt": [5], "n_predict": 400, "ignore_eos": True}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: running.ask("/completion", **body), range(4)))
    assert [answer["tokens_predicted"] for answer in answers] == [400] * 4
    active = most = 0
    for line in running.log().splitlines():
        active += ("processing task" in line) - ("stop processing" in line)
        most = max(most, active)
    return most


@pytest.mark.parametrize(("parallel", "at_once", "caches"), [(None, 4, 1), (1, 1, 1), (2, 2, 2)])
def test_four_requests_share_one_cache_unless_each_is_to_have_its_own(tmp_path, parallel, at_once, caches):
    model = llama_server.read(made_up.plain(tmp_path / "m.gguf", TINY))
    asked = wanted(model, 2048, parallel)
    with server(model, asked, plan(model, asked), {}) as running:
        assert most_at_once(running) == at_once
        assert running.allocated()[llama_server.LEADER]["KV"] == caches * 2048 * 2 * 2 * 64 * 2
        # One request may fill the whole context.
        assert running.ask("/completion", prompt=[6] * 2000, n_predict=1)["tokens_evaluated"] == 2000


def test_a_real_models_embeddings_are_the_same_when_it_is_split(workers):
    model, found = llama_server.read(embedding.MODEL), []
    for split in ({}, {"one": 3, "other": 3}):
        asked = wanted(model, 4096, split=split)
        with server(model, asked, plan(model, asked), workers) as running:
            answer = running.ask("/v1/embeddings", input=["a cat", "a kitten", "the rate of interest"])
        found.append([one["embedding"] for one in answer["data"]])
    cat, kitten, rate = found[0]
    assert sum(a * b for a, b in zip(cat, kitten)) > 0.3 + sum(a * b for a, b in zip(cat, rate))
    assert found[1][0] == pytest.approx(cat, abs=0.01)


@pytest.mark.parametrize("make", [lambda path, sizes: made_up.bert(path, sizes, trained=2048), made_up.plain])
def test_an_input_longer_than_a_batch_gets_its_embedding(tmp_path, make):
    """Also from a model that was made for text, and names no pooling."""
    model = llama_server.read(make(tmp_path / "m.gguf", TINY))
    asked = wanted(model, 1024, task="embedding")
    with server(model, asked, plan(model, asked), {}) as running:
        assert len(running.ask("/v1/embeddings", input=[5] * 1000)["data"][0]["embedding"]) == 64


def test_a_model_with_a_projector_takes_an_image(tmp_path):
    made_up.gemma3(tmp_path / "m.gguf", TINY)
    made_up.projector(tmp_path / "mmproj-m-f16.gguf", TINY, TINY.width, image=224)
    bitmap = (
        b"BM" + struct.pack("<IIIIiiHHIIiiII", 102, 0, 54, 40, 4, 4, 1, 24, 0, 48, 0, 0, 0, 0) + bytes(48)
    )
    image = {"url": f"data:image/bmp;base64,{base64.b64encode(bitmap).decode()}"}
    messages = [{"role": "user", "content": [{"type": "image_url", "image_url": image}]}]

    def ask(projector):
        model = llama_server.read(tmp_path / "m.gguf", projector)
        with server(model, wanted(model, 1024), plan(model, wanted(model, 1024)), {}) as running:
            return running.ask("/v1/chat/completions", messages=messages, max_tokens=1)

    assert ask(projector=True)["usage"]["prompt_tokens"] > 16
    with pytest.raises(urllib.error.HTTPError):
        ask(projector=False)
