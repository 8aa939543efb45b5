---
security_fixes:
  - ray - with ``http_proxy`` or a like variable in the shell or in ``ray_environment``, ``ray job``, ``ray list`` and
    other clients sent the cluster's token to the proxy. The fleet's addresses now bypass proxies. The next ``site.yml``
    restarts every node once it is idle. If you have used a proxy, add ``-e ray_rotate_token=true`` to that run.
  - tailscale inventory plugin - with an ``http://`` URL, a proxy could read the API key, and is no longer used. Replace
    a key that went through one. To reach a server through a proxy, use ``https://``.
