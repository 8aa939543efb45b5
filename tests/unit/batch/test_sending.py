"""Only the files that a run folder lacks are sent."""

import os
from types import SimpleNamespace

from ansible_collections.meshfleet.compute.plugins.module_utils._batch.folder import RunFolder
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.schedulers.ray.sending import send
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.schedulers.ray.spool import Spool

JOB = {"command": ["sh", "-c", "cat d/* > out"], "files": ["d"], "on_change": "redo"}


def out(desk):
    return (desk.runs / "run/out").read_text()


def test_after_the_first_time_only_what_changed_is_sent(desk):
    for name in "abc":
        desk.write(f"d/{name}", name)
    desk.finish(JOB)
    assert desk.sent == ["a", "b", "c"]
    desk.write("d/b", "B")
    desk.finish(JOB)
    assert (desk.sent, out(desk)) == (["b"], "aBc")
    (desk.path / "d/a").rename(desk.path / "d/z")
    desk.write("d/b", "b", 0o755)
    desk.finish(JOB)
    assert (desk.sent, out(desk)) == ([], "bca")
    assert (desk.runs / "run/d/b").stat().st_mode & 0o111
    assert (desk.runs / "run/d/c").stat().st_nlink == 3
    desk.finish(JOB)
    assert not desk.changed


def test_a_stored_file_that_was_written_to_is_sent_again(desk):
    desk.write("d/a", "a")
    desk.write("d/b", "b")
    desk.apply(JOB)
    (desk.runs / "run/d/a").chmod(0o644)
    (desk.runs / "run/d/a").write_text("!")
    desk.write("d/b", "B")
    desk.finish(JOB)
    assert (desk.sent, out(desk)) == (["a", "b"], "aB")


def test_jobs_with_the_same_files_share_one_archive(desk):
    desk.write("d/a", "a")
    desk.apply(*({**JOB, "name": name, "directory": name} for name in ("one", "two")))
    assert desk.sent == ["a"]
    assert (desk.path / "two/run/d/a").read_text() == "a"


def test_a_ray_node_gets_only_what_its_last_set_lacks(desk, monkeypatch):
    def ask(_, method, *arguments):
        if method == "receive_inputs":
            sizes.append(len(arguments[2]))
        return getattr(spool, method)(*arguments)

    def submit():
        sizes.clear()
        desk.apply(JOB)
        store = desk.runs / ".meshfleet/inputs" / RunFolder(desk.runs).staged_job().inputs
        send(SimpleNamespace(ask=ask), None, store.name, store, scratch=desk.path)
        assert described(spool.path / "inputs" / store.name) == described(store)
        spool.remove_if_empty()
        return sum(sizes) // 100_000

    monkeypatch.setenv("HOME", str(desk.write("node/empty", "").parent))
    spool, sizes = Spool("job"), []
    (old := desk.path / "node/.meshfleet-cache/inputs/old").mkdir(parents=True)
    os.utime(old, (0, 0))
    desk.write("d/large", "x" * 300_000, 0o755)
    desk.write("d/deep/small", "one")
    (desk.path / "d/empty").mkdir()
    assert [submit(), submit()] == [3, 0]
    desk.write("d/deep/small", "two")
    assert submit() == 0
    assert not spool.path.exists()
    assert [file.read_text() for file in old.parent.rglob("small")] == ["two"]
    assert not old.exists()


def described(folder):
    return {
        path.relative_to(folder): (path.stat().st_mode, path.is_file() and path.read_text())
        for path in folder.rglob("*")
    }
