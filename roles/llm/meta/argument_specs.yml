---
argument_specs:
  main:
    short_description: Serve models across hosts, behind one address
    description:
      - Plans, installs and runs llama.cpp, vLLM or SGLang under systemd, with HAProxy in front.
    author: The meshfleet developers
    examples: |
      - name: Serve the models that the inventory names in llm_models
        hosts: llm
        gather_facts: false
        roles:
          - role: meshfleet.compute.llm
    options:
      llm_state:
        description: With C(absent), remove what this role made. A host that leaves is planned around first.
        type: str
        choices: [present, absent]
        default: present
      llm_group:
        description: The group of the models' hosts. The first leads. It has the address, and its variables name the models.
        type: str
        default: llm
      llm_models:
        description:
          - The models, by the name that requests use.
          - Each has C(model) or C(recipe), and may have C(engine), C(hosts), C(task), C(context), C(parallel),
            C(idle_unload), C(arguments) and C(environment).
          - For vLLM and SGLang also C(image), C(container_options), C(packages), C(python), C(tensor_parallel),
            C(pipeline_parallel) and C(memory_fraction). For llama.cpp also C(objective) and C(split).
        type: dict
        default: {}
      llm_model:
        description:
          - The short form of one llama.cpp model, and the default of an entry's C(model).
          - A GGUF file on the controller, or a mapping with C(path) and C(on_host), or with C(repository), C(file)
            and optionally C(revision). Of a sharded model, name any file. C(projector) names a vision model's.
        type: raw
      llm_name:
        description: The name of O(llm_model) in the API. The default is its file's.
        type: raw
      llm_context:
        description: The tokens that one request may hold. The default is 4096 for llama.cpp, and otherwise the
          longest that the model has and that fits.
        type: int
      llm_parallel:
        description: The requests that are served at once, each with the whole context. By default four of
          llama.cpp's share one context, and the other engines get room for several.
        type: int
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
        description: Variables for the engines on this host. They are not kept secret.
        type: dict
        default: {}
      llm_address:
        description: This host's address, network or interface for the models' own traffic, on a network that you
          trust. Set it on every host.
        type: str
      llm_port:
        description: The endpoint's port.
        type: int
        default: 8080
      llm_rpc_port:
        description: The first of the models' own ports. O(llm_model) has this and the next, and each entry of
          O(llm_models) a later block of ten.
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
      llm_hub_cache:
        description: A Hugging Face hub cache on this host, if it is not C(~/.cache/huggingface/hub). It is only read.
        type: str
      llm_index_url:
        description: A package index for vLLM and SGLang, in place of the default one.
        type: str
        no_log: true
      llm_wheelhouse:
        description: A folder on the host, or a URL, with wheels for uv and the engines. No index is then asked.
        type: str
        no_log: true
      llm_install_environment:
        description: Environment variables for uv and pip, such as a proxy.
        type: dict
        default: {}
        no_log: true
      llm_update:
        description: Ask the hub and the registries again, and take a newer revision or image.
        type: bool
        default: false
      llm_prune:
        description: Remove the downloads and images that no model uses.
        type: bool
        default: false
      llm_remeasure:
        description: Measure the hosts and read each GGUF again, which may change the plans.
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
        description: Seconds to wait for a model to load.
        type: int
        default: 1800
      llm_probe_timeout:
        description: Seconds after which a model that computes nothing is restarted. The default is 1800 for
          llama.cpp, and otherwise 300.
        type: int

  validate:
    short_description: Check the variables and the group, and touch no host
  apply:
    short_description: After validate, converge the models
  status:
    short_description: Register the models' plans and states as llm_report
  verify:
    short_description: Ask each model, check the weights, and register the outcome as llm_report
