---
minor_changes:
  - roce_mesh - a new version of ``meshfleet-roce.service`` that does not start is rolled back.
  - roce_mesh - a converged fabric takes two module calls on each host, in place of three.
  - roce_mesh - a badly described port, and hosts that disagree on a fabric's setting, are refused before any host is touched.
  - roce_mesh - in check mode, ``verify.yml`` reports the fabric's status.
