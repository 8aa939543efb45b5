"""Which requests of the fleet's Python go to a proxy, as Python's own client decides it."""

import os
import urllib.request
from types import SimpleNamespace
from unittest import mock

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._ray import command, proxies

HEAD, OWN, MEMBER = "100.64.0.1", "100.64.0.2", "100.64.0.3"
NODE = SimpleNamespace(**{"head_address": HEAD, "address": OWN, "on_tailnet": True})
FLEET = {proxies.FLEET_ADDRESSES: command.fleet_addresses(NODE, [MEMBER])}


def bypassing(given, hosts):
    with mock.patch.dict(os.environ, {"http_proxy": "http://proxy.test", **FLEET, **given}, clear=True):
        proxies.main()
        return [host for host in hosts if urllib.request.proxy_bypass_environment(f"{host}:8265")]


@pytest.mark.parametrize(
    "given",
    [
        {"no_proxy": "mine.test"},
        {"NO_PROXY": " other.test , mine.test,"},
        {"No_Proxy": "mine.test"},
        {"No_proxy": "mine.test"},
        {"no_proxy": "", "NO_PROXY": "mine.test"},
        {"no_proxy": "other.test", "NO_PROXY": "mine.test"},
    ],
)
def test_the_fleet_and_the_users_own_exceptions_bypass_the_proxy(given):
    direct = ["localhost", "127.0.0.1", HEAD, OWN, MEMBER, "mine.test"]
    assert bypassing(given, [*direct, "elsewhere.test"]) == direct


def test_a_star_still_means_every_host():
    assert bypassing({"NO_PROXY": "*"}, [HEAD, "elsewhere.test"]) == [HEAD, "elsewhere.test"]


def test_grpc_keeps_the_users_exceptions_from_either_variable():
    found = proxies.proxy_exceptions({**FLEET, "no_proxy": "a.test", "no_grpc_proxy": "b.test"})
    assert {"a.test", "b.test", HEAD, MEMBER} <= set(found["no_grpc_proxy"].split(","))


def test_the_largest_fleet_fits_in_a_variable_that_does_not_grow_from_process_to_process():
    members = [f"100.100.{number // 250}.{number % 250}" for number in range(5000)]
    parent = {proxies.FLEET_ADDRESSES: command.fleet_addresses(NODE, members)}
    first = proxies.proxy_exceptions(parent)
    assert proxies.proxy_exceptions(parent | first) == first
    assert HEAD in first["no_proxy"].split(",")
    assert len(first["no_grpc_proxy"]) < 8192
