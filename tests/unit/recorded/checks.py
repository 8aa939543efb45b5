"""What holds for every recorded host: today's code reads from it what the real host reported."""

from ansible_collections.meshfleet.compute.plugins.module_utils._compute import facts as compute
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import facts as fabric
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import sysfs

# Not counters, which moved between the calls.
PORT_FIELDS = (
    "port function rdma_device pci connectx firmware state speed_mbps mac mtu roce_mtu ipv4 gid_index"
)


def check_hardware(recorded):
    real, replayed = recorded.replied("Compute"), compute.gather(recorded.host, timeout=1).as_facts()
    assert replayed["memory_bytes"] == real["memory_bytes"]
    assert [(gpu["name"], gpu["memory_bytes"]) for gpu in replayed["accelerators"]] == [
        (gpu["name"], gpu["memory_bytes"]) for gpu in real["accelerators"]
    ]


def check_ports(recorded):
    """Returns the ports. A host that was in no fabric has none."""
    real = (recorded.replied("HostFacts") or {"ports": {}})["ports"]
    described = {
        netdev: {"port": port["port"], "function": port["function"]}
        for netdev, port in real.items()
        if not port["connectx"]
    }
    replayed = fabric.as_published(fabric.gather(recorded.host, sysfs.read_places(described)))["ports"]
    assert _steady(replayed) == _steady(real)
    return replayed


def _steady(ports):
    return {netdev: {field: port[field] for field in PORT_FIELDS.split()} for netdev, port in ports.items()}
