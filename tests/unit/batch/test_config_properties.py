"""Random configs in each format. A copy is read by a library that had no part in making it."""

import configparser
import io
import json

import pytest
import tomlkit
import tomllib
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.batch.config_copies import copy_of, meaning_of

seeded = settings(derandomize=True, deadline=None, max_examples=60)
NAMES = st.text("abnoy_-é #=1", min_size=1, max_size=3)
TEXTS = st.text("ab1e. \n\t#:;=,'\"\\[]&*!|é😀", max_size=12)
SCALARS = st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
NEW = st.booleans() | st.integers() | TEXTS.map("x{}".format) | st.lists(st.integers(), max_size=2)


def mappings(values):
    return st.dictionaries(NAMES, values, min_size=1, max_size=4)


TREES = mappings(
    st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | mappings(inner), max_leaves=8)
)
FORMATS = {
    "json": ("json", lambda tree: json.dumps(tree, indent=1, ensure_ascii=False), json.loads),
    "toml": ("toml", tomlkit.dumps, tomllib.loads),
    "block yaml": ("yaml", lambda tree: yaml.safe_dump(tree, allow_unicode=True, width=10), yaml.safe_load),
    "flow yaml": ("yaml", lambda tree: yaml.safe_dump(tree, default_flow_style=True), yaml.safe_load),
}


def paths(tree):
    """To all that can be set: not a mapping, nor a list of them."""
    children = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    for key, value in children:
        if not any(isinstance(one, dict) for one in (value if isinstance(value, list) else [value])):
            yield (key,)
        yield from ((key, *rest) for rest in paths(value))


def put(tree, path, value):
    for key in path[:-1]:
        tree = tree[key]
    tree[path[-1]] = value


def dotted(path):
    return ".".join(map(str, path))


def exactly(tree):
    return json.dumps(tree, sort_keys=True)


@pytest.mark.parametrize("style", FORMATS)
@seeded
@given(tree=TREES, value=NEW, line_break=st.sampled_from(["\n", "\r\n"]), data=st.data())
def test_one_value_changes_and_the_meaning_is_the_copys(style, tree, value, line_break, data):
    kind, dump, load = FORMATS[style]
    text = dump(tree).replace("\n", line_break)
    wanted, path = load(text), data.draw(st.sampled_from(list(paths(tree))))
    before = exactly(wanted)
    put(wanted, path, value)
    copy = copy_of(kind, text, {dotted(path): value})
    assert exactly(load(copy)) == exactly(wanted)
    assert copy_of(kind, text) == text
    assert meaning_of(kind, text, {dotted(path): value}) == meaning_of(kind, copy)
    assert exactly(wanted) == before or meaning_of(kind, copy) != meaning_of(kind, text)


@seeded
@given(base=TREES, data=st.data())
def test_a_value_follows_its_anchor_and_one_set_under_an_alias_changes_alone(base, data):
    text = yaml.safe_dump({"base": base, "same": base}) + "merged:\n  <<: *id001\n"
    scalars = [
        path for path in paths(base) if not any(other[: len(path)] == path != other for other in paths(base))
    ]
    chosen = {name: data.draw(st.sampled_from(scalars)) for name in ("same", "merged", "base")}
    put(base, chosen["base"], "base")
    wanted = json.loads(json.dumps(dict.fromkeys(chosen, base)))
    for name, path in chosen.items():
        put(wanted[name], path, name)
    copy = copy_of("yaml", text, {dotted((name, *path)): name for name, path in chosen.items()})
    assert exactly(yaml.safe_load(copy)) == exactly(wanted)


WORDS = st.text("ab1é/%,", min_size=1, max_size=4)
LINES = st.lists(WORDS, min_size=1, max_size=3).map("\n".join)


@seeded
@given(
    tree=st.dictionaries(WORDS, st.dictionaries(WORDS, LINES, min_size=1), min_size=1),
    value=LINES,
    margin=st.sampled_from(["", "  ", "\t"]),
    data=st.data(),
)
def test_one_value_of_an_ini_changes_and_its_comments_stay(tree, value, margin, data):
    parser, written = configparser.ConfigParser(interpolation=None), io.StringIO()
    parser.read_dict(tree)
    parser.write(written)
    text = "".join(f"{margin}{line}\n" for line in written.getvalue().replace("[", "; note\n[").splitlines())
    path = data.draw(st.sampled_from(list(paths(tree))))
    put(tree, path, value)
    copy = copy_of("ini", text, {dotted(path): value})
    parser.clear()
    parser.read_string(copy)
    assert {name: dict(parser[name]) for name in parser.sections()} == tree
    assert copy.count("; note") == len(tree)
    assert meaning_of("ini", text, {dotted(path): value}) == meaning_of("ini", copy)
