---
minor_changes:
  - llm - one host downloads a model's weights and pulls its image, and they spread to the others over the fabric or the tailnet while they arrive.
  - llm - a model's commit and image are pinned until ``llm_update`` is set.
  - llm - files that a host has in Hugging Face's cache are used from there, and the cache is never changed.
  - llm - a download uses several streams, and is hashed as it arrives.
bugfixes:
  - llm - a file above about 165 GB can be downloaded, since every request is for a bounded range.
  - llm - a download that resumed from a damaged part starts again by itself.
