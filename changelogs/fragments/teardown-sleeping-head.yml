---
bugfixes:
  - ray - a teardown that fails because the head is asleep no longer keeps the workers from joining it again.
