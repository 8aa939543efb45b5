"""A config's copy differs from the original only in the values that were set."""

import configparser
import json
import re

import pytest
import tomllib
import yaml

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.batch.config_copies import copy_of, meaning_of
from tests.unit.batch.test_sweeps import AWKWARD

CONFIGS = {
    "c.json": ('{"keep": 1, "fit": {"a.b": 0, "label": "", "list": [0, 0]}}', json.loads),
    "c.toml": ('keep = 1 # note\n[fit]\n"a.b" = 0\nlabel = ""\nlist = [0, 0]\n', tomllib.loads),
    "c.YML": ("keep: 1 # note\nfit:\n  a.b: 0\n  label:\n  list: [0, 0]\n", yaml.safe_load),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_each_point_gets_its_config_with_typed_values(desk, name):
    text, load = CONFIGS[name]
    desk.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    given = [*AWKWARD, "no", "10:30", 5e-21, 3, False, [1, 2.5]]
    config = {"path": name, "set": {"fit.a.b": "{v}", "fit": {"label": "seed {seed}", "list.1": 4}}}
    desk.apply({"command": ["true"], "sweep": {"v": given}, "config": config})
    seen = []
    for file in desk.runs.glob(f"*/{name}"):
        parameters, copy = json.loads((file.parent / "params.json").read_text()), load(file.read_text())
        seen.append(copy["fit"].pop("a.b"))
        assert copy == {"keep": 1, "fit": {"label": f"seed {parameters['seed']}", "list": [0, 4]}}
    assert sorted(map(repr, seen)) == sorted(map(repr, given))


# The format, the original with «what is replaced|by what», and `set`.
EDITS = [
    ("yaml", "lr: &lr «0.1|0.5»  # rate\noptimizer: {lr: *lr}\n", {"lr": 0.5}),
    ("yaml", "# @package _global_\n\n# é😀\nlr:   «1|2»\nat: 10:30\nv: 3.10\nm: !Own [1e-3]\n", {"lr": 2}),
    ("yaml", "%YAML 1.1\n---\n1: a\n'1': b\n? [x, y]\n: c\n{k: v}: d\nn: «1|2»\n...\n", {"n": 2}),
    ("yaml", "lr: !!float &a # why\n  «2e-4|0.5»\n", {"lr": 0.5}),
    ("yaml", "a: &a 1\nb: «*a|2»\nc: *a\n", {"b": 2}),
    ("yaml", "a: &x 1\nb: &x «2|3»\nc: *x\nloop: &l [*l]\n", {"b": 3}),
    ("yaml", "a:«| 1» # none\nb: &b«| 2»\nc: {d:«| 3», e: *b}\n", {"a": 1, "b": 2, "c.d": 3}),
    (
        "yaml",
        'a: «>- # folded\n  one\n\n  two|"x" # folded»\n\n# next\nb: «one\n  two|"y"»\n',
        {"a": "x", "b": "y"},
    ),
    (
        "yaml",
        "a: # sizes\n«- 1\n- k: 2|  [3]» # last\n# b\nb: &b\n  «- 1|[4]»\nc: *b\n",
        {"a": [3], "b": [4]},
    ),
    ("yaml", "- a: «1|2»\n- [0, «[1]|2»]\n", {"0.a": 2, "1.1": 2}),
    ("yaml", "a: 1\n---\na: «1|2»\n", {"1.a": 2}),
    ("yaml", "a: «1|2»\n---\n", {"a": 2}),
    ("yaml", "base: &b {r: «1|2»}\none: {<<: *b}\ntwo: *b\n", {"base.r": 2}),
    ("yaml", 'b: &b {r: 1}\none:\n  <<: *b # same«|\n  "r": 2»\n  s: 1\ntwo: *b\n', {"one.r": 2}),
    ("yaml", 'b: &b {r: 1}\none: {<<: [*b]«|, "r": 2»}\n', {"one.r": 2}),
    (
        "yaml",
        'b: &b\n  r: 1\n  s: «1|3»\n  t: ${x}\n  u:\ntwo: «*b|{"r": 2, "s": 3, "t": "${x}", "u": }»\n',
        {"two.r": 2, "b.s": 3},
    ),
    ("json", '{"t0":1126259462.408123456789,\t"n" : «1E3|2» ,"s":"\\u00e9\\"","x":[1.10,NaN]}', {"n": 2}),
    ("json", '[{"a": «[1,\n 2]|"x"», "b": «null|true»}]\n\n', {"0.a": "x", "0.b": True}),
    (
        "toml",
        "[[a]]\nx = 1\n[b] # y = 2\ny=«0x1f|2» # z\n[[a]]\nx = «1_0|3»\nt = 1.123456789012345678901\n",
        {"b.y": 2, "a.1.x": 3},
    ),
    (
        "toml",
        'a.b = «1979-05-27 07:32:00Z|1»\nc = [\n «"]"|2», # ]\n {d = «[[]]|3»},\n]\n',
        {"a.b": 1, "c.0": 2, "c.1.d": 3},
    ),
    ("toml", 's = """\nk = "1"\\""""\n\'k\' = «\'\'\'\n#\'\'\'\'|"x"»\n', {"k": "x"}),
    (
        "ini",
        "; top\n[DEFAULT]\nRoot = /a\n\n[Fit]\nOut=%(root)s/b\n# r\nRate:  «0|1»  \nbare\n",
        {"fit.rate": 1},
    ),
    ("ini", "[s]\na = «1|5»\n  b = 2\n  c: «3|6»\n  [t]\n  d = «4|7»\n", {"s.a": 5, "s.c": 6, "t.d": 7}),
    (
        "ini",
        "[s]\na = «1,\n  2\n\n  3 # three|5»\n\n# b\nb = «f(x=1,\n  y=2)|6»\nc =«\n  d==1| 7»\n",
        {"s.a": 5, "s.b": 6, "s.c": 7},
    ),
    (
        "ini",
        "[s]\na = «0.1|1» ;rate\nb = «a b|2» # name\nc = «Run #3|3»\nd = «cd x ; make|4»\n",
        {"s.a": 1, "s.b": 2, "s.c": 3, "s.d": 4},
    ),
    ("ini", "[s]\na =«| 1»\nb«| = 2»\nc = «|3 »; none\n", {"s.a": 1, "s.b": 2, "s.c": 3}),
    ("ini", "[s]\n    a = «1|one\n    \t[two]»\n    b = 2\n", {"s.a": "one\n[two]"}),
]


def side(edit, which):
    return re.sub(r"«([^|»]*)\|([^»]*)»", lambda both: both[which], edit)


@pytest.mark.parametrize(("kind", "edit", "values"), EDITS)
def test_a_copy_is_the_file_as_its_user_would_edit_it(kind, edit, values):
    original, wanted = side(edit, 1), side(edit, 2)
    assert copy_of(kind, original) == original
    assert copy_of(kind, original, values) == wanted
    assert copy_of(kind, "\ufeff" + original.replace("\n", "\r\n"), values) == wanted.replace("\n", "\r\n")


def test_a_multi_line_value_stays_one_value_in_an_ini():
    parser = configparser.ConfigParser()
    parser.read_string(copy_of("ini", "[s]\n    a = 0\n    b = 0\n", {"s.a": "one\n[two]"}))
    assert dict(parser["s"]) == {"a": "one\n[two]", "b": "0"}


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("yaml", "a: 1", "# @package _global_\na: 1"),
        ("yaml", "# @package a\na: 1", "# @package b\na: 1"),
        # Hydra obeys it only at the very top.
        ("yaml", "# @package a\na: 1", "# note\n# @package a\na: 1"),
        ("yaml", "a: no", "%YAML 1.2\n---\na: no"),
        ("yaml", "1: a", "'1': a"),
        ("yaml", "a: 1e-3", "a: '1e-3'"),
        ("yaml", "a: 1", "a: 1.0"),
        ("yaml", "a: 1", "a: !!float 1"),
        ("yaml", "a: {x: }", "a: !!set {x: }"),
        ("yaml", "a: |\n  x\n", "a: |-\n  x\n"),
        ("yaml", "a: [1, 2]", "a: [2, 1]"),
        ("yaml", "? [1]\n: a", "? [2]\n: a"),
        ("json", "[1126259462.408123456789]", "[1126259462.408123456788]"),
        ("json", "[1]", '["1"]'),
        ("toml", "a = 1126259462.408123456789", "a = 1126259462.408123456788"),
        ("toml", "a = 2020-01-01", 'a = "2020-01-01"'),
        ("ini", "[s]\na = 1\nb = 2", "[s]\na = 1\n  b = 2"),
        ("ini", "[s]\na = x ; y", "[s]\na = x ; z"),
        ("ini", "[s]\na", "[s]\na ="),
    ],
)
def test_what_a_program_may_read_otherwise_is_a_change(kind, one, other):
    assert meaning_of(kind, one) != meaning_of(kind, other)


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        (
            "yaml",
            "# @package a\na: [1, x]\nb: {c: 2}",
            "\n#  @package  a\n# note\nb:\n    c: 2 # two\n'a':\n- 1\n- \"x\"",
        ),
        ("yaml", "a: &p {x: 1}\nb: {<<: *p, z: 2}", "a: {x: 1}\nb: {z: 2, x: 1}"),
        ("json", '{"a": "é", "b": [1]}', '{\n"b":[ 1 ],"a":"\\u00e9"}'),
        ("toml", "a.b = 'x'\nc = [1]", 'c = [\n  1, # one\n]\n[a]\nb = "x"'),
        ("ini", "[s]\na=1\nb=x,\n y\n[t]", "; note\n[t]\n[s]\n  b : x,\n# why\n\t\t\ty\n\n  a = 1 "),
    ],
)
def test_comments_order_and_spacing_are_no_change(kind, one, other):
    assert meaning_of(kind, one) == meaning_of(kind, other)


