"""Work that a reboot cuts short carries on, and what starts it goes when it has ended."""

import getpass
import json
import os
import subprocess
import sys

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._batch import boot
from ansible_collections.meshfleet.compute.plugins.module_utils._batch.host_record import HostRecord
from ansible_collections.meshfleet.compute.plugins.module_utils._host.host import Completed, Host
from tests.unit.batch.desk import until
from tests.unit.batch.test_chains import GATED, chain, look, summary

USERS_LINES = "MAILTO=pat\n5 4 * * * backup\n"


def test_a_chain_carries_on_after_a_crash_with_the_variables_that_it_had(desk, monkeypatch):
    monkeypatch.setenv("FROM_THE_LOGIN", "10")
    desk.apply(*chain(desk, f"{GATED}; echo $FROM_THE_LOGIN > data", state="submitted"))
    until(desk.tally)
    desk.kill_driver()
    desk.kill_point("prepare/run")
    until(lambda: not any(look(desk, name).active for name in ("prepare", "train", "summary")))
    assert "was ended" in look(desk, "train").obstacle.cause
    assert {path.stat().st_mode & 0o777 for path in desk.runs.glob("*/.meshfleet/tickets/*")} == {0o600}

    record = HostRecord.of_this_user()
    desk.write("gate", "")
    at_boot = [sys.executable, "-I", desk.runs / "train/.meshfleet/driver.pyz", record.path, "boot"]
    subprocess.run(at_boot, env={"PATH": os.defpath}, check=True)
    until(lambda: not any(entry["resumes"] for entry in record.jobs().values()))
    assert (summary(desk), desk.tally()) == (
        ["10", "20"],
        ["prepare", "prepare", "summary", "train", "train"],
    )


def test_the_record_has_every_job_that_is_still_there(desk):
    jobs = [{"name": name, "directory": str(desk.path / name), "command": ["true"]} for name in "abc"]
    desk.apply(*jobs[:2])
    subprocess.run(["rm", "-r", desk.path / "a"], check=True)
    desk.apply(jobs[2])
    assert json.loads((HostRecord.of_this_user().path / "jobs.json").read_text()) == {
        "version": 1,
        "boot": None,
        "jobs": {
            str(desk.path / name): {"name": name, "scheduler": "local", "resumes": False} for name in "bc"
        },
    }


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes a host whose cron and logind keep their state in the dict that comes with it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv(boot.VARIABLE, raising=False)
    linger = tmp_path / f"var/lib/systemd/linger/{getpass.getuser()}"
    for folder in (linger.parent, tmp_path / "run/systemd/system"):
        folder.mkdir(parents=True)

    def make(*, lingers=False, may_linger=False, crontab=None):
        state = {"crontab": crontab}
        if lingers:
            linger.touch()
        if crontab is not None:
            (tmp_path / "run/crond.pid").touch()

        def run(argv, stdin="", **_):
            if argv[0] == "crontab" and argv[1] == "-l":
                return (
                    Completed(0, state["crontab"]) if state["crontab"] else Completed(1, "", "no crontab for")
                )
            if argv[0] == "crontab":
                state["crontab"] = stdin
            elif argv[0] == "loginctl" and may_linger:
                linger.touch() if "enable-linger" in argv else linger.unlink()
            else:
                return Completed(0 if argv[0] == "systemctl" and linger.exists() else 1)
            return Completed(0)

        return Host(run, tmp_path), state, linger

    return make


@pytest.mark.parametrize("lingers", [False, True])
def test_a_users_unit_goes_again_and_so_does_lingering_that_we_asked_for(machine, tmp_path, lingers):
    host, _, linger = machine(lingers=lingers, may_linger=True)
    hook, warnings = boot.install(host, ["/bin/python", 'pat\'s "100%" $runs'])
    (link,) = (tmp_path / "home").glob(".config/systemd/user/default.target.wants/*")
    assert 'ExecStart="/bin/python" "pat\'s \\"100%%\\" $$runs"' in link.read_text()
    assert (warnings, linger.exists()) == ([], True)
    boot.remove(host, hook)
    assert (list((tmp_path / "home").rglob("*.service")), linger.exists()) == ([], lingers)


@pytest.mark.parametrize("before", ["", USERS_LINES])
def test_a_crontab_is_left_as_it_was(machine, before):
    host, state, linger = machine(may_linger=True, crontab=before)
    hook, _ = boot.install(host, ["python", "my runs"])
    assert state["crontab"].startswith("@reboot python 'my runs' ")
    boot.remove(host, hook)
    assert (state["crontab"], linger.exists()) == (before, False)


def test_a_host_that_allows_neither_gets_a_warning_with_the_remedy(machine):
    hook, warnings = boot.install(machine()[0], ["python"])
    assert (hook, "sudo loginctl enable-linger" in warnings[0]) == (None, True)
