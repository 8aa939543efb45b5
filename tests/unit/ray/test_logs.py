import os

from ansible_collections.meshfleet.compute.plugins.module_utils._ray.logs import Pruner

KIB = 1024


def test_the_oldest_go_first_and_nothing_in_use_or_outside(tmp_path):
    def log(path, age):
        file = tmp_path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(os.urandom(100 * KIB))
        for made in (file, file.parent):
            os.utime(made, (10**9 - age, 10**9 - age))
        return file

    old, newer = log("temp/session_2001/log", 9), log("temp/session_2002/log", 3)
    closed, still_open = log("temp/session_2003/logs/closed", 5), log("temp/session_2003/logs/open", 20)
    spilled, users = log("temp/session_2003/spilled/object", 30), log("mine/data", 40)
    (tmp_path / "temp/session_latest").symlink_to("session_2003")
    (tmp_path / "temp/session_2000").symlink_to(users.parent)
    (closed.parent / "link").symlink_to(users.parent)
    (fresh := closed.with_name("fresh")).write_bytes(os.urandom(100 * KIB))

    files = (old, closed, newer, still_open, spilled, users, fresh)
    with still_open.open("a"), closed.open() as reader:
        for limit, gone in ((350, 0), (250, 1), (150, 2), (0, 3)):
            Pruner(tmp_path / "temp", limit * KIB).prune()
            assert [file for file in files if not file.exists()] == list(files[:gone])
        assert reader.read() == ""
