"""What the scenarios with a Ray cluster share."""

from tests.integration.steps import on, try_on
from tests.lab.layout import REPOSITORY
from tests.lab.shell import wait_until

HOSTS = ["head", "laptop", "server"]
TOKEN = "/var/lib/meshfleet/ray/token"
ON_EVERY_HOST = """
import sys, ray
ray.init(log_to_driver=False)
assert sorted(node["NodeName"] for node in ray.nodes() if node["Alive"]) == sorted(sys.argv[1:])
version = ray.remote(num_cpus=0)(lambda: ray.__version__)
print(*set(ray.get([version.options(label_selector={"meshfleet/host": h}).remote() for h in sys.argv[1:]])))
"""


def try_every_host(hosts=HOSTS, launcher="meshfleet-run", seconds=120):
    """Without Ansible: exactly these nodes are alive, and each runs a task. It prints their Ray version."""
    command = f"{launcher} timeout -s KILL {seconds} python - {' '.join(hosts)} 2>/dev/null"
    return try_on("head", command, ON_EVERY_HOST.encode())


def wait_until_whole(hosts=HOSTS, **options):
    wait_until(
        lambda: try_every_host(hosts, seconds=30, **options).status == 0, "the cluster to be whole", 120
    )


def end_keeper(launcher="meshfleet-run"):
    on("head", f"{launcher} python -", b"import ray; ray.kill(ray.get_actor('keeper', namespace='lab'))")


def ray_pid(host):
    return on(host, "systemctl show --value --property=MainPID meshfleet-ray")


def run_twenty_actors(host, launcher="meshfleet-run"):
    script = (REPOSITORY / "examples/actors.py").read_bytes()
    return (
        try_on(host, f"umask 077; cat > actors.py; {launcher} actors.py", script)
        .succeeded()
        .says("20 actors")
    )


def start_keeper(host, launcher="meshfleet-run", **options):
    """Leave an actor named keeper running on the cluster."""
    script = f"""
import ray
ray.init(namespace="lab")
class Keeper:
    def ready(self): return True
ray.get(ray.remote(Keeper).options(name="keeper", lifetime="detached", **{options}).remote().ready.remote())
"""
    on(host, f"{launcher} python -", script.encode())


def ray_listeners(host):
    uid = on(host, "id -u meshfleet-ray")
    lines = [line for line in on(host, "sudo ss -Hltne").splitlines() if f"uid:{uid} " in line]
    return {int(line.split()[3].rpartition(":")[2]) for line in lines}
