"""The models that the leader's variables ask for: those of llm_models, or the one of llm_model."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._host.digests import digest
from ...module_utils._host.problem import Problem
from ...module_utils._host.suggestions import suggest
from ...module_utils._llm.place import SHORT_FORM
from ...module_utils._llm.record import Record
from ...module_utils._llm.supply.contract import ModelSource, SnapshotSource, Source
from .. import _durations
from .._fields import Faults, Fields, text
from .._fleet.inventory import Members
from .._fleet.variables import Variables
from . import engines, local_files, settings
from .engines import LLAMA_CPP
from .settings import Settings

MOST_MODELS = 64
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:/+@-]{0,127}")
COMMON = (
    "engine",
    "model",
    "recipe",
    "hosts",
    "task",
    "context",
    "parallel",
    "idle_unload",
    "arguments",
    "environment",
)
FOR_LLAMA = ("objective", "split")
FOR_RANKS = (
    "image",
    "container_options",
    "packages",
    "python",
    "tensor_parallel",
    "pipeline_parallel",
    "memory_fraction",
)


@dataclass(frozen=True)
class Entry:
    """None leaves a value to the engine's planner."""

    slug: str
    # In the API. Only the short form may lack it, and is then named after its file.
    name: str | None
    engine: str
    source: ModelSource | SnapshotSource
    hosts: list[str]
    context: int | None
    parallel: int | None
    objective: str
    split: dict[str, int]
    task: str | None = None
    idle_unload: int | None = None
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    image: str | None = None
    container_options: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    python: str | None = None
    tensor_parallel: int | None = None
    pipeline_parallel: int | None = None
    memory_fraction: float | None = None
    # Only a recipe gives these.
    least_hosts: int | None = None
    most_hosts: int | None = None

    def own(self, problem: Problem) -> Problem:
        """With the model's name, and with an entry's keys in place of the short form's variables."""
        return problem if self.slug == SHORT_FORM else of_entry(str(self.name), problem)


@dataclass(frozen=True)
class Entries:
    by_slug: dict[str, Entry]


def read(leader: str, given: Settings, members: Members, inventory_folder: str | None) -> Entries:
    """`given` are the leader's settings."""
    faults = Faults()
    if given.models:
        found = [
            faults.attempt(_named, name, keys, given, members, inventory_folder)
            for name, keys in given.models.items()
        ]
    else:
        found = [faults.attempt(_short_form, given, members)]
    if len(found) > MOST_MODELS:
        faults.problems = [Problem(f"llm_models has {len(found)} models.", f"List at most {MOST_MODELS}.")]
    faults.refuse_any(leader)
    return Entries({entry.slug: entry for entry in found})


def source_to_read(entry: Entry, record: Record | None, given: Settings) -> Source:
    """With the running model, which is then not asked for again. That pins its revision."""
    if not record or given.update:
        return entry.source
    if isinstance(entry.source, SnapshotSource):
        return replace(entry.source, known=record.ranks.snapshot if record.ranks else None)
    return replace(entry.source, known=record.layers.model if record.layers and not given.remeasure else None)


def of_entry(name: str, problem: Problem) -> Problem:
    def as_keys(sentence: str) -> str:
        return re.sub(r"\bllm_(context|parallel|split|model)\b", r"\1", sentence)

    return Problem(f"llm_models.{name}: {as_keys(problem.cause)}", as_keys(problem.remedy))


def slug_of(name: str) -> str:
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return plain if plain == name else f"{plain}-{digest(name)[:6]}"


def _short_form(given: Settings, members: Members) -> Entry:
    if not given.model:
        raise Problem("llm_model is not set.", "Name a GGUF file in it, or list models in llm_models.")
    return Entry(
        SHORT_FORM,
        given.name,
        LLAMA_CPP,
        given.model,
        members.present,
        given.context,
        given.parallel,
        given.objective,
        given.split,
    )


def _named(
    name: object, keys: object, given: Settings, members: Members, inventory_folder: str | None
) -> Entry:
    name = text(name, "A name in llm_models")
    if not NAME.fullmatch(name):
        raise Problem(f"llm_models has the name {name!r}.", "Use letters, digits and inner _ . : / + @ or -.")
    fields = Fields(keys, f"llm_models.{name}", (*COMMON, *FOR_LLAMA, *FOR_RANKS))
    try:
        values = fields.values
        if "recipe" in fields:
            from . import recipes

            written, remedy = (
                text(values.pop("recipe"), "recipe"),
                "Give its path from the inventory's folder.",
            )
            path = local_files.find(written, inventory_folder, what="The recipe", remedy=remedy)
            # The recipe's reader looks at these two.
            own = Fields(values, "")
            values.update({"arguments": _arguments(own)} if "arguments" in own else {})
            values.update({"environment": _environment(own)} if "environment" in own else {})
            values = recipes.merge(recipes.read(path, values), values)
        return _entry(name, Fields(values, ""), given, members)
    except Problem as problem:
        raise of_entry(name, problem) from None


