import json
import pickle

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host import messages
from ansible_collections.meshfleet.compute.plugins.module_utils._host.problem import Problem
from tests.unit.ray.fleets import converged


def test_nested_messages_come_back_equal():
    seen = converged(["head", "worker"])["head"].seen
    assert messages.loads(messages.dumps({"all": [seen]})) == {"all": [seen]}


def test_a_special_problem_arrives_as_a_plain_one():
    class Special(Problem):
        pass

    arrived = messages.loads(messages.dumps(Special(cause="It broke.", remedy="Mend it.")))
    assert pickle.loads(pickle.dumps(arrived)) == Problem("It broke.", "Mend it.")


def test_a_host_can_make_nothing_but_a_message():
    with pytest.raises(KeyError):
        messages.loads(json.dumps({messages.CLASS_KEY: "subprocess.Popen", "args": "true"}))
