"""Users' own Ray programs, behind a proxy, on a cluster that the last release set up."""

import base64
import functools
import json
import re
from http.server import SimpleHTTPRequestHandler

import pytest

from tests.integration.install_steps import Installed
from tests.integration.ray_steps import TOKEN, end_keeper, ray_pid
from tests.integration.steps import Fleet, host_variables, on, put, tailnet_address, try_on
from tests.lab.layout import CACHE, GATEWAY, MIRROR_URL, OLDER_RAY
from tests.lab.shell import run
from tests.servers import recording_proxy, serving

fleet = Fleet("ray_workloads")
HOSTS, PASSWORD = ["head", "server"], "index-password"
SUBMIT = "meshfleet-run ray job submit"
PACKAGES = "ls -d /opt/meshfleet/ray/environments/*/lib/*/site-packages/*.dist-info"
# Runs a task for each host and runtime_env. It prints the task's environment, or why there was none.
WITH_PACKAGES = """
import json, os, sys, ray
def look():
    import resolvelib, tabulate
    return dict(os.environ)
def outcome(task):
    try:
        return ray.get(task)
    except ray.exceptions.RuntimeEnvSetupError as error:
        return str(error)
ray.init(log_to_driver=False)
options = [dict(label_selector={"meshfleet/host": h}, runtime_env=env) for h, env in json.load(sys.stdin)]
print(json.dumps([*map(outcome, [ray.remote(num_cpus=0, **one)(look).remote() for one in options])]))
"""


class PrivateIndex(SimpleHTTPRequestHandler):
    def do_GET(self):
        # Whatever installs is running now, and the lab sees its hosts' processes.
        self.server.process_lists.append(run("ps", "-eww", "-o", "args"))
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"pat:{PASSWORD}".encode()).decode():
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module", autouse=True)
def index():
    with serving(GATEWAY, functools.partial(PrivateIndex, directory=CACHE / "pip"), 8080) as server:
        server.process_lists = []
        yield server


@pytest.fixture(scope="module", autouse=True)
def proxy():
    with recording_proxy(GATEWAY, 3128) as server:
        yield server


def with_packages(*requests):
    put("head", "/tmp/with_packages.py", WITH_PACKAGES)
    said = on("head", "meshfleet-run /tmp/with_packages.py 2>/dev/null", json.dumps(requests).encode())
    return json.loads(said.splitlines()[-1])


def test_the_last_release_sent_the_token_to_the_proxy(proxy, tmp_path):
    archive = tmp_path / "wheels.tar"
    left_out = ("--exclude=jinja2-*", f"--exclude=ray-{OLDER_RAY}-*")
    run("tar", "-cf", archive, *left_out, "-C", CACHE / "pip/wheels", ".", "-C", "../extra/tabulate", ".")
    on("server", "chmod 700 .; mkdir wheels; tar -x -C wheels", archive.read_bytes())
    Installed(tmp_path).install_last_release().play("ray_workloads", "site").succeeded()
    try_on("server", f"{SUBMIT} -- true").failed()
    assert on("head", f"cat {TOKEN}") in "".join(proxy.requests)


def test_the_upgrade_adds_pip_and_changes_no_other_package(proxy):
    for host in HOSTS:
        # For Ansible's modules, and every shell.
        put(host, "/etc/environment", f"http_proxy={proxy.url}\nALL_PROXY={proxy.url}\nNO_PROXY=mirror.lab\n")
    before = {host: set(on(host, PACKAGES).split()) for host in HOSTS}
    assert fleet.play("site", "--check").succeeded().changed == set(HOSTS)
    assert PASSWORD not in fleet.play("site", "-vvv", "--diff").succeeded().text
    for host in HOSTS:
        (difference,) = before[host] ^ set(on(host, PACKAGES).split())
        assert "/pip-" in difference
    proxy.requests.clear()
    second = fleet.play("site", "-vvv").succeeded()
    assert not second.changed
    for host in HOSTS:
        # Two modules, and the search for an interpreter.
        assert len(re.findall(rf"^<{host}> SSH: EXEC ", second.text, re.MULTILINE)) == 3


