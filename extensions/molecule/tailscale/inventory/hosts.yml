---
tailnet:
  hosts:
    head:
      tailscale_hostname: desk
      tailscale_advertise_routes: [192.168.50.0/24]
    laptop:
  vars:
    tailscale_tags: [fleet]
    tailscale_accept_dns: false
