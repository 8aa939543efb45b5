import configparser
import json
import struct

import pytest

from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.start_times import start_times
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.batch.desk import CASES

INI = (CASES / "pipe.ini").read_text()
TARGET = "[target]\nra = 1\ndec = 1\npsi = 1\n"
FOLDERS = ["1200000000.399311", "1200000000.400000", "1200000000.400690"]


def config_of(folder):
    parser = configparser.ConfigParser()
    parser.read(folder / "config.ini")
    return parser


def hdf5(claimed, actual):
    return (b"\x89HDF\r\n\x1a\n\2\10\10\0" + bytes(16) + struct.pack("<Q", claimed)).ljust(actual, b"\0")


@pytest.mark.parametrize(
    "case", json.loads((CASES / "start-times.json").read_text())["cases"], ids=lambda c: c["name"]
)
def test_times_and_folders_are_ringdowns(desk, case):
    assert start_times(case["ini"]) == case["t0"]
    assert start_times("\ufeff" + case["ini"].upper().replace("\n", " \r\n\r\n")) == case["t0"]
    desk.write("pipe.ini", case["ini"])
    desk.apply({"ringdown": "pipe.ini"})
    assert [config_of(desk.runs / "engine" / name).getfloat("target", "t0") for name in case["dirs"]] == case[
        "t0"
    ]
    assert list(map(float, (desk.runs / "start_times.txt").read_text().split())) == case["t0"]


@pytest.mark.parametrize(
    ("pipe", "times"),
    [
        ("t0-list = 5.5", [5.5]),
        ("t0-list = 2,\n  1 # late\nm-ref = 70", [2, 1]),
        ("t0-start = 1\nt0-stop = -1\nt0-step = -1\nm-ref = 0", [1, 0]),
        ("peak = 4\nt0-ref = %(peak)s\nt0-delta-list = 0", [4]),
    ],
)
def test_other_ways_to_give_times(pipe, times):
    assert start_times(f"[pipe]\n{pipe}\n{TARGET}") == times


@pytest.mark.parametrize(
    ("pipe", "target", "phrase"),
    [
        ("t0-list = 1\nt0-ref = 1", "", "both t0-list and t0-ref"),
        ("t0-list = 1\nt0-delta-list = 1", "", "both t0-list and t0-delta-list"),
        ("t0-list = 1\nt0-step = 1", "", "both t0-list and t0-step"),
        ("t0-delta-list = 1\nt0-stop = 1", "", "both t0-delta-list and t0-stop"),
        ("t0-start = 1", "", "lacks t0-stop, t0-step"),
        ("t0-start = 0\nt0-stop = 1\nt0-step = 0", "", "zero"),
        ("t0-start = 0\nt0-stop = 1\nt0-step = -1", "", "no start times"),
        ("t0-start = 0\nt0-stop = 1\nt0-step = 1e-320", "", "limit"),
        ("t0-list = 1, 1.0000001", "", "collide"),
        ("t0-delta-list = 1\nt0_ref = 5", "", "Did you mean t0-ref"),
        ("t0-delta-list = 1\nmref = 5", "", "Did you mean m-ref"),
        ("t0-delta-list = 1\nt0-ref = imr", "", "earlier analysis"),
        ("t0-delta-list = 1\nt0-ref = 1,5", "", "one number"),
        ("t0-list = 1", "t0 = 1", "has t0"),
        ("t0-list = 1", "reference_ifo = H1", "reference_ifo"),
    ],
)
def test_unclear_times_are_refused(pipe, target, phrase):
    with pytest.raises(Refusal, match=phrase):
        start_times(f"[pipe]\n{pipe}\n{TARGET}{target}\n")


