---
ancestor: null
releases:
  0.1.0:
    changes:
      breaking_changes:
        - A new Ray or Python version, head port or head address is refused while
          a member is asleep or outside the limit. Wake it, or list it with ``ray_state``
          set to ``absent``.
        - A number or truth value in a text variable is refused, as are numbers such
          as ``1:30`` and ``010``. Quote the first, and write the second in plain
          digits.
        - On a fleet that an earlier commit set up, the first ``site.yml`` restarts
          each Ray node to start its watchdog. It waits for running work, so run it
          while the cluster is idle.
        - The Ray role's steps ``ray_install``, ``ray_check_paths`` and ``port_probe``
          are now stages of ``ray_node``. Apply the role in their place.
      bugfixes:
        - '``site.yml --tags`` with a tag other than ``ray`` no longer fails on the
          Ray hosts.'
      major_changes:
        - A worker that is marked absent is drained, and a change that does not come
          up is rolled back.
        - Ray nodes heal without Ansible, and keep their old logs within ``ray_log_limit``.
        - The inventory plugin ``tailscale`` lists a tailnet's machines, in groups
          by their tags.
        - The role ``llm`` splits one GGUF model over the hosts of the group ``llm``
          with llama.cpp, behind one OpenAI-compatible endpoint. With it comes the
          filter ``layer_plan``. It needs the Python library ``gguf`` on the controller.
        - 'The role ``roce_mesh`` turns the hosts of the group ``roce_ring`` into
          a RoCE fabric: a pair, a ring of three or four, or a switch. With it come
          the module ``cx7_facts``, the filters ``ring_order`` and ``mesh_plan``,
          and the playbook ``mesh_plan``. Assigning addresses needs the Python library
          ``netaddr`` on the controller.'
        - The role and playbook ``batch`` stage sweeps, sized MPI jobs, and TOAST
          and ringdown_pipe configs on the hosts of the group ``batch``, run them
          locally, on Ray, Slurm or disBatch, and resume them. With them come the
          filters ``job_size`` and ``start_times``. TOML files need the Python library
          ``tomlkit`` on the controller.
        - '``ray_rotate_token`` replaces the cluster''s token.'
        - '``status.yml`` also shows hardware and tailnet paths, puts problems first,
          and writes an HTML page.'
      minor_changes:
        - '``make up`` ends with a small sweep, in ``meshfleet-output/example``.'
      release_summary: 'From one inventory: a private Ray cluster over Tailscale,
        a RoCE fabric, batch jobs and a model split over hosts.'
      security_fixes:
        - The firewall's table is restored at once when anything flushes the host's
          rule set.
    fragments:
      - batch.yml
      - fleet.yml
      - llm.yml
      - roce.yml
      - tags.yml
    release_date: '2026-12-31'
