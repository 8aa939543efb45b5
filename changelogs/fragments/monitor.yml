---
minor_changes:
  - monitor role - new. ``site.yml`` installs the command ``meshfleet`` in ``/usr/local/bin`` on every host that it sets up, or beside
    an embedded node's ``meshfleet-run``. Its tag is ``monitor``.
  - monitor role - ``meshfleet_notify`` posts to a webhook when a host, cable or model stays down or a disk is nearly full, and when
    that clears. One URL works as it is for ntfy, Slack, Discord or your own receiver.
  - monitor role - ``meshfleet_metrics`` offers hosts, cables, models, jobs, Ray and the engines to a Prometheus on the tailnet, and
    writes its configuration.
