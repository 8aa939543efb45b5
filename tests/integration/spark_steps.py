"""What the RoCE scenarios do on the virtual Sparks."""

import json
import subprocess

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._roce.contract import (
    Desired,
    MeshPlan,
    PlannedPort,
    Setup,
)
from tests.integration.steps import attempt, on, plain_environment, saved_report, try_on
from tests.lab.layout import REPOSITORY, SPARK_PORTS, SPARKS
from tests.lab.machines import ssh_command
from tests.lab.shell import wait_until

DEVICES = {port.netdev: port.rdma_device for port in SPARK_PORTS}
FOREIGN_RULE = "dev enp1s0f0np0 ingress protocol ip pref 7 flower dst_ip 192.0.2.9 action drop"
LEFTOVERS = (
    "find /etc /opt /usr/local /var/lib /run -path /run/log -prune "
    "-o -path '*meshfleet*' -print 2>/dev/null; "
    "systemctl list-units --all --no-legend 'meshfleet*'; "
    f"for dev in {' '.join(DEVICES)}; do "
    "tc qdisc show dev $dev | grep clsact; ip -4 -brief address show $dev; ip route show dev $dev; "
    "ip -oneline link show $dev | grep -o 'mtu 9000'; grep -H '[1-9]' /proc/sys/net/ipv4/conf/$dev/arp_*e; "
    "ls /run/*/*/*netplan-$dev* 2>/dev/null; done; true"
)


def leftovers(host):
    """Nothing, on a host that was never touched."""
    return on(host, "sudo sh", LEFTOVERS.encode())


def stored_plan(host):
    return json.loads(on(host, "cat /var/lib/meshfleet/roce/plan.json"))


def environment(host):
    lines = on(host, "env -i sh -c '. /etc/meshfleet/roce.sh; env'").splitlines()
    return dict(line.split("=", 1) for line in lines if not line.startswith("PWD="))


def forwarding(host):
    """The routes and rules that the kernel holds, without their counters."""
    script = f"ip route; for dev in {' '.join(DEVICES)}; do for hook in ingress egress; do "
    script += "tc filter show dev $dev $hook; done; tc qdisc show dev $dev; done | grep -v index"
    return sorted(on(host, "sudo sh", script.encode()).splitlines())


def wait_until_ready(*hosts):
    for host in hosts:
        ready = try_on(host, "sudo timeout 300 systemctl start meshfleet-roce-ready")
        assert ready.status == 0, on(host, "sudo journalctl -n 40 -u 'meshfleet*'")


def run_stage(host, stage, *, marker=None, **changed):
    """One stage, with these changes to the host's stored plan. Without a `marker`, ours is used."""
    plan = {key: value for key, value in stored_plan(host).items() if key != "version"} | changed
    plan["ports"] = {netdev: PlannedPort(**port) for netdev, port in plan["ports"].items()}
    source = (REPOSITORY / "roles/roce_mesh/files/marker.c").read_text()
    setup = Setup(ports={}, marker=marker, marker_source=source, nccl_library=None, undo_timeout=120)
    return call_stage(host, stage, Desired(setup, {}, MeshPlan(**plan), remote_users=[]))


def call_stage(host, stage, request):
    """The role's module on any lab host, without the role."""
    arguments = json.dumps({"stage": stage, "request": messages.dumps({"request": request})})
    module = ["--module-path=tests/integration/roce_faults/library", "--module-name=roce_stage"]
    variables = ["-eansible_pipelining=true", "-eansible_python_interpreter=/usr/bin/python3", "--timeout=60"]
    return attempt(
        ["ansible", f"--inventory={host},", host, "--become", *variables, *module, "--args", arguments],
        cwd=REPOSITORY,
        env=plain_environment(ANSIBLE_CALLBACK_RESULT_FORMAT="json"),
    )


def reply_to(host, stage, request):
    printed = call_stage(host, stage, request).succeeded().text
    answer = json.loads(printed[printed.index(" => {") + 4 : printed.rindex("}") + 1])
    return messages.loads(json.dumps(answer["reply"]))


def proven_paths():
    report = saved_report("verify", "roce_proof")
    assert all(item["gbps"] > 0 and item["latency_us"] > 0 for item in report["items"])
    return report["items"]


def pingpong_to_the_opposite_host(source, target):
    """RDMA over both relayed paths with the data checked, by another program than verify.yml uses."""
    ports, far_ports = stored_plan(source)["ports"], stored_plan(target)["ports"]
    routes = [route for route in json.loads(on(source, "ip -j route")) if route.get("dev") in ports]
    routes = [route for route in routes if "gateway" in route and route["dst"].startswith("10.222.")]
    assert len(routes) == 2
    for route in routes:
        far = next(port for port in far_ports.values() if port["ipv4"].startswith(f"{route['dst']}/"))
        ends = [
            f"timeout 60 ibv_rc_pingpong -c -e -n 20 -d {port['rdma_device']} -g {port['gid_index']}"
            for port in (far, ports[route["dev"]])
        ]
        with subprocess.Popen(ssh_command(target, ends[0]), stdout=subprocess.PIPE, text=True) as server:
            wait_until(lambda: ":18515" in on(target, "ss -Hltn"), "the pingpong server")
            said = on(source, f"{ends[1]} {SPARKS[target].address}") + server.communicate()[0]
        assert said.count("20 iters in") == 2, said
        assert "invalid data" not in said


def start_rdma_job(host, device):
    """A process that holds a queue pair, in namespaces of its own as a container's are."""
    job = f"unshare --pid --mount --fork --kill-child ibv_rc_pingpong -d {device} -g 0 -p 19000"
    on(host, f"sudo systemd-run --collect --unit=job -p KillSignal=SIGKILL {job}")
    wait_until(lambda: ":19000" in on(host, "ss -Hltn"), "the RDMA job")
