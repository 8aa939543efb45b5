"""Only the files that a run folder lacks are sent."""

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
