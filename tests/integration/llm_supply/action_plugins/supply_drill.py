"""Steps in place of the role's planner, so that the drill need not start an engine on three hosts."""

import json
import os
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from ansible_collections.meshfleet.compute.plugins.module_utils._llm.contract import OBSERVE
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import contract
from ansible_collections.meshfleet.compute.plugins.plugin_utils._fleet import action, addresses
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm import subject
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply import needs

FOLDER = Path(os.environ["SUPPLY_DRILL"])
WANTED = json.loads((FOLDER / "wanted.json").read_text())
FIRST, PORT = WANTED["first"], 20999


def ask(run):
    sources = {
        place: (contract.ModelSource if place.endswith(".gguf") else contract.SnapshotSource)(place, on_host)
        for place, on_host in WANTED["models"].items()
    }
    run.give(contract.READ_MODELS, {FIRST: sources})
    run.give(contract.PULL_IMAGES, {FIRST: contract.Pull(WANTED["images"], WANTED["update"])})


def assign(run):
    files = []
    for model in run.replies(contract.READ_MODELS)[FIRST].values():
        files += model.files.values() if isinstance(model, contract.Snapshot) else model.files
    pinned = run.replies(contract.PULL_IMAGES)[FIRST]
    peers = {
        host: needs.Peer(
            seen.resources.holdings,
            seen.machine,
            {},
            addresses.named("eth0", seen.machine.addresses, variable=""),
            PORT,
        )
        for host, seen in run.replies(OBSERVE).items()
    }
    origins = dict.fromkeys([*(shard.path for shard in files), *pinned.values()], FIRST)
    needs.assign(run, dict.fromkeys(peers, needs.Needs(files, list(pinned.values()))), origins, peers)
    (FOLDER / "pinned.json").write_text(json.dumps(pinned))


class ActionModule(action.SubjectAction):
    SUBJECT = replace(subject.SUBJECT, steps=SimpleNamespace(ask=ask, assign=assign))
