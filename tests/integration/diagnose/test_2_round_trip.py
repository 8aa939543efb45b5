"""From a Spark to an archive, and from there to a unit test's host."""

import json

from tests import record_host
from tests.integration.diagnose import archives
from tests.integration.spark_steps import stored_plan
from tests.integration.steps import Fleet, put
from tests.lab import cables, sparks
from tests.lab.layout import SPARKS
from tests.unit.recorded import checks
from tests.unit.recorded.replay import RecordedHost

PAIR = ["spark1", "spark2"]
WIFI = (
    "[connection]\nid=Home\ntype=wifi\n[wifi]\nssid=Home\n[wifi-security]\nkey-mgmt=wpa-psk\npsk=wifi-p4ss\n"
)


def play(playbook):
    return Fleet("diagnose").play(playbook, more={"roce_ring": {"hosts": dict.fromkeys(PAIR)}})


def test_a_spark_becomes_a_recorded_host(tmp_path):
    sparks.create(PAIR)
    cables.lay(["spark1:0-spark2:1"])
    put("spark1", "/etc/NetworkManager/system-connections/home.nmconnection", WIFI, "600")
    play("site").succeeded()
    assert not play("diagnose").succeeded().changed

    everything, names = json.dumps(archives.files()), archives.pseudonyms()
    real = stored_plan("spark1")["ports"]
    addresses = [port["ipv4"].partition("/")[0] for port in real.values()]
    for private in ["wifi-p4ss", *PAIR, SPARKS["spark1"].address, *addresses]:
        assert private not in everything
    assert "key-mgmt=wpa-psk" in everything

    recorded = RecordedHost(record_host.convert(archives.ARCHIVE, names["spark1"]), tmp_path)
    checks.check_hardware(recorded)
    ports = checks.check_ports(recorded)
    assert len(real) == 2
    for netdev, port in real.items():
        assert (ports[netdev]["ipv4"], ports[netdev]["gid_index"]) == (names[port["ipv4"]], port["gid_index"])
