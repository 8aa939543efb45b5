---
llm:
  hosts:
    serve1:
    serve2:
  vars:
    llm_models:
      chat:
        engine: vllm
        model: {repository: lab/smol}
        image: control.lab:5000/vllm:latest
        # The image's vllm is a link into this folder.
        container_options: ["--volume=/var/cache/meshfleet-lab/programs:/var/cache/meshfleet-lab/programs:ro"]
        pipeline_parallel: 2
        context: 512
        parallel: 4
        arguments: "{{ lab_vllm_arguments }}"
        environment: "{{ lab_vllm_environment }}"
tailnet:
  children:
    llm:
lab_site:
  hosts:
    serve1:
    serve2:
    outsider:
