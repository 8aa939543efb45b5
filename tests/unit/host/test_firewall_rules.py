import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._firewall.rules import chain, chain_file
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem


def allow(**given):
    return [{"sources": None, "interface": None, "ports": None, **given}]


def test_an_empty_list_of_sources_admits_nobody():
    assert chain("ray", ["6379"], allow(sources=[], interface="tailscale0")) == chain("ray", ["6379"], [])


@pytest.mark.parametrize(
    "build",
    [
        lambda: chain_file("../nftables"),
        lambda: chain("ray", ["22 } accept; flush ruleset"], []),
        lambda: chain("ray", ["6379"], allow(interface='lo" accept')),
        lambda: chain("ray", ["6379"], allow(sources=["0.0.0.0/0"])),
    ],
)
def test_text_cannot_become_a_rule(build):
    with pytest.raises(Problem):
        build()
