---
major_changes:
  - >-
    The role ``roce_mesh`` turns the hosts of the group ``roce_ring`` into a RoCE fabric: a pair, a ring of three or
    four, or a switch. With it come the module ``cx7_facts``, the filters ``ring_order`` and ``mesh_plan``, and the
    playbook ``mesh_plan``. Assigning addresses needs the Python library ``netaddr`` on the controller.
