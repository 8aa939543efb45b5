---
- name: Wait
  ansible.builtin.import_tasks: idle.yml
  vars:
    __ray_stopping: "{{ __ray_outdated }}"

- name: Restart the head
  ansible.builtin.import_tasks: node.yml
  vars:
    __ray_restart: always
  when: inventory_hostname == __ray_fleet.head and inventory_hostname in __ray_outdated

# A new head knows none of the old workers, which would take a minute to notice.
- name: Restart the workers
  ansible.builtin.import_tasks: node.yml
  vars:
    __ray_restart: always
  when:
    - __ray.state == 'present' and inventory_hostname != __ray_fleet.head
    - inventory_hostname in __ray_outdated or __ray_fleet.head in __ray_outdated

- name: Release the ports that are no longer used
  ansible.builtin.import_tasks: firewall.yml
  vars:
    __ray_ports: ports
