import json
import shlex
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import recipe_command, recipes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.engines import vllm

VERSION_1 = """\
recipe_version: "1"
name: Wren
model: birds/wren-9b
container: vllm-node
build_args: [--tf5]
cluster_only: true
mods: []
defaults: {port: 8000, host: 0.0.0.0, tensor_parallel: 2, gpu_memory_utilization: 0.7, drafts: 3}
env:
  FAST: 1
  VLLM_HOST_IP: 192.0.2.1
command: |
  # Serve it.
  vllm serve birds/wren-9b --port {port} --host {host} \\
    --api-key hush --served-model-name a b -tp {tensor_parallel} --distributed-executor-backend ray \\
    --gpu-memory-utilization {gpu_memory_utilization} --max_model_len=32K --max-num-seqs 4 \\
    --speculative-config '{{"method":"mtp","num_speculative_tokens":{drafts}}}' \\
"""
READ = {
    "engine": "vllm",
    "model": {"repository": "birds/wren-9b"},
    "image": "eugr/spark-vllm:latest",
    "least_hosts": 2,
    "tensor_parallel": 2,
    "pipeline_parallel": 1,
    "memory_fraction": 0.7,
    "context": 32768,
    "environment": {"FAST": "1"},
    "arguments": [
        "--max-num-seqs",
        "4",
        "--speculative-config",
        '{"method":"mtp","num_speculative_tokens":3}',
    ],
}
PLAIN = {"model": "birds/wren-9b", "container": "birds/engine:1"}


@pytest.fixture
def read(tmp_path):
    def read(content=None, entry=None, **fields):
        path = tmp_path / "recipe.yaml"
        content = content or yaml.safe_dump({**PLAIN, **fields}, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return recipes.read(path, entry)

    return read


def serve(arguments):
    return {"command": f"vllm serve {{model}} {arguments}"}


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1,
        VERSION_1.replace("\n", "\r\n").encode("utf-8-sig"),
        VERSION_1.encode("utf-16"),
        VERSION_1.replace("\\\n", "\\ \t\n"),
    ],
    ids=["clean", "windows", "utf-16", "trailing blanks"],
)
def test_version_1_with_our_address_port_key_and_name(read, content):
    assert read(content) == READ


def test_version_2_with_single_braces_and_values_that_use_others(read):
    found = read(
        model_revision="v2",
        runtime="SGLang",
        max_nodes=4,
        metadata={"any": "thing"},
        defaults={"tensor_parallel": 4, "size": 9, "extra": '{"a":{"b":{size}}}', "sizes": "1 2", "none": ""},
        env={"SIZE": "{config.size}", "AT": "{launch.model_path}/x", "HF_TOKEN": "${HF_TOKEN}"},
        executor_config={"shm_size": "64gb", "entrypoint": "", "privileged": False, "cap_add": ["IPC_LOCK"]},
        command="export A='b c'\nD=e python3 -m sglang.launch_server --model-path {model}"
        " --tp {tensor_parallel} --port {port}"
        " --json-model-override-args '{extra}' --cuda-graph-bs {sizes} {none}",
    )
    assert found == {
        "engine": "sglang",
        "model": {"repository": "birds/wren-9b", "revision": "v2"},
        "image": "birds/engine:1",
        "most_hosts": 4,
        "tensor_parallel": 4,
        "pipeline_parallel": 1,
        "environment": {"SIZE": "9", "AT": "{model_folder}/x", "A": "b c", "D": "e"},
        "arguments": ["--json-model-override-args", '{"a":{"b":9}}', "--cuda-graph-bs", "1", "2"],
        "container_options": ["--shm-size=64g"],
    }


def test_without_a_command_the_defaults_are_flags(read):
    defaults = {"port": 1, "max_model_len": "auto", "enforce_eager": True, "enable_prefix_caching": False}
    defaults |= {"runner": "pooling", "data_parallel": 1, "hf_overrides": {"a": True}, "level": 3}
    found = read(defaults=defaults, env={"LEVEL": "{config.level}"})
    assert found["arguments"] == [
        "--enforce-eager",
        "--no-enable-prefix-caching",
        "--hf-overrides",
        '{"a": true}',
    ]
    assert (found["task"], "context" in found, "tensor_parallel" in found) == ("embedding", False, False)
    found = read(runtime="sglang", defaults={"max_model_len": 4096, "gpu_memory_utilization": 0.5})
    assert (found["context"], found["memory_fraction"]) == (4096, 0.5)


