import re
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import ranks
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.engines import sglang, vllm
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.engines.base import Launch
from tests.unit.llm.hf_models import GIB, MODELS, cards, cpu, fabric, spark

each_engine = pytest.mark.parametrize("engine", [vllm, sglang], ids=["vllm", "sglang"])
ROCE = {"NCCL_IB_HCA": "a,b", "NCCL_SOCKET_IFNAME": "other", "B12X_ROCE_HCA": "a,b"}


def launch(engine, hosts, index=0, model="qwen3-32b", arguments=(), environment=None, **keys):
    wanted = replace(engine.wanted_from(arguments, environment), **keys)
    layout = ranks.plan(*MODELS[model], hosts, wanted, least=False)
    return Launch(
        layout, index, "/model", "chat", wanted.task, 8100, "10.0.0.1", 8200, f"10.0.0.{index + 1}", "eth0",
        "/cache", ROCE, arguments, environment or {},
    )  # fmt: skip


def command(engine, *arguments, **keys):
    found = engine.command(launch(engine, *arguments, **keys))
    return " ".join(found.argv) + " ", found.environment


def test_vllm_s_head_listens_on_loopback_and_its_worker_nowhere():
    (head, _), (worker, environment) = (command(vllm, fabric(2), index) for index in (0, 1))
    assert head.startswith("vllm serve /model ")
    assert "--served-model-name chat --max-model-len 40960 --tensor-parallel-size 2 " in head
    assert "--nnodes 2 --node-rank 0 --master-addr 10.0.0.1 --master-port 8200 " in head
    assert head.endswith("--host 127.0.0.1 --port 8100 ")
    assert worker.endswith("--node-rank 1 --master-addr 10.0.0.1 --master-port 8200 --headless ")
    assert re.search(r"--gpu-memory-utilization 0\.4\d* ", worker)
    assert (environment["VLLM_HOST_IP"], environment["VLLM_SKIP_MODEL_NAME_VALIDATION"]) == ("10.0.0.2", "1")


def test_vllm_on_cpus_gets_its_layers_and_a_cache_in_bytes():
    line, environment = command(vllm, [cpu("a", 24), cpu("b")], model="smollm2")
    assert re.search(r"--kv-cache-memory-bytes \d{9} ", line)
    assert "--gpu-memory-utilization" not in line
    assert environment["VLLM_PP_LAYER_PARTITION"] == "20,10"


def test_sglang_s_cache_is_bounded_in_tokens_unless_the_user_gives_a_fraction():
    line, environment = command(sglang, fabric(2), 1, model="qwen3-next-fp8", context=8192, parallel=2)
    assert "--max-total-tokens 24576 --nnodes 2 --node-rank 1 --dist-init-addr 10.0.0.1:8200 " in line
    assert "--max-mamba-cache-size 16 " in line
    assert line.endswith("--enable-metrics --host 127.0.0.1 --port 8100 ")
    assert environment["SGLANG_HOST_IP"] == "10.0.0.2"
    line, _ = command(sglang, fabric(2), memory_fraction=0.7)
    assert "--mem-fraction-static 0.7 " in line
    assert "--max-total-tokens" not in line


def test_sglang_refuses_what_it_cannot_serve():
    with pytest.raises(Problem, match="needs GPUs"):
        command(sglang, [cpu("a")], model="smollm2")
    with pytest.raises(Problem, match="colon"):
        sglang.command(replace(launch(sglang, fabric(2)), name="qwen:32b"))


@pytest.mark.parametrize(("engine", "flag"), [(vllm, "--runner pooling "), (sglang, "--is-embedding ")])
def test_an_embedding_model_keeps_its_own_limit_unless_ours_is_lower(engine, flag):
    line, _ = command(engine, [spark("a")], model="minilm", task="embedding")
    assert flag in line
    assert " 512 " not in line
    assert " 128 " in command(engine, [spark("a")], model="minilm", task="embedding", context=128)[0]


@each_engine
def test_the_fabric_s_variables_apply_as_far_as_the_model_is_on_it(engine):
    ring, part, switch, uncabled = (
        command(engine, hosts)[1]
        for hosts in (fabric(4), fabric(4)[:2], fabric(4, "switch"), [fabric(2)[0], spark("x")])
    )
    assert [one.get("NCCL_IB_HCA") for one in (ring, part, switch, uncabled)] == ["a,b", "a,b", "a,b", None]
    assert ("B12X_ROCE_HCA" in ring, "B12X_ROCE_HCA" in part) == (True, False)
    assert (uncabled["NCCL_IB_DISABLE"], "NCCL_IB_DISABLE" in ring) == ("1", False)
    assert ring["NCCL_SOCKET_IFNAME"] == "=eth0"


@each_engine
def test_the_user_s_settings_pass_and_ours_win(engine):
    arguments = ["--chat-template", "{model_folder}/a b.jinja", "--port", "1"]
    own = {"NCCL_IB_HCA": "c", "HOME": "/root", "HF_HUB_OFFLINE": "0"}
    found = engine.command(launch(engine, fabric(2), arguments=arguments, environment=own))
    assert "/model/a b.jinja" in found.argv
    assert found.argv[-2:] == ["--port", "8100"]
    assert [found.environment[name] for name in own] == ["c", "/cache", "1"]


