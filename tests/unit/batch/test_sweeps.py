"""From a definition to folders."""

import json
import subprocess
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.job import Job
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.points import expand
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import sweeps
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fields import Fields

AWKWARD = [
    "a b",
    "it's",
    '"q"',
    "$(touch x)",
    "`id`",
    "one\ntwo",
    "../up/",
    "{n}",
    "é\u2028😀",
    "",
    "-n",
    "a\\b%s",
]
RECORD_ARGUMENT = ["bash", "-c", 'printf %s "$1" > argument; printf %s "$VALUE" > variable', "-", "{v}"]


def points(**job):
    return list(expand(Job("job", "/", [], axes=sweeps.read(Fields(job, "")))))


def values(axis):
    return [point.values["x"] for point in points(sweep={"x": axis})]


@pytest.mark.parametrize(
    ("axis", "expected"),
    [
        ({"start": 1, "stop": 1.3, "step": 0.1}, ["1", "1.1", "1.2"]),
        ({"start": 0.3, "stop": -0.1, "step": -0.1}, ["0.3", "0.2", "0.1", "0"]),
        ({"stop": "3e-12", "step": "1e-12"}, ["0", "1.0e-12", "2.0e-12"]),
        (
            {"reference": "1126259462.408314701", "offsets": [-1, 2], "unit": 0.001},
            ["1126259462.407314701", "1126259462.410314701"],
        ),
        ({"reference": 10, "offsets": {"stop": 2}, "unit": 0.5}, ["10", "10.5"]),
        ([1, 2.0, 1e-5, True, [1, "a"]], ["1", "2.0", "0.00001", "true", '[1, "a"]']),
    ],
)
def test_values_are_exact(axis, expected):
    assert values(axis) == expected


@given(st.decimals(-100, 100, places=3), st.decimals("0.001", 5, places=3), st.integers(1, 40))
def test_a_range_excludes_its_stop_and_keeps_its_values_when_refined(start, step, count):
    coarse = values({"start": str(start), "stop": str(start + count * step), "step": str(step)})
    assert list(map(Fraction, coarse)) == [Fraction(start + index * step) for index in range(count)]
    assert (
        values({"start": str(start), "stop": str(start + count * step), "step": str(step / 2)})[::2] == coarse
    )


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=300),
        min_size=1,
        max_size=8,
        unique=True,
    )
)
def test_names_are_safe_unique_and_independent_of_order(texts):
    names = [point.name for point in points(sweep={"a": texts, "b": texts})]
    assert len(set(names)) == len(texts) ** 2
    assert all(len(name.encode()) < 200 and "/" not in name and name.split() == [name] for name in names)
    assert set(names) == {point.name for point in points(sweep={"b": texts[::-1], "a": texts})}


def test_rows_multiply_with_the_sweep():
    found = points(rows=[{"a": 1, "b": "x"}, {"b": "y", "a": 2}], sweep={"c": [0, 1]})
    assert [point.name for point in found] == ["a=1,b=x,c=0", "a=1,b=x,c=1", "a=2,b=y,c=0", "a=2,b=y,c=1"]


def test_a_seed_depends_on_the_jobs_seed_and_the_values_alone(desk):
    def seeds(directory, **job):
        desk.apply({"command": ["true"], "directory": directory, **job})
        files = (desk.path / directory).glob("*/params.json")
        return {file.parent.name: json.loads(file.read_text())["seed"] for file in files}

    first = seeds("a", sweep={"n": [1, 2]})
    assert first.items() < seeds("b", sweep={"n": [3, 2, 1]}).items()
    assert len({*first.values(), *seeds("c", sweep={"n": [1, 2]}, seed=1).values()}) == 4


def test_awkward_values_reach_the_program_exactly(desk):
    for setup in ([], ["cd /"]):
        directory = desk.path / f"with-{len(setup)}"
        job = {"command": RECORD_ARGUMENT, "env": {"VALUE": "{v}"}, "sweep": {"v": AWKWARD}, "setup": setup}
        assert desk.finish(job, directory=str(directory)).done == len(AWKWARD)
        for file in directory.glob("*/params.json"):
            wanted = json.loads(file.read_text())["values"]["v"].encode()
            assert (
                (file.parent / "argument").read_bytes() == (file.parent / "variable").read_bytes() == wanted
            )
    assert not list(desk.path.rglob("x"))


def test_only_a_braced_name_is_a_placeholder(desk):
    desk.finish({"command": ["echo", "${n} {=n} {n} {} {a b} {{n}} {point}"], "sweep": {"n": [7]}})
    assert (desk.runs / "n=7/run.log").read_text() == "${n} {n} 7 {} {a b} {7} n=7\n"


