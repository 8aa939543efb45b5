"""Child processes that each read one thing as the login user. The service gets only their answers."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import select
import threading
from collections.abc import Callable
from typing import NoReturn

# Prometheus gives a scrape 10.
ANSWER_SECONDS = 6


class Reader:
    def __init__(self, user: str | None, read: Callable[[], str]) -> None:
        """Make it before any thread starts, and before a secret is read. Without a `user`, it stays ours."""
        questions, self._asking = os.pipe()
        answers, answering = os.pipe()
        if os.fork() == 0:
            os.close(self._asking)
            os.close(answers)
            _serve(user, read, questions, answering)
        os.close(questions)
        os.close(answering)
        self._answers = os.fdopen(answers)
        self._turn, self._is_asked = threading.Lock(), False

    def read(self) -> str:
        """Raises OSError or ValueError without an answer. One that comes late serves the next call."""
        with self._turn:
            if not self._is_asked:
                os.write(self._asking, b"?")
                self._is_asked = True
            if not select.select([self._answers], [], [], ANSWER_SECONDS)[0]:
                raise TimeoutError
            self._is_asked = False
            answer = json.loads(self._answers.readline())
        if not isinstance(answer, str):
            raise ValueError("It could not be read.")
        return answer


def become(user: str, groups: list[int]) -> None:
    """Give up root for good."""
    account = pwd.getpwnam(user)
    os.setgroups(groups)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.environ.update(HOME=account.pw_dir, USER=user, LOGNAME=user)


def _serve(user: str | None, read: Callable[[], str], questions: int, answering: int) -> NoReturn:
    """A question is one byte, so the service can make it do nothing else."""
    with contextlib.suppress(BaseException), os.fdopen(answering, "w", buffering=1) as answers:
        if user:
            become(user, os.getgrouplist(user, pwd.getpwnam(user).pw_gid))
        while os.read(questions, 1):
            answer = None
            with contextlib.suppress(Exception):
                answer = read()
            answers.write(json.dumps(answer) + "\n")
    os._exit(0)
