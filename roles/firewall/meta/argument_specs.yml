---
argument_specs:
  main:
    short_description: Close a subject's ports to all but the fleet
    description: Private to this collection, whose roles call it with explicit variables.
    author: The meshfleet developers
    examples: |
      - name: Close a port
        hosts: ray_head
        gather_facts: false
        roles:
          - role: meshfleet.compute.firewall
            firewall_subject: example
            firewall_ports: ["9000"]
    options:
      firewall_state:
        description: With C(absent), the table and its unit go with the last chain.
        type: str
        choices: [present, absent]
        default: present
      firewall_subject:
        description: The chain's name.
        type: str
        required: true
      firewall_ports:
        description: TCP ports and ranges to close.
        type: list
        elements: str
        default: []
      firewall_allow:
        description: Who is admitted, as M(meshfleet.compute.firewall_chain) takes it.
        type: list
        elements: dict
        default: []