def test_a_change_to_a_directive_is_refused_under_a_finished_point(desk):
    job = {"command": ["true"], "config": "c.yaml"}
    desk.write("c.yaml", "# @package a\nk: 1\n")
    desk.finish(job)
    desk.write("c.yaml", "# @package a\nk:  1 # one\n")
    assert desk.apply(job)[0].done == 1
    desk.write("c.yaml", "# @package b\nk: 1\n")
    desk.refuses(job, "1 finished point")


@pytest.mark.parametrize(
    ("kind", "text", "values", "phrase"),
    [
        ("yaml", "a: [&x 1]\nb: *x", {"a": 1}, "no anchor inside"),
        ("yaml", "a: {b, c}", {"a.b": 1}, "key: value"),
        ("yaml", "b: &b {r: 1}\na: [<<: *b]", {"a.0.r": 1}, "key: value"),
        ("yaml", "a: [1]", {"a": [2], "a.0": 3}, "two values"),
        ("yaml", "a: {b: 1}", {"a": 1}, "whole section"),
        ("yaml", "a: *b", {}, "has no anchor"),
        ("yaml", "# nothing", {}, "no settings"),
        ("yaml", "- " * 5000, {}, "too deeply"),
        ("json", "[" * 100_000, {}, "too deeply"),
        ("toml", "[[a]]\nb = 1", {"a": 1}, "whole section"),
        ("toml", "[a]\nb = 1\n[a.b]", {}, "not valid TOML"),
        ("ini", "[s]\na =\n  b = 2", {"s.a": 1}, "may be keys or its value"),
        ("ini", "[s]\na = 1,\n  b = 2", {"s.a": 1}, "may be keys or its value"),
        ("ini", "[s]\na = 1\na = 2", {"s.a": 1}, "more than once"),
        ("ini", "a = 1", {}, "before any [section]"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_copied_exactly_is_refused(kind, text, values, phrase):
    with pytest.raises(Problem, match=re.escape(phrase)):
        copy_of(kind, text, values)


@pytest.mark.parametrize("level", ["l{n}: &l{n} [{aliases}]\n", "l{n}: &l{n} {{<<: [{aliases}]}}\n"])
def test_an_alias_bomb_is_refused_by_its_bytes(level):
    text = f"l0: &l0 {{k: {'x' * 9000}}}\n"
    text += "".join(level.format(n=n, aliases=", ".join([f"*l{n - 1}"] * 9)) for n in range(1, 5))
    with pytest.raises(Problem, match="aliases stand for more than 4 MiB"):
        copy_of("yaml", text)
