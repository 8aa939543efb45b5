---
argument_specs:
  main:
    short_description: Give the Ray hosts one shared folder, over NFS
    description:
      - Apply it to the server and its clients in one play, after the role C(ray). Then apply that role again,
        which gives tasks the variable C(MESHFLEET_SHARED).
      - The other entry points take the same variables.
    author: The meshfleet developers
    examples: |
      - name: Share one folder
        hosts: storage:ray_head:ray_workers
        gather_facts: false
        roles:
          - role: meshfleet.compute.storage
    options:
      storage_state:
        description: >-
          With C(absent), the host loses the share, and the files stay on the server.
          A client follows its C(ray_state) by default.
        type: str
        choices: [present, absent]
      storage_group:
        description: The inventory group that holds the server.
        type: str
        default: storage
      storage_client_groups:
        description: The inventory groups whose hosts get the share.
        type: list
        elements: str
        default: [ray_head, ray_workers]
      storage_path:
        description: >-
          Where every host finds the shared folder. The server keeps the files beside it, in C(PATH.data/files).
        type: str
        default: /fleet
      storage_source:
        description: >-
          A folder of yours on the server, to serve instead. Its owner and modes stay, and all who use
          the share act as that owner.
        type: str
      storage_existing:
        description: You have mounted a share at C(storage_path) on every host. It is checked, and nothing is served.
        type: bool
        default: false
      storage_users:
        description: >-
          Accounts that may use the share, besides the login user and Ray's. The default is C(ray_users).
        type: list
        elements: str
      storage_address:
        description: >-
          An address, network or interface to use in place of the fabric and the tailnet. Set it for the
          client and the server. NFS encrypts nothing and trusts addresses, so name only a network that you trust.
        type: str
      storage_idle_timeout:
        description: Seconds that an unmount waits for running work before it fails.
        type: int
        default: 300
      storage_interrupt_work:
        description: Unmount at once, and remove the server even if a client is asleep.
        type: bool
        default: false

  validate:
    short_description: Check the variables and groups, and touch no host
  apply:
    short_description: After validate, converge the share
  status:
    short_description: Register each host's view of the share as storage_report
  verify:
    short_description: Have the accounts change each other's files, and register the outcome as storage_report
