"""The process that posts one notice. It runs on the batch host, since Slurm's nodes may have no network."""

from __future__ import annotations

import contextlib
import functools
import os
import time

from .._host import webhook
from .._host.problem import Problem
from . import detached, notices, resting, shell
from . import folder as files
from .folder import RunFolder

FIRST_PAUSE, LONGEST_PAUSE = 2.0, 600.0
GIVE_UP_SECONDS = 24 * 3600


def watch_and_post(folder: RunFolder, name: str) -> None:
    detached.keep_lock_from_children()
    is_open = functools.partial(notices.is_open, folder, name)
    try:
        while resting.wait({"": str(folder.path)}, is_open):
            with folder.exclusively():
                notices.close_if_at_rest(folder)
            resting.sleep(1, is_open)
        if event := files.load(folder.ticket(name)).get("event"):
            _deliver(folder, webhook.Event(id=name, **event))
    except (OSError, Problem) as error:
        _say(f"The job cannot be watched: {error}")
    detached.give_up_ticket(folder, name)


def _deliver(folder: RunFolder, event: webhook.Event) -> None:
    _take_proxies_of_a_login()
    pause = FIRST_PAUSE
    # The user may correct the URL meanwhile, or take it away.
    while url := notices.url(folder):
        try:
            webhook.post(url, event)
        except webhook.Undelivered as failure:
            is_over = failure.is_final or time.time() - event.time > GIVE_UP_SECONDS
            _say(f"Not delivered, and {'given up' if is_over else 'to be tried again'}. {failure}")
            if is_over:
                return
            resting.sleep(max(pause, failure.retry_after), lambda: notices.url(folder) == url)
            pause = min(LONGEST_PAUSE, 2 * pause)
        else:
            _say(f"Delivered: {event.message}")
            return


def _take_proxies_of_a_login() -> None:
    """A site names them in its profile, which Ansible's modules do not read."""
    with contextlib.suppress(OSError, Problem):
        for name, value in shell.login_environment(()).items():
            if name.lower().endswith("_proxy"):
                os.environ.setdefault(name, value)


def _say(text: str) -> None:
    print(time.strftime("%Y-%m-%d %H:%M:%S"), text, flush=True)
