"""A DGX Spark made of sysfs files and of tools that answer in their recorded formats.

The formats of devlink, ethtool and perftest are public captures. tc's is the lab kernel's, with the fields
that public sources give for offloaded rules. How the card reacts follows those sources, and is not captured.
"""

import ipaddress
import json
import shutil
import time

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import NOT_FOUND, Completed, Host
from ansible_collections.meshfleet.compute.plugins.module_utils._host.stages import Context, Effect
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.stages import HANDLERS

FUNCTIONS = {
    "enp1s0f0np0": ("rocep1s0f0", "0000:01:00.0"),
    "enp1s0f1np1": ("rocep1s0f1", "0000:01:00.1"),
    "enP2p1s0f0np0": ("roceP2p1s0f0", "0002:01:00.0"),
    "enP2p1s0f1np1": ("roceP2p1s0f1", "0002:01:00.1"),
}
ETHTOOL = """Features for {netdev}:
rx-checksumming: on
tx-checksumming: on
        tx-checksum-ipv4: off [fixed]
l2-fwd-offload: off [fixed]
hw-tc-offload: {offload}
"""
EMPTY_GID = ":".join(["0000"] * 8)
# What a boot or a reload leaves.
UNTUNED = {"offload": "off", "trust": "dscp"}


class RecordedSpark:
    def __init__(self, root, ports, devices=None):
        """`ports` are facts as the cases give them."""
        self.root, self.ports, self.host = root, ports, Host(self.run, root)
        self.devices = devices or {netdev: device for netdev, (device, _) in FUNCTIONS.items()}
        self.calls, self.missing, self.answers = [], set(), {}
        self.rules, self.routes, self.qdiscs, self.markers = [], [], set(), {}
        self.offloads_rules = True
        fresh = {
            "flow_steering_mode": "dmfs",
            "hairpin_queue_size": 1024,
            "hairpin_num_queues": 4,
            "reloads": 0,
        }
        self.cards = {netdev: {**fresh, **UNTUNED} for netdev in ports}
        for number, netdev in enumerate(ports):
            self._lay_out(number, netdev)

    def context(self, *, check_mode=False):
        return Context(self.host, Changes(check_mode=check_mode, state=self.host.path("/var/lib/meshfleet")))

    def call(self, name, request, context=None):
        """One stage, whose request and reply cross as they do in a run."""
        stage, handler = HANDLERS.by_name[name]
        context = context or self.context(check_mode=stage.effect is Effect.NONE)
        return messages.loads(messages.dumps(handler(context, messages.loads(messages.dumps(request)))))

    def write(self, path, text):
        file = self.host.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    def set_gids(self, netdev, v1, v2):
        folder = f"/sys/class/infiniband/{self.devices[netdev]}/ports/1"
        shutil.rmtree(self.host.path(f"{folder}/gid_attrs"), ignore_errors=True)
        ipv4 = self.ports[netdev]["ipv4"]
        own = ipv4 and ipaddress.IPv6Address(f"::ffff:{ipv4.split('/')[0]}")
        own = own and ":".join(own.packed.hex(":", 2).split(":"))
        local = "fe80:0000:0000:0000:0000:00ff:fe00:0001"
        entries = {0: (local, "IB/RoCE v1"), 1: (local, "RoCE v2")}
        entries |= {v1: (own, "IB/RoCE v1"), v2: (own, "RoCE v2")} if own else {}
        for slot in range(8):
            self.write(f"{folder}/gids/{slot}", entries.get(slot, [EMPTY_GID])[0])
            if slot in entries:
                self.write(f"{folder}/gid_attrs/types/{slot}", entries[slot][1])
                self.write(f"{folder}/gid_attrs/ndevs/{slot}", netdev)

    def start_process(self, pid, name, netdev, cgroup="/system.slice/docker-1f3a.scope"):
        self.write(f"/proc/{pid}/comm", name)
        self.write(f"/proc/{pid}/cgroup", f"0::{cgroup}")
        self.host.path(f"/proc/{pid}/fd").mkdir()
        self.host.path(f"/proc/{pid}/fd/3").symlink_to(
            f"/dev/infiniband/uverbs{list(self.ports).index(netdev)}"
        )

    def ran(self, *words):
        return [call for call in self.calls if all(word in call for word in words)]

    def run(self, argv, **_):
        argv = list(map(str, argv))
        self.calls.append(argv)
        for words, answer in self.answers.items():
            if all(word in argv for word in words.split()):
                return answer
        tool = getattr(self, f"_{argv[0]}", None)
        if argv[0] in self.missing or not tool:
            return Completed(NOT_FOUND)
        answer = tool(*argv[1:]) or ""
        if isinstance(answer, Completed):
            return answer
        return Completed(0, answer if isinstance(answer, str) else json.dumps(answer))

    def _lay_out(self, number, netdev):
        facts, device, pci = self.ports[netdev], self.devices[netdev], FUNCTIONS[netdev][1]
        up = facts["state"] == "up"
        net = {"address": facts["mac"], "mtu": facts["mtu"], "operstate": facts["state"], "flags": "0x1003"}
        net |= {"phys_port_name": f"p{pci[-1]}", "speed": 200000 if up else -1, "carrier_changes": 2}
        rdma = {
            "fw_ver": "28.45.4028",
            "sys_image_guid": "0200:0003:0000:0001",
            "ports/1/link_layer": "Ethernet",
        }
        rdma |= {"ports/1/state": "4: ACTIVE" if up else "1: DOWN"}
        rdma |= {"ports/1/hw_counters/out_of_sequence": 5, "ports/1/hw_counters/packet_seq_err": 6}
        for folder, files in ((f"net/{netdev}", net), (f"infiniband/{device}", rdma)):
            for name, value in files.items():
                self.write(f"/sys/class/{folder}/{name}", value)
        self.write(f"/sys/devices/{pci}/vendor", "0x15b3")
        self.host.path(f"/sys/class/infiniband/{device}/device").symlink_to(
            self.host.path(f"/sys/devices/{pci}")
        )
        self.write(f"/sys/class/infiniband_verbs/uverbs{number}/ibdev", device)
        self.set_gids(netdev, 2, 3)
        self._reset_sysctls(netdev)

    def _reset_sysctls(self, netdev):
        for name in ("arp_ignore", "arp_announce"):
            self.write(f"/proc/sys/net/ipv4/conf/{netdev}/{name}", 0)

    def _sysctl(self, _, assignment):
        name, value = assignment.split("=")
        self.write(f"/proc/sys/{name}", value)

    def _ethtool(self, option, netdev, *setting):
        if option == "-K":
            self.cards[netdev]["offload"] = setting[1]
        if option == "-S":
            return "NIC statistics:\n     rx_packets: 9\n     rx_out_of_buffer: 7\n"
        return ETHTOOL.format(netdev=netdev, **self.cards[netdev])

    def _ibv_devinfo(self, *_):
        return "\t\t\tmax_mtu:\t\t4096 (5)\n\t\t\tactive_mtu:\t\t4096 (5)\n"

    def _mlnx_qos(self, _, netdev, *setting):
        if setting:
            self.cards[netdev]["trust"] = setting[0].removeprefix("--trust=")
        return f"DCBX mode: OS controlled\nPriority trust state: {self.cards[netdev]['trust']}\n"

    def _devlink(self, *words):
        handle = next(word for word in words if word.startswith("pci/"))
        netdev = next(name for name, (_, pci) in FUNCTIONS.items() if handle == f"pci/{pci}")
        card = self.cards[netdev]
        if "eswitch" in words:
            return Completed(1, stderr="kernel answers: Operation not permitted")
        if "reload" in words:
            return self._reload(netdev)
        if "param" not in words:
            reloads = {"driver_reinit": {"unspecified": card["reloads"]}, "fw_activate": {"unspecified": 0}}
            return {"dev": {handle: {"stats": {"reload": reloads}}}}
        name = words[words.index("name") + 1]
        if "set" in words:
            value = words[words.index("value") + 1]
            card[name] = int(value) if value.isdigit() else value
            return ""
        values = [{"cmode": "driverinit", "value": card[name]}]
        return {"param": {handle: [{"name": name, "type": "driver-specific", "values": values}]}}

    def _reload(self, netdev):
        self.cards[netdev] |= UNTUNED | {"reloads": self.cards[netdev]["reloads"] + 1}
        self._reset_sysctls(netdev)
        self.qdiscs.discard(netdev)
        self.routes = [route for route in self.routes if route["dev"] != netdev]
        self.rules = [rule for rule in self.rules if rule["dev"] != netdev]
        for rule in self.rules:
            rule["to"] = "*" if rule["to"] == netdev else rule["to"]
        if pid := self.markers.get(self.devices[netdev]):
            held = self.host.path(f"/proc/{pid}/fd/3")
            target = held.readlink()
            held.unlink()
            held.symlink_to(f"{target} (deleted)")

    def _ip(self, *words):
        if words[:2] == ("route", "add"):
            self.routes.append(
                {"dst": words[2][:-3], "gateway": words[4], "dev": words[6], "prefsrc": words[8]}
            )
        elif words[:2] == ("route", "del"):
            self.routes = [route for route in self.routes if route["dst"] != words[2][:-3]]
        elif words[:2] == ("address", "delete"):
            self.set_gids(words[-1], None, None)
        elif "exact" in words:
            return [route | {"flags": []} for route in self.routes if route["dst"] == words[-1][:-3]]
        elif "default" in words:
            return [{"dst": "default", "gateway": "192.0.2.1", "dev": "enP7s7", "metric": 100, "flags": []}]
        elif "address" in words:
            shown = [words[-1]] if "dev" in words else self.ports
            return [self._addresses(netdev) for netdev in shown if self.ports[netdev]["ipv4"]]
        return None

    def _addresses(self, netdev):
        local, prefix = self.ports[netdev]["ipv4"].split("/")
        entry = {
            "family": "inet",
            "local": local,
            "prefixlen": int(prefix),
            "scope": "global",
            "noprefixroute": True,
        }
        return {"ifname": netdev, "addr_info": [entry]}

    def _sh(self, *words):
        if "ip address restore" in words[1]:
            self.set_gids(words[4], 2, 3)

    def _tc(self, *words):
        def after(word):
            return words[words.index(word) + 1] if word in words else None

        netdev = after("dev")
        if words[0] == "qdisc":
            if words[1] != "show":
                (self.qdiscs.add if words[1] == "add" else self.qdiscs.remove)(netdev)
            return "qdisc mq 0: root\n" + "qdisc clsact ffff: parent ffff:fff1\n" * (netdev in self.qdiscs)
        here = [
            rule for rule in self.rules if rule["dev"] == netdev and after("pref") in (None, rule["pref"])
        ]
        if "show" in words:
            return [row for rule in here for row in _rows(rule)] if "ingress" in words else []
        if "delete" in words:
            self.rules.remove(*here)
        elif self.cards[netdev]["trust"] != "pcp":
            return Completed(2, stderr="Error: mlx5_core: only PCP trust state supported for hairpin.")
        else:
            fields = {key: after(key) for key in ("dev", "pref", "src_mac", "dst_mac")}
            rewritten = words[words.index("dst") + 2]
            self.rules.append(fields | {"mac": rewritten, "to": words[-1], "in_hw": self.offloads_rules})
        return None

    def _systemctl(self, verb, *words):
        device = (verb, *words)[-1].partition("@")[2].removesuffix(".service")
        if verb in ("stop", "restart") and device in self.markers:
            shutil.rmtree(self.host.path(f"/proc/{self.markers.pop(device)}"))
        if verb == "restart":
            self.markers[device] = 100000 + len(self.calls)
            netdev = next(name for name, own in self.devices.items() if own == device)
            self.start_process(self.markers[device], "marker", netdev, f"/system.slice/{words[-1]}")
            self.write(f"/run/meshfleet-roce/marker-{device}.json", '{"attached":true}')
        return f"ActiveState={'active' if device in self.markers else 'inactive'}"


