---
security_fixes:
  - An error in a secret's template, such as a key with ``{{`` in it, no longer quotes parts of the secret. It gives the file and line.
