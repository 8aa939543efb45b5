---
minor_changes:
  - llm - a model's projector is loaded if it lies beside the model and is surely its own, and ``projector`` in
    ``llm_model`` names one or leaves it out. A hub's model that already runs gets one only when you name it.
  - llm - unless ``llm_parallel`` is set, four requests run at once and share the cache of ``llm_context`` tokens. If together
    they outgrow it, each runs again alone, but a stream that has begun fails. Set ``llm_parallel`` to 1 to have them wait for one another as before.
  - layer_plan - ``active_bytes`` gives what a token reads of each layer, and ``cache_bytes_per_layer`` may be a list.
bugfixes:
  - llm - plans count what llama.cpp allocates for sliding windows, recurrent layers and latent attention, and its compute
    buffers. A token's time counts only the active experts. A running model may be split anew, once.
  - llm - layers for multi-token prediction are no longer counted, so ``verify.yml`` passes such a model.
  - llm - llama.cpp keeps two checkpoints for each request, within the plan, in place of up to 32 outside it. Flash attention
    is always on, since llama.cpp turned it off at some splits and then overran the plan.
  - llm - an AMD APU is offered its free memory less the headroom, and the rest of the RAM can hold layers. An ``llm_split``
    that filled the APU beyond that must give some layers to ``HOST/CPU``.
  - llm - tensors of the types ``Q2_0`` and ``F8_E4M3`` are read, and an unknown type is named as the cause.
  - llm - hosts with and without git build the same version of llama.cpp, a build for ROCm is position-independent, one for
    CUDA does not link NCCL, and a toolkit in ``/opt/cuda`` is found. Each kind of host compiles once more.
