---
argument_specs:
  main:
    short_description: Turn cabled RDMA ports into a RoCE fabric
    description:
      - Finds the cables, addresses and tunes the ports, and on a ring of four relays between opposite hosts.
    author: The meshfleet developers
    examples: |
      - name: Make a fabric of the cabled hosts
        hosts: roce_ring
        gather_facts: false
        roles:
          - role: meshfleet.compute.roce_mesh
    options:
      roce_mesh_state:
        description: With C(absent), remove what this role made.
        type: str
        choices: [present, absent]
        default: present
      roce_mesh_group:
        description: >-
          The group of the fabric's hosts, in rank order. In a ring the first is rank 0, and the others follow the cables.
        type: str
        default: roce_ring
      roce_mesh_network:
        description: Where links without addresses get their subnets.
        type: str
        default: 10.222.0.0/16
      roce_mesh_mtu:
        description: >-
          The MTU of the ports that the role configures. The default is 9000, or that of a link that was set up
          by hand. A port whose far end is configured by a file of yours always gets that end's.
        type: int
      roce_mesh_take_over:
        description: >-
          Whether to set aside the vendor's or your own network files for the cabled ports, until removal. One
          that also configures another interface is refused.
        type: bool
        default: false
      roce_mesh_environment:
        description: >-
          Variables to add to C(roce.env), or to override in it. An empty value takes one away. Every user of the
          host can read them.
        type: dict
        default: {}
      roce_mesh_relays:
        description: Whether a ring of four relays RDMA between opposite hosts. NCCL does not use relays.
        type: bool
        default: true
      roce_mesh_offload:
        description: Whether a ring of four relays in its cards. With C(false) the CPUs do, which is far slower.
        type: bool
        default: true
      roce_mesh_ports:
        description: >-
          RDMA Ethernet ports other than ConnectX, such as Soft-RoCE. Maps each interface to its physical
          C(port) and its C(function), the PCIe half, which is 0 unless given.
        type: dict
        default: {}
      roce_mesh_management_netdev:
        description: The interface over which all hosts reach each other. The default is the default route's.
        type: str
      roce_mesh_marker:
        description: The path on the host of your own marker, which takes the same arguments as ours.
        type: str
      roce_mesh_nccl_library:
        description: >-
          The path on the host of your NCCL library. If it has sparkring's patch, a ring gets that patch's settings.
        type: str
      roce_mesh_link_timeout:
        description: Seconds to wait for a link, after a port that was off is turned on to find its cable.
        type: int
        default: 30
      roce_mesh_undo_timeout:
        description: Seconds after which a host undoes a change of addresses, unless Ansible has reached it again.
        type: int
        default: 120
      roce_mesh_verify_port:
        description: The first TCP port for perftest's handshakes. A host uses up to 12.
        type: int
        default: 18600
      roce_mesh_verify_timeout:
        description: Seconds that one perftest run may take.
        type: int
        default: 20
      roce_mesh_verify_min_gbps:
        description: >-
          The least that a cable's half must carry, in both directions together. The default is 150 between
          idle ConnectX ports of 100 Gb/s or more, in proportion for slower ones, and otherwise none.
        type: float
      roce_mesh_verify_python:
        description: >-
          The path on the host of a Python that has torch, for the all-reduce. Without it, C(python3) is tried, and
          the all-reduce is left out if that has none.
        type: str
      roce_mesh_verify_backend:
        description: >-
          The all-reduce's back end. C(gloo) needs no GPU, and uses TCP on the management network. C(none) leaves the
          all-reduce out.
        type: str
        choices: [nccl, gloo, none]
        default: nccl

  validate:
    short_description: Check the variables and the group, and touch no host
  apply:
    short_description: After validate, converge the fabric
  plan:
    short_description: Print the fabric's plan and write it to files, without root
  status:
    short_description: Register each cable's state as roce_mesh_report
  verify:
    short_description: Send RDMA over every path, run an all-reduce, and register the outcome as roce_mesh_report