def _entry(name: str, fields: Fields, given: Settings, members: Members) -> Entry:
    def whole(key: str, most: int) -> int | None:
        return fields.whole(key, most=most) if key in fields else None

    engine, source = _engine_and_source(fields, given)
    if foreign := [key for key in (FOR_RANKS if engine == LLAMA_CPP else FOR_LLAMA) if key in fields]:
        raise Problem(
            f"{engine} has no use for {', '.join(foreign)}.", "Remove that, or name another engine."
        )
    entry = Entry(
        slug=slug_of(name),
        name=name,
        engine=engine,
        source=source,
        hosts=_hosts(fields, members),
        context=whole("context", settings.RANGES["context"][1]) or given.context,
        parallel=whole("parallel", settings.RANGES["parallel"][1]) or given.parallel,
        objective=fields.choice("objective", ("latency", "throughput"))
        if "objective" in fields
        else given.objective,
        split=settings.split(fields.values["split"], "split") if "split" in fields else given.split,
        task=fields.choice("task", ("generate", "embedding")) if "task" in fields else None,
        idle_unload=_durations.seconds(fields.values["idle_unload"], "idle_unload")
        if "idle_unload" in fields
        else None,
        arguments=_arguments(fields),
        environment=_environment(fields),
        tensor_parallel=whole("tensor_parallel", 256),
        pipeline_parallel=whole("pipeline_parallel", 256),
        memory_fraction=_fraction(fields.values.get("memory_fraction")),
        least_hosts=whole("least_hosts", 10**6),
        most_hosts=whole("most_hosts", 10**6),
    )
    engines.named(engine).refuse_ours(entry.arguments, entry.environment)
    return _with_software(entry, fields)


def _engine_and_source(fields: Fields, given: Settings) -> tuple[str, ModelSource | SnapshotSource]:
    model = fields.values.get("model")
    if model is None and not given.model:
        raise Problem("It names no model.", "Add `model`, or `recipe`.")
    path = model.get("path") if isinstance(model, Mapping) else model
    is_gguf = (
        model is None
        or str(path).lower().endswith(".gguf")
        or (isinstance(model, Mapping) and "file" in model)
    )
    engine = (
        fields.choice("engine", engines.NAMES) if "engine" in fields else LLAMA_CPP if is_gguf else "vllm"
    )
    if engine == LLAMA_CPP:
        return engine, given.model if model is None and given.model else settings.gguf(
            model, "model", given.hub_url
        )
    if is_gguf:
        remedy = "Name a repository or a folder of safetensors in `model`, or use the engine llama.cpp."
        raise Problem(f"{engine} is given a GGUF file.", remedy)
    from .supply import snapshot

    return engine, snapshot.source(model, "model", given.hub_url)


def _hosts(fields: Fields, members: Members) -> list[str]:
    named = fields.texts("hosts") if "hosts" in fields else members.listed
    for host in named:
        if host not in members.listed:
            raise Problem(
                f"hosts names {host}, which is not in the models' group.", suggest(host, members.listed)
            )
    if not (present := [host for host in dict.fromkeys(named) if host not in members.absent]):
        raise Problem("It has no host that is present.", "Name one in `hosts`, or remove the entry.")
    return present


def _with_software(entry: Entry, fields: Fields) -> Entry:
    if "image" not in fields:
        if "container_options" in fields:
            raise Problem("It has container_options, and no image.", "Add `image`, or remove them.")
        python = fields.text("python") if "python" in fields else None
        return replace(entry, packages=fields.texts("packages"), python=python)
    from . import containers

    if "packages" in fields or "python" in fields:
        raise Problem("It has an image, which takes no packages or python.", "Remove one or the other.")
    image, options = fields.text("image").strip(), fields.texts("container_options")
    if not re.fullmatch(r"\w[\w.:/@-]*", image, re.ASCII):
        raise Problem(f"image is {image!r}.", "Give one such as vllm/vllm-openai:v0.36.0.")
    containers.check_options(options)
    return replace(entry, image=image, container_options=options)


def _arguments(fields: Fields) -> list[str]:
    def word(item: object) -> str:
        is_number = isinstance(item, (int, float)) and not isinstance(item, bool)
        return str(item) if is_number else text(item, "An item of arguments")

    return [word(item) for item in fields.items("arguments")]


def _environment(fields: Fields) -> dict[str, str]:
    variables = Variables("llm", {"environment": fields.part("environment").values})
    variables.environment("environment")
    for problem in variables.problems:
        raise Problem(problem.cause.removeprefix("llm_"), problem.remedy)
    return dict(variables["environment"])


def _fraction(value: object) -> float | None:
    if value is None:
        return None
    if not re.fullmatch(r"\d?\.?\d+", str(value).strip()) or not 0 < float(str(value)) <= 1:
        raise Problem(f"memory_fraction is {value!r}.", "Give a number above 0 and up to 1, such as 0.7.")
    return float(str(value))
