"""One host's monitor_* variables."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._host import webhook
from .._fleet.variables import Variables


@dataclass(frozen=True)
class Settings:
    # Only as it is given. The steps also go by the host's other roles.
    state: str
    has_alerts: bool
    metrics: bool
    job_metrics: bool
    port: int
    down_after: int
    disk_percent: int
    may_sleep: bool
    use_tailnet: bool
    address: str | None
    # None unless the host is an embedded node.
    home: str | None

    @property
    def has_service(self) -> bool:
        return self.has_alerts or self.metrics


def read(variables: Variables) -> Settings:
    if not variables["embedded"]:
        variables["home"] = None
    elif not variables["home"].startswith(("/", "~")):
        variables.refuse(f"meshfleet_home is {variables['home']!r}.", "Give a path that starts with / or ~.")
    has_alerts = bool((variables["notify"] or "").strip())
    if has_alerts:
        variables.convert("notify", lambda url: webhook.check(url, "meshfleet_notify"))
    variables.within("port", 1024, 65535)
    variables.within("down_after", 10, 86400)
    variables.within("disk_percent", 10, 100)
    return variables.build(Settings, has_alerts=has_alerts)
