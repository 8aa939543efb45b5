"""A planner as a Jinja filter."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ._problems import Refusal


def as_filter(planner: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(planner)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return planner(*arguments, **options)
        except Refusal as refusal:
            raise AnsibleFilterError(str(refusal)) from None

    return call
