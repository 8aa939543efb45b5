"""The role on hosts that molecule has joined to Headscale."""

import json
from datetime import datetime, timedelta, timezone

from tests.integration.steps import Fleet, join_by_hand, on, saved, tailnet_address
from tests.lab import control
from tests.lab.layout import STATE
from tests.lab.shell import wait_until

fleet = Fleet("tailscale")


def prefs(host):
    return json.loads(on(host, "tailscale debug prefs"))


def status(host):
    return json.loads(on(host, "tailscale status --json"))


def node_id(host):
    return status(host)["Self"]["ID"]


def test_the_named_settings_hold():
    assert status("head")["Self"]["DNSName"] == "desk.tailnet.test."
    assert status("head")["Self"]["Tags"] == ["tag:fleet"]
    assert (prefs("head")["AdvertiseRoutes"], prefs("head")["CorpDNS"]) == (["192.168.50.0/24"], False)


def test_verify_sends_traffic_through_the_tunnel():
    on("laptop", "sudo tailscale set --shields-up")
    fleet.play("verify").succeeded()
    nodes, _ = saved("verify", "tailscale_proof")
    assert nodes["laptop"]["milliseconds"]["head"] is not None
    assert nodes["head"]["milliseconds"]["laptop"] is None
    on("head", "sudo tailscale set --shields-up")
    fleet.play("verify").failed("head: No traffic passes over the tailnet between it and laptop")
    for host in ("head", "laptop"):
        on(host, "sudo tailscale set --shields-up=false")


def test_drift_is_repaired_without_a_key_and_other_settings_stay():
    on("head", "sudo tailscale set --hostname=other --accept-dns --operator=pat --advertise-exit-node")
    on("head", "sudo tailscale set --advertise-routes=192.168.60.0/24")
    on("laptop", "sudo tailscale set --accept-routes; sudo tailscale down; sudo systemctl disable tailscaled")
    checked = fleet.play("site", "--check", "--diff", tailscale_auth_key="").succeeded()
    checked.says("---hostname=other", "+--hostname=desk", "-Stopped +Running", "-disabled +enabled")
    assert prefs("head")["Hostname"] == "other"

    fleet.play("site", tailscale_auth_key="").succeeded()
    head = prefs("head")
    assert (head["Hostname"], head["CorpDNS"], head["OperatorUser"]) == ("desk", False, "pat")
    assert set(head["AdvertiseRoutes"]) == {"192.168.50.0/24", "0.0.0.0/0", "::/0"}
    assert (status("laptop")["BackendState"], prefs("laptop")["RouteAll"]) == ("Running", True)


def test_tags_are_compared_with_those_granted():
    remedy = f"headscale nodes tag -i {node_id('laptop')} -t tag:gpu"
    fleet.play("site", "--limit=laptop", tailscale_tags=["gpu"]).failed("['tag:fleet']", remedy)
    assert status("laptop")["BackendState"] == "Running"


def test_a_host_is_not_moved_to_another_tailnet():
    refused = fleet.play("site", tailscale_login_server=control.SAAS_URL)
    assert not refused.failed("belongs to the tailnet at https://control.lab,", "tailscale logout").changed


def test_an_expiring_key_is_reported_and_an_expired_one_renewed_with_the_settings_kept():
    # Tagged nodes have no expiry.
    join_by_hand("server", "--operator=pat --advertise-exit-node --snat-subnet-routes=false")
    relay = "--relay-server-port=0 --relay-server-static-endpoints=10.77.0.13:40000"
    on("server", f"sudo tailscale set --update-check=false {relay} && sudo tailscale serve advertise svc:web")
    address, before = tailnet_address("server"), prefs("server")
    with_server = {
        "more": {"tailnet": {"hosts": {"server": {"tailscale_tags": None, "tailscale_accept_dns": None}}}}
    }

    soon = datetime.now(timezone.utc) + timedelta(days=5, hours=1)
    control.headscale("nodes", "expire", "-i", node_id("server"), "--expiry", f"{soon:%Y-%m-%dT%H:%M:%SZ}")
    wait_until(lambda: status("server")["Self"].get("KeyExpiry"), "the expiry to arrive")
    fleet.play("status", **with_server).succeeded().says("server: Its Tailscale key expires", "in 5 days")
    assert [problem["host"] for problem in saved("status", "tailscale")[1]] == ["server"]

    control.headscale("nodes", "expire", "-i", node_id("server"))
    wait_until(lambda: status("server")["BackendState"] == "NeedsLogin", "the key to expire")
    fleet.play("site", tailscale_auth_key="", **with_server).failed("not logged in", "tailscale_auth_key")
    fleet.play("site", tailscale_auth_key=control.new_key(), **with_server).succeeded()
    assert tailnet_address("server") == address
    assert {**prefs("server"), "Config": None} == {**before, "Config": None}

    kept = fleet.play("teardown", "--tags=tailscale", "--limit=server", **with_server).succeeded()
    assert not kept.says("meshfleet did not log this host in").changed


def test_nothing_cuts_a_connection_that_runs_over_the_tailnet():
    jump = {
        "ansible_host": tailnet_address("laptop"),
        "ansible_ssh_common_args": f"-F {STATE}/ssh_config -J head",
    }
    over_tailnet = {"all": {"hosts": {"laptop": jump}}}
    refused = fleet.play("site", "--limit=laptop", more=over_tailnet, tailscale_ssh=True)
    refused.failed("Changing ssh would cut Ansible's connection")
    kept = fleet.play("teardown", "--tags=tailscale", "--limit=laptop", more=over_tailnet).succeeded()
    assert not kept.says("Ansible connects through it").changed

    fleet.play("site", "--limit=laptop", tailscale_ssh=True).succeeded()
    assert prefs("laptop")["RunSSH"]


def test_routes_are_not_accepted_where_they_would_capture_ansibles_connection():
    on("laptop", "sudo tailscale set --accept-routes=false")
    on("head", "sudo tailscale set --advertise-routes=10.77.0.0/24")
    control.headscale("nodes", "approve-routes", "-i", node_id("head"), "--routes=10.77.0.0/24")
    wait_until(lambda: "10.77.0.0/24" in json.dumps(status("laptop")["Peer"]), "the route to arrive")
    fleet.play("site", "--limit=laptop", tailscale_accept_routes=True).failed("a peer advertises a route")


def test_userspace_mode_is_refused():
    on("laptop", "sudo sed -i 's/--no-logs/--tun=userspace-networking &/' /etc/default/tailscaled")
    on("laptop", "sudo systemctl restart tailscaled")
    fleet.play("site", "--limit=laptop").failed("userspace mode")
