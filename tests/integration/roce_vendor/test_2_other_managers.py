"""The user's own files for networkd and NetworkManager, with unequal MTUs."""

from tests.integration.spark_steps import stored_plan
from tests.integration.steps import Fleet, on, put
from tests.lab import cables, sparks
from tests.lab.shell import wait_until

fleet = Fleet("roce_vendor")
PAIR, PORT = ["spark3", "spark4"], "enp1s0f0np0"
FILES = {
    "spark3": "/etc/systemd/network/05-cx7.network",
    "spark4": "/etc/NetworkManager/system-connections/my link.nmconnection",
}
AS_THE_FILES_SAY = {"spark3": ("1500", "192.168.100.3/24"), "spark4": ("4200", "192.168.100.4/24")}
before = {}


def play(playbook, *options, **variables):
    return fleet.play(playbook, *options, more={"roce_ring": {"hosts": dict.fromkeys(PAIR)}}, **variables)


def files():
    return {
        host: on(host, f"sudo cat '{file}'; sudo stat -c '%a %y' '{file}'") for host, file in FILES.items()
    }


def ports():
    shown = f"cat /sys/class/net/{PORT}/mtu; ip -4 -oneline address show {PORT} | awk '{{print $4}}'"
    return {host: tuple(on(host, shown).split()) for host in PAIR}


def test_unequal_ends_are_refused_by_name():
    sparks.create(PAIR)
    cables.lay(["spark3:0-spark4:0"])
    put("spark3", FILES["spark3"], f"[Match]\r\nName={PORT}\r\n[Network]\r\nAddress=192.168.100.3/24\r\n")
    # Check mode cannot find the cable of a port that is off.
    on("spark3", "sudo networkctl reload; sudo ip link set enP2p1s0f0np0 up")
    on(
        "spark4",
        f"sudo nmcli connection add type ethernet con-name 'my link' "
        f"ifname {PORT} ip4 192.168.100.4/24 mtu 4200",
    )
    wait_until(lambda: ports() == AS_THE_FILES_SAY, "the users' addresses")
    before.update(files())
    play("site").failed(
        f"spark3: {PORT} has MTU 1500, and spark4 {PORT} on the same link has 4200", "roce_mesh_take_over"
    )


def test_check_mode_shows_the_files_that_would_go():
    play("site", "--check", "--diff", roce_mesh_take_over=True).succeeded().says(
        "+set aside as /etc/NetworkManager/system-connections/.my link.nmconnection.meshfleet-set-aside"
    )
    assert files() == before


def test_taking_over_keeps_the_addresses():
    play("site", roce_mesh_take_over=True).succeeded()
    assert ports() == {host: ("9000", ipv4) for host, (_, ipv4) in AS_THE_FILES_SAY.items()}
    assert len(stored_plan("spark4")["ports"]) == 2
    assert "my link" not in on("spark4", "nmcli connection")
    assert not play("site", roce_mesh_take_over=True).succeeded().changed


def test_removal_puts_the_files_back_and_into_effect():
    play("teardown").succeeded()
    assert files() == before
    wait_until(lambda: ports() == AS_THE_FILES_SAY, "the users' addresses")
