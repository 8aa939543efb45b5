"""diagnose.yml on the controller itself, beside a host that does not answer."""

import json
import stat
import sys
import tarfile

from tests import record_host
from tests.unit.controller import ansible
from tests.unit.recorded import checks
from tests.unit.recorded.replay import RecordedHost


def diagnose(folder, *options, **variables):
    own = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "meshfleet_home": str(folder / "home"),
        **variables,
    }
    inventory = {
        "ray_head": {"hosts": {"workbench": own}},
        "Tail-net": {"hosts": {"attic": {"ansible_host": "192.0.2.77", "ansible_user": "kimberly"}}},
    }
    (folder / "hosts.json").write_text(json.dumps(inventory))
    done = ansible(folder, "playbook", "-ihosts.json", "meshfleet.compute.diagnose", *options).succeeded()
    assert not done.changed
    with tarfile.open(folder / "meshfleet-output/diagnosis.tar.gz") as archive:
        return done, {member.name: archive.extractfile(member).read().decode() for member in archive}


def test_it_records_a_fleet_that_is_not_up_without_secrets_or_names(tmp_path):
    state = tmp_path / "home/ray"
    (state / "work").mkdir(parents=True)
    (state / "token").write_text("hunter-token")
    (state / "token").chmod(0o600)
    (state / "work/train.log").write_text("hunter")
    (state / "node.log").write_text("workbench: hunter-token hunter-env kimberly at 192.0.2.77\n")
    before = sorted(state.parent.rglob("*"))
    done, files = diagnose(tmp_path, "-vvv", ray_environment={"A": "hunter-env"})
    assert "hunter" not in done.text
    assert sorted(state.parent.rglob("*")) == before
    for word in ("hunter", "workbench", "attic", "kimberly", "192.0.2.77"):
        assert word not in json.dumps(files)

    archive = tmp_path / "meshfleet-output/diagnosis.tar.gz"
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    names = json.loads(archive.with_name("diagnosis-names.json").read_text())["pseudonyms"]
    (log,) = (text for name, text in files.items() if name.endswith("node.log"))
    assert log == f"{names['workbench']}: $token $A {names['kimberly']} at {names['192.0.2.77']}\n"
    failures = json.loads(files["diagnosis/summary.json"])["failures"]
    assert {"groups", "survey"} <= {failure["task"] for failure in failures}
    recorded = RecordedHost(record_host.convert(archive, names["workbench"]), tmp_path / "replay")
    checks.check_hardware(recorded)
    assert {"system", "observe", "status"} <= {call["stage"] for call in recorded.calls}


def test_it_goes_on_after_bad_variables_and_can_keep_the_names(tmp_path):
    environment = {"A": "hunter-env", "B": "{{ hunter }}"}
    options = ("-emeshfleet_anonymize=no", "-eansible_become=false")
    _, files = diagnose(tmp_path, *options, ray_port=1, ray_environment=environment)
    assert "workbench: ray_environment cannot be read" in files["diagnosis/summary.json"]
    assert "Linux" in files["diagnosis/hosts/workbench/calls.json"]
    assert "hunter" not in json.dumps(files)


def test_a_sleeping_host_is_tried_once_and_a_refusal_loses_no_host(tmp_path):
    (tmp_path / "ssh").write_text(f"#!/bin/sh\necho >> {tmp_path}/tries; echo No route >&2; exit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    asleep = {"ansible_ssh_executable": str(tmp_path / "ssh"), "ansible_python_interpreter": "python3"}
    here = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "ray_memory": "900TiB",
    }
    inventory = {
        "tailnet": {"hosts": {"attic": asleep}},
        "ray_head": {"hosts": {"workbench": here}},
        "ray_workers": {"hosts": {"attic": asleep}},
    }
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    done = ansible(
        tmp_path, "playbook", "-ihosts.json", "meshfleet.compute.diagnose", "-eansible_become=false"
    )
    done.succeeded().says("workbench: ", "over ssh: No route", "Saved as")
    # Once by the roles, and once for its versions and logs.
    assert (tmp_path / "tries").read_text() == "\n\n"
