"""The playbooks' tag `monitor` on an embedded node: a real service, and a receiver on loopback."""

import socket
import stat
import subprocess
import sys

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ansible_collections.meshfleet.compute.plugins.module_utils._host import http, processes
from tests.lab.layout import REPOSITORY
from tests.servers import webhook_receiver
from tests.unit.controller import ansible


@pytest.fixture
def play(tmp_path):
    here = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "ansible_become_exe": "false",
        "meshfleet_home": str(tmp_path / "pat's home"),
    }

    def run(playbook, *options, **variables):
        (tmp_path / "hosts.yml").write_text(yaml.dump({"ray_head": {"hosts": {"desk": here | variables}}}))
        arguments = ("-ihosts.yml", f"meshfleet.compute.{playbook}", "--tags=monitor", *options)
        return ansible(tmp_path, "playbook", *arguments, MESHFLEET_JOB_RECORD=str(tmp_path / "record"))

    yield run
    for file in tmp_path.glob("*/monitor/monitor.pid"):
        processes.end_session(int(file.read_text().split()[0]))


def test_the_service_comes_and_goes_with_its_variables_and_the_command_stays(play, tmp_path):
    home = tmp_path / "pat's home"
    with webhook_receiver() as receiver, socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        on = {"meshfleet_notify": f"{receiver.url}/s3cret\n", "meshfleet_metrics": True, "monitor_port": port}
        first = play("site", "--diff", "-vvv", **on).succeeded()
        assert "s3cret" not in first.text
        assert stat.S_IMODE((home / "monitor/notify-url").stat().st_mode) == 0o600
        assert f"127.0.0.1:{port}" in (tmp_path / "meshfleet-output/prometheus.yml").read_text()
        metrics = http.ask_text(f"http://127.0.0.1:{port}/metrics", timeout=60)
        assert 'meshfleet_disk_free_bytes{path="/"}' in metrics
        assert 'meshfleet_source_up{source="jobs"} 1' in metrics
        play("verify", **on).succeeded().says("desk works")
        assert [event["event"] for event in receiver.events] == ["test"]

    (home / "bin/meshfleet").write_text("outdated")
    assert play("site").succeeded().changed == {"desk"}
    assert sorted(path.name for path in home.iterdir()) == ["bin", "ledger.json"]
    assert not (tmp_path / "meshfleet-output/prometheus.yml").exists()
    with pytest.raises(OSError, match="refused"):
        http.ask_text(f"http://127.0.0.1:{port}/metrics", timeout=60)
    assert b"jobs" in subprocess.check_output([home / "bin/meshfleet", "--help"])
    play("teardown").succeeded()
    assert not home.exists()


def test_a_template_that_fails_does_not_turn_them_off(play):
    play("site", meshfleet_notify="{{ vault_typo }}", meshfleet_metrics="{{ typo }}").failed(
        "monitor_notify cannot be read", "monitor_metrics cannot be read"
    )


def test_a_bad_url_is_refused_and_not_shown(play):
    refused = play("site", "-vvv", meshfleet_notify="ntfy.sh/s3cret")
    assert "s3cret" not in refused.failed("desk: meshfleet_notify does not begin with https://").text


@pytest.mark.parametrize(
    ("groups", "variables"),
    [
        ({}, {}),
        ({}, {"ansible_connection": "ssh"}),
        ({}, {"ray_embedded": False}),
        ({}, {"ray_node_address": "eth0"}),
        ({}, {"ray_use_tailnet": "yes"}),
        ({"tailnet": ["a"]}, {}),
        ({"tailnet": ["a"]}, {"ray_use_tailnet": False, "ray_home": "/home"}),
        ({"ray_workers": ["a"]}, {"meshfleet_home": "/home"}),
        ({"ray_workers": ["b"]}, {}),
    ],
)
def test_the_roles_agree_on_which_node_is_embedded_and_where(groups, variables):
    groups = {"ray_head": ["a"], **groups}
    known = {"groups": groups, "inventory_hostname": "a", "ansible_connection": "local", **variables}
    known["group_names"] = [name for name, hosts in groups.items() if "a" in hosts]

    def decided(role):
        defaults = DataLoader().load_from_file(
            str(REPOSITORY / f"roles/{role}/defaults/main.yml"), trusted_as_template=True
        )
        templar = Templar(variables=defaults | known)
        return [templar.template((defaults | known)[f"{role}_{name}"]) for name in ("embedded", "home")]

    assert decided("monitor") == decided("ray")
