"""What of a project travels, and how its dependencies are read."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.contract import Listing
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.batch.desk import Desk

JOB = {"project": "p", "command": ["sh", "run.sh"]}
SWEEP = "# My sweep\nbatch_jobs:\n  # The first\n  - name: train\n"
SETTINGS = {
    "sweep.yml": SWEEP,
    ".sweep.yml.swp": f"b0VIM\0{SWEEP}",
    "other.json": '{"batch_jobs": [{}]}',
    "inventories/old/hosts": "spark ansible_host=10.0.0.2\n",
    "inventories/old/group_vars/all.yml": "key: secret\n",
    "fleet.yaml": "ray_head:\n  hosts:\n    a:\n",
    "fleet.ini": "[ray_workers]\na\n",
    "secrets": "$ANSIBLE_VAULT;1.1;AES256\n3131\n",
    "key.pem": "$ANSIBLE_VAULT;1.1;AES256\n3131\n",
    "inline.yml": "key: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n",
    ".vault_pass": "secret",
    "ansible.cfg": "[defaults]",
    ".git/config": "",
    "env/pyvenv.cfg": "",
    "conda/conda-meta/history": "",
    "output/batch.json": "{}",
    "run.log": "by hand",
}


def sent(desk, **more):
    return sorted(Listing.of(desk.plan({**JOB, **more}).jobs[0].request.sent.values()).checksums)


def packages(desk, **more):
    return desk.plan({**JOB, **more}).jobs[0].request.job.packages


def test_its_content_is_at_the_top_of_each_point_with_the_points_config(desk):
    desk.write("p/run.sh", "cat conf/a.ini data/rows > out")
    desk.write("p/conf/a.ini", "[s]\nn = 0\n")
    desk.write("p/data/.gitkeep", "")
    desk.write("elsewhere/rows", "rows")
    config = {"path": "p/conf/a.ini", "set": {"s.n": "{n}"}}
    desk.finish(JOB, config=config, sweep={"n": [7]}, links={"data": "elsewhere"})
    assert (desk.runs / "n=7/out").read_text() == "[s]\nn = 7\nrows"


def test_what_configures_or_records_our_runs_never_travels(desk):
    kept = {
        "train.yml": "batch_jobs: 4\nray_head: a:6379\nbatch:\n  size: 3\n",
        "README.md": SWEEP,
        "run.sh": "",
    }
    for name, text in {**SETTINGS, **kept, "passed.yml": "token: secret"}.items():
        desk.write(name, text)
    desk.site["run_files"] = [str(desk.path / "passed.yml")]
    assert sent(desk, project=".", exclude=["!*"]) == sorted(kept)


def test_editing_a_sweep_or_running_the_job_redoes_nothing_but_an_edit_of_the_code_is_seen(desk):
    desk.write("run.sh", "true")
    desk.write(".gitignore", "*.tar\n*.ckpt\n")
    job = {**JOB, "project": ".", "directory": "runs/deep/job", "fetch": "results/job"}
    desk.finish(job)
    desk.fetch("results/job", desk.path / "runs/deep/job")
    for name, text in {**SETTINGS, "checkpoints/a.ckpt": ""}.items():
        desk.write(name, text)
    desk.finish(job)
    assert not desk.changed
    desk.write("lib/new.py", "")
    desk.refuses(job, "this differs: lib")


def test_exclude_adds_to_gitignore_and_can_take_a_file_back(desk):
    for name in ("run.sh", "a.ckpt", "deep/b.ckpt", "a.csv", "b.csv"):
        desk.write(f"p/{name}", "")
    (desk.path / "p/.gitignore").write_bytes("*.csv\r\n".encode("utf-16"))
    assert sent(desk, exclude=["*.ckpt", "!b.csv", ".gitignore"]) == ["b.csv", "run.sh"]


def test_a_repository_that_ignores_the_whole_project_has_no_say(desk):
    desk.write(".git/HEAD", "")
    desk.write(".gitignore", "*\n")
    desk.write("p/run.sh", "")
    assert sent(desk) == ["run.sh"]


FILES = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "b/") for name in ("x.log", "y", "c d")]
PATTERNS = [
    "*.log",
    "y",
    "/y",
    "a/",
    "b",
    "/b/",
    "a/b",
    "a/*",
    "**/y",
    "a/**/x.log",
    "c d",
    "[xy]*",
    "p/a",
    "#y",
]
LINES = st.lists(
    st.tuples(st.sampled_from(["", "", "!"]), st.sampled_from(PATTERNS)).map("".join), max_size=4
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.fixed_dictionaries(dict.fromkeys(("", "p/", "p/a/"), LINES)))
def test_it_leaves_out_what_git_does(tmp_path_factory, rules):
    desk = Desk(tmp_path_factory.mktemp("project"))
    for name in FILES:
        desk.write(f"p/{name}", "")
    for folder, lines in rules.items():
        desk.write(f"{folder}.gitignore", "\n".join(lines))
    subprocess.run(["git", "init", "--quiet", "--template=", desk.path], check=True)
    listing = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "-z"]
    listed = subprocess.run(listing, cwd=desk.path / "p", capture_output=True, text=True, check=True).stdout
    assert sent(desk) == sorted(listed.split("\0")[:-1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_people_save_them_name_the_same_environment(desk, encoding):
    file = desk.write("p/requirements.txt", "numpy==2.1\nscikit-learn>=1,<2 --hash=sha256:00\n")
    plain = packages(desk)
    messy = "# Mine\r\n\r\n Scikit_Learn <2, >=1 \\\r\n   --hash=sha256:00\r\nNumPy == 2.1\t# pinned\r\n"
    file.write_bytes(messy.encode(encoding))
    assert packages(desk) == plain
    assert plain["requirements"] == ["numpy==2.1", "scikit-learn<2,>=1 --hash=sha256:00"]


def test_a_linters_settings_name_no_other_environment(desk):
    text = '[project]\nname = "p"\ndependencies = ["numpy"]\n'
    digests = []
    for version in (text, f"{text}[tool.ruff]\nfix = true", text.replace("numpy", "scipy")):
        desk.write("p/pyproject.toml", version)
        digests.append(packages(desk)["digest"])
    assert digests[0] == digests[1] != digests[2]


def test_dependencies_that_only_a_build_tool_can_read_get_a_warning(desk):
    desk.write("p/pyproject.toml", '[tool.poetry.dependencies]\nnumpy = "^2"')
    assert "packages: [.]" in desk.plan(JOB).warnings[0]
    assert desk.plan({**JOB, "packages": ["."]}).warnings == []
    assert "." in packages(desk, packages=["."])["paths"]


@pytest.mark.parametrize(
    ("files", "keys", "phrase"),
    [
        ({"requirements.txt": "numpy=2.1=py311"}, {}, "requirements.txt has 'numpy=2.1=py311'"),
        ({"requirements.txt": "-r ../base.txt"}, {}, "not among the project's files"),
        ({"requirements.txt": "-e ../lib"}, {}, "not among the project's files"),
        ({"pyproject.toml": "[project"}, {}, "pyproject.toml is not TOML"),
        ({"pyproject.toml": "project = 3"}, {}, "wrong type"),
        ({"params.json": "{}"}, {}, "name it in `exclude`"),
        ({}, {"packages": ["numpy scipy"]}, "packages has 'numpy scipy'"),
        ({}, {"project": None, "exclude": ["a"]}, "there is no project"),
        ({}, {"project": "p/run.sh"}, "not a folder"),
        ({}, {"project": str(Path.home())}, "whole home folder"),
    ],
)
def test_a_mistake_is_named(desk, files, keys, phrase):
    for name, text in {"run.sh": "", **files}.items():
        desk.write(f"p/{name}", text)
    with pytest.raises(Refusal, match=phrase):
        desk.plan({**JOB, **keys})


def test_a_file_in_the_shared_folder_is_no_input(desk):
    desk.site["ray_launchers"] = [str(desk.path / "home/bin/meshfleet-run")]
    job = {"command": ["cat", str(desk.write("home/shared/data", "one"))]}
    desk.finish(job)
    desk.write("home/shared/data", "other")
    desk.finish(job)
    assert not desk.changed
