import pytest

VALUES = ["k3y!", "7-chars", 'it\'s "a" $ecret\\\\ x', "first line\n  second line", "a\nb\nc", "clé\tsûre"]


def last_lines(desk, value, script):
    job = {"command": ["bash", "-c", f"{script}; exit 3"], "env": {"KEY": value}, "sweep": {"n": [7]}}
    return desk.finish(job).failures[0].last_lines


@pytest.mark.parametrize("value", [*VALUES, "ab{n}c"])
def test_a_value_is_hidden_however_it_is_quoted(desk, value):
    script = """echo "<$KEY>"; printf '%q\\n' "$KEY"; (LC_ALL=C; set -x; : "$KEY")"""
    script += """; python3 -c 'import json, os; print(json.dumps(os.environ["KEY"]))'"""
    lines = last_lines(desk, value, script)
    assert [line.strip("+ :$'\"<>") for line in lines] == ["KEY"] * 4


def test_one_line_of_a_value_is_hidden_and_three_characters_are_not(desk):
    assert last_lines(desk, "one\n  second line", "echo one second line") == ["one $KEY"]


def test_a_value_that_the_cut_splits_is_hidden(desk):
    assert last_lines(desk, "0123456789", "printf 'start%s%1995s' $KEY end") == ["$KEY" + "end".rjust(1995)]
