"""Taking uv out of its wheel, where Python has no pip. Debian's has none until root installs python3-venv.

It runs as a program, with the proxies and sources of its environment, so it imports nothing of ours.
"""

from __future__ import annotations

import base64
import hashlib
import html
import io
import os
import platform
import re
import sys
import urllib.request
import zipfile
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

DEFAULT_INDEX = "https://pypi.org/simple"
INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")


def main(version: str, target: str, *options: str) -> None:
    index = next(filter(None, map(os.environ.get, INDEX_VARIABLES)), DEFAULT_INDEX)
    page = os.environ["UV_FIND_LINKS"] if "--no-index" in options else f"{index.rstrip('/')}/uv/"
    libc = "manylinux" if platform.libc_ver()[0] == "glibc" else "musllinux"
    wanted = re.compile(
        rf"/uv-{re.escape(version)}-py3-none-[\w.]*{libc}\w*_{platform.machine()}[\w.]*\.whl(#|$)"
    )
    link = next(filter(wanted.search, _links(page)), None)
    if not link:
        sys.exit(f"{_without_login(page)} has no wheel of uv {version} for {platform.machine()}.")
    address, fragment = urldefrag(link)
    wheel = _read(address, page)[1]
    if fragment.startswith("sha256=") and fragment != f"sha256={hashlib.sha256(wheel).hexdigest()}":
        sys.exit(f"{address} does not have the checksum that its index gives.")
    scratch = Path(f"{target}.new")
    scratch.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        scratch.write_bytes(archive.read(f"uv-{version}.data/scripts/uv"))
    scratch.chmod(0o755)
    scratch.replace(target)


def _links(page: str) -> list[str]:
    if page.startswith("file:"):
        path = Path(unquote(urlsplit(page).path))
        if path.is_dir():
            return [file.as_uri() for file in sorted(path.iterdir())]
    address, text = _read(_without_login(page), page)
    found = re.findall(r"""href=["']([^"']*)""", text.decode(errors="replace"))
    return [urljoin(address, html.unescape(link)) for link in found]


def _read(address: str, page: str) -> tuple[str, bytes]:
    """The address after any redirect, and the content. The page's password goes only to its own server."""
    request, login = urllib.request.Request(address), urlsplit(page)
    if login.username and urlsplit(address)[:2] == urlsplit(_without_login(page))[:2]:
        pair = f"{unquote(login.username)}:{unquote(login.password or '')}"
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
    with urllib.request.urlopen(request, timeout=60) as reply:
        return reply.url, reply.read()


def _without_login(address: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", address, count=1)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, zipfile.BadZipFile) as error:
        sys.exit(str(error))
