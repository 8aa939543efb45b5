"""`meshfleet pause`."""

from __future__ import annotations

import argparse
import getpass
import os
import time

from .._host import pause
from .._host.text import printable
from .._llm import published as models
from .._ray import local

EXAMPLES = """
sudo meshfleet pause         No new work begins here. What runs goes on to its end
sudo meshfleet pause --now   Running points stop too, and run elsewhere or later
sudo meshfleet resume        Take work again
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--now", action="store_true", help="also move the running points of batch jobs away")


def run(arguments: argparse.Namespace) -> None:
    file = pause.file_to_change("pause")
    before = pause.load(file) or pause.Pause(
        by=os.environ.get("SUDO_USER") or getpass.getuser(), since=time.time()
    )
    pause.store(file, pause.Pause(arguments.now, before.by, before.since))
    node = local.find()
    is_up = node is not None and local.await_pause(node, is_paused=True)
    lines = ["This machine is paused until `meshfleet resume`, also through a reboot. It gets no new work."]
    if not arguments.now:
        lines.append("What runs here goes on to its end: see `meshfleet top`. With --now, points move away.")
    else:
        lines.append("Running points stop, and run elsewhere or later. That costs them no retry.")
        if is_up:
            lines.append("The tasks and actors of your Ray scripts go on to their end.")
    if names := [rank.name or "its model" for rank in models.ranks()]:
        remedy = "To free that memory, take this host out of the model in the inventory, and run site.yml."
        lines.append(f"It still serves {', '.join(names)}. {remedy}")
    print("\n".join(map(printable, lines)))
