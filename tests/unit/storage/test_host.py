"""What a host refuses, keeps and leaves alone."""

import os
import subprocess
from dataclasses import replace

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.access import Access
from ansible_collections.meshfleet.compute.plugins.module_utils._host.changes import Changes
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from ansible_collections.meshfleet.compute.plugins.module_utils._storage import (
    client,
    data,
    exports,
    idle,
    layout,
    node,
    published,
    stages,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.contract import (
    Desired,
    Published,
    Setup,
)
from ansible_collections.meshfleet.compute.plugins.module_utils._storage.node import Client, Export, Node
from ansible_collections.meshfleet.compute.plugins.module_utils._survey.recording import Recorder

SETUP = Setup("/fleet", existing=False, source=None, users=[], is_server=True)
EXPORT = Export("/fleet.data", True, {"c": Client(["100.64.0.2"], True)})
NODE = Node("/fleet", "100.64.0.1:/fleet.data/files", "tailnet")
MOUNTED = f"2 1 0:9 / {layout.MOUNT_POINT} rw - nfs4 100.64.0.1:/fleet.data/files rw\n"


def write(context, path, text, mode="w"):
    context.host.path(path).parent.mkdir(parents=True, exist_ok=True)
    with context.host.path(path).open(mode, newline="") as file:
        file.write(text)


def causes(context, **changed):
    looking = replace(context, changes=Changes(check_mode=True, state=context.changes.state))
    return " ".join(problem.cause for problem in stages.observe(looking, replace(SETUP, **changed)).problems)


@pytest.fixture
def with_nfs(context):
    write(context, "/sbin/mount.nfs", "")
    context.host.path("/sbin/mount.nfs").chmod(0o755)
    return context


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("/fleet/notes", "", "/fleet exists, and meshfleet did not make it"),
        ("/fleet.data/notes", "", "/fleet.data exists, and meshfleet did not make it"),
        ("/srv/meshfleet/notes", "", "meshfleet exists, and meshfleet did not make it"),
        ("/proc/self/mountinfo", "2 1 0:9 / /fleet rw - nfs4 nas:/ rw\n", "is on a mount of yours"),
        ("/proc/filesystems", "", ""),
        ("/etc/exports", "# /old *(ro)\n\n", ""),
        ("/etc/exports", "/media *(ro)\n", "would export your /media too"),
        (
            "/etc/exports.d/a.exports",
            '\ufeff "/fleet.data/" \\\r\n nas(rw)\r\n',
            "You already export /fleet.data",
        ),
        ("/var/lib/nfs/etab", "/srv/my\\040nfs\t*(ro,fsid=0)\n", "Your export /srv/my nfs has fsid=0"),
    ],
)
def test_what_is_the_users_is_refused_before_any_change(context, path, text, cause):
    write(context, path, text)
    assert cause in causes(context) if cause else causes(context) == ""


def test_unknown_accounts_closed_parents_and_a_missing_source_are_refused(context):
    context.host.path("/home/pat").mkdir(mode=0o750, parents=True)
    assert "['ghost'], who have no account" in causes(context, users=["ghost"])
    assert "/home/pat is closed to other accounts" in causes(context, path="/home/pat/fleet")
    assert "storage_source (/disk) is not a folder" in causes(context, source="/disk")


def test_a_source_that_is_roots_or_open_to_all_is_refused(context):
    folder = context.host.path("/disk")
    folder.mkdir()
    folder.chmod(0o755)
    if os.getuid() == 0:
        assert "belongs to root" in causes(context, source="/disk")
        os.chown(folder, 1000, 1000)
    assert "Every account on this host can enter /disk" in causes(context, source="/disk")
    folder.chmod(0o750)
    assert causes(context, source="/disk") == ""


def test_a_served_share_does_not_move_or_begin_again_empty(context):
    context.changes.directory(context.host.path(layout.STATE))
    node.store(context, layout.EXPORT_PLAN, EXPORT)
    node.store(context, layout.NODE, NODE)
    assert "held the shared files, and is not there" in causes(context)
    assert "storage_path was /fleet" in causes(context, path="/other")
    assert "is now to serve /disk" in causes(context, source="/disk")
    assert "storage_existing has changed" in causes(context, existing=True)
    assert "has left the group storage" in causes(context, is_server=False)


def test_only_our_exports_are_loaded_and_unloaded(context, commands):
    flags = exports.options(context.host, EXPORT.folder, (900, 900))
    write(context, exports.LIVE, f"/by-hand\t*(ro)\n/fleet.data\t100.64.0.9({flags})\n")
    exports.load(context, EXPORT, flags, is_edited=False)
    assert commands == [
        ["exportfs", "-i", "-o", flags, "100.64.0.2:/fleet.data"],
        ["exportfs", "-u", "100.64.0.9:/fleet.data"],
    ]


