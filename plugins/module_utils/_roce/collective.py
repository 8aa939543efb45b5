"""This host's rank of an all-reduce. It runs as the login user, whose torch it is."""

from __future__ import annotations

import base64
import re

from .._host import accounts
from .._host.host import Host, wait_for
from . import layout
from .contract import Rank, Reduced, Torch

UNIT = "meshfleet-roce-all-reduce"
LOG = f"{layout.RUNTIME}/all-reduce.log"
# A first import from a cold disk is slow.
IMPORT_SECONDS = 120
CHECK = """\
import sys, torch, torch.distributed
if not torch.distributed.is_backend_available(sys.argv[1]):
    sys.exit("its torch lacks " + sys.argv[1])
if sys.argv[1] == "nccl" and not torch.cuda.is_available():
    sys.exit("its torch finds no GPU")
"""


def why_unusable(host: Host, torch: Torch) -> str | None:
    command = [*_as_a_unit(IMPORT_SECONDS), "--pipe", torch.python, "-", torch.backend]
    done = host.run(command, stdin=CHECK, timeout=IMPORT_SECONDS + 10)
    return None if done.ok else done.complaint.splitlines()[-1]


def start(host: Host, rank: Rank) -> None:
    """torch's ports have no authentication, so they admit only the ranks."""
    _clear(host)
    layout.make_runtime_folder(host)
    properties = {
        "StandardInputData": base64.b64encode(rank.source.encode()).decode(),
        "StandardOutput": f"file:{LOG}",
        "LimitMEMLOCK": "infinity",
        "IPAddressDeny": "any",
        "IPAddressAllow": " ".join(["127.0.0.0/8", "::1", *rank.admit]),
    }
    host.must(
        [
            *_as_a_unit(IMPORT_SECONDS + rank.timeout),
            f"--unit={UNIT}",
            *(f"--property={name}={value}" for name, value in properties.items()),
            *(f"--setenv={name}={value}" for name, value in rank.environment.items()),
            *(rank.torch.python, "-", rank.torch.backend, str(rank.timeout)),
        ],
        doing="start the all-reduce",
        remedy="Read the host's log: journalctl -b",
    )


def wait(host: Host, rank: Rank) -> Reduced:
    def has_ended() -> bool:
        return not host.run(["systemctl", "is-active", UNIT]).ok

    wait_for(has_ended, IMPORT_SECONDS + rank.timeout, interval=1)
    output = host.read(LOG)
    _clear(host)
    return parse(output)


def parse(output: str) -> Reduced:
    if figure := re.search(r"^bus bandwidth: ([\d.]+) Gb/s$", output, re.MULTILINE):
        return Reduced(gbps=float(figure[1]))
    # NCCL's first warning has the cause, and torch's exception only its effect.
    causes = re.findall(r"NCCL WARN .*", output) or re.findall(
        r"^all-reduce failed: (.*)", output, re.MULTILINE
    )
    return Reduced(error=(causes or output.splitlines()[-1:] or ["no answer"])[0][:300])


def _as_a_unit(seconds: int) -> list[str]:
    # Where the GPU shares the host's memory, the kernel must end this before it ends a model.
    limits = [f"--property=RuntimeMaxSec={seconds}", "--property=OOMScoreAdjust=1000"]
    return ["systemd-run", "--quiet", "--collect", f"--uid={accounts.login_user()}", *limits]


def _clear(host: Host) -> None:
    host.run(["systemctl", "stop", UNIT])
    host.path(LOG).unlink(missing_ok=True)
