"""One task reads every host's settings. It must see what a task on each host would."""

import json

import pytest

from tests.unit.controller import ansible

INVENTORY = "[ray_head]\na\n[ray_workers]\nb ray_num_cpus=-1\nc ansible_user=pat\n"


def validate(folder, *options, play=None, task=None):
    (folder / "hosts.ini").write_text(INVENTORY)
    role = {"import_role": {"name": "meshfleet.compute.ray", "tasks_from": "validate"}, **(task or {})}
    (folder / "play.yml").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [role], **(play or {})}])
    )
    return ansible(folder, "playbook", "-ihosts.ini", "play.yml", *options)


def test_the_faulty_host_alone_is_named(tmp_path):
    refused = validate(tmp_path).failed("b: ray_num_cpus is -1")
    assert refused.text.count("ray_num_cpus is -1") == refused.text.count("b: ray_num_cpus is -1")


@pytest.mark.parametrize(
    "how",
    [
        {"play": {"vars": {"ray_num_cpus": 1}}},
        {"task": {"vars": {"ray_num_cpus": 1}}},
        {"play": {"pre_tasks": [{"set_fact": {"ray_num_cpus": 1}}]}},
    ],
)
def test_what_a_play_sets_comes_before_the_inventory(tmp_path, how):
    validate(tmp_path, **how).succeeded()


def test_a_template_is_read_for_each_host_with_its_connections_variables(tmp_path):
    variables = {
        "ray_num_cpus": 1,
        "ray_memory": "{{ ansible_host }} {{ ansible_user }} {{ ansible_connection }}",
    }
    refused = validate(tmp_path, "--user=kim", play={"vars": variables})
    refused.failed(
        "a: ray_memory is 'a kim ssh'", "b: ray_memory is 'b kim ssh'", "c: ray_memory is 'c pat ssh'"
    )


def test_an_undefined_variable_names_its_host(tmp_path):
    variables = {"ray_num_cpus": "{{ 1 if inventory_hostname != 'c' else cores }}"}
    validate(tmp_path, play={"vars": variables}).failed(
        "c: ray_num_cpus cannot be read", "'cores' is undefined"
    )


def test_a_role_that_could_skip_its_work_unseen_is_refused(tmp_path):
    validate(tmp_path, play={"strategy": "free"}).failed("cannot run with the strategy free")
    joining = {"import_role": {"name": "meshfleet.compute.tailscale", "tasks_from": "apply"}}
    validate(tmp_path, task=joining).failed("Run its entry point validate first")


@pytest.mark.parametrize(
    ("variables", "phrase"),
    [
        ('ray_index_url: "a{{hunter2}}"', "ray_index_url cannot be read: the template at"),
        ('ray_environment: {KEY: "{{ x hunter2 }}"}', "variables.yml:1:24 fails"),
        ("RAY_INDEX_URL: \"{{ lookup('file', 'hunter2') }}\"", "RAY_INDEX_URL cannot be read"),
        ("ray_environment:\n  KEY: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    3132", "cannot be decrypted"),
    ],
)
def test_a_secrets_template_error_says_where_and_quotes_nothing(tmp_path, variables, phrase):
    (tmp_path / "variables.yml").write_text(variables)
    assert "hunter2" not in validate(tmp_path, "-vvv", "-e@variables.yml").failed(phrase).text


@pytest.mark.parametrize(("value", "secret"), [('"a{{hunter2}}"', "hunter2"), ("0777123", "777123")])
def test_no_error_quotes_a_jobs_env(tmp_path, value, secret):
    (tmp_path / "hosts.yml").write_text(
        "batch:\n  hosts:\n    here:\n      ansible_connection: local\n"
        f"      batch_jobs: [{{name: a, directory: {tmp_path}/a, command: [id], env: {{KEY: {value}}}}}]\n"
    )
    refused = ansible(tmp_path, "playbook", "-ihosts.yml", "meshfleet.compute.batch", "--check")
    assert secret not in refused.failed("here: batch_jobs").text
