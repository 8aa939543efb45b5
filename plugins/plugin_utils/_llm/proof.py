"""Whether each model answers, and whether its hosts hold what the plan says."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...module_utils._llm.contract import Answer, Found, Weights
from ...module_utils._llm.place import Place
from .._problems import HostProblem
from .._reports.report import Column, Report, tabulate
from .._sizes import show_size
from . import llama_options
from .report import Survey, head, problems, size

TOLERANCE = 0.02


def report(survey: Survey) -> Report:
    found, items, footer = list(problems(survey)), [], []
    answers = survey.found[survey.leader].answers if survey.leader in survey.found else {}
    details: dict[str, Any] = {}
    for slug, (host, part) in survey.heads.items():
        weights = _weights(host, part)
        items += weights
        found += [*_misplaced(host, part, weights), *_damage(survey, slug, host, part)]
    for slug, answer in answers.items():
        host, own = survey.heads.get(slug) or (survey.leader, None)
        name = head(own).name if own else survey.wanted.get(slug, slug)
        if answer.text is not None:
            footer.append(_line(name, answer))
        elif not own or own.state.can_answer:
            cause = f"The model {name} gave no answer: {answer.error}"
            found.append(HostProblem(host, cause, f"Read {Place(slug).log_hint}"))
        said = (
            {"text": answer.text, "tokens_per_second": answer.tokens_per_second}
            if answer.text is not None
            else None
        )
        details.setdefault("completion", said)
        details.setdefault("answers", {})[name] = said
    gone = [
        host
        for host, own in survey.found.items()
        if host in survey.absent and not own.parts and not own.gateway
    ]
    items += [{"host": host, "model": "none, as it is marked absent"} for host in gone]
    columns: dict[str, Column] = {
        "MODEL": "model",
        "HOST": "host",
        "PLANNED": size("planned_bytes"),
        "HELD": size("held_bytes"),
    }
    return Report("llm_proof", items, found, tabulate("Models at work", columns, items, footer), details)


def _line(name: str, answer: Answer) -> str:
    if answer.tokens_per_second is None:
        return f"{name}: {answer.text}"
    return f"{name}: {answer.tokens_per_second:.1f} tokens a second: {str(answer.text)[:60]!r}"


def _weights(host: str, part: Found) -> list[dict[str, Any]]:
    """For each host, the bytes planned and the bytes of the buffers that llama.cpp made there."""
    node, record = head(part), part.record
    if not record or not record.layers:
        shares = record.ranks.shares if record and record.ranks else []
        return [{"model": node.name, "host": one.host, "planned_bytes": one.weight_bytes} for one in shares]
    planned = Counter(llama_options.planned_weights(record.layers.model, record.layers.stages, leader=host))
    hosts, held = (
        {f"{one.address}:{one.rpc_port}": name for name, one in node.workers.items()},
        Counter[str](),
    )
    for buffer, amount in part.loaded.items():
        remote = re.search(r"\[(.*)\]", buffer)
        held[hosts.get(remote[1], buffer) if remote else host] += amount
    return [
        {"model": node.name, "host": one, "planned_bytes": planned[one], "held_bytes": held[one]}
        for one in planned | held
    ]


def _misplaced(host: str, part: Found, weights: list[dict[str, Any]]) -> Iterator[HostProblem]:
    layers = part.record and part.record.layers
    # One that unloads may not have been loaded since its host started.
    if not layers or not part.state.can_answer or not part.state.loads:
        return
    for item in weights:
        planned, held = item["planned_bytes"], item["held_bytes"]
        doubt = (
            llama_options.uncertain_weights(layers.model, layers.stages, leader=host)
            if item["host"] == host
            else 0
        )
        if abs(held - planned) > TOLERANCE * planned + doubt:
            cause = f"It holds {show_size(held)} of {item['model']}, and the plan says {show_size(planned)}."
            yield HostProblem(
                item["host"], cause, "Run site.yml. If that does not help, allow for it in llm_memory."
            )


def _damage(survey: Survey, slug: str, host: str, part: Found) -> Iterator[HostProblem]:
    """Each host's files against their checksums, and each worker's cache against the model's tensors."""
    on_disk = {one: own.weights.get(slug, Weights()) for one, own in survey.found.items()}
    tensors = on_disk[host].tensors
    for one in (host, *head(part).workers):
        own = on_disk.get(one, Weights())
        yield from (HostProblem.of(one, problem) for problem in own.problems)
        # During a load, a file is still being written.
        if (
            tensors is not None
            and part.state.can_answer
            and (count := sum(checksum not in tensors for checksum in own.cached))
        ):
            cause = f"Its cache has damaged weights, in {count} of {len(own.cached)} files."
            yield HostProblem(
                one, cause, f"Run systemctl restart {Place(slug).unit} there, which replaces them."
            )
