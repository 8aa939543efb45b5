"""Tailscale, Ray, a ring, a model and batch jobs from one inventory."""

import json
import shutil

from playwright.sync_api import sync_playwright

from tests import examples
from tests.integration import spark_steps
from tests.integration.model_steps import give_binaries
from tests.integration.ray_steps import HOSTS, try_every_host
from tests.integration.steps import OUTPUT, Fleet, asleep, attempt, leftovers, on, saved_report
from tests.lab import machines
from tests.lab.layout import REPOSITORY, SPARKS, STATE
from tests.lab.shell import wait_until

fleet = Fleet("whole_fleet")
SCREENSHOT = REPOSITORY / "meshfleet-output/status.png"
NO_DIRECT_PATH = (
    "add table inet no_udp; add chain inet no_udp input { type filter hook input priority -9; }; "
)
NO_DIRECT_PATH += "add rule inet no_udp input ip saddr 10.77.0.12 meta l4proto udp drop"


def test_each_tag_builds_its_own_part_alone():
    machines.create(HOSTS)
    give_binaries()
    for tag, hosts in (("tailscale", HOSTS), ("roce", SPARKS), ("ray", HOSTS), ("llm", HOSTS)):
        assert fleet.play("site", f"--tags={tag}").succeeded().changed == set(hosts)
    assert fleet.play("site", "--tags=monitor").succeeded().changed == {*HOSTS, *SPARKS}

    def offered_memory():
        fleet.play("status", "--tags=ray").succeeded()
        return sum(node["total"]["memory_bytes"] for node in saved_report("status", "ray")["items"])

    before = offered_memory()
    fleet.play("site", "--tags=ray").succeeded()
    assert offered_memory() < before
    try_every_host().succeeded()


def test_sleeping_hosts_stop_no_other():
    on("server", "sudo systemctl stop meshfleet-ray")
    sleepers = {"all": {"hosts": {host: {"ansible_port": 9} for host in (*SPARKS, "laptop")}}}
    converged = fleet.play("site", more=sleepers).failed(
        "Not converged: laptop, spark1", "this run lacks laptop"
    )
    assert converged.changed == {"server"}
    try_every_host().succeeded()


def test_the_page_shows_it_all_with_problems_first():
    fleet.play("batch").succeeded()
    on("server", f"sudo nft '{NO_DIRECT_PATH}'")
    wait_until(lambda: "DERP" in on("server", "tailscale ping -c 1 laptop; true"), "a relayed path")
    ended = "ls scan/*/.meshfleet-exit-* tune/*/.meshfleet-exit-* 2>/dev/null | wc -l"
    wait_until(lambda: on("head", ended) == "64", "the sweeps", 180)
    printed = fleet.play("status").succeeded().says("Paths: 2 direct, 1 relayed (laptop - server)")
    assert "{" not in printed.text
    assert len(saved_report("status", "roce")["relays"]) == 4

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 1400, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((OUTPUT / "status.html").as_uri())
        page.screenshot(path=SCREENSHOT, full_page=True)
        assert requests == [page.url]
        first = page.locator("section").first.inner_text()
        assert all(words in first for words in ("1 problem", "n=7 failed", "The fit diverged.", "Remedy:"))
        shown = {
            "#compute tr": 8,
            "#ray .state.alive": 3,
            ".paths .direct": 2,
            ".paths .relayed": 1,
            "#roce rect": 4,
            "svg .cable.up": 4,
            "svg .relay": 4,
            "#llm .stages div": sum(
                "weight_bytes" in item for item in saved_report("status", "llm")["items"]
            ),
            "#compute .meter": 3 * 7,
            "#batch figure .best": 3,
            "#batch .bar .done": 3,
            "#batch .bar .running": 1,
        }
        assert {selector: page.locator(f"{selector}:visible").count() for selector in shown} == shown
        page.set_viewport_size({"width": 380, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    on("server", "sudo nft delete table inet no_udp")


def test_the_example_of_every_module_and_role_runs_in_check_mode():
    plays = examples.of_roles()
    for name, tasks in examples.of_plugins("modules").items():
        # An internal module's example only points to its role.
        if not name.startswith("_"):
            plays.append(
                {"hosts": "spark3" if name == "cx7_facts" else "head", "gather_facts": False, "tasks": tasks}
            )
    (STATE / "examples.yml").write_text(json.dumps(plays))
    # These hosts' kernel has no NFS.
    shared = {"storage": {"hosts": {"head": None}}, "all": {"vars": {"storage_existing": True}}}
    (STATE / "shared.json").write_text(json.dumps(shared))
    inventories = ["-iextensions/molecule/whole_fleet/inventory", f"-i{STATE}/shared.json"]
    arguments = ["--check", *inventories, "-eansible_pipelining=true"]
    ran = attempt(["ansible-playbook", *arguments, STATE / "examples.yml"], cwd=REPOSITORY).succeeded()
    assert ran.text.count("PLAY [") == len(plays)
    assert "no hosts matched" not in ran.text


def test_each_tag_reports_alone():
    for tag in ("tailscale", "ray", "llm", "batch"):
        fleet.play("status", f"--tags={tag}").succeeded()
        assert saved_report("status", tag)["items"]


def test_teardown_leaves_nothing_even_if_a_host_sleeps_through_the_first():
    fleet.play("batch", batch_job_state="cancelled").succeeded()
    fleet.play("teardown", more=asleep("laptop")).failed("[laptop]: UNREACHABLE")
    assert leftovers("head") == leftovers("server") == []
    fleet.play("teardown").succeeded()
    assert leftovers("laptop") == []
    assert [spark_steps.leftovers(host) for host in SPARKS] == [""] * 4
