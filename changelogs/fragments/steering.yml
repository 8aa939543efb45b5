---
minor_changes:
  - batch - ``meshfleet logs`` shows and follows a point's log wherever it runs. ``meshfleet cancel`` stops one job or one
    point, and ``meshfleet retry`` runs again what has failed or was cancelled, with the jobs that it held back. To cancel
    one point of a job that an earlier release staged, run ``batch.yml`` for it first.
  - batch - a job's ``notify`` posts to a webhook each time that the job ends.
  - batch - points that are submitted while their job runs, on ``local`` or ``ray``, take the next free slots. They no
    longer wait until all earlier points have ended.
