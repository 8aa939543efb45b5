---
breaking_changes:
  - llm - ``verify.yml`` fails on a model that an earlier release set up until ``site.yml`` has run, which restarts the model once.
    It needs ``--become`` if the login user may not read a model that is used in place.
bugfixes:
  - llm - a worker that was killed, lost power or filled its disk during a load kept a part of a tensor in its cache, and
    the model gave wrong tokens on every later load. Workers now check their caches before each load. Run ``site.yml``
    to repair them. Distrust the answers of any split model whose load was ever interrupted, and ask again; a worker
    whose log then says ``is not a whole tensor`` had such a file.
  - llm - a model's download or copy, or a build of llama.cpp, could be left incomplete under its final name by a power
    cut. They now reach the disk first. ``site.yml`` checks existing models against their source once, and replaces a
    damaged one.
  - llm - ``verify.yml`` reads the model's files and the workers' caches, and fails if any weights are damaged.
