---
argument_specs:
  main:
    short_description: Split one GGUF model over unlike hosts, behind one endpoint
    description:
      - Builds llama.cpp, measures the hosts, plans the layers, and runs the leader and workers under systemd.
    author: The meshfleet developers
    examples: |
      - name: Serve the model that the inventory names in llm_model
        hosts: llm
        gather_facts: false
        roles:
          - role: meshfleet.compute.llm
    options:
      llm_state:
        description: With C(absent), remove what this role made. A worker that leaves is planned around first.
        type: str
        choices: [present, absent]
        default: present
      llm_group:
        description: The group of the model's hosts. The first leads, and its settings for the model count.
        type: str
        default: llm
      llm_model:
        description: A GGUF file on the controller, or a mapping with C(path) and C(on_host), or with
          C(repository), C(file) and optionally C(revision). Of a sharded model, name any file.
        type: raw
      llm_name:
        description: The model's name in the API. The default is its file's.
        type: raw
      llm_context:
        description: The tokens that one request may hold, rounded up to a multiple of 256.
        type: int
        default: 4096
      llm_parallel:
        description: The requests that are served at once. Each has its own cache.
        type: int
        default: 1
      llm_objective:
        description: Minimise the time of a token, or that of the slowest stage.
        type: str
        choices: [latency, throughput]
        default: latency
      llm_split:
        description: A split by hand. Maps each host, or a device such as C(desk/CPU), to its number of layers.
        type: dict
        default: {}
      llm_memory:
        description: What this host's RAM may hold of weights and cache, or a size for each device, such as
          C(cpu) and C(cuda0). The default is what was free when it was measured, less the headroom and Ray's
          object store.
        type: raw
      llm_headroom:
        description: Kept free on each device. The default is 8%, and at least 1 GiB.
        type: raw
      llm_accelerator:
        description: What to build for on this host.
        type: str
        choices: [auto, cuda, rocm, cpu]
        default: auto
      llm_threads:
        description: This host's threads. The default is half of its CPUs.
        type: int
      llm_source:
        description: A tar archive of llama.cpp's source on the controller. The default is a pinned one, fetched
          with pip.
        type: str
      llm_binaries:
        description: The folder on this host of your own build, with C(llama-server), C(llama-bench) and C(ggml-
          rpc-server).
        type: str
      llm_cmake_options:
        description: Further options for this host's build.
        type: list
        elements: str
        default: []
      llm_environment:
        description: Variables for llama.cpp on this host. They are not kept secret.
        type: dict
        default: {}
      llm_address:
        description: This host's address, network or interface for RPC, on a network that you trust. Set it on the
          leader too.
        type: str
      llm_port:
        description: The endpoint's port.
        type: int
        default: 8080
      llm_rpc_port:
        description: A worker's RPC port. Its supervisor takes the next.
        type: int
        default: 20300
      llm_api_key:
        description: The endpoint's key. By default the leader makes one.
        type: str
        no_log: true
      llm_hub_url:
        description: Where a C(repository) is.
        type: str
        default: https://huggingface.co
      llm_hub_token:
        description: For a gated or private repository.
        type: str
        no_log: true
      llm_remeasure:
        description: Measure the hosts and read the model again, which may change the plan.
        type: bool
        default: false
      llm_idle_timeout:
        description: Seconds to wait for running requests before a restart or removal.
        type: int
        default: 300
      llm_interrupt_work:
        description: Do not wait for running requests.
        type: bool
        default: false
      llm_start_timeout:
        description: Seconds to wait for the model to load.
        type: int
        default: 1800

  validate:
    short_description: Check the variables and the group, and touch no host
  apply:
    short_description: After validate, converge the model
  status:
    short_description: Register the model's stages as llm_report
  verify:
    short_description: Ask for a completion, check the weights, and register the outcome as llm_report
