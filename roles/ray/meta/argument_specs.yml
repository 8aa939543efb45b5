---
argument_specs:
  main:
    short_description: Run a Ray head or worker, closed to all but the fleet
    description:
      - Apply it to the head and the workers in one play.
      - The other entry points take the same variables.
    author: The meshfleet developers
    examples: |
      - name: Run one cluster
        hosts: ray_head:ray_workers
        gather_facts: false
        roles:
          - role: meshfleet.compute.ray
    options:
      ray_state:
        description: With C(absent), the node is drained and removed, and the other nodes' firewalls close to it.
        type: str
        choices: [present, absent]
        default: present
      ray_head_group:
        description: The inventory group that holds the head.
        type: str
        default: ray_head
      ray_worker_group:
        description: The inventory group that holds the workers.
        type: str
        default: ray_workers
      ray_embedded:
        description: >-
          Run on loopback as the login user, without root or systemd. The default is true for a lone head
          on a local connection, outside the tailnet and without O(ray_node_address).
        type: bool
      ray_home:
        description: An embedded node's folder. The default is C(meshfleet_home), else C(~/.local/share/meshfleet).
        type: str

      ray_version:
        description: Ray's exact version, the same on every host.
        type: raw
        default: 2.61.0
      ray_python_version:
        description: >-
          Python's minor version, quoted, the same on every host.
          The default is 3.12, or for an embedded node the controller's.
        type: raw
      ray_python:
        description: An interpreter of that version on the host. By default uv finds or downloads one.
        type: str
      ray_index_url:
        description: A package index to use in place of the default one.
        type: str
        no_log: true
      ray_wheelhouse:
        description: >-
          A folder on the host, or a URL, with wheels for uv, Ray and O(ray_pip_packages).
          No index is then asked, except O(ray_pip_index_url).
        type: str
        no_log: true
      ray_wheelhouse_only:
        description: With C(false), a C(runtime_env) gets packages from the index as well as from O(ray_wheelhouse).
        type: bool
        default: true
      ray_pip_packages:
        description: Further requirements for this host.
        type: list
        elements: str
        default: []
      ray_pip_index_url:
        description: An index that is searched first for O(ray_pip_packages), and also for a C(runtime_env).
        type: str
        no_log: true
      ray_install_environment:
        description: >-
          Environment variables for uv and pip, such as a proxy or C(UV_PYTHON_INSTALL_MIRROR).
          They also apply when Ray installs a C(runtime_env).
        type: dict
        default: {}
        no_log: true

      ray_use_tailnet:
        description: Use the tailnet address. The default is true for hosts in the group C(tailnet).
        type: bool
      ray_node_address:
        description: >-
          One of the host's IPv4 addresses, or its network or interface. Without a tailnet, the default is
          the private address on the interface of the default route.
        type: str
      ray_port:
        description: The head's port.
        type: int
        default: 6379
      ray_dashboard_port:
        description: The port of the dashboard and the Jobs API.
        type: int
        default: 8265
      ray_port_base:
        description: The first port of the range that holds all the others.
        type: int
        default: 20400
      ray_max_actors:
        description: Ports for actors and drivers, besides four per CPU for tasks.
        type: int
        default: 64
      ray_users:
        description: Accounts besides the login user that may use the cluster from this host.
        type: list
        elements: str
        default: []

      ray_num_cpus:
        description: CPUs to offer. The default is all.
        type: int
      ray_num_gpus:
        description: GPUs to offer. The default is all of one kind, discrete before integrated.
        type: int
      ray_memory:
        description: >-
          Memory for tasks, such as C(8GiB). The default is what the object store leaves,
          less 1.5 GiB on the head and 0.75 GiB on a worker, and less the host's part of a model.
        type: raw
      ray_object_store_memory:
        description: >-
          The object store's size. The default is 30% of memory, or 10% where the GPU shares it,
          and at most 80% of C(/dev/shm).
        type: raw
      ray_labels:
        description: Labels besides C(meshfleet/host) and C(meshfleet/accelerator).
        type: dict
        default: {}
      ray_resources:
        description: Custom resources and their amounts.
        type: dict
        default: {}
      ray_environment:
        description: Environment variables for the node and the launcher. They may hold secrets.
        type: dict
        default: {}
        no_log: true

      ray_log_limit:
        description: The most that Ray's ended sessions and closed logs may take on a host. The oldest go first.
        type: raw
        default: 1GiB

      ray_rotate_token:
        description: Give the cluster a new token, which restarts every node. Pass it with C(-e), for one run.
        type: bool
        default: false
      ray_start_timeout:
        description: Seconds that nodes get to join, before a change is rolled back.
        type: int
        default: 180
      ray_idle_timeout:
        description: Seconds that a restart or removal waits for running work before it fails.
        type: int
        default: 300
      ray_interrupt_work:
        description: Restart or remove nodes at once, ending any work on the cluster.
        type: bool
        default: false
      ray_verify_timeout:
        description: Seconds that nodes get to do the work of C(verify).
        type: int
        default: 120

  validate:
    short_description: Check the variables and groups, and touch no host
  apply:
    short_description: After validate, converge the cluster
  resize:
    short_description: After apply and the other roles, converge again if they have changed a host's budget
  status:
    short_description: Register the cluster's nodes as ray_report
  verify:
    short_description: Run work on every node, and register the outcome as ray_report
