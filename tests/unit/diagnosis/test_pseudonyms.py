"""Names and addresses are replaced, and what the code concludes from them stays."""

import ipaddress
import json
import re
import struct
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages, network
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import facts
from ansible_collections.meshfleet.compute.plugins.module_utils._survey import secrets
from ansible_collections.meshfleet.compute.plugins.module_utils._survey.recording import Recorder
from ansible_collections.meshfleet.compute.plugins.plugin_utils._diagnosis.addresses import Addresses
from ansible_collections.meshfleet.compute.plugins.plugin_utils._diagnosis.pseudonyms import Pseudonyms
from tests.unit.recorded.replay import RecordedHost
from tests.unit.roce.fabrics import RING, facts_for
from tests.unit.roce.recorded_spark import RecordedSpark

PRIVATE = st.sampled_from(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/11"])


def replaced(document, *hosts):
    pseudonyms = Pseudonyms()
    for names in hosts:
        pseudonyms.add_host(*names)
    pseudonyms.learn(document)
    return pseudonyms.replace(document)


@given(
    st.binary(min_size=4, max_size=4),
    PRIVATE,
    st.integers(0, 2**24),
    st.integers(0, 2**24),
    st.integers(16, 32),
)
def test_addresses_stay_apart_private_and_in_their_networks(key, within, first, offset, length):
    whole, replace = ipaddress.ip_network(within), Addresses(key).replace
    one = whole[first % whole.num_addresses]
    subnet = ipaddress.ip_network((one, length), strict=False)
    for other in (subnet[offset % subnet.num_addresses], whole[offset % whole.num_addresses]):
        new = ipaddress.ip_address(replace(str(other)))
        assert new != other
        assert not new.is_global
        assert (new in ipaddress.ip_network(replace(str(subnet)))) == (other in subnet)
        assert (str(new) == replace(str(one))) == (other == one)


@pytest.mark.parametrize(
    "text",
    [
        "12:30:45 pci/0002:01:00.1 fw 28.45.4028 6.11.0-1016-nvidia 5.15.167.4-microsoft ray::core",
        "libcublas-13-0 13.0.0.19-1 is_head",
        "0.0.0.0/0 ::/0 ::1 127.0.0.1:80 255.255.255.0 100.64.0.0/10 ff:ff:ff:ff:ff:ff 00:00:00:00:00:00",
        ":".join(["0000"] * 8) + ' "val":"8000000" meshfleet-roce-marker@rocep1s0f0.service',
    ],
)
def test_what_identifies_nobody_stays(text):
    assert replaced(text, ["head"]) == text


def test_each_form_of_an_address_gets_the_same_pseudonym(recorded_host):
    socket = "{:08X}:0016".format(*struct.unpack("<I", bytes([203, 0, 113, 9])))
    forms = [
        "to 203.0.113.9:22.",
        "0000:0000:0000:0000:0000:ffff:cb00:7109",
        f"sl\n 0: {socket} 00000000:0000 0A 0 0 0 1000",
        "4c:bb:47:2a:00:01",
        '"val":"4cbb472a" enx4CBB472A0001 4cbb:4703:002a:0001 MAC=4c:bb:47:2a:00:01:4c:bb:47:2a:00:02:08:00',
        "[2001:db8:7:7::1]:41641 fe80::4ebb:47ff:fe2a:1%eth0",
    ]
    plain, gid, table, mac, *others = replaced(forms)
    address = plain[3:-4]
    assert address != "203.0.113.9"
    assert (len(gid), str(ipaddress.ip_address(gid).ipv4_mapped)) == (39, address)
    assert network.tcp_sockets(recorded_host({"/proc/net/tcp": table}), "0A")[0].address == address
    assert f'"val":"{int(mac.replace(":", "")[:8], 16):x}"' in others[0]
    assert not re.search(r"(?i)4[ce]:?bb:?47|db8:7", mac + "".join(others))


def test_names_are_replaced_in_keys_and_text_also_those_that_only_a_program_knows():
    status = {
        "Self": {"HostName": "Kims-MacBook", "DNSName": "desk.tail1f2e.ts.net."},
        "User": {"1": {"LoginName": "kim@corp.test", "DisplayName": "Kim Lee"}},
        "ControlURL": "https://vpn.corp.test https://login.tailscale.com",
    }
    document = {"hosts/desk/calls.json": json.dumps(status), "DESK": ["on spark-3f2a, desktop; nvidia-smi"]}
    new = replaced(document, ["desk", "spark-3f2a"], ["nvidia"])
    assert new["host1"] == ["on host1, desktop; nvidia-smi"]
    text = new["hosts/host1/calls.json"]
    assert json.loads(text)["Self"]["DNSName"] == "host1.domain1.example."
    assert not re.search("(?i)kim|lee|corp|tail1f2e", text)
    assert "login.tailscale.com" in text


def test_a_name_or_address_is_found_beside_a_colour_or_within_a_files_name():
    log = "\x1b[1m10.1.2.3\x1b[22m \x1b[1mdesk\x1b[0m spark-3f2a_10.1.2.3_ssh 10.1.2.3-10.1.2.9 ip10.1.2.3"
    assert not re.search(r"desk|3f2a|10\.1\.2", replaced(secrets.hide(log, {}), ["desk"], ["spark-3f2a"]))


def test_a_connectx_host_replays_under_its_pseudonyms(tmp_path):
    recorder = Recorder(RecordedSpark(tmp_path / "real", facts_for(RING)["a"]["ports"]).host)
    seen = asdict(facts.gather(recorder.host, {}))
    record, expected = replaced([json.loads(messages.dumps(recorder.record())), seen])
    assert (
        asdict(facts.gather(RecordedHost({**record, "calls": []}, tmp_path / "replay").host, {})) == expected
    )
    for netdev, port in seen["ports"].items():
        assert port["connectx"]
        assert port["gid_index"] == 3
        assert port["mac"] not in str(record)
        assert expected["ports"][netdev]["ipv4"] != port["ipv4"]
