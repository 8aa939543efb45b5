"""A model that the last release set up, and whose weights it damaged."""

from tests.integration import model_steps as model
from tests.integration.install_steps import Installed
from tests.integration.steps import Fleet, host_variables, on, tailnet_address
from tests.lab import machines

fleet = Fleet("llm_upgrade")


def url():
    return f"http://{tailnet_address('head')}:8080"


def test_the_release_serves_a_cut_tensor_and_verify_fails(tmp_path):
    model.give_binaries()
    Installed(tmp_path).install_last_release().play("llm_upgrade", "site").succeeded()
    assert model.text_of(url()) == model.unsplit_text()
    model.kill_while_caching("laptop")
    model.wait_for_answer(url())
    assert model.text_of(url()) != model.unsplit_text()
    fleet.play("verify").failed("the weights may be damaged", "Run site.yml")


def test_a_second_inventory_cannot_take_its_worker(tmp_path):
    before = model.service_pids()
    refused = model.play_second_inventory(tmp_path, "site", {"outsider": {}, "server": {}})
    assert not refused.failed("server: It serves another model").changed
    assert model.service_pids() == before


def test_an_upgrade_that_does_not_come_up_leaves_the_releases_endpoint():
    broken = host_variables("head", llm_environment={"LLAMA_ARG_MMPROJ": "/nowhere"})
    fleet.play("site", "--tags=llm", more=broken).failed("is rolled back, and it serves as before")
    assert model.text_of(url(), host="laptop", key=on("head", f"cat {model.KEY}"))
    assert on("head", "pgrep haproxy; true") == ""


def test_one_run_repairs_the_cache_and_the_models_file():
    model.make_hole("head", on("head", "ls /var/lib/meshfleet/llm/models/*"))
    # The release kept no checksums, and the failed upgrade has taken some.
    on("head", "sudo rm -r /var/lib/meshfleet/llm/checksums")
    before = model.service_pids()
    assert fleet.play("site", "--tags=llm", "--check").succeeded().changed == set(model.HOSTS)
    assert model.service_pids() == before
    fleet.play("site", "--tags=llm").succeeded()
    assert model.text_of(url()) == model.unsplit_text()
    fleet.play("verify").succeeded()
    assert not fleet.play("site", "--tags=llm").succeeded().changed


def test_a_worker_that_is_gone_for_good_can_be_dropped():
    machines.destroy(["server"])
    roomy = {"llm_memory": "200MiB", "llm_split": {"head": 5, "laptop": 25}}
    gone = host_variables("server", llm_state="absent", ansible_port=9)
    assert "head" in fleet.play("site", "--tags=llm", more=gone, **roomy).changed
    assert model.text_of(url()) == model.unsplit_text()
