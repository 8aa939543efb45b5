---
release_summary: |-
  Your own projects and models now run on the fleet, and the command ``meshfleet`` shows and steers them. This release
  adds projects with their own packages, chains and ranked results, shared storage, several models at one address,
  Sparks as their vendor set them up, alerts and metrics.

  To upgrade from 0.1.0:

  1. Read the breaking changes below. Each says what to do, if it concerns you.
  2. On every controller, run ``make setup``, or install the collection and its ``requirements.txt`` again.
  3. Run ``site.yml`` once with all hosts awake, and without ``--tags`` or ``--limit``. It restarts each Ray node and
     each model once, and first waits for their running work, so choose a time when the fleet is idle.
  4. Read the security fixes and the bugfixes. Some name a key to replace, or earlier results that you should not trust.

  Run folders, finished results and the hosts' state stay as they are.
