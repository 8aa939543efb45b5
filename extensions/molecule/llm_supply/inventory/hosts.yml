---
llm:
  hosts:
    serve1:
    serve2:
    serve3:
  vars:
    # It is never read: the drill's own playbook says what to bring.
    llm_model: {path: /srv/none.gguf, on_host: true}
    llm_address: eth0
