"""A fresh clone, an ordinary user, and after `make setup` no network."""

import shlex

import pytest

from tests.integration.project_steps import JOBS, check_example
from tests.integration.ray_steps import end_keeper, run_twenty_actors, start_keeper, wait_until_whole
from tests.integration.steps import ANSIBLES_OUTPUT, CLONE, on, set_up_clone, try_on
from tests.lab.layout import CACHE
from tests.lab.shell import wait_until

HOME = "/home/pat/.local/share/meshfleet"
# Far longer than Ray's sockets allow, with characters that a shell would act on.
ODD_HOME = "/home/pat/" + "a-long-folder-name/" * 4 + "pat's $fleet"
# Only loopback, and no way to become root.
OFFLINE = (
    "sudo ip netns exec offline setpriv --reuid=pat --regid=pat --clear-groups --no-new-privs --reset-env"
)
LAUNCHER = f"{OFFLINE} {HOME}/bin/meshfleet-run"


def offline(command):
    return try_on("head", f"cd '{CLONE}'; {OFFLINE} env LC_ALL=C.UTF-8 {command}")


def playbook(name, *options):
    return offline(shlex.join([ANSIBLES_OUTPUT, ".venv/bin/ansible-playbook", name, *options]))


def ray_processes():
    return on("head", "pgrep -fl '[r]aylet|[g]cs_server|[r]ay::|[n]ode.pyz|[s]ite-packages/ray'; true")


def test_make_up_ends_with_the_status():
    set_up_clone("head")
    on("head", "sudo ip netns add offline; sudo ip -n offline link set lo up")
    playbook("site.yml", "--check", "--diff").succeeded()
    offline(".venv/bin/ansible-playbook site.yml --check").succeeded().says(
        "would change: ray: Install Ray [localhost]", "site.yml: would change localhost"
    )
    playbook("site.yml", "--tags=tailscale").succeeded()
    try_on("head", f"ls {HOME}").failed()
    first = offline("make up").succeeded()
    first.says("localhost alive 127.0.0.1", f"{HOME}/bin/meshfleet-run", "example ray finished")
    changes = [line for line in first.text.splitlines() if line.startswith(("changed:", "would change:"))]
    assert changes[:2] == [
        "changed: ray: Install Ray [localhost]",
        "changed: ray: Start the head [localhost]",
    ]
    assert "TASK [" not in first.text


def test_everything_listens_on_loopback():
    listeners = [line.split()[3] for line in offline("ss -Hltn").succeeded().text.splitlines()]
    assert len(listeners) > 5
    assert all("127.0.0.1" in listener for listener in listeners)


def test_it_works_and_a_second_run_changes_nothing():
    run_twenty_actors("head", LAUNCHER)
    playbook("playbooks/verify.yml").succeeded().says("localhost alive 8")
    assert not offline(f"{ANSIBLES_OUTPUT} make up").succeeded().changed


def test_tasks_get_a_plain_shared_folder():
    script = "import os, ray; print(ray.get(ray.remote(lambda: os.environ['MESHFLEET_SHARED']).remote()))"
    folder = on("head", f"{LAUNCHER} python - 2>/dev/null", script.encode())
    assert folder == on("head", f"ls -d {HOME}/shared")


def test_a_converged_run_is_short():
    site = offline(".venv/bin/ansible-playbook site.yml").succeeded()
    assert len(site.says("localhost alive", "site.yml: nothing changed").text.splitlines()) <= 15, site.text
    again = offline("make up").succeeded().says("example ray finished", "batch.yml: nothing changed")
    assert len(again.text.splitlines()) <= 25, again.text


@pytest.mark.parametrize("scheduler", ["ray", "local"])
def test_the_example_project_runs_as_prepare_sweep_and_summary(scheduler, tmp_path):
    on("head", f"rm -rf '{CLONE}/meshfleet-output/batch'")
    played = playbook("playbooks/batch.yml", JOBS, f"-escheduler={scheduler}").succeeded()
    fetched = f"'{CLONE}'/meshfleet-output/batch/localhost"
    played.says("Best of train", check_example(lambda path: on("head", f"cat {fetched}/{path}"), tmp_path))


def test_a_job_gets_the_packages_of_its_runtime_env():
    # With no network, the index has to be a folder.
    (wheel,) = (CACHE / "pip/extra/tabulate").iterdir()
    on("head", f"mkdir -p index/tabulate; cat > index/tabulate/{wheel.name}", wheel.read_bytes())
    on("head", f"echo '<a href=\"{wheel.name}\">{wheel.name}</a>' > index/tabulate/index.html")
    playbook("site.yml", "-e", "ray_index_url=file:///home/pat/index").succeeded()
    submit = f"""{HOME}/bin/meshfleet-run ray job submit --runtime-env-json '{{"uv": ["tabulate"]}}'"""
    offline(f"{submit} -- python -c 'import tabulate'").succeeded()
    playbook("site.yml").succeeded()


def test_a_second_fleet_is_refused_the_firsts_ports():
    refused = playbook("site.yml", "-e", "meshfleet_home=/home/pat/second")
    assert not refused.failed("localhost: Another program listens on port 6379, 8265").changed


def test_work_is_safe_from_a_rename_and_from_new_software():
    start_keeper("head", LAUNCHER)
    on("head", "printf '[ray_head]\\nrenamed ansible_connection=local\\n' > renamed.ini")
    on("head", f"cp -r '{CLONE}/inventories/local/group_vars' .")
    refused = playbook("site.yml", "-i", "../renamed.ini", "-e", "ray_idle_timeout=2")
    assert not refused.failed("actor keeper").changed
    playbook("site.yml", "-e", "ray_python=/usr/bin/python3 ray_idle_timeout=2").failed("actor keeper")
    end_keeper(LAUNCHER)


def test_the_node_comes_back_when_its_raylet_ends():
    raylet = on("head", "pgrep -x raylet")
    on("head", f"kill {raylet}")
    wait_until(lambda: try_on("head", "pgrep -x raylet").text.strip() not in ("", raylet), "a new raylet")
    wait_until_whole(["localhost"], launcher=LAUNCHER)
    assert len(on("head", "pgrep -x gcs_server").split()) == 1


def test_make_down_leaves_nothing():
    offline("make down").succeeded()
    assert ray_processes() == ""
    assert on("head", f"ls -d {HOME} /tmp/meshfleet-* 2>/dev/null; true") == ""


def test_any_home_will_do_and_the_users_files_in_it_stay():
    folder, option = shlex.quote(ODD_HOME), f'{{"meshfleet_home": "{ODD_HOME}"}}'
    on("head", f"mkdir -p {folder}/ray; echo mine > {folder}/ray/notes")
    playbook("site.yml", "-e", option).failed("meshfleet did not make it")
    on("head", f"cd {folder}; mv ray mine")

    started = playbook("site.yml", "-vvv", "--diff", "-e", option).succeeded()
    assert on("head", f"cat {folder}/ray/token") not in started.text
    playbook("playbooks/verify.yml", "-e", option).succeeded()
    playbook("playbooks/teardown.yml", "-e", option).succeeded()
    assert on("head", f"cd {folder}; find . -mindepth 1").split() == ["./mine", "./mine/notes"]
    assert ray_processes() == ""
