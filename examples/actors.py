"""Start 20 actors across the fleet and count them per host: meshfleet-run examples/actors.py"""

import socket
from collections import Counter

import ray


@ray.remote(scheduling_strategy="SPREAD")
class Greeter:
    def host(self) -> str:
        return socket.gethostname()


ray.init()
actors = [Greeter.remote() for _ in range(20)]
hosts = Counter(ray.get([actor.host.remote() for actor in actors]))
print(f"{hosts.total()} actors:", dict(sorted(hosts.items())))
