"""A large job's summary always agrees with a look at every point, and spares that look."""

import json
import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import journal, status, summary
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.glance import Listings, glance
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.locks import offset_of
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_folder import PointFolder, Start
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.submissions import Submission
from tests.unit.batch.desk import until

SWEEP = {"n": list(range(40))}


@pytest.fixture
def agrees(desk, monkeypatch):
    """Check the summary, and return how many points' folders that took."""

    def check():
        folder, looked, entries = RunFolder(desk.runs), set(), PointFolder.entries
        with monkeypatch.context() as patch:
            patch.setattr(PointFolder, "entries", lambda point: looked.add(point.name) or entries(point))
            quick = glance(folder, folder.staged_job(), Listings()).progress()
        exact = status.watch([folder], 0)[0]
        assert replace(quick, seconds_left=None) == replace(exact, failures=[], seconds_left=None)
        return len(looked)

    return check


def test_it_follows_a_job_through_its_life_without_a_look_at_each_point(desk, agrees):
    script = 'until [ -e "$DESK/gate" -o $1 != 2 ]; do sleep 0.02; done; [ -e "$DESK/mended" -o $1 -gt 20 ]'
    job = desk.counting(script, sweep=SWEEP, parallel=1)
    desk.apply(job)
    assert agrees() == 0
    subprocess.run(["sh", desk.runs / ".meshfleet/driver.sh", "point", "by-hand", "n=39"], check=True)
    assert agrees() == 0
    (desk.path / "gate").touch()
    assert desk.finish(job).failed == 21
    assert agrees() == 0
    (desk.path / "gate").rename(desk.path / "mended")
    desk.apply({**job, "state": "submitted", "retry_failed": True})
    until(lambda: desk.tally().count("2") == 2)
    assert agrees() <= 3
    desk.kill_driver()
    desk.kill_point("n=2")
    until(lambda: status.watch([RunFolder(desk.runs)], 0)[0].interrupted)
    assert agrees() == 1
    shutil.rmtree(desk.runs / "n=30")
    assert (agrees(), agrees()) == (40, 0)
    desk.apply({**job, "seed": 5, "on_change": "redo"})
    assert agrees() == 0


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_changes_and_mishaps_leaves_it_stale(desk, agrees, monkeypatch, seed):
    desk.apply(desk.counting(sweep=SWEEP, retries=1))
    folder, draw, held = RunFolder(desk.runs), random.Random(seed), {}
    job, names = folder.staged_job(), desk.points()[:6]
    submission = Submission.create(folder, job, names[:4], retry_failed=False)
    driver = folder.locks.take(submission.token)
    monkeypatch.setattr(summary, "MOST_REPLAYED_BYTES", 40)
    mishaps = [
        lambda: folder.journal.unlink(missing_ok=True),
        lambda: folder.journal.with_name("points.json").write_text("{"),
        lambda: summary.entries(folder, job, recount=True),
    ]
    for _ in range(120):
        point = folder.point(job, draw.choice(names))
        if draw.random() < 0.1:
            draw.choice(mishaps)()
        elif point.name in held:
            if (code := draw.choice([0, 1, 137, None])) is not None:
                point.write_exit_marker(code)
            # Its driver may have died.
            summary.note_end(point, draw.choice([code, None]))
            held.pop(point.name).release()
        elif draw.random() < 0.2:
            shutil.rmtree(point.path)
            point.path.mkdir()
        else:
            held[point.name] = folder.locks.take(point.name)
            point.unmark_ended()
            point.mark_started(Start(draw.choice([submission.token, "old"]), "desk", "", draw.randrange(2)))
        if draw.random() < 0.5:
            agrees()
    assert folder.locks.held() == {offset_of(name) for name in (*held, submission.token)}
    for lock in (driver, *held.values()):
        lock.release()


def test_it_is_not_trusted_after_a_reboot_nor_under_a_released_driver(desk, agrees, monkeypatch):
    monkeypatch.setattr(summary.disk, "is_local", lambda _: True)
    desk.apply(desk.counting(sweep=SWEEP))
    monkeypatch.setattr(summary, "unflushed_marker", lambda: "another boot")
    assert (agrees(), agrees()) == (40, 0)
    folder = RunFolder(desk.runs)
    submission = Submission.create(folder, folder.staged_job(), ["n=1"], retry_failed=False)
    file = submission.path / "submission.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "version": 1}))
    with folder.locks.holding(submission.token):
        desk.apply(desk.counting(sweep={"n": list(range(41))}))
        desk.write("pat's $runs/n=1/.meshfleet-exit-0", "")
        assert (agrees(), agrees()) == (41, 41)
    assert (agrees(), agrees()) == (41, 0)


def test_a_journal_that_cannot_be_written_costs_no_work_and_hides_none(desk, agrees, monkeypatch):
    desk.apply(desk.counting(sweep=SWEEP))
    folder = RunFolder(desk.runs)
    monkeypatch.setattr(journal, "WAIT_SECONDS", 0)
    holder = (
        "import fcntl, sys; file = open(sys.argv[1], 'a'); fcntl.lockf(file, fcntl.LOCK_EX); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["python3", "-uc", holder, folder.journal], **pipes) as suspended:
        suspended.stdout.readline()
        with folder.locks.holding("n=1") as lock:
            folder.point(folder.staged_job(), "n=1").write_exit_marker(0)
        suspended.communicate(b"\n")
    assert lock
    assert agrees() == 40
