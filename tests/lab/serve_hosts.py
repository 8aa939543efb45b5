"""Three Debian 13 hosts on which Docker and podman can run containers."""

from .layout import STATE, Machine

SERVE = {f"serve{n}": Machine(f"serve{n}", f"10.77.0.{70 + n}", "trixie") for n in range(1, 4)}
# On the host's overlay, Docker would copy every layer whole, and podman would fail.
STORES = ("docker", "containers")


def nspawn_options(name):
    """Also makes the folders that they name."""
    options = ["--system-call-filter=@keyring bpf", "--capability=CAP_IPC_LOCK"]
    for store in STORES:
        (STATE / name / store).mkdir(exist_ok=True)
        options.append(f"--bind={STATE / name / store}:/var/lib/{store}")
    return options
