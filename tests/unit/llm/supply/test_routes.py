"""Who gets a file or an image from whom."""

import collections
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply import images, runtime
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.contract import Gathered, Holdings
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.job import Item
from ansible_collections.meshfleet.compute.plugins.module_utils._llm.supply.shard import Shard
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply import needs, routes
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply.needs import Needs
from ansible_collections.meshfleet.compute.plugins.plugin_utils._llm.supply.spreading import Spreading
from ansible_collections.meshfleet.compute.plugins.plugin_utils._problems import Refusal
from tests.unit.llm.supply.fleet import peer, ring

IMAGE = images.pinned_name("vllm/vllm-openai:latest", "0" * 32)
DOCKER = Holdings(runtime="docker", architecture="aarch64")


def sources(peers, holders=("h1",)):
    found = routes.spread(list(holders), [host for host in peers if host not in holders], peers)
    return {host: (links[0].host, links[0].address) for host, links in found.items()}


def test_a_ring_is_filled_both_ways_over_its_cables():
    assert sources(ring(5)) == {
        "h2": ("h1", "127.1.2.1"),
        "h5": ("h1", "127.1.1.1"),
        "h3": ("h2", "127.1.3.2"),
        "h4": ("h5", "127.1.5.5"),
    }


@pytest.mark.parametrize("options", [{}, {"cables": [1]}], ids=["tailnet", "switch"])
def test_hosts_with_one_port_form_a_chain(options):
    found = sources({f"h{n}": peer(n, **options) for n in range(1, 5)})
    assert [source for source, _ in found.values()] == ["h1", "h2", "h3"]


def test_a_file_crosses_the_tailnet_once_to_reach_a_pair():
    found = sources({"h1": peer(1), "h2": peer(2, cables=[1]), "h3": peer(3, cables=[1])})
    assert found == {"h2": ("h1", "127.2.0.1"), "h3": ("h2", "127.1.1.2")}


def test_a_lan_counts_only_if_the_user_has_named_it():
    peers = {"h1": peer(1, named=True), "h2": peer(2, has_tailnet=False)}
    with pytest.raises(Refusal, match="h2: It shares no tailnet or fabric with h1"):
        sources(peers)
    assert sources({**peers, "h2": peer(2, named=True)}) == {"h2": ("h1", "127.3.0.1")}


def test_the_remedy_opens_the_sources_own_firewall():
    closed = replace(peer(1, port=20431), machine=replace(peer(1).machine, firewall="ufw"))
    (link,) = routes.links("h2", "h1", {"h1": closed, "h2": peer(2)}).values()
    assert "ufw allow proto tcp from 127.2.0.2 to any port 20431" in link.remedy


@given(st.lists(st.tuples(st.sets(st.integers(1, 6), max_size=2), st.booleans()), min_size=1, max_size=9))
def test_every_host_is_reached_without_a_circle_and_crosses_the_tailnet_only_where_it_must(hosts):
    peers = {f"h{n}": peer(n, cables=cables) for n, (cables, _) in enumerate(hosts, 1)}
    holders = [name for name, (_, holds) in zip(peers, hosts) if holds] or ["h1"]
    found = routes.spread(holders, [host for host in peers if host not in holders], peers)
    order = [*holders, *found]
    assert sorted(order) == sorted(peers)
    for host, links in found.items():
        assert 0 < len(links) == len(set(links)) <= routes.MOST_LINKS
        for link in links:
            assert order.index(link.host) < order.index(host)
            assert link in routes.links(host, link.host, peers).values()
    islands = {host: {host} for host in peers}
    for one in peers:
        for other in peers:
            if peers[one].fabric.keys() & peers[other].fabric.keys():
                joined = islands[one] | islands[other]
                islands.update(dict.fromkeys(joined, joined))
    crossings = collections.Counter(
        min(islands[host]) for host, links in found.items() if links[0].address.startswith("127.2.")
    )
    assert crossings == {min(island): 1 for island in islands.values() if not island & set(holders)}


def test_an_image_goes_only_to_hosts_that_lack_it_under_any_name_and_they_alone_may_ask():
    peers = ring(4, holdings=DOCKER)
    peers["h4"] = replace(peers["h4"], holdings=replace(DOCKER, images=[IMAGE]))
    found = needs.shortfall(dict.fromkeys(peers, Needs(images=[IMAGE])), {IMAGE: "h1"}, peers)
    gathered = {**dict.fromkeys(needs.gatherings(found), Gathered()), "h2": Gathered(images=[IMAGE])}
    jobs = Spreading(found, gathered, [Item("a", "/a", 1, IMAGE, is_image=True)]).jobs("key")
    assert {host: [item.links[0].host for item in job.wanted] for host, job in jobs.items()} == {
        "h4": [],
        "h1": ["h4"],
        "h3": ["h4"],
    }
    assert jobs["h4"].clients == {
        "127.1.1.4": ["127.1.1.1"],
        "127.1.4.4": ["127.1.4.3"],
        "127.2.0.4": ["127.2.0.1", "127.2.0.3"],
    }


@pytest.mark.parametrize(
    ("other", "phrase"), [({"runtime": None}, "neither Docker"), ({"architecture": "x86_64"}, "for aarch64")]
)
def test_a_host_that_cannot_run_the_image_is_refused(other, phrase):
    peers = {"h1": peer(1, holdings=DOCKER), "h2": peer(2, holdings=replace(DOCKER, **other))}
    with pytest.raises(Refusal, match=f"h2: .*{phrase}"):
        needs.assign(SimpleNamespace(), dict.fromkeys(peers, Needs(images=[IMAGE])), {IMAGE: "h1"}, peers)


def test_two_hosts_own_files_under_one_path_stay_apart():
    wanted = {host: Needs([Shard("/srv/m.gguf", 9, owner=host, stamp=f"9:{host}")]) for host in ("h1", "h2")}
    found = needs.gatherings(needs.shortfall(wanted, {"/srv/m.gguf": "h1"}, ring(2)))
    assert {host: [(item.path, item.stamp) for item in one.files] for host, one in found.items()} == {
        "h1": [("/srv/m.gguf", "9:h1")],
        "h2": [("/srv/m.gguf", "9:h2")],
    }


@pytest.mark.parametrize(
    ("reference", "whole", "name"),
    [
        ("vllm-node", "docker.io/library/vllm-node", "vllm-node"),
        ("vllm/vllm-openai:v0.36.0", "docker.io/vllm/vllm-openai:v0.36.0", "vllm-openai"),
        ("nvcr.io/nvidia/vllm@sha256:ab", "nvcr.io/nvidia/vllm@sha256:ab", "vllm"),
        ("box:5000/My__Image.:1", "box:5000/My__Image.:1", "my-image"),
        ("localhost/a", "localhost/a", "a"),
    ],
)
def test_an_images_names(reference, whole, name):
    assert runtime.qualified(reference) == whole
    assert images.pinned_name(reference, "ab") == f"localhost/meshfleet/{name}:ab"
