---
bugfixes:
  - llm - when a new build, model or setting did not start, the old build was already deleted and nothing served. The
    hosts are now rolled back. A load that outlasts ``llm_start_timeout`` is rolled back too, so raise that for a slow one.
  - llm - when only a worker's unit changed, it restarted under a busy leader, and running requests failed. The leader
    now finishes them first.
