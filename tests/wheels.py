"""Tiny packages, and an index that asks for a password."""

import base64
import contextlib
import functools
import http.server
import threading
import zipfile


def make_wheel(folder, name, version, requires=()):
    """Its module has the version as VERSION."""
    info, wheel = f"{name}-{version}.dist-info", folder / f"{name}-{version}-py3-none-any.whl"
    files = {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {one}\n" for one in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel


@contextlib.contextmanager
def private_index(folder, password):
    """Serves the folder on loopback, and yields its URL with the login."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if (
                self.headers["Authorization"]
                == f"Basic {base64.b64encode(f'pat:{password}'.encode()).decode()}"
            ):
                return super().send_head()
            return self.send_error(401)

        def log_message(self, *_):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://pat:{password}@127.0.0.1:{server.server_port}"
        server.shutdown()
