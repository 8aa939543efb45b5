"""What we stage, against what the real ringdown_pipe stages from the same config. It needs no host."""

import configparser
import shlex

import pytest

from tests.lab.layout import PROGRAMS
from tests.lab.shell import run
from tests.unit.batch.desk import CASES, Desk

TINY = (CASES / "ringdown/tiny.ini").read_text()
DELTAS, PATH = "t0-delta-list = 0,3", "path = data/{ifo}.hdf5"
# Each is what to replace in tiny.ini, and with what.
EDITS = {
    "as it is": {},
    "a range": {DELTAS: "#t0-delta-list = 1,2\nt0-start = 1\nt0-stop = 1.3\nt0-step = 0.1"},
    "a list of times": {
        "t0-ref = 1126259462.4083147\n" + DELTAS: "t0-list = [1126259462.41,\n  1126259462.4]"
    },
    "seconds, and no seed": {"seed = 7\nM-ref = 69\n": "", DELTAS: "t0-delta-list = -1e-3, 0.002 # s"},
    "None": {"[acf]": "[acf]\npath = None", "[target]": "[target]\nreference_ifo = None", "= 7": "= None"},
    "a quoted path, and outpath": {PATH: "path = 'data/{ifo}.hdf5'", "[pipe]": "[pipe]\noutpath = a.nc"},
    "a dictionary of paths": {PATH: "path = {'H1': 'data/H1.hdf5', 'L1': 'data/L1.hdf5'}"},
    "[DEFAULT]": {
        "[model]": "[DEFAULT]\nroot = data\nt0 = 1126259462.4\n[model]",
        "1126259462.4083147": "%(t0)s",
        "= data/": "= %(root)s/",
    },
    "comments, colons, case and CRLF": {
        "modes = 1": "; the modes\nModes: (1, -2, 2, 2, 0),\n    (1, -2, 2, 2, 1)",
        "ra = 1.95": "RA=1.95  # radians",
        "\n": "\r\n",
    },
}


def settings(file, *, without=""):
    parser = configparser.ConfigParser(interpolation=None, default_section="\0")
    parser.read_string(file.read_text().replace(without, ""))
    return {name: dict(parser[name]) for name in parser.sections()}


def fit_options(folder):
    """Of each task, with files by their names alone."""
    lines = (folder / "TaskFile").read_text().splitlines()
    commands = [shlex.split(line.rpartition("ringdown_fit ")[2].partition("&>>")[0]) for line in lines]
    return [[word.rpartition("/")[2] for word in command] for command in commands]


@pytest.mark.parametrize("name", EDITS)
def test_we_stage_what_ringdown_pipe_does_and_can_adopt_its_folder(name, tmp_path):
    desk, text = Desk(tmp_path), TINY
    for old, new in EDITS[name].items():
        assert old in text
        text = text.replace(old, new)
    desk.write("pipe.ini", text)
    theirs, ours = tmp_path / "theirs", desk.runs
    run(PROGRAMS / "ringdown/env/bin/ringdown_pipe", "pipe.ini", "--outdir", theirs, cwd=tmp_path)
    desk.apply({"ringdown": "pipe.ini"})

    def times(folder):
        return list(map(float, (folder / "start_times.txt").read_text().split()))

    assert times(ours) == times(theirs)
    assert {path.name for path in theirs.iterdir()} <= {path.name for path in ours.iterdir()}
    # Its relative paths lead nowhere from a run's folder, so ours are whole.
    assert {
        file.parent.name: settings(file, without=f"{tmp_path}/") for file in ours.glob("engine/*/config.ini")
    } == {file.parent.name: settings(file) for file in theirs.glob("engine/*/config.ini")}
    assert fit_options(ours) == [[*one[:-1], "--device-count", "4", one[-1]] for one in fit_options(theirs)]

    for folder in theirs.glob("engine/*"):
        (folder / "result.nc").write_text("a result")
    (adopted,) = desk.apply({"ringdown": "pipe.ini", "directory": str(theirs), "adopt": True})
    assert adopted.done == len(times(theirs))
