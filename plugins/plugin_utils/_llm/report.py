"""The models' plans and states."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ...module_utils._llm import layout
from ...module_utils._llm.contract import Found, Part, Status
from ...module_utils._llm.gateway.contract import UNIT as GATEWAY_UNIT
from ...module_utils._llm.node import Head
from ...module_utils._llm.place import SHORT_FORM, Place
from ...module_utils._llm.state import FAILED
from ...module_utils._llm.stored_plan import StoredPlan
from .._problems import HostProblem
from .._reports.report import Column, Item, Picture, Report, no_answer, tabulate
from .._sizes import show_size
from . import llama_options

PICTURE = Picture(Path(__file__).with_name("picture.html.j2"))


@dataclass(frozen=True)
class Survey:
    found: Mapping[str, Status]
    # Why each host that gave no answer did not.
    errors: Mapping[str, str]
    leader: str
    absent: Collection[str]
    # The name of each model that the inventory asks for, by slug.
    wanted: Mapping[str, str]

    @property
    def heads(self) -> dict[str, tuple[str, Found]]:
        """By slug, with its host."""
        found = ((host, slug, part) for host, own in self.found.items() for slug, part in own.parts.items())
        return {slug: (host, part) for host, slug, part in found if isinstance(part.node, Head)}

    @property
    def url(self) -> str | None:
        own = self.found.get(self.leader)
        if own and own.gateway:
            return own.gateway.url
        released = own and own.parts.get(SHORT_FORM)
        return (
            released.node.url
            if released and isinstance(released.node, Head) and not released.node.front
            else None
        )


def plan(heads: Mapping[str, Part], url: str, leader: str, leaving: Collection[str]) -> Report:
    items = [item for part in heads.values() for item in _items(part.node.host, part)]
    footer = [f"{head(part).name}: {_summary(part)}" for slug, part in heads.items() if slug]
    footer += [f"To be removed: {Place(slug).unit}" for slug in leaving]
    if any(part.record and part.record.layers and part.record.layers.is_estimate for part in heads.values()):
        footer.append("An estimate: the hosts are measured once llama.cpp is installed.")
    else:
        footer.append(_endpoint(url, leader))
    return _report(items, [], footer, {}, has_names=any(heads))


def status(survey: Survey) -> Report:
    heads = survey.heads
    items = [item for host, part in heads.values() for item in _items(host, part)]
    footer = [
        f"{head(part).name} {part.state.sentence} {_summary(part)}"
        for slug, (_, part) in heads.items()
        if slug
    ]
    unused = [{"host": host, **asdict(one)} for host, own in survey.found.items() for one in own.unused]
    footer += [f"Unused on {one['host']}: {one['name']}, {show_size(one['bytes'])}" for one in unused]
    if unused:
        footer.append("site.yml -e llm_prune=true removes what is unused.")
    details: dict[str, object] = {}
    if url := survey.url:
        footer.append(_endpoint(url, survey.leader))
        models = [_model(host, part) for host, part in heads.values()]
        details = {"url": url, "leader": survey.leader, "models": models, "unused": unused}
    return _report(items, list(problems(survey)), footer, details, has_names=any(heads))


def problems(survey: Survey) -> Iterator[HostProblem]:
    """Of hosts that are silent, and of what should run and does not, or should be gone and is not."""
    yield from (no_answer(host, error) for host, error in survey.errors.items())
    for host, own in survey.found.items():
        if host in survey.absent and (own.parts or own.gateway):
            yield HostProblem(host, "It is marked absent, and still has a part of a model.", "Run site.yml.")
    if survey.leader not in survey.absent and survey.leader not in survey.errors:
        yield from _not_served(survey)


def failure(
    faults: Mapping[str, str], back: Mapping[str, Head | None], still_failing: Collection[str]
) -> str:
    """`back` has the earlier head of each model that went back, if it had one."""
    lines = []
    for slug, earlier in back.items():
        if earlier:
            outcome = "still does not answer" if slug in still_failing else "serves as before"
            lines.append(f"The change to {earlier.name} is rolled back, and it {outcome}.")
    return "\n".join([*lines, *dict.fromkeys(faults.values())])


def head(part: Part) -> Head:
    assert isinstance(part.node, Head)
    return part.node


def size(key: str) -> Column:
    return lambda item: item.get(key) and show_size(item[key])


def _not_served(survey: Survey) -> Iterator[HostProblem]:
    own, heads = survey.found.get(survey.leader), survey.heads
    if not own or not survey.url:
        yield HostProblem(survey.leader, "It has no model, or is outside the limit.", "Run site.yml.")
        return
    if own.gateway and not own.is_gateway_active:
        remedy = f"Run site.yml, or read journalctl -u {GATEWAY_UNIT}"
        yield HostProblem(survey.leader, "The models' gateway is not running.", remedy)
    for slug, name in survey.wanted.items():
        if slug not in heads and not (own.gateway and slug in own.gateway.routes):
            yield HostProblem(survey.leader, f"It does not serve {name} yet.", "Run site.yml.")
    for slug, route in own.gateway.routes.items() if own.gateway else ():
        if slug not in heads and route.host in survey.found:
            yield HostProblem(route.host, f"It has lost the model {route.name}.", "Run site.yml.")
    for slug, (host, part) in heads.items():
        yield from _not_running(survey, Place(slug), host, part)


def _not_running(survey: Survey, place: Place, host: str, part: Found) -> Iterator[HostProblem]:
    name = head(part).name
    for one in (host, *head(part).workers):
        if one in survey.found and not ((own := survey.found[one].parts.get(place.slug)) and own.is_active):
            remedy = f"Run site.yml, or read {place.log_hint}"
            yield HostProblem(one, f"Its part of the model {name} is not running.", remedy)
    if part.is_active and not part.state.can_answer:
        again = " Then run site.yml, which starts it again." if part.state.phase == FAILED else ""
        yield HostProblem(
            host, f"The model {name} {part.state.sentence}", f"Read {place.log_hint} there.{again}"
        )


def _report(
    items: list[Item], found: list[HostProblem], footer: list[str], details: Item, *, has_names: bool
) -> Report:
    columns: dict[str, Column] = {
        **({"MODEL": "model"} if has_names else {}),
        "HOST": "host",
        "DEVICE": "device",
        "HOLDS": "holds",
        "WEIGHTS": size("weight_bytes"),
        "CACHE": size("cache_bytes"),
        "BUFFERS": size("buffer_bytes"),
        "USABLE": size("usable_bytes"),
        "A TOKEN": lambda item: "seconds" in item and f"{item['seconds'] * 1000:.1f} ms",
    }
    return Report(
        "llm",
        items,
        found,
        tabulate("Models" if has_names else "Model", columns, items, footer),
        details,
        PICTURE,
    )


def _endpoint(url: str, leader: str) -> str:
    return f"Endpoint: {url}/v1, with the key in {layout.API_KEY} on {leader}"


def _summary(part: Part) -> str:
    node, ranks = head(part), part.record and part.record.ranks
    facts = [node.engine, *([ranks.summary] if ranks else [])]
    if node.container:
        facts.append(f"image {', '.join(ranks.images) if ranks else node.container.image}")
    if node.task != "generate":
        facts.append(node.task)
    if node.idle_unload:
        facts.append(f"unloads after {node.idle_unload} s")
    return f"({', '.join(facts)})"


def _model(host: str, part: Found) -> Item:
    node = head(part)
    return {
        "name": node.name,
        "engine": node.engine,
        "task": node.task,
        "hosts": [host, *node.workers],
        **asdict(part.state),
    }


def _items(host: str, part: Part) -> list[Item]:
    record, rows = part.record, list[Item]()
    if record and record.layers:
        rows = _layers(record.layers, host)
    elif record and record.ranks:
        rows = [asdict(share) for share in record.ranks.shares]
    return [{"model": head(part).name, **row} for row in rows]


def _layers(stored: StoredPlan, host: str) -> list[Item]:
    """The head's embedding and buffers, the stages, then the hosts that the plan leaves out."""
    (device, what, weights), *others = llama_options.beside_layers(stored.model, stored.stages, leader=host)
    items: list[Item] = [{"host": host, "device": device, "weight_bytes": weights, "holds": what}]
    items += [
        {"host": host, "device": device, "buffer_bytes": amount, "holds": what}
        for device, what, amount in others
    ]
    for stage in stored.stages:
        layers = f"layers {stage.start_layer}-{stage.end_layer - 1}"
        figures = {key: value for key, value in asdict(stage).items() if key != "extras"}
        items.append({**figures, "holds": f"{layers}, head" if stage is stored.stages[-1] else layers})
    used = {item["host"] for item in items}
    unused = (other for other in stored.measured if other not in used)
    return [*items, *({"host": other, "holds": "nothing: it would be no help"} for other in unused)]