def test_only_traffic_that_leaves_the_fleet_goes_to_the_proxy(proxy):
    job = """
import grpc, ray, requests
from ray.util.state import list_nodes
ray.init()
for node in ray.nodes():
    channel = grpc.insecure_channel(f"{node['NodeManagerAddress']}:{node['NodeManagerPort']}")
    grpc.channel_ready_future(channel).result(30)
statuses = [requests.get(f"http://{name}.lab/").status_code for name in ("mirror", "control")]
print(len(list_nodes()), "nodes", statuses)
"""
    on("server", "mkdir job; cat > job/job.py", job.encode())
    variables = {"no_proxy": "mirror.lab", "NO_PROXY": "", "no_grpc_proxy": "", "grpc_proxy": proxy.url}
    options = f"--working-dir job --runtime-env-json '{json.dumps({'env_vars': variables})}'"
    try_on("server", f"{SUBMIT} {options} -- python job.py").succeeded().says("2 nodes [200, 502]")
    on("server", f"HTTP_PROXY={proxy.url} all_proxy={proxy.url} meshfleet-run ray list nodes")
    on("server", f"meshfleet-run ray job list --address http://{tailnet_address('head')}:8265")
    on("head", "meshfleet-run ray health-check; meshfleet-run ray memory")
    fleet.play("verify", "--tags=ray").succeeded()
    assert [request.split()[:2] for request in proxy.requests] == [["GET", "http://control.lab/"]]


def test_pip_and_uv_install_from_the_indexes_and_from_a_wheelhouse_in_a_closed_home():
    wanted = ["resolvelib", "tabulate"]
    for environment in with_packages(*[(host, {tool: wanted}) for host in HOSTS for tool in ("pip", "uv")]):
        assert isinstance(environment, dict), environment
        assert PASSWORD not in str(environment)


def test_a_wheelhouse_stands_alone_unless_the_job_names_an_index():
    own_index = [f"--index-url {MIRROR_URL}/pip/simple", "jinja2", "resolvelib", "tabulate"]
    refused, installed = with_packages(("server", {"pip": ["jinja2"]}), ("server", {"uv": own_index}))
    assert "No matching distribution found for jinja2" in refused
    assert isinstance(installed, dict), installed


def test_the_password_is_in_no_error_process_list_log_or_open_file(index):
    build = '[build-system]\nrequires = ["tabulate"]\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    put("head", "/srv/source/pyproject.toml", build)
    put(
        "head",
        "/srv/source/backend.py",
        "import tabulate\nraise SystemExit('built with ' + tabulate.__name__)",
    )
    (error,) = with_packages(("head", {"pip": ["/srv/source"]}))
    assert "built with tabulate" in error
    assert PASSWORD not in error
    assert any("-m pip install" in processes for processes in index.process_lists)
    assert not any(PASSWORD in processes for processes in index.process_lists)
    # On standard input, since sudo logs its command.
    search = "sudo grep -rlF --file=- /etc /opt/meshfleet /var/lib/meshfleet /var/log"
    holders = on("head", search, PASSWORD.encode()).split()
    assert holders == ["/opt/meshfleet/ray/sources/variables.json"]
    try_on("head", f"cat {holders[0]}").failed("Permission denied")


def test_package_sources_change_without_a_restart():
    before = [ray_pid(host) for host in HOSTS]
    on("server", "rm wheels/tabulate-*")
    moved = host_variables("head", ray_index_url=f"{MIRROR_URL}/pip/simple")
    assert fleet.play("site", more=moved).succeeded().changed == set(HOSTS)
    assert "tabulate" not in on("server", "sudo ls /opt/meshfleet/ray/sources/wheelhouse")
    assert [ray_pid(host) for host in HOSTS] == before


def test_what_ray_data_leaves_behind_is_not_work_and_a_users_actor_is():
    script = """
import ray
from ray.util.state import list_actors
ray.init(namespace="lab")
assert ray.data.range(100).map(lambda row: {"id": 2 * row["id"]}).sum("id") == 9900
print(*(actor.class_name for actor in list_actors() if actor.state == "ALIVE"))
class _StatsActor:
    def ready(self): return True
ray.get(ray.remote(_StatsActor).options(name="keeper", lifetime="detached").remote().ready.remote())
"""
    try_on("head", "meshfleet-run python -", script.encode()).succeeded().says(
        "_StatsActor", "AutoscalingCoordinator"
    )
    before, change = ray_pid("head"), {"ray_max_actors": 32, "ray_idle_timeout": 10}
    fleet.play("site", **change).failed("This is still running: actor keeper (_StatsActor). ")
    end_keeper()
    fleet.play("site", **change).succeeded()
    assert ray_pid("head") != before


def test_teardown_takes_the_password_and_the_copied_wheels():
    fleet.play("teardown", "--tags=ray").succeeded()
    for host in HOSTS:
        try_on(host, "ls /opt/meshfleet/ray").failed("No such file")
    assert "ray-" in on("server", "ls wheels")
