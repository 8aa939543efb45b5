---
- name: Look for the models' files and images on the hosts, and in Hugging Face's cache
  meshfleet.compute._llm:
    stage: gather

- name: See which images have to travel
  meshfleet.compute._llm:
    step: plan_archives
  run_once: true

- name: Write those images to archives
  meshfleet.compute._llm:
    stage: pack_images

- name: Plan who gets what from whom
  meshfleet.compute._llm:
    step: plan_spreading
  run_once: true

- name: Check that the disks have room
  meshfleet.compute._llm:
    stage: check_room

- name: Send the files that are on the controller
  meshfleet.compute._llm:
    stage: send_files

- name: Start downloading and passing on
  meshfleet.compute._llm:
    stage: start_agent

- name: Wait until all has arrived
  meshfleet.compute._llm:
    stage: await_files

- name: See what has arrived
  meshfleet.compute._llm:
    step: end_spreading
  run_once: true

- name: Stop passing on, and record the checksums
  meshfleet.compute._llm:
    stage: record_files

- name: Fail if something did not arrive
  meshfleet.compute._llm:
    stage: fail