def test_the_layout_and_options_are_the_tools(desk):
    desk.write("pipe.ini", INI)
    job = {"ringdown": {"path": "pipe.ini", "platform": "gpu", "threads": 2}, "seed": 0, "directory": None}
    desk.apply(job)
    scan = desk.path / "scan"
    assert {"config.ini", "pipe.sh", "start_times.txt", "TaskFile", "submit.sh"} < {
        p.name for p in scan.iterdir()
    }
    command = "ringdown_fit config.ini -o result.nc --platform gpu --device-count 1 --verbose"
    assert [line.endswith(command) for line in (scan / "TaskFile").read_text().splitlines()] == [True] * 3
    assert config_of(scan)["pipe"]["seed"] == config_of(scan / "engine" / FOLDERS[0])["pipe"]["seed"] == "0"
    planned = desk.plan(job).jobs[0].request.job
    assert (planned.scheduler, planned.cpus, planned.gpus) == ("disbatch", 16, 1)


def test_many_cores_give_a_warning(desk):
    desk.write("pipe.ini", INI.replace("t0-stop = 4", "t0-stop = 700"))
    assert "1,404 cores" in desk.plan({"ringdown": "pipe.ini"}).warnings[0]
    assert not desk.plan({"ringdown": "pipe.ini", "parallel": 320}).warnings


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("path", ["data/{i}-{ifo}.txt", "{'H1': 'data/H-H1.txt', 'L1': './data/L-L1.txt'}"])
def test_relative_data_paths_hold_in_each_runs_folder(desk, is_local, path):
    desk.is_local = is_local
    desk.write("study/pipe.ini", INI.replace("data/{i}-{ifo}.txt", path))
    for name in ("H-H1", "L-L1"):
        desk.write(f"study/data/{name}.txt", name)
    desk.apply({"ringdown": "study/pipe.ini"})
    run = desk.runs / "engine" / FOLDERS[0]
    written = config_of(run)["data"]["path"]
    found = json.loads(written.replace("'", '"'))["L1"] if "'" in written else written.format(i="L", ifo="L1")
    assert (run / found).read_text() == "L-L1"
    assert found.startswith("/") == is_local


def test_an_old_folder_is_adopted_only_on_request_and_keeps_its_results(desk):
    desk.write("pipe.ini", INI)
    desk.write(desk.runs / "config.ini", INI)
    desk.write(desk.runs / "submit.sh", "the old script")
    for time, name, result in zip(start_times(INI), FOLDERS, [hdf5(100, 100), hdf5(100, 80), b""]):
        desk.write(
            desk.runs / "engine" / name / "config.ini", INI.replace("[target]", f"[target]\nt0 = {time}")
        )
        (desk.runs / "engine" / name / "result.nc").write_bytes(result)
    job = {"ringdown": "pipe.ini"}
    desk.refuses(job, "adopt: true")
    desk.write("other.ini", INI.replace("psi = 0.7", "psi = 0.8"))
    desk.refuses({"ringdown": "other.ini", "adopt": True}, "[target] psi")

    assert [getattr(desk.apply({**job, "adopt": True})[0], key) for key in ("done", "waiting")] == [1, 2]
    assert (desk.runs / "engine" / FOLDERS[0] / "result.nc").read_bytes() == hdf5(100, 100)
    assert (desk.runs / "engine" / FOLDERS[1] / ".attempt-1/result.nc").read_bytes() == hdf5(100, 80)
    assert (desk.runs / ".meshfleet/adopted/submit.sh").read_text() == "the old script"
    desk.write(
        "pipe.ini", INI.replace("t0-stop = 4", "t0-stop = 8").replace("psi = 0.7", "psi = 0.7  # checked")
    )
    assert [getattr(desk.apply(job)[0], key) for key in ("done", "waiting")] == [1, 4]


def staged(desk, text):
    desk.write("pipe.ini", text)
    desk.apply({"ringdown": "pipe.ini"})
    return config_of(desk.runs / "engine" / FOLDERS[0])


