# Documentation only: the action plugin of this name does the work, on the controller.

DOCUMENTATION = r"""
module: show_reports
short_description: Print reports as tables, and save them as JSON or HTML
description:
  - Saving is not a change to any host, so it is not reported as one, and check mode skips it.
extends_documentation_fragment:
  - meshfleet.compute.common
options:
  reports:
    description: Names of variables that hold results of M(meshfleet.compute.subject_report). Unset ones are
      skipped.
    type: list
    elements: str
    required: true
  save_as:
    description: A file name within C(meshfleet_output), by default C(meshfleet-output) in the current folder.
    type: str
  page:
    description: A file name in the same folder, for one self-contained HTML page.
    type: str
  fail_on_problems:
    description: Fail, after printing, if any report has a problem.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Print the table
  meshfleet.compute.show_reports:
    reports: [compute_report]
    save_as: facts.json
  run_once: true
"""
