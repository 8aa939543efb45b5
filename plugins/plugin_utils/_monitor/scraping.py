"""Prometheus's configuration for the fleet."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

import yaml

from ...module_utils._host.changes import MANAGED
from ...module_utils._host.network import LOOPBACK

FILE = "prometheus.yml"


def reachable(targets: Mapping[str, str]) -> dict[str, str]:
    """A Prometheus has only its own loopback, and which host that is, nobody knows here."""
    on_tailnet = {host: target for host, target in targets.items() if not target.startswith(f"{LOOPBACK}:")}
    if on_tailnet or len(targets) < 2:
        return on_tailnet or dict(targets)
    return {"localhost": next(iter(targets.values()))}


def text(targets: Mapping[str, str]) -> str:
    """From each host's address and port. Each host lists its own exporters of Ray and the engines."""
    # YAML's writer knows none of Ansible's own kinds of text.
    targets = json.loads(json.dumps(dict(targets)))
    own = [{"targets": [target], "labels": {"host": host}} for host, target in targets.items()]
    borrowed = [{"url": f"http://{target}/targets"} for target in targets.values()]
    jobs = [
        {"job_name": "meshfleet", "static_configs": own},
        {"job_name": "meshfleet-exporters", "http_sd_configs": borrowed},
    ]
    return f"# {MANAGED}\n" + yaml.safe_dump({"scrape_configs": jobs}, sort_keys=False)


def written_targets(file: Path) -> dict[str, str]:
    """From the last run, for the hosts that are asleep in this one. Empty unless the file is ours."""
    try:
        written = file.read_text(encoding="utf-8-sig")
        groups = yaml.safe_load(written)["scrape_configs"][0]["static_configs"] if MANAGED in written else []
        return {group["labels"]["host"]: group["targets"][0] for group in groups}
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
        return {}
