"""A ringdown job as version 1 of a point's fingerprint saw it, by which older results are known to hold."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils._batch.ringdown_ini import DEFAULT, Sections, resolved
from .config_version_1 import NO_MATCH, sorted_json


def command(today: list[str], threads: int) -> list[Any]:
    return [[word] for word in (*today[:-1], "--omp-num-threads", str(threads), today[-1])]


def meaning(then: Sections, today: Sections) -> str:
    """`then` has the data placed and t0 marked, as `today` has, but still its [DEFAULT]."""
    fitted = {name: values for name, values in then.items() if name != "pipe"}
    # ringdown_fit leaves out a key that [DEFAULT] has too.
    is_hidden = any(
        set(values) & set(then.get(DEFAULT, ())) for name, values in fitted.items() if name != DEFAULT
    )
    if is_hidden or any(values != today[name] for name, values in resolved(fitted).items()):
        return NO_MATCH
    return sorted_json(
        {
            name: {
                key: value if "path" in key else re.sub(r"\s+#.*", "", value) for key, value in values.items()
            }
            for name, values in fitted.items()
        }
    )
