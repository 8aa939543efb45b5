"""A config's copy and meaning, by the real reader and the host's code, with no run folder."""

from pathlib import Path

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import generated
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch import configs
from ansible_collections.meshfleet.compute.plugins.plugin_utils._batch.site import Site
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fields import Fields


def read(kind, text, values=None):
    site = Site("desk", ["desk"], "/", False, [], [Path("/")], lambda _: text.encode())
    job = Fields({"config": {"path": f"c.{kind}", "on_host": True, "set": values or {}}}, "")
    return configs.read(job, site, [], [])[0]


def copy_of(kind, text, values=None):
    return generated.fill(read(kind, text, values).generated, "text", {})


def meaning_of(kind, text, values=None):
    return generated.fill(read(kind, text, values).generated, "meaning", {})
