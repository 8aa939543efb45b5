---
bugfixes:
  - all roles - after a playbook was killed, the next run could wipe a build of llama.cpp that was still under way, and
    the ledger could lose entries. Every change to a host now waits for the one before. If a run says that a path of ours
    ``exists, and meshfleet did not make it``, delete that path and run it again.
