---
minor_changes:
  - The manual has six guides in ``docs``, whose examples are tested. The other pages have moved to ``docs/reference``.
  - "``verify.yml`` says so when it has found no problem."
