---
ray_head:
  hosts:
    laptop:
      # As many inventories have it, so that every task meets sudo-rs.
      ansible_become: true
      ray_object_store_memory: 100MiB
      ray_environment:
        HIP_VISIBLE_DEVICES: "2,3"
        PYTHONPATH: /srv/frameworks
