"""Run folders that the released main really made, and the jobs that they hold.

`python -m tests.unit.batch.released` makes the archive anew, with that commit's own code.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "782dcaa"
ARCHIVE = Path(__file__).parent / "cases" / f"made-by-{RELEASE}.tar.gz"
# It stands for the folder that they were made in, and for that Python.
HOME, PYTHON = "@home@", "@python@"
FILES = {
    "proj/model.py": "",
    "proj/conf/config.yaml": "# @package _global_\nlr: &lr 0.1\nwarmup: *lr\n",
    "added.txt": "",
    "data/part": "1",
    "table": "1",
    "train.sh": "echo $1 >> ~/tally; echo $1 > out; [ $1 != 5 ] || until [ -e ~/gate ]; do sleep 0.02; done\n"
    "[ $1 != 3 -o -e ~/gate ]\n",
}
SWEEP = {
    "directory": "runs",
    "command": ["bash", "-c", "sh ~/train.sh {n}"],
    "sweep": {"n": [1, 2, 3, 4, 5]},
    "files": ["proj", "added.txt"],
    "config": {"path": "proj/conf/config.yaml", "set": {"lr": "{n}"}},
    "links": {"data": "data", "table": "table"},
    "parallel": 1,
}
SIZED = {
    "name": "sized",
    "directory": "sized",
    "systems": {
        "d": {
            "host": "desk",
            "max_nodes": 1,
            "node_mem_gb": 4,
            "node_max_procs": 2,
            "omp_min_threads": 1,
            "mpi_launch": "",
        }
    },
    "jobs": {
        "j": {
            "s": {
                "command": ["sh", "-c", "echo sized >> ~/tally"],
                "files": ["added.txt"],
                "requirements": {"obs_count": 1, "obs_mem_gb": 1, "obs_max_procs": 2},
            }
        }
    },
}
# For the released code. Points 1 and 2 finish and are fetched, and 3 fails. A file, 4 and 5 come later.
HISTORY = """
import json, sys
from pathlib import Path
from desk import Desk, RunFolder, transfer
from ansible_collections.meshfleet.compute.plugins.module_utils._batch import results

desk, (sweep, sized) = Desk(Path.home()), json.loads(sys.argv[1])
desk.finish(sweep, sweep={"n": [1, 2, 3]}, files=["proj"])
desk.apply(sweep)
desk.finish(sized)
stamps = results.pack(RunFolder(desk.path / "runs"), {}, Path("results.zip"))["stamps"]
transfer.Results(desk.path / "fetched", "desk:job").add(Path("results.zip"), stamps)
"""


def unpack(home):
    # Python's tarfile would round the times that fetched results are known by.
    subprocess.run(["tar", "--extract", "--no-same-owner", "-pf", ARCHIVE, "-C", home], check=True)
    _replace(home, {HOME: str(home), PYTHON: sys.executable})


def _replace(folder, texts):
    def replaced(text):
        for old, new in texts.items():
            text = text.replace(old, new)
        return text

    for path in list(folder.rglob("*")):
        if path.is_symlink():
            target = replaced(str(path.readlink()))
            path.unlink()
            path.symlink_to(target)
        elif path.suffix in (".json", ".sh") and replaced(text := path.read_text()) != text:
            path.write_text(replaced(text))


def _make():
    with tempfile.TemporaryDirectory() as scratch:
        home, code = Path(scratch, "home"), "ansible_collections/meshfleet/compute/"
        subprocess.run(f"git archive --prefix={code} {RELEASE} | tar -x -C {scratch}", shell=True, check=True)
        for name, text in FILES.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        environment = {
            **os.environ,
            "HOME": str(home),
            "PYTHONPATH": f"{scratch}:{scratch}/{code}tests/unit/batch",
        }
        jobs = json.dumps([SWEEP, SIZED])
        subprocess.run([sys.executable, "-c", HISTORY, jobs], cwd=scratch, env=environment, check=True)
        _replace(home, {str(home): HOME, sys.executable: PYTHON})
        names = sorted(path.name for path in home.iterdir() if not path.name.startswith("inputs-"))
        subprocess.run(["tar", "--create", "--format=posix", "-zf", ARCHIVE, "-C", home, *names], check=True)


if __name__ == "__main__":
    _make()
