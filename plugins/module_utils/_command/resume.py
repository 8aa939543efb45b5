"""`meshfleet resume`."""

from __future__ import annotations

import argparse

from .._host import pause
from .._ray import local

EXAMPLES = """
sudo meshfleet resume        End a pause. Nothing that runs is restarted
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    was_paused = pause.is_paused()
    # An account's own pause may be from before the host was set up with root.
    if pause.load(pause.own_file()):
        pause.own_file().unlink()
    if pause.is_paused() or not was_paused:
        pause.file_to_change("resume").unlink(missing_ok=True)
    if node := local.find():
        local.await_pause(node, is_paused=False)
    print("This machine takes work again." if was_paused else "This machine was not paused.")
