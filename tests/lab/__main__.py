"""The lab's command line. Run it as root from the repository: python -m tests.lab VERB.

build [PART...]   download and compile what the lab needs: tools, hosts, model (default: all)
build-serving     add vLLM and its weights, which the benchmarks and the drills need
build-drills      add all that the drills need
run COMMAND...    run a command in a new lab, which ends with it
shell             a shell in a new lab with every host booted

Inside a lab:
create, reboot, destroy [HOST...]    without names: head, laptop, server and outsider
cable [CABLE...]                     replace the Sparks' cables, each like spark1:0-spark2:1 (default: a ring)
"""

import sys

from . import build, cables, machines, sandbox, sparks
from .layout import ALL_SPARKS, MACHINES

WELCOME = "Lab hosts are up. Try: ansible-playbook -i extensions/molecule/ray/inventory site.yml"


def main(verb=None, *arguments):
    if verb == "build":
        return build.build_all(arguments)
    if verb == "build-serving":
        return build.build_for_serving()
    if verb == "build-drills":
        return build.build_for_drills()
    if verb == "run":
        return sandbox.launch(arguments)
    if verb == "shell":
        # ssh would swallow what is typed or piped in while the hosts boot.
        script = f"python -m tests.lab create </dev/null; echo '{WELCOME}'; exec bash"
        return sandbox.launch(["sh", "-ec", script])
    if verb == "init":
        return sandbox.init(arguments)
    if verb in ("create", "reboot", "destroy"):
        names = arguments or list(MACHINES)
        getattr(machines, verb)([name for name in names if name not in ALL_SPARKS])
        return getattr(sparks, verb)([name for name in names if name in ALL_SPARKS])
    if verb == "cable":
        return cables.lay(arguments or cables.SHUFFLED_RING)
    return __doc__


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
