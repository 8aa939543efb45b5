---
argument_specs:
  main:
    short_description: Install the command meshfleet, and on request send alerts and offer metrics
    description:
      - Apply it to all hosts in one play, after the other roles.
      - The other entry points take the same variables.
    author: The meshfleet developers
    examples: |
      - name: Offer metrics to the tailnet
        hosts: ray_head:ray_workers
        gather_facts: false
        roles:
          - role: meshfleet.compute.monitor
            monitor_metrics: true
    options:
      monitor_state:
        description: >-
          With C(absent), the host loses the command and the service, and is no longer watched.
          So does a host whose other roles are all marked absent.
        type: str
        choices: [present, absent]
        default: present
      monitor_notify:
        description: The URL of a webhook for alerts, on all hosts. The default is C(meshfleet_notify).
        type: str
        no_log: true
      monitor_metrics:
        description: Offer metrics in Prometheus's format. The default is C(meshfleet_metrics).
        type: bool
      monitor_job_metrics:
        description: Include the login user's jobs, whose names and folders the tailnet then sees.
        type: bool
        default: true
      monitor_port:
        description: The port for metrics, on which the hosts also watch each other.
        type: int
        default: 9810
      monitor_down_after:
        description: >-
          Seconds for which a trouble must last before it is told. Its end is told after a quarter of that.
        type: int
        default: 180
      monitor_disk_percent:
        description: A disk is nearly full from this use on, and has room again 3 points below.
        type: int
        default: 90
      monitor_may_sleep:
        description: This host is never reported as down. Its disks and models are, while it is up.
        type: bool
        default: false
      monitor_use_tailnet:
        description: Use the host's tailnet address. The default is whether it is in the group C(tailnet).
        type: bool
      monitor_address:
        description: >-
          An address, network or interface at which hosts off the tailnet watch this one.
          The default is the private address of its default route.
        type: str
      monitor_embedded:
        description: Install without root, under O(monitor_home). The default is C(ray_embedded).
        type: bool
      monitor_home:
        description: An embedded node's folder. The default is C(meshfleet_home).
        type: str

  validate:
    short_description: Check the variables, and touch no host
  apply:
    short_description: After validate, converge the command and the service
  status:
    short_description: With alerts or metrics on, register each service's state as monitor_report
  verify:
    short_description: Try the peers and the metrics, post a test event, and register the outcome as monitor_report
