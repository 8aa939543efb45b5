---
bugfixes:
  - With nftables 1.1, as on Debian 13, the firewall's guard no longer restarts and reloads the table every second.