@pytest.mark.parametrize(
    ("job", "phrase"),
    [
        ({"sweeep": {}}, "Did you mean sweep?"),
        ({"command": ["echo", "{rat}"], "sweep": {"rate": [1]}}, "unknown placeholder {rat}"),
        ({"command": "echo hi"}, "not a list of words"),
        ({"command": ["python", 3.1]}, "Quote it"),
        ({"sweep": {}}, "sweep is empty"),
        ({"sweep": {"a": [1], "b": None}}, "has no values"),
        ({"sweep": {"a": []}}, "sweep.a is empty"),
        ({"sweep": {"a": {"start": 1, "stop": 1}}}, "sweep.a is empty"),
        ({"sweep": {"a": {"stop": 1, "step": 0}}}, "collide"),
        ({"sweep": {"a": [1, "1"]}}, "collide"),
        ({"sweep": {"a": [float("nan")]}}, "finite"),
        ({"sweep": {"a": {"stop": 1001}, "b": {"stop": 1000}}}, "1,001,000 points"),
        ({"sweep": {"a": {"stop": 1e300, "step": 1e-300}}}, "far more than"),
        ({"rows": [{"a": 1}, {"b": 1}]}, "same keys"),
        ({"rows": [{"a": 1}], "sweep": {"a": [2]}}, "both sweep and rows"),
        ({"files": ["absent.py"]}, "on_host: true"),
        ({"files": [{"path": "absent.py", "on_host": True}]}, "is missing"),
        ({"config": "c.json", "links": {"c.json": "data"}}, "two files called c.json"),
        ({"config": {"path": "c.json", "set": {"rat": 1}}}, "Did you mean rate?"),
        ({"config": {"path": "c.json", "set": {"rate": "{a}"}}, "sweep": {"a": ["1e-3"]}}, "1.0e-3"),
        ({"config": {"path": "c.ini", "set": {"s.k": "{a}"}}, "sweep": {"a": [" x"]}}, "cannot hold"),
        ({"config": {"path": "c.ini", "format": "json"}}, "not valid JSON"),
        ({"slurm": {"time": 630}}, "Quote it"),
        ({"slurm": {"directives": ["--array=1-3"]}}, "needs for itself"),
        ({"resources": {"memory": 4000}}, "with its unit"),
        ({"directory": "$SCRATCH/runs"}, "no shell will expand"),
        ({"name": "a/b"}, "letters"),
    ],
)
def test_bad_input_is_refused_with_the_host_before_anything_is_written(desk, job, phrase):
    desk.write("c.json", '{"rate": 0}')
    desk.write("c.ini", "[s]\nk = 0\n")
    desk.refuses({"command": ["true"], **job}, phrase, "Remedy")
    assert not desk.runs.exists()


def test_one_bad_folder_stops_every_job(desk):
    desk.write("theirs/notes", "mine")
    with pytest.raises(Exception, match="meshfleet did not make it"):
        desk.apply({"command": ["true"]}, {"command": ["true"], "name": "b", "directory": "theirs"})
    with pytest.raises(Exception, match="share"):
        desk.apply({"command": ["true"]}, {"command": ["true"], "name": "b", "directory": f"{desk.runs}/in"})
    assert not desk.runs.exists()


def test_the_manifest_says_where_the_job_came_from_and_holds_no_secret(desk):
    desk.write("fit.py", "print(1)\n")
    git = "git -c user.name=t -c user.email=t@t"
    script = f"git init -q; git add fit.py; {git} commit -qm one; git rev-parse HEAD; sha256sum fit.py"
    commit, checksum, _ = subprocess.check_output(["sh", "-ec", script], cwd=desk.path, text=True).split()
    job = {
        "command": ["sh", "-c", "echo $KEY; exit 1"],
        "files": ["fit.py"],
        "env": {"KEY": "hunter2-hunter2"},
    }
    assert desk.finish(job).failures[0].last_lines == ["$KEY"]
    manifest = json.loads((desk.runs / "manifest.json").read_text())
    assert (manifest["version"], manifest["inputs"]) == (1, {"fit.py": checksum})
    assert manifest["git"] == {"commit": commit, "modified": False}
    assert manifest["definition"]["env"] == ["KEY"]
    assert manifest["collection_version"].count(".") == 2
    assert (desk.runs / ".meshfleet").stat().st_mode & 0o77 == desk.runs.stat().st_mode & 0o7 == 0
