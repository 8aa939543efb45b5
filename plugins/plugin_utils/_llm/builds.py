"""Where each host's llama.cpp comes from. One host of each kind builds it, and the others get a copy."""

from __future__ import annotations

from ...module_utils._llm.contract import Build, Recipe, SharedBuild
from .member import Member


def assign(
    members: list[Member], source: str, archive: str | None
) -> tuple[dict[str, SharedBuild], dict[str, str]]:
    """The hosts that make or share a build, and those that get a copy.

    `source` is the checksum of the user's `archive`, or of the pinned one.
    """
    making, copying = {}, {}
    kinds: dict[str, list[Member]] = {}
    for member in members:
        name, binaries = member.build(source), member.settings.setup.binaries
        if not binaries:
            kinds.setdefault(name, []).append(member)
        elif name not in member.resources.builds:
            making[member.name] = SharedBuild(Build(name, binaries=binaries), is_wanted=False)
    for name, alike in kinds.items():
        holder = next((member for member in alike if name in member.resources.builds), None)
        provider = holder or alike[0]
        lacking = [one.name for one in alike if one is not provider and name not in one.resources.builds]
        if lacking or not holder:
            recipe = None if holder else _recipe(provider, archive, source)
            making[provider.name] = SharedBuild(Build(name, recipe=recipe), is_wanted=bool(lacking))
        copying.update(dict.fromkeys(lacking, name))
    return making, copying


def _recipe(member: Member, archive: str | None, source: str) -> Recipe:
    toolkit = member.resources.toolkit
    return Recipe(
        archive, source[:9], [*toolkit.options, *member.settings.cmake_options], toolkit.environment
    )