def _rows(rule):
    mac = rule["mac"].replace(":", "")
    edits = (
        [(12, "8000000", "ffff")],
        [(0, mac[:8].lstrip("0"), "0"), (4, f"{mac[8:]}0000".lstrip("0"), "ffff")],
    )
    packets = 32001 + int(time.monotonic() * rule.get("frames_per_second", 0))
    stats = {"bytes": 124776062, "packets": packets, "hw_bytes": 124776062, "hw_packets": packets}
    actions = [
        {
            "kind": "pedit",
            "keys": [
                {"htype": "eth", "cmd": "set", "offset": at, "val": val or "0", "mask": mask}
                for at, val, mask in keys
            ],
        }
        for keys in edits
    ]
    actions.append({"kind": "mirred", "mirred_action": "redirect", "to_dev": rule["to"], "stats": stats})
    options = {
        "handle": int(rule["pref"]),
        "keys": {"dst_mac": rule["dst_mac"], "src_mac": rule["src_mac"], "eth_type": "88b5"},
        "skip_sw": True,
        **({"in_hw": True, "in_hw_count": 1} if rule["in_hw"] else {"not_in_hw": True}),
        "actions": actions,
    }
    summary = {"protocol": "[34997]", "pref": int(rule["pref"]), "kind": "flower", "chain": 0}
    return [summary, summary | {"options": options}]