@pytest.mark.parametrize(
    ("line", "written", "section", "key", "value"),
    [
        ("[data]", "[acf]\npath = None\n[data]", "acf", "path", "None"),
        (
            "[target]",
            "[target]\nreference_ifo = None # geocentre",
            "target",
            "reference_ifo",
            "None # geocentre",
        ),
        ("data/{i}-{ifo}.txt", '"data/{ifo}.txt" # strain', "data", "path", "'DESK/data/{ifo}.txt'"),
        (
            "data/{i}-{ifo}.txt",
            "{'H1': 'h.txt', 'L1': None}",
            "data",
            "path",
            "{'H1': 'DESK/h.txt', 'L1': None}",
        ),
        ("[pipe]", "[pipe]\noutpath = fits/a.nc", "pipe", "outpath", "fits/a.nc"),
        ("[data]", "[run]\nout_path = a.nc\n[data]", "run", "out_path", "a.nc"),
        ("seed = 11", "seed = None", "pipe", "seed", "None"),
        ("seed = 11", "", "pipe", "outdir", "scan"),
    ],
)
def test_values_are_python_literals(desk, line, written, section, key, value):
    assert staged(desk, INI.replace(line, written))[section][key] == value.replace("DESK", str(desk.path))


def test_default_only_fills_in_names_and_any_other_use_gives_a_warning(desk):
    text = "[DEFAULT]\nbase_path = data\n" + INI.replace("data/", "in/%(base_path)s/")
    config = staged(desk, text)
    assert dict(config["data"]) == {"ifos": "H1,L1", "path": f"{desk.path}/in/data/{{i}}-{{ifo}}.txt"}
    assert not desk.plan({"ringdown": "pipe.ini"}).warnings
    desk.write("pipe.ini", "[DEFAULT]\npsi = 2\n" + INI.replace("[pipe]", "[pipe]\nntasks = 5"))
    unused, hidden = desk.plan({"ringdown": "pipe.ini"}).warnings
    assert "[pipe] ntasks has no effect" in unused
    assert "psi counts" in hidden


def test_only_a_literals_comment_is_no_change(desk):
    def meaning(value):
        desk.write("pipe.ini", f"{INI}label = {value}\n")
        return desk.plan({"ringdown": "pipe.ini"}).jobs[0].request.job.generated["config.ini"]["meaning"]

    assert meaning("1 # one") == meaning("1")
    assert meaning("'run #1'") != meaning("'run #2'")
    assert meaning("run #1") != meaning("run #2")


@pytest.mark.parametrize("keeps_default", [False, True])
def test_a_config_with_default_is_adopted_unless_it_names_other_data(desk, keeps_default):
    text = "[DEFAULT]\nangle = 0.7\n" + INI.replace("psi = 0.7", "psi = %(angle)s")
    old = (text if keeps_default else INI).replace("[target]", f"[target]\nt0 = {start_times(INI)[0]}")
    desk.write(desk.runs / "config.ini", INI)
    desk.write(desk.runs / "engine" / FOLDERS[0] / "config.ini", old)
    (desk.runs / "engine" / FOLDERS[0] / "result.nc").write_bytes(hdf5(100, 100))
    job = {"ringdown": "pipe.ini", "adopt": True}
    desk.write("pipe.ini", text.replace(".txt", "-clean.txt"))
    desk.refuses(job, "[data] path")
    desk.write("pipe.ini", text)
    assert desk.apply(job)[0].done == 1


@pytest.mark.parametrize("is_local", [True, False])
def test_other_strain_data_is_a_change(desk, is_local):
    desk.is_local = is_local
    desk.write("pipe.ini", INI)
    for name in ("H-H1", "L-L1"):
        desk.write(f"data/{name}.txt", name)
    desk.write(desk.runs / "config.ini", INI)
    old = INI.replace("[target]", f"[target]\nt0 = {start_times(INI)[0]}")
    desk.write(desk.runs / "engine" / FOLDERS[0] / "config.ini", old)
    (desk.runs / "engine" / FOLDERS[0] / "result.nc").write_bytes(hdf5(100, 100))
    job = {"ringdown": "pipe.ini", "adopt": True}
    assert desk.apply(job)[0].done == 1
    desk.write("data/L-L1.txt", "cleaned")
    desk.refuses(job, "1 finished point", "L-L1.txt")
