"""A guide that is wrong must fail its test."""

import os

import pytest

from tests.support.guide import Guide, Shell, first_missing

PAGE = """\
# Title

```console
$ mkdir work && cd work
$ export WHO=desktop
```

```sh
exit 1
```

## Greet

```sh
# bin/greet.sh
echo "hello   $WHO"; echo noise
```

```sh
# bin/greet.sh, continued
echo "took $$ s"
```

```console
$ bash \\
    bin/greet.sh
hello desktop
took 3 s
$ false  # fails
far$ ls
there
```
"""


def guide(tmp_path, page):
    (tmp_path / "page.md").write_text(page)
    (tmp_path / "far/there").mkdir(parents=True)
    shells = {name: Shell.here(tmp_path / name, os.environ) for name in ("", "far")}
    return Guide(tmp_path / "page.md", shells, replace={"desktop": "head"}, varying=(r"\d+ s",))


def test_files_and_commands_come_from_the_page(tmp_path):
    followed = guide(tmp_path, PAGE)
    followed.follow(until="Greet")
    assert list((tmp_path / "work").iterdir()) == []
    assert "hello   head" in followed.follow(until="false").text
    assert followed.follow().text == "there\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hello desktop", "hello laptop", "did not print: hello laptop"),
        ("false  # fails", "false", "exited with 1"),
        ("false  # fails", "true  # fails", "exited with 0"),
    ],
)
def test_a_wrong_page_fails(tmp_path, old, new, message):
    with pytest.raises(AssertionError, match=message):
        guide(tmp_path, PAGE.replace(old, new)).follow()


def test_shown_lines_are_whole_and_in_order():
    assert first_missing("a ... c\n...\n\nd", "a b c\nx\nd\n") is None
    assert first_missing("d\na b c", "a b c\nd\n") == "a b c"
    assert first_missing("1 done", "11 done\n") == "1 done"
