"""Whatever a point does to its files, turning the unchanged ones back into links loses nothing."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import listing
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.point_tree import Tree
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.store import Store

PROJECT = {"p/a": "1", "p/b": "2", "p/d/a": "1", "p/d/b": "3", "p/d/e/a": "4", "p/f/a": "5"}
PATHS = st.sampled_from([*PROJECT, "p/d", "p/d/e", "p/f", "p/new", "p/d/new", "p/f/new"])
ACTIONS = {
    "write": lambda path, _: path.write_text("9"),
    "remove": lambda path, _: shutil.rmtree(path) if path.is_dir() else path.unlink(),
    "rename": Path.rename,
    "copy": shutil.copy2,
    "mkdir": lambda path, _: path.mkdir(),
}


def contents(folder):
    return {
        os.path.relpath(path := Path(parent, name), folder): path.is_file() and path.read_text()
        for parent, folders, files in os.walk(folder, followlinks=True)
        for name in (*folders, *files)
    }


@given(st.lists(st.tuples(st.sampled_from(list(ACTIONS)), PATHS, PATHS), max_size=5))
def test_a_finished_point_reads_as_a_plain_copy_would(steps):
    with tempfile.TemporaryDirectory() as scratch:
        plain, point, store = (
            Path(scratch, "plain"),
            Path(scratch, "point"),
            Store(Path(scratch, "inputs/set")),
        )
        for name, text in PROJECT.items():
            (plain / name).parent.mkdir(parents=True, exist_ok=True)
            (plain / name).write_text(text)
        store.fill(listing.describe("p", f"{plain}/p", {}, []), None, {"p": f"{plain}/p"})
        point.mkdir()
        tree = Tree(point, store.path)
        tree.copy_in(["p"])
        for folder in (plain, point):
            for action, path, other in steps:
                with contextlib.suppress(OSError):
                    ACTIONS[action](folder / path, folder / other)
        tree.link(tree.take_out(["p"]))

        assert contents(point) == contents(plain)
        assert store.is_whole()
        output = {path for path, is_link in tree.walk(["p"]) if not is_link and (point / path).is_file()}
        changed = {path for path, text in contents(plain).items() if text and text != PROJECT.get(path)}
        assert changed <= output
        touched = tuple(path for _, *paths in steps for path in paths)
        assert all(path.startswith(touched) for path in output)
