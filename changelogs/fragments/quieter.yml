---
minor_changes:
  - batch - points that fail with the same exit code and last lines are reported as one problem.
  - In a new clone, Ansible's commands no longer start with a warning about DSA keys.
