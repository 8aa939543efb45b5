"""A fleet's whole life under each end of the supported ansible-core releases."""

import pytest

from tests.integration.install_steps import Installed, build_tarball
from tests.integration.ray_steps import HOSTS
from tests.integration.steps import leftovers
from tests.lab.layout import ANSIBLES, CACHE, REPOSITORY


@pytest.fixture(scope="module", params=ANSIBLES)
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controller")
    return Installed(folder, CACHE / request.param / "env/bin").install(build_tarball(folder))


def test_the_fleet_comes_up_works_and_goes(installed):
    first = installed.play("ray", "site").succeeded()
    assert "DEPRECATION" not in first.text
    assert not installed.play("ray", "site").succeeded().changed
    installed.play("ray", "verify").succeeded()
    installed.play("ray", "status").succeeded().says("Paths: 3 direct")
    top = installed.meshfleet(f"-i{REPOSITORY}/extensions/molecule/ray/inventory", "top").succeeded()
    assert "Remedy" not in top.says(*(f"{host} up" for host in HOSTS)).text
    installed.play("ray", "teardown").succeeded()
    assert [leftovers(host) for host in HOSTS] == [[]] * 3


def test_a_sweep_runs_and_a_trap_of_yaml_is_seen(installed):
    (installed.folder / "local.yml").write_text("batch: {hosts: {localhost: {ansible_connection: local}}}")
    job = "batch_jobs: [{name: j, directory: j, command: [echo, '{v}'], state: finished, sweep: {v: [%s]}}]"
    (installed.folder / "job.yml").write_text(job % "3.10")
    installed.play_locally("batch", "-e@job.yml").failed("3.10", "Quote it")
    (installed.folder / "job.yml").write_text(job % "'3.10'")
    installed.play_locally("batch", "-e@job.yml").succeeded()
    assert (installed.folder / "j/v=3.10/run.log").read_text() == "3.10\n"


def test_the_inventory_plugin_fails_loudly(installed):
    (installed.folder / "tailscale.yml").write_text(
        "{plugin: meshfleet.compute.tailscale, source: headscale}"
    )
    installed.run("ansible-inventory", "-itailscale.yml", "--list").failed("The key is missing")
