"""None of YAML's traps gives a wrong value silently. Ansible's own loader reads each file."""

import json

import pytest

from tests.unit.controller import ansible

JOB = """
version: 3.10
batch_jobs:
  - name: job
    directory: runs
    command: [echo]
    retry_failed: yes
"""


@pytest.fixture
def stage(tmp_path):
    def run(keys, as_saved=lambda text: text):
        (tmp_path / "hosts.yml").write_text("batch: {hosts: {localhost: {ansible_connection: local}}}")
        (tmp_path / "job.yml").write_bytes(as_saved(f"{JOB}    {keys}\n").encode())
        return ansible(tmp_path, "playbook", "-ihosts.yml", "-e@job.yml", "meshfleet.compute.batch")

    return run


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sweep: {python: [3.9, 3.10]}", "sweep.python[1] has 3.10, which YAML reads as 3.1"),
        ('sweep: {python: "{{ version }}"}', "has 3.10"),
        ("sweep: {country: [se, no]}", "has no, which YAML reads as false"),
        ("rows:\n      - at: 10:30", "has 10:30, which YAML reads as 630"),
        ("seed: 010", "has 010, which YAML reads as 8"),
        ("slurm: {time: 10:30}", "Quote it"),
    ],
)
def test_a_doubtful_value_in_a_job_is_refused(stage, tmp_path, keys, message):
    stage(keys, lambda text: "\ufeff" + text.lstrip().replace("\n", "\r\n")).failed("localhost", message)
    assert not (tmp_path / "runs").exists()


def test_what_is_clear_arrives_as_it_was_meant(stage, tmp_path):
    values = """{a: [1e-3], b: ["1e-3"], c: ['3.10'], d: ["no"], e: [false], f: [1234e567], g: [2.0],
                 h: {start: 0.10, stop: 0.20, step: 0.10}}"""
    stage(f"sweep: {values}").succeeded()
    (point,) = tmp_path.glob("runs/*/params.json")
    found = json.loads(point.read_text())["values"]
    assert [found[name] for name in "abcdefgh"] == [0.001, "1e-3", "3.10", "no", False, "1234e567", 2.0, 0.1]


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("ray_idle_timeout: 1:30", "a: ray_idle_timeout has 1:30, which YAML reads as 90"),
        ("ray_users: [pat, no]", "a: ray_users was read as False, not as text"),
        ("ray_node_address: 10.10", "a: ray_node_address was read as 10.1"),
        ("ray_resources: {share: 1e-3}", "Give a number"),
    ],
)
def test_a_doubtful_variable_is_refused(tmp_path, variable, message):
    (tmp_path / "hosts.yml").write_text(f"ray_head:\n  hosts:\n    a:\n      {variable}\n")
    ansible(tmp_path, "playbook", "-ihosts.yml", "meshfleet.compute.site").failed(message)
