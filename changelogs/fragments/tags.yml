---
bugfixes:
  - "``site.yml --tags`` with a tag other than ``ray`` no longer fails on the Ray hosts."
