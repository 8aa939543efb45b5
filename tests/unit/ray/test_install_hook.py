"""The variables that pip and uv get when Ray runs them."""

import json
import os
from unittest import mock

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._ray import install_hook

INDEXES = {"PIP_INDEX_URL": "http://fleet.test", "UV_DEFAULT_INDEX": "http://fleet.test"}


@pytest.fixture
def environment_of(tmp_path):
    def start(sources, inherited, requirements="tabulate\n", options=()):
        (tmp_path / "sources").write_text(json.dumps({"variables": sources}))
        (tmp_path / "requirements").write_text(requirements)
        argv = ["-m", "pip", "install", "-r", str(tmp_path / "requirements"), *options]
        with mock.patch.dict(os.environ, inherited, clear=True), mock.patch("sys.argv", argv):
            install_hook.main(str(tmp_path / "sources"))
            return dict(os.environ)

    return start


def test_the_jobs_own_variables_come_first(environment_of):
    own = {"PIP_INDEX_URL": "http://own.test"}
    assert environment_of(INDEXES, own) == INDEXES | own


@pytest.mark.parametrize(
    "own", [{"requirements": "a\n -i http://own.test\n"}, {"options": ["--index-url=http://own.test"]}]
)
def test_uv_uses_the_index_that_the_job_names(environment_of, own):
    assert "UV_DEFAULT_INDEX" not in environment_of(INDEXES, {}, **own)


@pytest.mark.parametrize(
    ("installers", "nodes", "both"), [("a.test", "b.test", "a.test,b.test"), ("*", "b", "*"), ("a", "*", "*")]
)
def test_exceptions_to_a_proxy_add_up(environment_of, installers, nodes, both):
    assert environment_of({"no_proxy": installers}, {"no_proxy": nodes}) == {"no_proxy": both}