@each_engine
def test_only_the_planned_gpus_are_visible(engine):
    assert command(engine, [cards("a", 8, 24)], model="smollm2")[1]["CUDA_VISIBLE_DEVICES"] == "1"
    on_amd = command(engine, [cards("a", 48, 48, accelerator="rocm")])[1]
    assert on_amd["HIP_VISIBLE_DEVICES"] == "0,1"


@pytest.mark.parametrize(
    ("engine", "arguments", "named", "remedy"),
    [
        (vllm, "--port 1", "--port", "llm_port"),
        (vllm, "--api-key=hush", "--api-key", "llm_api_key"),
        (vllm, "--api_k hush", "--api-key", "llm_api_key"),
        (vllm, "-tp 2", "-tp", "tensor_parallel"),
        (vllm, "-n2", "-n", "hosts"),
        (vllm, "--max_model_len 8K", "--max-model-len", "context"),
        (vllm, "--config a.yaml", "--config", "as arguments"),
        (vllm, "hush --enforce-eager", "before the first flag", "only flags"),
        (vllm, '--speculative-config {"model":"a/b"}', "--speculative-config", "only the entry's model"),
        (vllm, "--speculative_config.model a/b", "--speculative-config", "only the entry's model"),
        (vllm, "--lora-modules x=a/b", "--lora-modules", "only the entry's model"),
        (sglang, "--tp 2", "--tp-size", "tensor_parallel"),
        (sglang, "--mem-fraction 0.5", "--mem-fraction-static", "memory_fraction"),
        (sglang, "--admin-api-key hush", "--admin-api-key", "llm_api_key"),
        (sglang, "--speculative-draft-model-path a/b", "--speculative-draft", "only the entry's model"),
    ],
)
def test_an_argument_that_is_ours_is_refused_by_name(engine, arguments, named, remedy):
    with pytest.raises(Problem) as caught:
        engine.refuse_ours(arguments.split(), {})
    assert named in caught.value.cause
    assert remedy in caught.value.remedy
    assert "hush" not in str(caught.value)


@each_engine
def test_one_error_has_all_that_is_ours_and_no_secret(engine):
    variables = dict.fromkeys(["VLLM_API_KEY", "HF_TOKEN", "VLLM_HOST_IP", "HF_HUB_OFFLINE", "HOME"], "hush")
    with pytest.raises(Problem) as caught:
        engine.refuse_ours(["--host", "hush", "--api-key hush"], variables)
    assert all(name in caught.value.cause for name in [*variables, "--host", "--api-key"])
    assert "hush" not in str(caught.value)


def test_other_settings_are_let_through():
    arguments = '--tokenizer-mode auto --model-impl vllm -O3 -cc.mode=0 --seed -1 -sc {"method":"mtp"} '
    arguments += "--tokenizer {model_folder}/t --speculative-config.num_speculative_tokens 2"
    environment = {"HF_HUB_OFFLINE": "1", "VLLM_MAX_TOKENS_PER_EXPERT_FP4_MOE": "1", "NCCL_DEBUG": "INFO"}
    assert vllm.refuse_ours(arguments.split(), environment) is None


def test_what_bears_on_memory_is_read_as_the_engines_read_it():
    arguments = "--dtype float32 --kv-cache-memory-bytes 1G --kv_cache_memory=100m --max-num-seqs 4 -ep"
    arguments += ' --cpu-offload-gb 0.5 --hf-overrides {"a":{"b":1}} --hf-overrides.a.c 2'
    found = vllm.wanted_from(arguments.split(), {"VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1"})
    assert (found.dtype, found.cache_bytes, found.most_requests) == ("float32", 10**8, 4)
    assert (found.expert_parallel, found.offloaded_bytes, found.may_exceed_trained) == (True, GIB // 2, True)
    assert found.config_overrides == {"a": {"b": 1, "c": 2}}
    assert vllm.wanted_from([], {"VLLM_CPU_KVCACHE_SPACE": "2"}).cache_bytes == 2 * GIB
    found = sglang.wanted_from("--kv-cache-dtype fp8_e4m3 --max-total-tokens 64K --ep 2".split())
    assert (found.cache_dtype, found.cache_tokens, found.expert_parallel) == ("fp8_e4m3", 65536, True)
    with pytest.raises(Problem, match="--max-num-seqs is 'many'"):
        vllm.wanted_from(["--max-num-seqs", "many"])


def test_progress_is_tokens_or_a_filling_cache_and_not_a_growing_queue():
    page = """# HELP vllm:generation_tokens_total Number of generation tokens processed.
vllm:generation_tokens_total{engine="0",model_name="chat"} 5.0
vllm:kv_cache_usage_perc{engine="0",model_name="chat"} 0.25
vllm:num_requests_waiting{engine="0",model_name="chat"} 7.0
"""
    pattern = re.compile(vllm.PROBE.progress_pattern)
    changes = [
        pattern.findall(page.replace(old, "9")) != pattern.findall(page) for old in ("5.0", "0.25", "7.0")
    ]
    assert changes == [True, True, False]
