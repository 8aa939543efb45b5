"""A ringdown job as version 1 of a point's fingerprint saw it, which shows that a result is unchanged."""

from __future__ import annotations

import re

from ...module_utils._batch.job import Template
from ...module_utils._batch.ringdown_ini import Sections
from .config_version_1 import sorted_json


def command(today: list[str], threads: int) -> list[Template]:
    return [[word] for word in (*today[:-1], "--omp-num-threads", str(threads), today[-1])]


def meaning(sections: Sections) -> str:
    """They have the data placed and t0 marked, and still their [DEFAULT]."""
    fitted = {name: values for name, values in sections.items() if name != "pipe"}
    return sorted_json(
        {
            name: {
                key: value if "path" in key else re.sub(r"\s+#.*", "", value) for key, value in values.items()
            }
            for name, values in fitted.items()
        }
    )
