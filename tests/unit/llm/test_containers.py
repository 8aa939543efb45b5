import csv
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import containers

PLAIN = containers.Container("docker", "meshfleet-llm-chat", "localhost/meshfleet/vllm:1", "cpu")
paths = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])).map("/".__add__)


def options_of(environment=None, **changed):
    command = containers.command(replace(PLAIN, **changed), ["vllm", "serve", "--user=x"], environment or {})
    assert command[-4:] == ["--entrypoint=vllm", PLAIN.image, "serve", "--user=x"]
    return command[2:-4]


@pytest.mark.parametrize("runtime", ["docker", "podman"])
@pytest.mark.parametrize("accelerator", ["cuda", "rocm", "cpu"])
def test_no_container_is_privileged_or_pulls(runtime, accelerator):
    options = options_of(runtime=runtime, accelerator=accelerator, has_rdma=True)
    wanted = {"--user={uid}:{gid}", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--ipc=private"}
    assert {*wanted, "--pull=never", "--device=/dev/infiniband", "--ulimit=memlock=-1:-1"} <= set(options)
    assert not [option for option in options if option.startswith(("--privileged", "--cap-add"))]


@pytest.mark.parametrize(
    ("runtime", "accelerator", "expected"),
    [
        ("docker", "cuda", ["--gpus=all"]),
        ("podman", "cuda", ["--device=nvidia.com/gpu=all"]),
        ("podman", "rocm", ["--device=/dev/kfd", "--device=/dev/dri"]),
        ("docker", "cpu", []),
    ],
)
def test_each_runtime_gets_the_gpus_in_its_own_way(runtime, accelerator, expected):
    options = options_of(runtime=runtime, accelerator=accelerator)
    assert [option for option in options if option.startswith(("--gpus", "--device"))] == expected


@given(st.dictionaries(paths, paths, max_size=3), paths)
def test_any_path_stays_one_field_of_its_mount(mounts, cache):
    options = options_of(mounts=mounts, writable={"/cache": cache})
    found = csv.reader(option.partition("=")[2] for option in options if option.startswith("--mount="))
    assert list(found) == [
        *(["type=bind", f"source={path}", f"target={inside}", "readonly"] for inside, path in mounts.items()),
        ["type=bind", f"source={cache}", "target=/cache"],
    ]


def test_the_engine_has_a_user_and_a_home_that_the_caller_may_replace():
    found = [option for option in options_of({"HOME": "/cache", "A": "b c"}) if option.startswith("--env")]
    assert found == ["--env=USER=meshfleet-llm", "--env=HOME=/cache", "--env=A=b c"]


def test_the_users_options_override_our_defaults():
    options = options_of(options=["--shm-size", "1g", "-v", "/a b:/a", "-e", "A=1", "--privileged"])
    assert options.index("--shm-size") > options.index("--shm-size=32g")
    assert "--shm-size=32g" not in options_of(options=["--ipc=host"])


@pytest.mark.parametrize(
    "options",
    [["--user=0"], ["-u0"], ["--network", "bridge"], ["-it"], ["--restart=always"], ["--pull=always"]],
)
def test_an_option_that_would_escape_the_firewall_or_the_supervisor_is_refused(options):
    with pytest.raises(Problem, match=f"has {options[0]}, but"):
        options_of(options=options)


@pytest.mark.parametrize("options", [["ubuntu"], ["--memory=1g", "2g"], ["--volume /a:/a"], ["-v /a:/a"]])
def test_a_word_that_is_not_one_option_is_refused(options):
    with pytest.raises(Problem, match="not one option"):
        options_of(options=options)
