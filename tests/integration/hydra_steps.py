"""A sweep of a real Hydra project, which must leave the same files on every scheduler."""

import stat

import yaml

from tests.integration.steps import OUTPUT, on
from tests.lab.layout import PROGRAMS, REPOSITORY

PROJECT = REPOSITORY / "tests/integration/hydra_project"
ROWS = [{"lr": 0.01, "batch": 8, "epochs": 10}, {"lr": 0.002, "batch": 64, "epochs": 30}]
# What a point has rewritten or made, besides Hydra's own records.
OUTPUTS = [
    "hydra_project/configs/data/default.yaml",
    "hydra_project/configs/experiment/long.yaml",
    "hydra_project/configs/model/default.yaml",
    "hydra_project/logs/best.ckpt",
    "hydra_project/logs/checkpoints/last.ckpt",
    "hydra_project/logs/run/train.log",
    "hydra_project/notes.txt",
    "long.yaml",
    "params.json",
    "run.log",
]


def sweep_hydra(fleet, host, scheduler, *, setup=(), **variables):
    configs = {
        "model/default.yaml": {"lr": "{lr}"},
        "data/default.yaml": {"batch": "{batch}"},
        "experiment/long.yaml": {"epochs": "{epochs}"},
    }
    job = {
        "name": f"hydra-{scheduler}",
        "directory": f"runs/hydra-{scheduler}",
        "files": [str(PROJECT)],
        "config": [{"path": f"{PROJECT}/configs/{name}", "set": keys} for name, keys in configs.items()],
        "command": ["python3", "hydra_project/src/train.py"],
        "env": {"PYTHONPATH": str(PROGRAMS / "hydra")},
        "setup": list(setup),
        "rows": ROWS,
        "scheduler": scheduler,
        "state": "finished",
        "fetch": True,
    }
    fleet.play("batch", batch_jobs=[job], **variables).succeeded()
    for row in ROWS:
        name = "batch={batch},epochs={epochs},lr={lr}".format(**row)
        _check(OUTPUT / "batch" / host / job["name"] / name, **row)
        kept = on(host, f"cd {job['directory']}/{name}/hydra_project; cat configs/train.yaml")
        assert kept == (PROJECT / "configs/train.yaml").read_text().strip()


def _check(point, lr, batch, epochs):
    project = point / "hydra_project"
    recorded = yaml.safe_load((project / "logs/run/.hydra/config.yaml").read_text())
    assert recorded == {"epochs": epochs, "model": {"lr": lr, "warmup_lr": lr}, "data": {"batch": batch}}
    made = (path for path in point.rglob("*") if not path.is_dir() and ".hydra" not in path.parts)
    assert sorted(str(path.relative_to(point)) for path in made) == OUTPUTS
    best = project / "logs/best.ckpt"
    assert (str(best.readlink()), stat.S_IMODE(best.stat().st_mode)) == ("checkpoints/last.ckpt", 0o640)
    assert best.read_text() == f"{lr} {lr} {batch} {epochs}"
    assert (project / "notes.txt").read_text() == "Runs:\ntrained\n"
