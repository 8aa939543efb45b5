"""Ray's exporters want the cluster's token, and nothing else may get it."""

import os
from http.server import BaseHTTPRequestHandler

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._ray import published_exporters as ray
from tests.servers import serving


class Exporter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ray_up 1\n")


def test_the_token_goes_only_to_a_listener_of_rays_own_account(tmp_path, monkeypatch):
    (tmp_path / "ray").mkdir()
    (tmp_path / "ray/token").write_text("t0ken\n")
    with serving("127.0.0.1", Exporter) as server:
        server.keys, another = [], os.geteuid() + 1
        assert ray.read(f"{server.url}/metrics", tmp_path) == "ray_up 1\n"
        monkeypatch.setattr(os, "geteuid", lambda: another)
        with pytest.raises(ConnectionRefusedError):
            ray.read(f"{server.url}/metrics", tmp_path)
    assert server.keys == ["Bearer t0ken"]
