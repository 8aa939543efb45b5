"""Jobs with packages, on the real uv and wheels of our own."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import uv
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host, run_command
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context
from tests.lab.layout import REPOSITORY
from tests.unit.batch.desk import until
from tests.wheels import make_wheel, private_index

WHEELHOUSE = REPOSITORY / ".venv/wheelhouse"
PASSWORD = "index-secret-value"
SHOW = ["python", "-c", "import leaf; print(leaf.VERSION)"]
PYPROJECT = '[project]\nname = "mine"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = [{}]\n'
# uv has this one built in.
BUILD_SYSTEM = f'[build-system]\nrequires = ["uv_build=={uv.VERSION}"]\nbuild-backend = "uv_build"\n'


def install_uv_without_pip(folder, sources):
    def run(argv, **options):
        return Completed(1) if "import ensurepip" in argv else run_command(argv, **options)

    tool = uv.Uv(Context(Host(run), Changes(check_mode=False), home=folder), folder, sources, "batch", "")
    tool.install_itself()
    return tool.program


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return install_uv_without_pip(tmp_path_factory.mktemp("uv"), uv.Sources(str(WHEELHOUSE)))


@pytest.fixture
def desk(desk, program):
    (link := desk.path / ".cache/meshfleet/uv/bin/uv").parent.mkdir(parents=True)
    link.symlink_to(program)
    for version in ("1.0", "2.0"):
        make_wheel(desk.path / "wheels", "leaf", version)
    make_wheel(desk.path / "wheels", "branch", "1.0", ["leaf<2"])
    desk.secrets["wheelhouse"] = str(desk.path / "wheels")
    return desk


def log(desk, runs=None):
    return ((runs or desk.runs) / "run/run.log").read_text().strip()


def environments(desk):
    return sorted(desk.path.glob(".cache/meshfleet/environments/*"))


def test_jobs_with_conflicting_packages_run_side_by_side_and_equal_ones_share(desk):
    wanted = {"old": ["leaf==1.0"], "new": ["leaf==2.0"], "same": ["Leaf == 2.0"]}
    jobs = [
        {"name": name, "directory": name, "packages": packages, "command": SHOW, "state": "finished"}
        for name, packages in wanted.items()
    ]
    desk.apply(*jobs, check=True)
    assert (desk.changed, environments(desk)) == (True, [])
    desk.apply(*jobs)
    assert [log(desk, desk.path / name) for name in wanted] == ["1.0", "2.0", "2.0"]
    assert len(environments(desk)) == 2
    desk.apply(*jobs)
    assert not desk.changed


def test_a_job_without_packages_gets_no_uv(desk):
    shutil.rmtree(desk.path / ".cache")
    desk.write("p/pyproject.toml", PYPROJECT.format(""))
    assert desk.finish({"project": "p", "command": ["true"]}).done == 1
    assert not (desk.path / ".cache").exists()


def test_a_changed_dependency_is_a_changed_input(desk):
    job = {"packages": ["leaf==1.0", "branch"], "command": SHOW}
    desk.finish(job)
    desk.finish(job, packages=["branch", "leaf==1.0"])
    desk.refuses({**job, "packages": ["leaf==2.0"]}, "1 finished point", "its packages")
    desk.finish(job, packages=["leaf==2.0"], on_change="redo")
    assert log(desk) == "2.0"


def test_a_failed_install_is_reported_before_any_point_of_any_job_runs(desk):
    first = desk.counting(name="first", directory="first", state="finished")
    with pytest.raises(Problem, match=r"(?s)packages of job job.*absent.*batch_wheelhouse"):
        desk.apply(first, desk.counting(packages=["absent"], state="finished"))
    assert (desk.tally(), environments(desk)) == ([], [])


def test_the_environment_comes_before_the_setups_python_and_the_setup_has_it_too(desk):
    desk.write("module/python", "#!/bin/sh\necho the module\n", 0o755)
    setup = ["python -c 'import leaf'", f"PATH={desk.path}/module:$PATH"]
    desk.finish({"packages": ["leaf"], "command": SHOW, "setup": setup})
    assert log(desk) == "2.0"


@pytest.mark.parametrize(
    "files",
    [
        {
            "requirements.txt": "-r more/base.txt\n",
            "more/base.txt": "-c pins.txt\nleaf",
            "more/pins.txt": "leaf<2",
        },
        {"pyproject.toml": "\ufeff" + PYPROJECT.format('"branch"')},
        {"pyproject.toml": PYPROJECT.format('"leaf"'), "requirements.txt": "leaf==1.0"},
        {
            "pyproject.toml": PYPROJECT.format("") + '[project.optional-dependencies]\nmore = ["branch"]',
            "requirements.txt": "-e .[more]",
        },
    ],
)
def test_a_projects_dependencies_are_installed(desk, files):
    for name, text in files.items():
        desk.write(f"p/{name}", text)
    desk.finish({"project": "p", "command": SHOW})
    assert log(desk) == "1.0"


def test_a_lock_is_obeyed_whatever_the_hosts_source_and_a_stale_one_is_refused(desk, program):
    desk.write("p/pyproject.toml", PYPROJECT.format('"leaf"'))
    (desk.path / "index/leaf").mkdir(parents=True)
    shutil.copy(desk.path / "wheels/leaf-1.0-py3-none-any.whl", desk.path / "index/leaf")
    with private_index(desk.path / "index", PASSWORD) as url:
        options = ["--no-cache", "--python", sys.executable, "--default-index", url]
        subprocess.run([program, "lock", *options], cwd=desk.path / "p", check=True)
    desk.finish({"project": "p", "command": [*SHOW[:2], f"import branch; {SHOW[2]}"], "packages": ["branch"]})
    assert log(desk) == "1.0"
    desk.finish({"project": "p", "command": SHOW, "on_change": "redo"})
    assert log(desk) == "1.0"
    desk.write("p/pyproject.toml", PYPROJECT.format('"leaf>=2"'))
    desk.refuses({"project": "p", "command": SHOW}, "uv.lock lacks leaf>=2", "uv lock")


def test_a_point_imports_its_own_copy_of_the_project_and_an_edit_builds_nothing(desk):
    desk.write("p/requirements.txt", "-e .\nleaf\n")
    job = {"project": "p", "command": ["python", "-c", "import leaf, mine"], "on_change": "redo"}
    for word in ("one", "two"):
        desk.write("p/src/mine/__init__.py", f"print({word!r}, __file__)")
        desk.finish(job)
        assert log(desk) == f"{word} {desk.runs}/run/src/mine/__init__.py"
    assert len(environments(desk)) == 1


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_package_in_the_project_is_built_and_an_edit_of_it_is_seen(desk, program, is_locked):
    source = '[tool.uv.sources]\ninner = {path = "libs/inner", editable = true}\n'
    desk.write("p/pyproject.toml", PYPROJECT.format('"inner"') + source)
    desk.write("p/libs/inner/pyproject.toml", PYPROJECT.format("").replace("mine", "inner") + BUILD_SYSTEM)
    if is_locked:
        options = ["--no-cache", "--python", sys.executable, "--no-index"]
        subprocess.run([program, "lock", *options], cwd=desk.path / "p", check=True)
    for word in ("one", "two"):
        desk.write("p/libs/inner/src/inner/__init__.py", f"print({word!r})")
        desk.finish({"project": "p", "command": ["python", "-c", "import inner"], "on_change": "redo"})
        assert log(desk) == word


def test_the_project_itself_is_installed_on_request(desk):
    scripts = '[project.scripts]\ntrain = "mine:main"\n'
    desk.write("p/pyproject.toml", PYPROJECT.format('"leaf"') + scripts + BUILD_SYSTEM)
    desk.write("p/src/mine/__init__.py", "import leaf\ndef main(): print(leaf.VERSION)")
    desk.finish({"project": "p", "packages": ["."], "command": ["train"]})
    assert log(desk) == "2.0"


def test_submit_sh_builds_an_environment_that_has_gone_from_the_users_own_settings(desk):
    desk.apply({"packages": ["leaf"], "command": SHOW})
    shutil.rmtree(environments(desk)[0])
    make_wheel(desk.path / "index/leaf", "leaf", "3.0")
    with private_index(desk.path / "index", PASSWORD) as url:
        subprocess.run([desk.runs / "submit.sh"], env={**os.environ, "UV_DEFAULT_INDEX": url}, check=True)
    until((desk.runs / "run/.meshfleet-exit-0").exists)
    assert log(desk) == "3.0"


def test_a_wheel_in_the_project_counts_by_its_content(desk):
    desk.write("p/requirements.txt", "--find-links vendor\nleaf\n")
    for version in ("3.0", "4.0"):
        make_wheel(desk.path / "p/vendor", "leaf", version)
        desk.finish({"project": "p", "command": SHOW, "on_change": "redo"})
        assert log(desk) == version


def test_the_index_is_asked_only_if_allowed_and_its_password_is_stored_nowhere(desk):
    make_wheel(desk.path / "index/leaf", "leaf", "3.0")
    job = {"packages": ["leaf==3.0"], "command": ["sh", "-c", f"env; python -c '{SHOW[2]}'"]}
    with private_index(desk.path / "index", PASSWORD) as desk.secrets["index_url"]:
        with pytest.raises(Problem, match="leaf"):
            desk.finish(job)
        desk.site["wheelhouse_only"] = False
        with pytest.raises(Problem, match="With the index") as raised:
            desk.finish(job, packages=["absent"])
        desk.finish(job)
    assert log(desk).endswith("3.0")
    assert PASSWORD not in str(raised.value)
    assert subprocess.run(["grep", "-rl", PASSWORD, desk.path], capture_output=True).stdout == b""


@pytest.mark.parametrize("is_the_hosts", [False, True])
def test_only_a_vendors_own_packages_come_from_its_index(desk, is_the_hosts):
    for index, versions in (("default", ["1.0", "2.0"]), ("vendor", ["1.0"])):
        for version in versions:
            make_wheel(desk.path / "index" / index / "leaf", "leaf", version)
    make_wheel(desk.path / "index/default/torch", "torch", "2.0", ["leaf"])
    make_wheel(desk.path / "index/vendor/torch", "torch", "1.0+rocm", ["leaf"])
    desk.write("p/pyproject.toml", PYPROJECT.format('"torch"'))
    job = {
        "project": "p",
        "command": ["python", "-c", "import leaf, torch; print(leaf.VERSION, torch.VERSION)"],
    }
    with private_index(desk.path / "index", PASSWORD) as url:
        variables = {"UV_INDEX" if is_the_hosts else "VENDOR": f"{url}/vendor"}
        desk.secrets = {"index_url": f"{url}/default", "install_environment": json.dumps(variables)}
        desk.finish(job, packages=[] if is_the_hosts else ["--extra-index-url ${VENDOR}"])
    assert log(desk) == "2.0 1.0+rocm"


def test_a_packages_password_stays_out_of_the_manifest(desk):
    with private_index(desk.path / "wheels", PASSWORD) as url:
        desk.site["wheelhouse_only"] = False
        desk.secrets = {"index_url": url}
        desk.finish({"packages": [f"leaf @ {url}/leaf-1.0-py3-none-any.whl"], "command": SHOW})
    assert log(desk) == "1.0"
    assert PASSWORD not in (desk.runs / "manifest.json").read_text()


def test_an_environment_goes_when_long_unused_and_a_damaged_one_is_built_again(desk):
    job = {"packages": ["leaf==1.0"], "command": SHOW}
    desk.finish(job)
    (old,) = environments(desk)
    waiting = desk.counting('until [ -e "$DESK/gate" ]; do sleep 0.05; done', sweep={"n": [1]})
    desk.apply({**waiting, "directory": "busy", "packages": ["leaf"], "state": "submitted"})
    until(desk.tally)
    (busy,) = set(environments(desk)) - {old}
    for environment in (old, busy):
        os.utime(environment / "meshfleet-used", (0, 0))
    desk.apply({**job, "directory": "other", "packages": ["branch"]})
    assert (old.exists(), busy.exists()) == (False, True)
    (desk.path / "gate").touch()

    desk.finish(job)
    assert not desk.changed
    desk.apply({**job, "sweep": {"n": [1]}})
    shutil.rmtree(next(old.glob("lib/*/site-packages/leaf-*")))
    assert desk.finish(job, sweep={"n": [1]}).done == 1
    assert uv.is_whole(old)


def test_a_python_that_the_host_lacks_is_named(desk):
    desk.write("p/requirements.txt", "leaf")
    desk.secrets["install_environment"] = '{"UV_PYTHON_DOWNLOADS": "never"}'
    desk.write("p/.python-version", "3.29\n")
    with pytest.raises(Problem, match=r"(?s)get the Python ==3.29.\*.*requires-python"):
        desk.finish({"project": "p", "command": SHOW})


def test_uv_comes_from_a_private_index_without_pip(tmp_path):
    (wheel,) = WHEELHOUSE.glob("uv-*.whl")
    (tmp_path / "index/uv").mkdir(parents=True)
    (tmp_path / "index" / wheel.name).symlink_to(wheel.resolve())
    page = tmp_path / "index/uv/index.html"
    with private_index(tmp_path / "index", PASSWORD) as url:
        sources = uv.Sources(index_url=url)
        page.write_text(f'<a href="../{wheel.name}#sha256=00">uv</a>')
        with pytest.raises(Problem, match="checksum"):
            install_uv_without_pip(tmp_path, sources)
        with pytest.raises(Problem, match="401"):
            install_uv_without_pip(tmp_path, replace(sources, index_url=url.replace(PASSWORD, "wrong")))
        page.write_text(f'<a href="../{wheel.name}">uv</a>')
        assert uv.VERSION in run_command([install_uv_without_pip(tmp_path, sources), "--version"]).stdout
