---
argument_specs:
  main:
    short_description: Install Tailscale and join a tailnet
    description:
      - A setting that you leave out is left as the host has it.
      - The other entry points take the same variables.
    author: The meshfleet developers
    examples: |
      - name: Join the tailnet, with the key in TS_AUTHKEY
        hosts: tailnet
        gather_facts: false
        roles:
          - role: meshfleet.compute.tailscale
            tailscale_accept_dns: false
    options:
      tailscale_state:
        description: With C(absent), log out and uninstall, as far as this role logged in and installed.
        type: str
        choices: [present, absent]
        default: present
      tailscale_auth_key:
        description: >-
          An auth key, a Headscale pre-auth key or an OAuth client secret. Needed only to log in.
          The default is the controller's environment variable C(TS_AUTHKEY).
        type: str
        no_log: true
      tailscale_login_server:
        description: The URL of a Headscale server.
        type: str
      tailscale_tags:
        description: The tags that the node must have. Required with an OAuth secret.
        type: list
        elements: raw
      tailscale_hostname:
        description: The node's name in the tailnet.
        type: raw
      tailscale_advertise_routes:
        description: Networks that the node offers to route. Turn IP forwarding on yourself.
        type: list
        elements: raw
      tailscale_accept_routes:
        description: Use the routes that other nodes offer.
        type: bool
      tailscale_accept_dns:
        description: Use the tailnet's DNS settings.
        type: bool
      tailscale_ssh:
        description: Run Tailscale SSH.
        type: bool
      tailscale_repository:
        description: The vendor's package repository, or a mirror with its layout.
        type: str
        default: https://pkgs.tailscale.com/stable
      tailscale_timeout:
        description: Seconds to wait for the login, and again for approval.
        type: int
        default: 30
      tailscale_expiry_warning_days:
        description: Status reports a node key that expires within this many days.
        type: int
        default: 30

  validate:
    short_description: Check the variables, and touch no host
  apply:
    short_description: After validate, install Tailscale and join
  leave:
    short_description: After validate, remove Tailscale where it is marked absent
  status:
    short_description: Register each node's state and paths as tailscale_report
  verify:
    short_description: Send packets between the nodes, and register the outcome as tailscale_report
