---
release_summary: A private Ray cluster over Tailscale, or an embedded node on one machine, from one inventory.