def test_a_draft_in_the_model_s_own_repository_is_read_from_its_folder(read):
    found = read(**serve("""--tokenizer {model} -sc '{"model": "{model}"}'"""))
    assert found["arguments"] == ["--tokenizer", "{model_folder}", "-sc", '{"model": "{model_folder}"}']
    assert vllm.refuse_ours(found["arguments"], {}) is None


def test_a_recipe_may_build_on_one_beside_it(read, tmp_path):
    (tmp_path / "base.yaml").write_text(VERSION_1.replace("mods: []", "mods: [patch]"))
    found = read("include: base\nmods: null\ndefaults: {tensor_parallel: 4}")
    assert found == {**READ, "tensor_parallel": 4}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        *(({key: ["x"]}, key) for key in recipes.REFUSED),
        ({"Model": "a/b"}, "Did you mean model"),
        ({"recipe_version": 3}, "recipe_version"),
        ({"runtime": "trtllm"}, "runtime is 'trtllm'"),
        ({"runtime": "llama-cpp", "model": "a/b:Q4_K_M"}, "repository: a/b, file:"),
        ({"runtime": "sglang", **serve("")}, "command starts vllm"),
        ({"executor": "local"}, "executor"),
        ({"min_nodes": 3, "solo_only": True}, "at least 3"),
        ({"model": "/etc"}, "not a repository"),
        ({"model": "../up"}, "not a repository"),
        ({"command": "vllm serve /etc"}, "not a repository"),
        ({"container": "--privileged"}, "container is not"),
        ({"container": "my-own-build"}, "my-own-build"),
        ({"build_args": ["--rebuild-vllm"]}, "build_args"),
        ({"executor_config": {"privileged": True}}, "executor_config.privileged"),
        ({"executor_config": {"volumes": ["/:/host"]}}, "executor_config.volumes"),
        ({"executor_config": {"user": "root"}}, "executor_config.user"),
        ({"executor_config": {"ipc": "host"}}, "executor_config.ipc"),
        ({"executor_config": {"cap_add": ["IPC_LOCK", "SYS_ADMIN"]}}, "executor_config.cap_add"),
        ({"executor_config": {"shm_size": "1g --privileged"}}, "executor_config.shm_size"),
        ({"env": {"LD_PRELOAD": "/x.so"}}, "env.LD_PRELOAD"),
        ({"env": {"PATH": "/x:$PATH"}}, "env.PATH needs a shell"),
        ({"env": {"HF_HUB_OFFLINE": 0}}, "env.HF_HUB_OFFLINE"),
        ({"env": {"MY_API_KEY": "hush"}}, "env.MY_API_KEY"),
        ({"env": {"A": "{launch.node_rank}"}}, "launch.node_rank"),
        ({"env": {"A=B": "c"}}, "'A=B'"),
        ({"env": {"A": "\0"}}, "character"),
        ({"defaults": {"data_parallel": 2}, **serve("")}, "--data-parallel-size"),
        ({"defaults": {"a": "{a}{a}"}, **serve("--x {a}")}, "defaults.a"),
        ({"command": "bash serve.sh"}, "command runs bash"),
        (serve("| tee log"), "command has |"),
        (serve("--x $(id)"), "command has $"),
        (serve('--x "${X}"'), "command has $"),
        (serve("&& id"), "2 commands"),
        (serve("\n--enforce-eager"), "2 commands"),
        (serve("--x 'open"), "quote"),
        (serve("--x {nothing}"), "{nothing}"),
        (serve("stray"), "stray word"),
        (serve("--config a.yaml"), "--config"),
        (serve("--gpu-memory-utilization 108"), "--gpu-memory-utilization"),
        (serve("--allowed-local-media-path /"), "--allowed-local-media-path"),
        (serve("--load-format b12x"), "io_uring"),
        (serve("--tokenizer-revision v1"), "--tokenizer-revision"),
        (serve("""--speculative-config '{"model": "birds/wren-9b-draft"}'"""), "--speculative-config"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(read, fields, named):
    with pytest.raises(Problem) as caught:
        read(**fields)
    assert named in caught.value.cause
    assert "hush" not in str(caught.value)


def test_one_error_names_all_and_nothing_is_run(read, tmp_path):
    touch = f"touch {tmp_path}/ran"
    with pytest.raises(Problem) as caught:
        read(
            mods=["a"], post_commands=[touch], container="local", env={"LD_AUDIT": "x"}, **serve(f"`{touch}`")
        )
    assert all(name in caught.value.cause for name in ("mods", "post_commands", "container", "LD_AUDIT", "`"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- a", "not a mapping"),
        ("a: [hush\nb: c", "line 2"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [1]\nb: [" + "*a, " * 13 + "]", "aliases"),
        ("#" * 200000, "larger than"),
        ("include: ../other", "beside it"),
        ("include: recipe", "includes deep"),
        ("include: absent", "cannot be read"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_recipe(read, content, cause):
    with pytest.raises(Problem, match=cause) as caught:
        read(content)
    assert "hush" not in str(caught.value)


def test_what_the_entry_replaces_is_not_held_against_the_recipe(read):
    entry = {"image": "mine/engine:2", "model": {"path": "/srv/m"}, "environment": {"PATH": "/bin"}}
    entry["arguments"] = ["--load-format", "auto"]
    fields = {
        "model": "/models/x",
        "container": "local",
        "build_args": ["--use-wheels"],
        "env": {"PATH": "$PATH"},
    }
    found = read(entry=entry, **fields, **serve("--load-format b12x"))
    assert recipes.merge(found, entry) == {"engine": "vllm", **entry}
    with pytest.raises(Problem, match="entry's engine"):
        read(entry={"engine": "sglang"})


def test_an_entry_s_keys_override_the_recipe_s():
    entry = {"context": 4096, "environment": {"B": "2"}, "arguments": ["--enforce-eager"], "image": None}
    assert recipes.merge(READ, {**entry, "model": {"revision": "v1"}}) == {
        **READ,
        "context": 4096,
        "model": {"repository": "birds/wren-9b", "revision": "v1"},
        "environment": {"FAST": "1", "B": "2"},
        "arguments": [*READ["arguments"], "--enforce-eager"],
    }
    assert recipes.merge(READ, {"model": {"path": "/m"}})["model"] == {"path": "/m"}
    assert "least_hosts" not in recipes.merge(READ, {"tensor_parallel": 1})
    assert "image" not in recipes.merge(READ, {"packages": ["vllm"]})
    assert recipes.merge(READ, {"parallel": 8})["arguments"] == READ["arguments"][2:]


texts = st.text("ab '\"\\$`#;&|*{}=\n", max_size=6)
quotings = st.sampled_from(
    [shlex.quote, lambda text: '"' + "".join("\\" + c if c in '"\\$`' else c for c in text) + '"']
)


@settings(max_examples=60)
@given(st.lists(st.tuples(texts, quotings, st.sampled_from([" ", " \\\n  ", "\t"])), max_size=5))
def test_a_command_has_the_words_that_a_shell_gives_it(pieces):
    line = "".join(gap + quote("x" + text) for text, quote, gap in pieces) + " # note; more"
    shell = subprocess.run(["sh", "-c", f"printf '%s\\0' program{line}"], capture_output=True, check=True)
    assert recipe_command.split(f"program{line}") == ({}, shell.stdout.decode().split("\0")[:-1])


odd = st.sampled_from(
    [None, 0, -1, 1.5, True, "", "x", "{", [], [[]], ["x"], {}, {1: None}, {"a": {"b": []}}]
)


@given(damage=st.dictionaries(st.sampled_from([*recipes.READ, "include"]), odd, max_size=3))
def test_an_odd_recipe_is_read_or_refused(tmp_path_factory, damage):
    path = tmp_path_factory.getbasetemp() / "odd.yaml"
    path.write_text(yaml.safe_dump({**yaml.safe_load(VERSION_1), **damage}))
    try:
        outcome = json.dumps(recipes.read(path)["model"])
    except Problem as problem:
        outcome = problem.remedy
    assert outcome
