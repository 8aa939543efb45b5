"""Real uv, on a vendor's index that has old copies."""

import functools
import hashlib
import sys
import zipfile
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from urllib.parse import quote

import pytest

from ansible_collections.meshfleet.compute.plugins.module_utils._host.vendor_index import (
    UvFailed,
    VendorIndex,
)
from tests.integration.other_hosts import indexes
from tests.lab.layout import CACHE
from tests.lab.shell import run
from tests.servers import serving


class Index(SimpleHTTPRequestHandler):
    def do_GET(self):
        wheels = sorted(Path(self.translate_path(self.path)).glob("*.whl"))
        if self.path in self.server.broken:
            self.send_error(500)
        elif wheels and self.server.lists_checksums:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            for wheel in wheels:
                checksum = hashlib.sha256(wheel.read_bytes()).hexdigest()
                self.wfile.write(f'<a href="{quote(wheel.name)}#sha256={checksum}">{wheel.name}</a>'.encode())
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    indexes.lay_out(tmp_path)
    with serving("127.0.0.1", functools.partial(Index, directory=tmp_path)) as made:
        made.broken, made.lists_checksums = [], True
        yield made


@pytest.fixture
def index(tmp_path, server):
    with zipfile.ZipFile(next(CACHE.glob("pip/wheels/uv-*"))) as wheel:
        (tmp_path / "uv").write_bytes(
            wheel.read(next(n for n in wheel.namelist() if n.endswith("scripts/uv")))
        )
    (tmp_path / "uv").chmod(0o755)
    variables = {"UV_DEFAULT_INDEX": f"{server.url}/default", "UV_NO_CACHE": "1", "UV_HTTP_RETRIES": "0"}
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "environment")
    return VendorIndex(str(tmp_path / "uv"), str(tmp_path / "environment"), f"{server.url}/vendor", variables)


@pytest.mark.parametrize("lists_checksums", [True, False])
def test_only_what_the_default_index_lacks_or_builds_otherwise_is_the_vendors(index, server, lists_checksums):
    server.lists_checksums = lists_checksums
    assert index.install_own("tensor\nmodels\nplotter") == ["kernels==1.0", "tensor==2.0+rocm"]
    assert index.install_own("audio") == ["audio==1.0+rocm"]


def test_a_version_that_the_vendor_lacks_is_not_taken_from_elsewhere(index):
    with pytest.raises(UvFailed, match=r"tensor==3\.0"):
        index.install_own("tensor==3.0")


def test_an_index_that_fails_does_not_pass_for_one_without_the_package(index, server):
    server.broken.append("/default/progress/")
    with pytest.raises(UvFailed, match="500"):
        index.install_own("tensor")
