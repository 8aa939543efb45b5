"""The server alone: what it keeps, whom it keeps out, and a folder of the user's."""

from tests.integration.steps import Fleet, on, try_on
from tests.integration.storage_steps import as_root, boot, leftovers, outside_listeners, try_as

fleet = Fleet("storage")
HOST = "spark1"


def play(playbook, *options, **variables):
    return fleet.play(playbook, "--tags=storage", *options, **variables)


def test_a_mount_never_hides_local_files():
    boot(HOST)
    as_root(HOST, "install -d -o pat -g pat -m 750 /fleet; echo mine > /fleet/old; chmod 604 /fleet/old")
    assert not play("site").failed("spark1: /fleet exists", "storage_source: /fleet").changed
    as_root(HOST, "mv /fleet /mine")


def test_the_servers_own_accounts_share_even_private_files():
    play("site").succeeded().says("The files are in /fleet.data/files on spark1")
    try_as(HOST, "meshfleet-ray", "umask 077; mkdir /fleet/run; echo a > /fleet/run/file").succeeded()
    assert on(HOST, "echo b >> /fleet/run/file; chmod 777 /fleet/; cat /fleet/run/file").split() == ["a", "b"]
    for path in ("/fleet/", "/fleet.data/files/"):
        try_as(HOST, "eve", f"ls {path}").failed("Permission denied")
    assert outside_listeners(HOST) == {22, 2049}


def test_not_even_root_writes_to_the_bare_mount_point():
    as_root(HOST, "systemctl stop srv-meshfleet-shared.automount")
    try_on(HOST, "sudo touch /fleet/lost").failed("not permitted")


def test_teardown_keeps_the_files_for_the_login_user_and_nothing_else():
    play("teardown").succeeded().says("Kept /fleet.data/files")
    assert on(HOST, "stat -c %U /fleet/run/file; cat /fleet/run/file").split() == ["pat", "a", "b"]
    try_as(HOST, "eve", "ls /fleet/").failed("Permission denied")
    assert leftovers(HOST) == ""
    assert outside_listeners(HOST) == {22}


def test_a_users_folder_is_served_as_it_is():
    listing = "sudo stat -c '%n %a %U %G' /mine /mine/old"
    before = on(HOST, listing)
    play("site", storage_path="/team data", storage_source="/mine/").succeeded()
    assert try_as(HOST, "sam", "cd '/team data'; cat old; echo > new").succeeded().text == "mine\n"
    assert on(HOST, "stat -c %U /mine/new") == "pat"
    assert on(HOST, listing) == before
