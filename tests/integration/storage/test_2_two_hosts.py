"""A server and a client with unlike ids, over the tailnet and then the fabric."""

import subprocess

from tests.integration.steps import Fleet, on, open_ports, saved, try_on
from tests.integration.storage_steps import (
    MEMBERS,
    as_root,
    boot,
    command_of,
    leftovers,
    outside_listeners,
    try_as,
)
from tests.lab import cables, machines, sparks
from tests.lab.layout import SPARKS
from tests.lab.machines import ssh_command
from tests.lab.shell import wait_until

fleet = Fleet("storage")
SERVER, CLIENT = BOTH = ("spark1", "spark2")
LAN_ADDRESS = SPARKS[SERVER].address
GROUPS = {"ray_workers": {"hosts": {CLIENT: None}}, "tailnet": {"hosts": dict.fromkeys(BOTH)}}
# On another port, Ansible does not use the connection that it still has.
SERVER_ASLEEP = {"storage": {"hosts": {SERVER: {"ansible_port": 9, "ansible_timeout": 2}}}}
MOUNT_OVER_THE_LAN = f"sudo mount -t nfs4 -o retry=0,soft {LAN_ADDRESS}:"


def play(playbook, tags="storage", more=None, **variables):
    return fleet.play(playbook, f"--tags={tags}", more=GROUPS | (more or {}), **variables)


def mount_of(host):
    return on(host, "ls /fleet/ > /dev/null; grep ' nfs4 ' /proc/mounts")


def test_the_client_mounts_hard_over_the_tailnet():
    boot(*BOTH)
    machines.create(["outsider"])
    play("site", "tailscale,storage").succeeded()
    mount = mount_of(CLIENT)
    assert mount.startswith("100.")
    assert ",hard," in mount
    assert 111 not in outside_listeners(CLIENT)
    assert not play("site").succeeded().changed


def test_members_change_each_others_files_whatever_their_ids():
    for host in BOTH:
        make = "umask 077; mkdir /fleet/{0}; echo made > /fleet/{0}/file"
        as_root(host, "\n".join(command_of(name, make.format(f"{host}-{name}")) for name in MEMBERS))
    for host in BOTH:
        change = "for folder in /fleet/spark*; do echo more >> $folder/file; echo > $folder/$$; done"
        as_root(host, "\n".join(command_of(name, change) for name in MEMBERS))
    assert as_root(SERVER, "cat /fleet.data/files/*/file").split() == ["made", *["more"] * 6] * 6


def test_other_accounts_and_other_hosts_are_refused():
    for host in BOTH:
        try_as(host, "eve", "cat /fleet/spark1-sam/file").failed("Permission denied")
    assert open_ports("outsider", LAN_ADDRESS, [22, 111, 2049]) == {22}
    assert open_ports(CLIENT, LAN_ADDRESS, [2049]) == set()


def test_a_sleeping_server_hangs_no_playbook_and_loses_no_write():
    with sparks.suspended(SERVER):
        writer = subprocess.Popen(ssh_command(CLIENT, "echo late > /fleet/late"), stdin=subprocess.DEVNULL)
        assert not play("site", more=SERVER_ASLEEP).says("Not converged: spark1 (").changed
        play("status", more=SERVER_ASLEEP).succeeded().says("its server gave no answer")
        assert saved("status", "storage")[0][CLIENT]["state"] == "unavailable"
        play("diagnose", more=SERVER_ASLEEP).says("diagnosis.tar.gz")
        assert writer.poll() is None
    assert writer.wait(300) == 0
    assert as_root(SERVER, "cat /fleet.data/files/late") == "late"


def test_a_sleeping_server_hangs_no_boot_or_login_and_the_mount_returns():
    with sparks.suspended(SERVER):
        sparks.reboot([CLIENT])
        try_on(CLIENT, "echo lost > /fleet/lost").failed("No such device")
    wait_until(lambda: try_on(CLIENT, "cat /fleet/late").text == "late\n", "the share", 300)


def test_the_client_carries_on_after_the_server_reboots():
    sparks.reboot([SERVER])
    on(CLIENT, "echo again >> /fleet/late")
    assert on(SERVER, "cat /fleet/late").split() == ["late", "again"]
    play("verify").succeeded()
    assert saved("verify", "storage_proof")[0][CLIENT]["accounts"] == list(MEMBERS)


def test_the_users_own_export_is_reachable_and_the_share_still_is_not():
    export = f"/theirs {SPARKS[CLIENT].address}(ro,no_subtree_check)"
    as_root(SERVER, f"mkdir /theirs; echo hi > /theirs/file; echo '{export}' >> /etc/exports; exportfs -ra")
    assert play("site").succeeded().changed == {SERVER}
    assert on(CLIENT, f"{MOUNT_OVER_THE_LAN}/theirs /mnt; cat /mnt/file; sudo umount /mnt") == "hi"
    try_on(CLIENT, f"{MOUNT_OVER_THE_LAN}/fleet.data/files /mnt").failed("No such file")


def test_a_new_fabric_takes_the_share_over():
    cables.lay([f"{SERVER}:0-{CLIENT}:0"])
    play("site", "roce,storage", more={"roce_ring": {"hosts": dict.fromkeys(BOTH)}}).succeeded()
    assert mount_of(CLIENT).startswith("10.")
    assert "100." not in as_root(SERVER, "exportfs")
    assert on(CLIENT, "cat /fleet/late").split() == ["late", "again"]


def test_teardown_cuts_no_work_and_keeps_the_data_and_the_users_server():
    as_root(CLIENT, "systemd-run --collect --unit=job sh -c 'exec sleep 3600 >> /fleet/log'")
    assert not play("teardown", storage_idle_timeout=1).failed("These still use it: sleep").changed
    as_root(CLIENT, "systemctl stop job")
    play("teardown").succeeded()
    assert on(SERVER, "cat /fleet/late").split() == ["late", "again"]
    assert as_root(SERVER, "systemctl is-active nfs-server; exportfs").split()[:2] == ["active", "/theirs"]
    assert "fleet" not in as_root(SERVER, "exportfs")
    for host in BOTH:
        assert "storage" not in leftovers(host)
        assert "/srv" not in leftovers(host)