def test_an_odd_folder_stays_one_word_of_our_export(context):
    export = replace(EXPORT, folder='/a b *(rw) "#')
    exports.write(context, export, exports.options(context.host, export.folder, (900, 900)))
    assert len(context.host.read(exports.FILE).splitlines()[1].split()) == 2
    assert exports.others(context.host) == []


def test_files_outlast_a_teardown_and_are_served_again(with_nfs):
    context = with_nfs
    data.provide(context, EXPORT)
    stages.mount(context, Desired(SETUP, NODE))
    node.store(context, layout.EXPORT_PLAN, EXPORT)
    write(context, "/fleet.data/files/result", "42")
    stages.remove(context, None)
    assert context.host.read("/fleet.data/files/result") == "42"
    assert client.link_target(context.host, "/fleet") == "/fleet.data/files"
    assert not context.changes.state.exists()
    assert not context.host.path("/srv").exists()
    assert causes(context) == ""


def test_an_empty_folder_of_ours_goes(context):
    data.provide(context, EXPORT)
    data.release(context, EXPORT, "/fleet")
    assert not list(context.host.root.glob("fleet*"))


def test_a_folder_that_the_user_put_in_the_links_place_stays(with_nfs):
    stages.mount(with_nfs, Desired(SETUP, NODE))
    with_nfs.host.path("/fleet").unlink()
    write(with_nfs, "/fleet/mine", "mine")
    stages.remove(with_nfs, None)
    assert with_nfs.host.read("/fleet/mine") == "mine"


def test_nothing_is_removed_below_a_mount_that_stays(with_nfs):
    write(with_nfs, "/proc/self/mountinfo", MOUNTED, "a")
    stages.mount(with_nfs, Desired(SETUP, NODE))
    write(with_nfs, f"{layout.MOUNT_POINT}/result", "42")
    with pytest.raises(Problem, match="Could not unmount"):
        stages.remove(with_nfs, None)
    assert with_nfs.host.read(f"{layout.MOUNT_POINT}/result") == "42"


def test_the_variable_is_offered_only_with_a_share_and_a_bare_mount_point_is_an_obstacle(context, tmp_path):
    host = context.host
    assert (published.environment(host=host), published.obstacle(host)) == ({}, None)
    assert published.environment(tmp_path, host) == {"MESHFLEET_SHARED": f"{tmp_path}/shared"}
    stages.publish(context, Published("/our share", "/our share"))
    assert published.environment(tmp_path, host) == {"MESHFLEET_SHARED": "/our share"}
    assert "nothing is mounted at /our share" in published.obstacle(host).cause
    write(context, "/proc/self/mountinfo", "2 1 0:9 / /our\\040share rw shared:1 - nfs4 nas:/ rw\n", "a")
    assert published.obstacle(host) is None


def test_a_diagnosis_is_not_led_into_the_mount(with_nfs):
    write(with_nfs, "/proc/self/mountinfo", MOUNTED, "a")
    stages.mount(with_nfs, Desired(SETUP, NODE))
    recorder, noted = Recorder(with_nfs.host), []
    recorder.note = lambda path: noted.append(path.name)
    assert causes(replace(with_nfs, host=recorder.host), is_server=False) == ""
    assert "node.json" in noted
    assert not {"fleet", "shared"} & set(noted)


def test_a_deleted_accounts_id_is_shut_out(context):
    gate = context.host.path(layout.GATE)
    context.changes.directory(gate, Access(0o750, readers=(901, 1000)))
    published.shut_out(context.host, context.changes, 901)
    assert Access.of(gate).readers == (1000,)


def test_an_embedded_nodes_folder_goes_only_if_it_is_empty(context, tmp_path):
    published.make_plain_folder(context.changes, tmp_path)
    (tmp_path / "shared/result").touch()
    assert "Kept" in published.remove_plain_folder(context.changes, tmp_path)[0]
    (tmp_path / "shared/result").unlink()
    assert published.remove_plain_folder(context.changes, tmp_path) == []
    assert not (tmp_path / "shared").exists()


@pytest.mark.parametrize("how", ["folder", "file", "variable"])
def test_a_process_that_uses_the_share_is_found(tmp_path, how):
    with (tmp_path / "log").open("w") as log:
        options = {"folder": {"cwd": tmp_path}, "file": {"stderr": log}}
        options["variable"] = {"env": {"MESHFLEET_SHARED": "/fleet"}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen(["/bin/sh", "-c", "echo; read _"], **pipes, **options[how])
    with process:
        process.stdout.readline()
        assert f"sh (process {process.pid})" in idle.users(str(tmp_path))
        if how != "variable":
            assert f"sh (process {process.pid})" not in idle.users(f"{tmp_path}-other")
