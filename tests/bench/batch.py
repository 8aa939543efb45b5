"""Staging and running batch jobs, on this machine, through the playbook."""

import itertools
import json
import os
import sys
import time
from functools import partial
from statistics import median

from tests.bench.measure import Figure, timed
from tests.lab.layout import REPOSITORY, STATE
from tests.lab.shell import run

WORK = STATE / "bench"
ROUNDS = 5
FOLDERS = (WORK / f"run-{number}" for number in itertools.count())
# With its default of two log files a task. It must run in a UTS namespace of its own.
HYPERQUEUE = """
import os, socket, sys
from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

# Its worker finds the server by the host's name, and the lab has no name service.
socket.sethostname("localhost")
count, slots = map(int, sys.argv[1:])
with LocalCluster(os.getcwd(), WorkerConfig(slots)) as cluster:
    client, job = cluster.client(), Job()
    for _ in range(count):
        job.program(["/bin/true"])
    assert client.wait_for_jobs([client.submit(job)])
"""


def make_disk():
    """A new ext4, so that the machine's own does not blur the figures, or take minutes to clean."""
    image = STATE / "bench.img"
    # The benchmarks' files together would fill one disk, so each replaces that of the last.
    if WORK.is_mount():
        run("umount", "--lazy", WORK)
        image.unlink()
    WORK.mkdir(exist_ok=True)
    run("mkfs.ext4", "-N", "3000000", "-E", "lazy_itable_init=0", image, "20G")
    run("mount", "-o", "loop", image, WORK)


def play(playbook, **job):
    variables = {"meshfleet_home": str(WORK / "home"), "meshfleet_output": str(WORK / "output")}
    (WORK / "variables.json").write_text(json.dumps({**variables, "batch_jobs": [{"name": "bench", **job}]}))
    os.sync()
    return timed("ansible-playbook", f"playbooks/{playbook}.yml", f"-e@{WORK}/variables.json", cwd=REPOSITORY)


def stage(points, folder):
    """Each point has its parameters, its own config, a link to the script, and our record."""
    return play(
        "batch",
        directory=str(folder),
        files=["examples/fit.py"],
        config={"path": "examples/fit.json", "set": {"data.noise": "{noise}"}},
        command=["python3", "fit.py", "--rate", "{rate}", "--seed", "{seed}"],
        sweep={"rate": {"stop": -(-points // 100)}, "noise": {"stop": min(points, 100) / 100, "step": 0.01}},
    )


def plain_loop(model, folder):
    """Seconds to write what we staged in `model`, with the contents already in memory."""
    points = [
        (
            point.name,
            [
                (f.name, f.is_symlink(), str(f.readlink()) if f.is_symlink() else f.read_text())
                for f in point.iterdir()
            ],
        )
        for point in model.glob("*=*")
    ]
    folder.mkdir()
    os.sync()
    began = time.perf_counter()
    for point, files in points:
        (folder / point).mkdir()
        for name, is_link, content in files:
            if is_link:
                (folder / point / name).symlink_to(content)
            else:
                (folder / point / name).write_text(content)
    return time.perf_counter() - began


def staging():
    make_disk()
    (WORK / "ping.yml").write_text("[{hosts: all, gather_facts: false, tasks: [{ping: }]}]")
    rounds = []
    for _ in range(ROUNDS):
        one, model = timed("ansible-playbook", WORK / "ping.yml", cwd=REPOSITORY)[0], next(FOLDERS)
        rounds.append((one, stage(10_000, model)[0], plain_loop(model, next(FOLDERS))))
    start_up, whole, plain = map(median, zip(*rounds))
    large, megabytes = map(median, zip(*(stage(100_000, next(FOLDERS)) for _ in range(3))))
    yield Figure("Staging 10,000 points, the whole playbook", "s", whole, "one ping", start_up)
    yield Figure(
        "Staging 10,000 points, beyond a ping", "s", whole - start_up, "a plain loop", plain, at_most=2
    )
    yield Figure(
        "Staging 100,000, beyond a ping", "s", large - start_up, "10,000", whole - start_up, at_most=12
    )
    yield Figure("Staging 100,000, the largest process", "MB", megabytes, "the limit", 300, at_most=1)


def linked_files(folders=100, files=1000):
    """Checking a finished job whose link holds 100,000 files, against the same job with an empty link."""
    make_disk()
    data, empty = next(FOLDERS), next(FOLDERS)
    empty.mkdir()
    for folder, file in itertools.product(range(folders), range(files)):
        (data / str(folder)).mkdir(parents=True, exist_ok=True)
        (data / f"{folder}/{file}.jpg").write_text(f"{folder} {file}")
    jobs = [
        {
            "directory": str(next(FOLDERS)),
            "command": ["true"],
            "links": {"data": str(link)},
            "state": "finished",
        }
        for link in (empty, data)
    ]
    first = [play("batch", **job)[0] for job in jobs]
    rounds = [
        (*(play("batch", **job)[0] for job in jobs), timed("find", data, "-printf", "%p %s %T@\\n")[0])
        for _ in range(3 * ROUNDS)
    ]
    start_up, whole, find = map(median, zip(*rounds))
    checksums = timed("sh", "-c", f"find {data} -type f -exec sha256sum {{}} +")[0]
    yield Figure(
        "Reading 100,000 linked files, the first time", "s", first[1] - first[0], "sha256sum", checksums
    )
    yield Figure("Checking them again, beyond start-up", "s", whole - start_up, "find", find, at_most=3)


def trivial_points(count=5000):
    """Points a second, beyond the cost of a job of one. Each contender takes its turn in every round."""
    make_disk()
    slots = len(os.sched_getaffinity(0))

    def ours(scheduler, points, folder):
        job = {"command": ["/bin/true"], "sweep": {"n": {"stop": points}}, "scheduler": scheduler}
        return play("batch", directory=str(folder), state="finished", **job)[0]

    def hyperqueue(points, folder):
        return timed(
            "unshare", "--uts", sys.executable, "-c", HYPERQUEUE, str(points), str(slots), cwd=folder
        )[0]

    def parallel(points, folder):
        (folder / "tasks").write_text("".join(f"{number}\n" for number in range(points)))
        return timed(
            "parallel", f"--jobs={slots}", "--joblog=log", "--arg-file=tasks", "/bin/true", cwd=folder
        )[0]

    def rate(seconds):
        folders = [next(FOLDERS), next(FOLDERS)]
        for folder in folders:
            folder.mkdir()
        os.sync()
        return (count - 1) / (seconds(count, folders[0]) - seconds(1, folders[1]))

    play("site")
    contenders = (partial(ours, "local"), partial(ours, "ray"), hyperqueue, parallel)
    local, ray, by_hyperqueue, by_parallel = map(median, zip(*([*map(rate, contenders)] for _ in range(3))))
    play("teardown")
    work = f"{count:,} trivial points on {slots} slots"
    yield Figure(f"{work}, local", "a second", local, "HyperQueue", by_hyperqueue, at_least=1)
    yield Figure(f"{work}, local", "a second", local, "GNU parallel", by_parallel, at_least=2)
    yield Figure(f"{work}, ray", "a second", ray, "local", local, at_least=0.5)
