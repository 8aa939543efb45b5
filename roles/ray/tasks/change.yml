---
# Not run_once, which ends the play if the head is asleep, whatever ignore_unreachable says.
- name: Look at a head that is outside the limit
  meshfleet.compute._ray:
    stage: observe_head
  delegate_to: "{{ __ray.head }}"
  ignore_unreachable: true

- name: Plan the cluster
  meshfleet.compute._ray:
    step: plan_cluster
  run_once: true

- name: Try the paths, and compare each host with its plan
  meshfleet.compute._ray:
    stage: preview

- name: Decide what to do
  meshfleet.compute._ray:
    step: review
  run_once: true
  register: __ray_plan

- name: Keep a drained node from joining again
  meshfleet.compute._ray:
    stage: drain

- name: Wait
  ansible.builtin.import_tasks: await_idle.yml

- name: Remove the node
  meshfleet.compute._ray:
    stage: remove

- name: Install Ray
  meshfleet.compute._ray:
    stage: install

- name: Start the nodes
  ansible.builtin.include_tasks: start.yml
  when: __ray_plan.starts_nodes
