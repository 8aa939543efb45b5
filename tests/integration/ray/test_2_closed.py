"""The cluster is closed to everyone else, and talks to no one else."""

from tests.integration.ray_steps import HOSTS, ray_listeners
from tests.integration.steps import join_by_hand, on, open_ports, tailnet_address, try_on
from tests.lab import machines
from tests.lab.layout import GATEWAY, MACHINES
from tests.lab.shell import wait_until

DASHBOARD = 8265
STATUS_OF = """
import sys, urllib.error, urllib.request
headers = {"Authorization": "Bearer " + sys.argv[2]} if sys.argv[2:] else {}
try:
    print(urllib.request.urlopen(urllib.request.Request(sys.argv[1], headers=headers)).status)
except urllib.error.HTTPError as error:
    print(error.code)
"""


def test_ray_has_sent_packets_to_members_alone():
    members = {tailnet_address(host) for host in HOSTS}
    for host in HOSTS:
        assert set() < machines.destinations(host) <= members
    # The watch does see a stray packet from the service user.
    stray = f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('{GATEWAY}', 9))"
    on("server", "sudo -u meshfleet-ray python3", stray.encode())
    assert GATEWAY in machines.destinations("server")


def test_an_outsider_on_the_lan_opens_only_ssh():
    for host in HOSTS:
        ports = ray_listeners(host)
        assert len(ports) >= 6
        assert open_ports("outsider", MACHINES[host].address, {22, *ports}) == {22}


def test_the_dashboard_cannot_be_reached_by_routing_its_address_over_the_lan():
    route = f"{tailnet_address('head')} via {MACHINES['head'].address}"
    on("outsider", f"sudo ip route add {route}")
    assert open_ports("outsider", tailnet_address("head"), [22, DASHBOARD]) == {22}
    on("outsider", f"sudo ip route delete {route}")


def test_an_outsider_on_the_tailnet_opens_only_ssh_and_the_dashboard():
    join_by_hand("outsider")
    for host in HOSTS:
        ipv4, ipv6 = on(host, "tailscale ip").split()
        wait_until(lambda address=ipv4: open_ports("outsider", address, [22]), f"a path to {host}")
        ports = {22, *ray_listeners(host)}
        assert open_ports("outsider", ipv4, ports) == ({22, DASHBOARD} if host == "head" else {22})
        assert open_ports("outsider", ipv6, ports) == {22}


def test_the_dashboard_wants_the_token():
    ask = f"python3 - http://{tailnet_address('head')}:{DASHBOARD}/api/jobs/"
    token = on("head", "cat /var/lib/meshfleet/ray/token")
    answers = [on("outsider", f"{ask} {given}", STATUS_OF.encode()) for given in ("", "wrong", token)]
    assert answers == ["401", "403", "200"]


def test_another_account_on_a_member_gets_neither_token_nor_sockets():
    for path in ("token", "tmp/session_latest/sockets/raylet"):
        try_on("server", f"sudo -u nobody stat /var/lib/meshfleet/ray/{path}").failed("Permission denied")
    try_on("server", "sudo -u nobody meshfleet-run ray status").failed("ray_users")


def test_our_table_outlives_the_hosts_own_rules():
    for verb in ("start", "reload", "restart", "stop"):
        # Debian's /etc/nftables.conf begins with `flush ruleset`.
        on("laptop", f"sudo systemctl {verb} nftables")
        assert open_ports("outsider", MACHINES["laptop"].address, {22, *ray_listeners("laptop")}) == {22}
