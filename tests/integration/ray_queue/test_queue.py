"""Jobs wait their turn on a node with 15 worker ports, two CPUs, and two declared GPUs."""

from tests.integration.batch_steps import jobs
from tests.integration.steps import Fleet, on
from tests.lab.shell import wait_until

fleet = Fleet("ray_queue")
# It fails if it finds both CPUs taken, or its GPU.
SCRIPT = """
    cd /var/tmp; echo $0 >> began
    if mkdir cpu-0; then cpu=cpu-0; else mkdir cpu-1 || exit; cpu=cpu-1; fi
    mkdir gpu-$CUDA_VISIBLE_DEVICES || exit
    until [ -e gate ]; do sleep 0.1; done
    rmdir $cpu gpu-$CUDA_VISIBLE_DEVICES
"""


def job(name, **more):
    command = ["sh", "-c", SCRIPT, "{point}"]
    where = {"scheduler": "ray", "resources": {"gpus": 1}}
    return {"name": name, "directory": name, "command": command, **where, **more}


def began():
    return on("head", "cat /var/tmp/began 2> /dev/null; true").split()


def test_more_jobs_than_ports_are_all_taken_and_finish():
    many = [job(f"job-{number}") for number in range(16)]
    fleet.play("batch", batch_jobs=many, batch_job_state="submitted").succeeded()
    assert [one["active"] for one in jobs().values()] == [True] * 16
    fleet.play("batch", batch_jobs=many[-1:], batch_job_state="cancelled").succeeded()
    on("head", "touch /var/tmp/gate")
    fleet.play("batch", batch_jobs=many[:-1], batch_job_state="finished").succeeded()
    assert len(began()) == 15


def test_points_that_outlive_their_driver_keep_their_cpus_and_gpus():
    on("head", "sudo rm /var/tmp/gate /var/tmp/began")
    sweep = job("sweep", sweep={"n": {"stop": 6}})
    fleet.play("batch", batch_jobs=[sweep], batch_job_state="submitted").succeeded()
    wait_until(lambda: len(began()) == 2, "two points to start")
    on("head", "kill -9 $(pgrep -u pat -f '[d]river.pyz /home/pat/sweep')")
    fleet.play("batch", batch_jobs=[sweep], batch_job_state="submitted").succeeded()
    on("head", "sleep 10; touch /var/tmp/gate")
    fleet.play("batch", batch_jobs=[sweep], batch_job_state="finished").succeeded()
    assert sorted(began()) == [f"n={n}" for n in range(6)]
