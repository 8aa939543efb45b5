"""tc flower rules. The kernel's dump is turned back into tc's own words, so that every field is compared."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._host.host import Host

# The order in which plans give them.
KEYS = ("src_mac", "dst_mac", "ip_proto", "dst_ip", "dst_port")
NOT_SETTINGS = {"handle", "keys", "actions", "in_hw", "in_hw_count", "not_in_hw"}
# A card reports its counters about once a second.
COUNTER_DELAY_SECONDS = 2
ETHERNET_FIELDS = {"dst": range(6), "src": range(6, 12), "type": range(12, 14)}


@dataclass(frozen=True)
class Rule:
    netdev: str
    hook: str
    protocol: str
    pref: int
    handle: int
    # From the classifier's name on.
    words: tuple[str, ...]
    in_hardware: bool = field(default=False, compare=False)
    packets: int = field(default=0, compare=False)
    software_packets: int = field(default=0, compare=False)

    @classmethod
    def of(cls, argv: Sequence[str]) -> Rule:
        _, _, _, _, netdev, hook, _, protocol, _, pref, _, handle, *words = argv
        return cls(netdev, hook, protocol, int(pref), int(handle), tuple(words))

    @property
    def add(self) -> list[str]:
        return ["tc", "filter", "add", *self._place, *self.words]

    @property
    def delete(self) -> list[str]:
        return ["tc", "filter", "delete", *self._place, self.words[0]]

    @property
    def name(self) -> str:
        return f"{'relay' if self.hook == 'ingress' else 'marker'} rule {self.pref} on {self.netdev}"

    @property
    def is_dead(self) -> bool:
        """It carries nothing: a reload took its way out, or the card dropped it."""
        return self.words[-2:] == ("dev", "*") or ("skip_sw" in self.words and not self.in_hardware)

    def value(self, key: str) -> str | None:
        return self.words[self.words.index(key) + 1] if key in self.words else None

    @property
    def _place(self) -> list[str]:
        numbers = ["pref", str(self.pref), "handle", str(self.handle)]
        return ["dev", self.netdev, self.hook, "protocol", self.protocol, *numbers]


def at(host: Host, netdev: str, hook: str, pref: int) -> list[Rule]:
    """Only this pref is asked for: tc prints broken JSON for some other kinds of filter."""
    return _show(host, netdev, hook, {"pref": pref})


def ahead_of(host: Host, rule: Rule) -> list[Rule]:
    """Rules for the same EtherType that see a relayed frame first, and whose addresses do not rule it out."""
    return [
        other
        for other in _show(host, rule.netdev, rule.hook, {"protocol": rule.protocol})
        if other.pref < rule.pref
        and all(other.value(key) in (None, rule.value(key)) for key in ("src_mac", "dst_mac"))
    ]


def is_relaying(host: Host, rule: Rule) -> bool:
    if not (rule.packets and rule.value("redirect")):
        return False
    time.sleep(COUNTER_DELAY_SECONDS)
    return any(
        now.packets > rule.packets for now in at(host, rule.netdev, rule.hook, rule.pref) if now == rule
    )


def _show(host: Host, netdev: str, hook: str, asked: dict[str, Any]) -> list[Rule]:
    ((key, value),) = asked.items()
    shown = host.run(["tc", "-s", "-j", "filter", "show", "dev", netdev, hook, "chain", "0", key, str(value)])
    try:
        rows = json.loads(shown.stdout or "[]")
    except ValueError:
        rows = [{"kind": "(unreadable)", "options": {}}]
    # tc leaves out what was asked for, and starts each pref with a row that has no options.
    return [_parse(netdev, hook, {**asked, **row}) for row in rows if "options" in row]


def _parse(netdev: str, hook: str, row: dict[str, Any]) -> Rule:
    options, protocol = row["options"], str(row.get("protocol"))
    keys = {key: value for key, value in options.get("keys", {}).items() if key != "eth_type"}
    words = [row["kind"]]
    for key, value in (
        *((key, value) for key, value in options.items() if key not in NOT_SETTINGS and value is not False),
        *sorted(keys.items(), key=lambda item: (*KEYS, item[0]).index(item[0])),
    ):
        words += [key] if value is True else [key, str(value)]
    actions = options.get("actions", [])
    words += [word for action in actions for word in ("action", *_action(action))]
    counted = actions[-1].get("stats", {}) if actions else {}
    return Rule(
        netdev,
        hook,
        f"{int(protocol.strip('[]')):#06x}" if protocol.startswith("[") else protocol,
        row.get("pref", 0),
        int(str(options.get("handle", 0)), 0),
        tuple(words),
        in_hardware=options.get("in_hw") is True,
        packets=counted.get("packets", 0),
        software_packets=counted.get("sw_packets", counted.get("packets", 0) - counted.get("hw_packets", 0)),
    )


def _action(action: dict[str, Any]) -> list[str]:
    kind, control = action.get("kind"), action.get("control_action", {}).get("type")
    if kind == "pedit":
        return ["pedit", "ex", *_edits(action["keys"]), control or "pipe"]
    if kind == "mirred":
        usual = control in (None, "stolen" if action["mirred_action"] == "redirect" else "pipe")
        target = [action.get("direction", "egress"), action["mirred_action"], "dev", action["to_dev"]]
        return ["mirred", *target, *([] if usual else [control])]
    return [control] if kind == "gact" else [str(kind)]


def _edits(keys: list[dict[str, Any]]) -> Iterator[str]:
    """pedit shows 32-bit words, whose mask keeps the old bits. A MAC spans two of them."""
    written = {}
    for key in keys:
        value, mask = (int(key[name], 16).to_bytes(4, "big") for name in ("val", "mask"))
        if (key.get("htype"), key.get("cmd")) != ("eth", "set") or set(mask) - {0, 0xFF}:
            yield "(another edit)"
        else:
            written.update({key["offset"] + byte: value[byte] for byte in range(4) if not mask[byte]})
    for name, offsets in ETHERNET_FIELDS.items():
        if all(offset in written for offset in offsets):
            data = bytes(written.pop(offset) for offset in offsets)
            yield from ("munge", "eth", name, "set", f"0x{data.hex()}" if name == "type" else data.hex(":"))
    if written:
        yield "(another edit)"
