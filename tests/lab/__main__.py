"""The lab's command line. Run it as root from the repository: python -m tests.lab VERB.

build             download and compile what the lab needs
run COMMAND...    run a command in a new lab, which ends with it
shell             a shell in a new lab with every host booted

Inside a lab: create, reboot or destroy, followed by host names (default: all).
"""

import sys

from . import build, machines, sandbox
from .layout import MACHINES

WELCOME = "Lab hosts are up. Try: ansible-playbook -i extensions/molecule/ray/inventory site.yml"


def main(verb=None, *arguments):
    if verb == "build":
        return build.build_all()
    if verb == "run":
        return sandbox.launch(arguments)
    if verb == "shell":
        return sandbox.launch(["sh", "-ec", f"python -m tests.lab create; echo '{WELCOME}'; exec bash"])
    if verb == "init":
        return sandbox.init(arguments)
    if verb in ("create", "reboot", "destroy"):
        return getattr(machines, verb)(arguments or list(MACHINES))
    return __doc__


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
