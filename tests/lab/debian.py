"""A Debian root file system, whose only package source is the lab's mirror."""

from .layout import MIRROR_URL
from .shell import run, write


def bootstrap(folder, suite, installed, mirrored, *commands):
    """Make folder/root, and folder/debs with the `mirrored` packages. The commands run inside, online."""
    root, debs = folder / "root", folder / "debs"
    debs.mkdir()
    # Its own mount namespace: an interrupted build leaves nothing mounted.
    run(
        *("unshare", "--mount", "mmdebstrap", "--variant=apt", f"--include={installed}"),
        f'--customize-hook=chroot "$1" apt-get install -y --download-only --no-install-recommends {mirrored}',
        f'--customize-hook=mv "$1"/var/cache/apt/archives/*.deb {debs}',
        *(f"--customize-hook=chroot \"$1\" sh -ec '{command}'" for command in commands),
        *(suite, root),
    )
    for deb in debs.glob("*%*"):
        deb.rename(debs / deb.name.replace("%", "_"))
    write(debs / "Packages", run("apt-ftparchive", "packages", ".", cwd=debs))
    write(root / "etc/apt/sources.list", f"deb [trusted=yes] {MIRROR_URL}/{folder.name}/debs ./\n")
    write(root / "etc/machine-id", "")
    return root
