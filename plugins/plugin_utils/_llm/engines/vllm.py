"""vLLM, with its own launcher for several hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..hf_config import overridden
from ..rank_layout import Wanted
from . import base, options, reserved
from .base import Command, Launch, Probe
from .options import Option
from .reserved import Reserved, each

PACKAGES: tuple[str, ...] = ("vllm==0.36.0",)
PYTHON = "3.12"
# The counters stand still while a long prompt is read, but the cache fills.
PROBE = Probe(
    "/health",
    "/metrics",
    r"(?m)^vllm:(?:prompt_tokens_total|generation_tokens_total|(?:kv|gpu)_cache_usage_perc)\b.*$",
    tokens_written=base.counter("vllm:generation_tokens_total"),
    tokens_read=base.counter("vllm:prompt_tokens_total"),
)
RESERVED = {
    **each(Reserved.MODEL, "--model --hf-config-path"),
    **each(Reserved.REVISION, "--revision --code-revision --tokenizer-revision"),
    **each(Reserved.TASK, "--runner --task"),
    **each(Reserved.CONTEXT, "--max-model-len"),
    **each(Reserved.TENSOR_PARALLEL, "--tensor-parallel-size -tp"),
    **each(Reserved.PIPELINE_PARALLEL, "--pipeline-parallel-size -pp"),
    **each(Reserved.MEMORY_FRACTION, "--gpu-memory-utilization --device-memory-utilization"),
    **each(Reserved.NAME, "--served-model-name"),
    **each(Reserved.ADDRESS, "--host --port --uds --root-path --ssl-keyfile --ssl-certfile --ssl-ca-certs"),
    **each(Reserved.KEY, "--api-key"),
    **each(
        Reserved.RANKS,
        "--nnodes -n --node-rank -r --master-addr --master-port --headless --distributed-executor-backend "
        "--device-ids",
    ),
    **each(Reserved.CACHE, "--download-dir"),
    **each(Reserved.SECRET, "--hf-token"),
    **each(
        Reserved.REPLICAS,
        "--data-parallel-size -dp --data-parallel-rank -dpn --data-parallel-start-rank -dpr "
        "--data-parallel-size-local -dpl --data-parallel-address -dpa --data-parallel-rpc-port -dpp "
        "--data-parallel-hybrid-lb -dph --data-parallel-external-lb -dpe "
        "--data-parallel-multi-port-external-lb -dpm --prefill-context-parallel-size -pcp",
    ),
    **each(Reserved.PROBED, "--disable-log-stats --grpc --grpc-port --api-server-count -asc"),
    **each(Reserved.FILE, "--config"),
    **each(Reserved.DOWNLOAD, "--tokenizer --speculative-config -sc --spec-model --lora-modules"),
}
# The flags that bear on memory, each with its field of Wanted.
TEXTS = {
    "--dtype": "dtype",
    "--kv-cache-dtype": "cache_dtype",
    "--quantization": "quantization",
    "-q": "quantization",
}
AMOUNTS = {
    "--kv-cache-memory-bytes": "cache_bytes",
    "--max-num-batched-tokens": "batch_tokens",
    "--max-num-seqs": "most_requests",
    "--decode-context-parallel-size": "cache_shards",
    "-dcp": "cache_shards",
}
GIBIBYTES = {"--cpu-offload-gb": "offloaded_bytes", "--kv-offloading-size": "ram_cache_bytes"}
SWITCHES = {
    "--enable-expert-parallel": ("expert_parallel", True),
    "-ep": ("expert_parallel", True),
    "--no-enable-expert-parallel": ("expert_parallel", False),
    "--disable-hybrid-kv-cache-manager": ("trims_windows", False),
    "--disable-sliding-window": ("trims_windows", False),
}
# -dc is a flag of its own, and not short for -dcp.
KNOWN = (*RESERVED, *TEXTS, *AMOUNTS, *GIBIBYTES, *SWITCHES, "--hf-overrides", "-dc")


def parse(arguments: Sequence[str]) -> list[Option]:
    return options.parse(arguments, KNOWN)


def refuse_ours(arguments: Sequence[str], environment: Mapping[str, str]) -> None:
    reserved.refuse(parse(arguments), environment, RESERVED)


def wanted_from(arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> Wanted:
    """What these say that bears on memory. The caller adds the entry's keys."""
    found = base.memory_settings(parse(arguments), TEXTS, AMOUNTS, GIBIBYTES, SWITCHES)
    wanted = Wanted(**found, may_exceed_trained=base.is_set(environment, "VLLM_ALLOW_LONG_MAX_MODEL_LEN"))
    for option in parse(arguments):
        if option.flag == "--hf-overrides":
            wanted = replace(wanted, config_overrides=overridden(wanted.config_overrides, option.mapping()))
    # vLLM prefers this variable to the flag.
    if space := (environment or {}).get("VLLM_CPU_KVCACHE_SPACE"):
        wanted = replace(
            wanted, cache_bytes=Option("VLLM_CPU_KVCACHE_SPACE", "", (space,), ()).amount() << 30
        )
    return wanted


def command(launch: Launch) -> Command:
    layout = launch.layout
    # Of a repeated flag the last counts, so the user's come after our defaults and before what is ours.
    argv = ["vllm", "serve", launch.folder, "--max-num-seqs", str(layout.most_requests)]
    argv += base.user_arguments(launch)
    argv += ["--served-model-name", launch.name, *base.context_option(launch, "--max-model-len")]
    argv += ["--tensor-parallel-size", str(layout.tensor_parallel)]
    argv += ["--pipeline-parallel-size", str(layout.pipeline_parallel)]
    if launch.task == "embedding":
        argv += ["--runner", "pooling"]
    if launch.rank.memory_fraction is None:
        argv += ["--kv-cache-memory-bytes", str(launch.rank.cache_bytes)]
    else:
        argv += ["--gpu-memory-utilization", str(launch.rank.memory_fraction)]
    if len(layout.ranks) > 1:
        argv += ["--distributed-executor-backend", "mp"]
        argv += ["--nnodes", str(len(layout.ranks)), "--node-rank", str(launch.index)]
        argv += ["--master-addr", launch.head_address, "--master-port", str(launch.rendezvous_port)]
    argv += ["--headless"] if launch.index else ["--host", base.LOOPBACK, "--port", str(launch.port)]
    ours = {
        "VLLM_HOST_IP": launch.address,
        "VLLM_SKIP_MODEL_NAME_VALIDATION": "1",
        **base.partition(layout, "VLLM_PP_LAYER_PARTITION"),
    }
    # A first start compiles kernels for longer than vLLM's own ten minutes.
    return Command(
        argv, base.environment(launch, defaults={"VLLM_ENGINE_READY_TIMEOUT_S": "3600"}, ours=ours)
    )
