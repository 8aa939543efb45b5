"""The marker, built against Debian's libibverbs and run over a stand-in that records its calls."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._roce import markers, software
from tests.lab.layout import REPOSITORY

MANAGED = markers.arguments("rocep1s0f0")
SOURCE_PORT = (bytes(28) + b"\xff\xff" + bytes(354)).hex()
SET_UP = [
    "ibv_open_device rocep1s0f0",
    f"mlx5dv_create_flow_matcher normal=1 flags=0 priority=0 criteria=1 ft_type=1 rdma_tx=1 "
    f"mask={SOURCE_PORT}",
    "mlx5dv_create_flow_action_modify_header rdma_tx=1 actions=10030010000088b5",
    f"mlx5dv_create_flow matcher=1 actions=1 flow_action=1 action=1 value={SOURCE_PORT}",
]
CLEAN_UP = ["destroy_flow 1", "destroy_flow_action 1", "mlx5dv_destroy_flow_matcher 1", "ibv_close_device 1"]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marker")
    built = subprocess.run(
        [*software.COMPILE, "-o", folder / "marker", *software.LIBRARIES],
        input=(REPOSITORY / "roles/roce_mesh/files/marker.c").read_bytes(),
        capture_output=True,
    )
    assert (built.returncode, built.stderr) == (0, b"")
    recorder = Path(__file__).with_name("recording_verbs.c")
    subprocess.run(["cc", "-shared", "-fPIC", recorder, "-o", folder / "verbs.so"], check=True)

    def popen(arguments, fail=""):
        return subprocess.Popen(
            [folder / "marker", *arguments],
            env={"LD_PRELOAD": folder / "verbs.so", "FAIL": fail},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return popen


def finish(marker):
    output, calls = marker.communicate(timeout=60)
    return marker.returncode, output, calls.splitlines()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_it_attaches_waits_and_cleans_up(start, ending):
    marker = start(MANAGED)
    assert '"attached":true' in marker.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        marker.wait(0.2)
    marker.send_signal(ending)
    assert finish(marker) == (0, "", SET_UP + CLEAN_UP)


def test_a_timed_run_ends_by_itself_and_sends_the_port_big_endian(start):
    status, _, calls = finish(start([*MANAGED[:-1], "--run-seconds=1", "--source-port=0x1234"]))
    assert (status, calls[4:]) == (0, CLEAN_UP)
    assert calls[3].endswith(SOURCE_PORT.replace("ffff", "1234"))


def test_without_attach_it_only_tests_support(start):
    status, output, calls = finish(start(MANAGED[:-2]))
    assert (status, json.loads(output)["attached"], calls) == (0, False, SET_UP[:3] + CLEAN_UP[1:])


@pytest.mark.parametrize("step", range(4))
def test_a_failure_frees_what_was_made(start, step):
    status, output, calls = finish(start(MANAGED, fail=SET_UP[step].split()[0]))
    assert (status, output) == (1, "")
    assert "not supported" in calls.pop(step + 1)
    assert calls == SET_UP[: step + 1] + CLEAN_UP[4 - step :]


@pytest.mark.parametrize(
    "more", [["--run-seconds=5"], ["--run-seconds=7201"], ["--source-port=65536"], ["x"]]
)
def test_bad_arguments_touch_no_device(start, more):
    status, _, calls = finish(start([*MANAGED, *more]))
    assert (status, calls[0].split()[0]) == (1, "usage:")
