"""SGLang."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....module_utils._host.problem import Problem
from ..rank_layout import Wanted
from . import base, options, reserved
from .base import Command, Launch, Probe
from .options import Option
from .reserved import Reserved, each

PACKAGES: tuple[str, ...] = ("sglang==1.0.1",)
PYTHON = "3.12"
PROBE = Probe(
    "/health",
    "/metrics",
    r"(?m)^sglang:(?:realtime|prompt|generation)_tokens_total\b.*$",
    # generation_tokens_total stands still until a request ends. Each stage of a pipeline counts all tokens.
    tokens_written=base.counter("sglang:realtime_tokens_total", r'(?=.*mode="decode")(?!.*pp_rank="[1-9])'),
    tokens_read=base.counter("sglang:prompt_tokens_total"),
)
# SGLang takes its fraction of what is free when it starts, which depends on the host's other models.
# So a planned cache is given in tokens, and this is only a ceiling.
CEILING = 0.95
RESERVED = {
    **each(Reserved.MODEL, "--model-path --model"),
    **each(Reserved.REVISION, "--revision"),
    **each(Reserved.TASK, "--is-embedding"),
    **each(Reserved.CONTEXT, "--context-length"),
    **each(Reserved.TENSOR_PARALLEL, "--tp-size --tensor-parallel-size"),
    **each(Reserved.PIPELINE_PARALLEL, "--pp-size --pipeline-parallel-size"),
    **each(Reserved.MEMORY_FRACTION, "--mem-fraction-static"),
    **each(Reserved.NAME, "--served-model-name"),
    **each(Reserved.ADDRESS, "--host --port --fastapi-root-path --ssl-keyfile --ssl-certfile --ssl-ca-certs"),
    **each(Reserved.KEY, "--api-key --admin-api-key"),
    **each(
        Reserved.RANKS,
        "--nnodes --node-rank --dist-init-addr --nccl-init-addr --nccl-port --base-gpu-id "
        "--gpu-id-step --use-ray",
    ),
    **each(Reserved.CACHE, "--download-dir"),
    **each(Reserved.SECRET, "--ssl-keyfile-password"),
    **each(
        Reserved.REPLICAS,
        "--dp-size --data-parallel-size --enable-dp-attention --attn-dp-size --attention-data-parallel-size",
    ),
    **each(Reserved.PROBED, "--grpc-mode --grpc-port"),
    **each(Reserved.FILE, "--config"),
    **each(
        Reserved.DOWNLOAD,
        "--tokenizer-path --speculative-draft-model-path --speculative-draft-model --lora-paths",
    ),
}
# The flags that bear on memory, each with its field of Wanted.
TEXTS = {"--dtype": "dtype", "--kv-cache-dtype": "cache_dtype", "--quantization": "quantization"}
AMOUNTS = {
    "--max-total-tokens": "cache_tokens",
    "--max-running-requests": "most_requests",
    "--dcp-size": "cache_shards",
    "--decode-context-parallel-size": "cache_shards",
}
GIBIBYTES = {"--cpu-offload-gb": "offloaded_bytes"}
EXPERT_PARALLEL = ("--ep-size", "--expert-parallel-size", "--ep")
OVERRIDES = "--json-model-override-args"
KNOWN = (*RESERVED, *TEXTS, *AMOUNTS, *GIBIBYTES, *EXPERT_PARALLEL, OVERRIDES)


def parse(arguments: Sequence[str]) -> list[Option]:
    return options.parse(arguments, KNOWN)


def refuse_ours(arguments: Sequence[str], environment: Mapping[str, str]) -> None:
    reserved.refuse(parse(arguments), environment, RESERVED)


def wanted_from(arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> Wanted:
    """What these say that bears on memory. The caller adds the entry's keys."""
    wanted = Wanted(
        **base.memory_settings(parse(arguments), TEXTS, AMOUNTS, GIBIBYTES, {}),
        may_exceed_trained=base.is_set(environment, "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN"),
        buffers_in_fraction=False,
        # Its pool for sliding windows is a share of the whole cache, not a number of windows.
        trims_windows=False,
    )
    for option in parse(arguments):
        if option.flag == OVERRIDES:
            wanted = replace(wanted, config_overrides=option.mapping())
        elif option.flag in EXPERT_PARALLEL:
            wanted = replace(wanted, expert_parallel=option.amount() > 1)
    return wanted


def command(launch: Launch) -> Command:
    layout = launch.layout
    if layout.accelerator == "cpu":
        raise Problem("SGLang needs GPUs, and these hosts have none.", "Set engine to vllm or llama.cpp.")
    if ":" in launch.name:
        raise Problem(
            "SGLang takes what follows a colon for an adapter's name.", "Name the entry without one."
        )
    # Of a repeated flag the last counts, so the user's come after our defaults and before what is ours.
    argv = [
        "sglang",
        "serve",
        "--model-path",
        launch.folder,
        "--max-running-requests",
        str(layout.most_requests),
    ]
    if layout.cache_states:
        argv += ["--max-mamba-cache-size", str(layout.cache_states)]
    argv += base.user_arguments(launch)
    argv += ["--served-model-name", launch.name, *base.context_option(launch, "--context-length")]
    argv += ["--tp-size", str(layout.tensor_parallel), "--pp-size", str(layout.pipeline_parallel)]
    if launch.task == "embedding":
        argv += ["--is-embedding"]
    if layout.cache_tokens is None:
        argv += ["--mem-fraction-static", str(launch.rank.memory_fraction)]
    else:
        argv += ["--mem-fraction-static", str(CEILING), "--max-total-tokens", str(layout.cache_tokens)]
    if len(layout.ranks) > 1:
        argv += ["--nnodes", str(len(layout.ranks)), "--node-rank", str(launch.index)]
        argv += ["--dist-init-addr", f"{launch.head_address}:{launch.rendezvous_port}"]
    argv += ["--enable-metrics", "--host", base.LOOPBACK, "--port", str(launch.port)]
    # Ranks that share their hosts with other models have unlike amounts free.
    defaults = {"SGLANG_ENABLE_TP_MEMORY_INBALANCE_CHECK": "0"}
    ours = {"SGLANG_HOST_IP": launch.address, **base.partition(layout, "SGLANG_PP_LAYER_PARTITION")}
    return Command(argv, base.environment(launch, defaults=defaults, ours=ours))
