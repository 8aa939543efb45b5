"""Reading llm_models."""

from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet.inventory import Members
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import entries
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.llm.hosts import SETTINGS

HUB = {"repository": "Qwen/Qwen3-32B"}
GROUP = Members(["spark1", "spark2", "old"], {"old"})


def read(models, folder=None, **settings):
    given = replace(SETTINGS, models=models, **{"model": None, **settings})
    return list(entries.read("spark1", given, GROUP, folder).by_slug.values())


def test_the_engine_follows_from_the_model_and_the_variables_are_the_defaults():
    models = {"a": {"model": HUB}, "b": {"model": {**HUB, "file": "q.gguf"}, "context": "512"}, "c": {}}
    found = read(models, model=SETTINGS.model, context=2048)
    assert [(one.engine, one.context) for one in found] == [
        ("vllm", 2048),
        ("llama.cpp", 512),
        ("llama.cpp", 2048),
    ]
    assert (found[2].source, found[2].hosts) == (SETTINGS.model, ["spark1", "spark2"])


@pytest.mark.parametrize("written", ["0:15:00", " 15 min", "15M", 900, "0-0:15:00"])
def test_a_time_as_people_write_it(written):
    assert read({"a": {"model": HUB, "idle_unload": written}})[0].idle_unload == 900


def test_names_that_differ_only_in_what_a_path_cannot_hold_stay_apart():
    names = ["chat", "Chat", "Qwen/Qwen3", "qwen-qwen3", "qwen.qwen3"]
    slugs = [entry.slug for entry in read({name: {"model": HUB} for name in names})]
    assert (slugs[0], len(set(slugs))) == ("chat", len(names))


def test_a_recipe_is_found_beside_the_inventory_and_the_entry_overrides_it(tmp_path):
    recipe = "model: Qwen/Qwen3-32B\nruntime: vllm\ncontainer: vllm/vllm-openai:v1\n"
    (tmp_path / "r.yaml").write_text(
        recipe + "defaults: {tensor_parallel: 2, max_model_len: 8192, port: 9}\n"
    )
    (entry,) = read({"big": {"recipe": "r.yaml", "context": 1024, "arguments": ["--seed", 1]}}, str(tmp_path))
    assert (entry.image, entry.tensor_parallel, entry.context) == ("vllm/vllm-openai:v1", 2, 1024)
    assert entry.arguments == ["--seed", "1"]


@pytest.mark.parametrize(
    ("name", "keys", "phrase"),
    [
        ("my chat", {}, "has the name 'my chat'"),
        (3.1, {}, "not as text"),
        ("a", {"contxt": 1}, "Did you mean context"),
        ("a", {"model": None}, "llm_models.a: It names no model"),
        ("a", {"hosts": ["spark3"]}, "spark3, which is not in"),
        ("a", {"hosts": "old"}, "no host that is present"),
        ("a", {"engine": "tgi"}, "llama.cpp, vllm, sglang"),
        ("a", {"engine": "vllm", "model": "m.gguf"}, "vllm is given a GGUF"),
        ("a", {"model": "m.gguf", "image": "x"}, "llama.cpp has no use for image"),
        ("a", {"model": "m.gguf", "arguments": ["--ctx_size=9"]}, "cannot have --ctx-size"),
        ("a", {"arguments": ["--port", 1]}, "llm_port"),
        ("a", {"arguments": [True]}, "Quote it"),
        ("a", {"environment": {"HF_TOKEN": "hunter2"}}, "HF_TOKEN"),
        ("a", {"environment": {"N": 1}}, "environment.N was not read as text"),
        ("a", {"memory_fraction": 80}, "such as 0.7"),
        ("a", {"idle_unload": "soon"}, "no length of time"),
        ("a", {"image": "--privileged"}, "image is"),
        ("a", {"image": "x", "packages": ["vllm"]}, "takes no packages"),
        ("a", {"recipe": "none.yaml"}, "the controller has no"),
    ],
)
def test_refusals(name, keys, phrase):
    with pytest.raises(Refusal, match=f"(?s)spark1: .*{phrase}") as refused:
        read({name: {"model": HUB, **keys}})
    assert "hunter" not in str(refused.value)
