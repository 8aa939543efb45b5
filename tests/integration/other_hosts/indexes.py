"""A vendor's package index, with old copies as PyTorch's has, and the default index beside it."""

import zipfile

# Each is a name, a version and what it requires.
COPIES = [("progress", "1.0"), ("fetcher", "1.0"), ("plotter", "1.0")]
VENDOR = [
    ("tensor", "2.0+rocm", "progress", "kernels"),
    ("kernels", "1.0"),
    ("audio", "1.0+rocm", "tensor", "plotter"),
]
DEFAULT = [
    ("tensor", "3.0"),
    ("audio", "3.0"),
    # A stranger's, with the name of the vendor's own.
    ("kernels", "1.0", "stranger"),
    ("kernels", "9.0"),
    *((name, "2.0") for name, _ in COPIES),
    ("models", "1.0", "fetcher"),
    ("models", "2.0", "fetcher>=2"),
]
RIGHT = {"tensor": "2.0+rocm", "kernels": "1.0", "progress": "2.0", "models": "2.0", "fetcher": "2.0"}


def lay_out(folder):
    for index, releases in {"vendor": VENDOR + COPIES, "default": DEFAULT + COPIES}.items():
        for release in releases:
            _wheel(folder / index, *release)


def _wheel(index, name, version, *requirements):
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        "METADATA": about + "".join(f"Requires-Dist: {one}\n" for one in requirements),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    (index / name).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(zipfile.ZipInfo(f"{name}-{version}.dist-info/{file}"), text)
