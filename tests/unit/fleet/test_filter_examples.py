import json
import shutil

from tests import examples
from tests.unit.batch.desk import CASES
from tests.unit.controller import ansible
from tests.unit.roce.fabrics import RING, facts_for


def test_every_filters_example_runs(tmp_path):
    shutil.copy(CASES / "pipe.ini", tmp_path)
    facts = facts_for(RING)
    (tmp_path / "hosts.json").write_text(
        json.dumps({"roce_ring": {"hosts": {h: {"own": facts[h]} for h in facts}}})
    )
    tasks = [{"set_fact": {"cx7": "{{ own }}", "cacheable": True}}]
    for variables in examples.of_plugins("filter").values():
        tasks += [{"debug": {"var": name}, "vars": variables, "run_once": True} for name in variables]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    played = ansible(tmp_path, "playbook", "-ihosts.json", "play.yml").succeeded()
    assert "<< error" not in played.text
    played.says(
        '"group_size"', '"has_lm_head"', '"shape": "ring"', '"order": [ "a", "b", "c", "d" ]', '"times": ['
    )
