"""The real Tailscale programs as signed apt and dnf repositories in the vendor's layout, and for pacman."""

import os
import platform
import shutil
import tempfile
from pathlib import Path

from .layout import CACHE, SOURCE, SUITES
from .shell import run, write

SIGNER = "lab@mirror.lab"


def build(folder):
    module = run("go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", "tailscale.com", cwd=SOURCE / "tailscale")
    version, source = module.strip().removeprefix("v").split(" ", 1)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        signing = {**os.environ, "GNUPGHOME": name}
        try:
            run(
                "gpg",
                "--batch",
                "--passphrase=",
                "--quick-gen-key",
                SIGNER,
                "rsa3072",
                "sign",
                "never",
                env=signing,
            )
            for builder in (build_apt, build_dnf, build_pacman):
                builder(folder, stage(scratch / builder.__name__ / "files", Path(source)), version, signing)
        finally:
            run("gpgconf", "--kill", "all", env=signing)


def stage(tree, source):
    for origin, target, mode in (
        (CACHE / "bin/tailscale", "usr/bin/tailscale", 0o755),
        (CACHE / "bin/tailscaled", "usr/sbin/tailscaled", 0o755),
        (source / "cmd/tailscaled/tailscaled.service", "usr/lib/systemd/system/tailscaled.service", 0o644),
    ):
        run("install", "-D", f"--mode={mode:o}", origin, tree / target)
    write(tree / "etc/default/tailscaled", 'PORT="41641"\nFLAGS="--no-logs-no-support"\n')
    return tree


def build_apt(folder, tree, version, signing):
    repository, architecture = folder / "debian", run("dpkg", "--print-architecture").strip()
    write(
        tree / "DEBIAN/control",
        f"Package: tailscale\nVersion: {version}\nArchitecture: {architecture}\nDepends: iptables\n"
        f"Maintainer: lab <{SIGNER}>\nDescription: Tailscale, built for the lab\n",
    )
    (repository / "pool").mkdir(parents=True)
    run("dpkg-deb", "-Znone", "--build", tree, repository / "pool")
    for suite in SUITES:
        dist = repository / "dists" / suite
        packages = run("apt-ftparchive", "packages", "pool", cwd=repository)
        write(dist / f"main/binary-{architecture}/Packages", packages)
        release = run("apt-ftparchive", f"-oAPT::FTPArchive::Release::Codename={suite}", "release", dist)
        run("gpg", "--clearsign", "--output", dist / "InRelease", input=release, env=signing)
        run("gpg", "--output", repository / f"{suite}.noarmor.gpg", "--export", env=signing)


def build_dnf(folder, tree, version, signing):
    top, repository = tree.parent, folder / "fedora" / platform.machine()
    files = "".join(f"/{path.relative_to(tree)}\n" for path in tree.rglob("*") if path.is_file())
    write(
        top / "tailscale.spec",
        f"Name: tailscale\nVersion: {version}\nRelease: 1\nLicense: BSD\nAutoReqProv: no\n"
        "Summary: Tailscale, built for the lab\n%global __os_install_post %{nil}\n"
        "%global _build_id_links none\n%global _binary_payload w1.gzdio\n"
        f"%description\n%install\ncp -a {tree}/. %{{buildroot}}\n%files\n{files}",
    )
    run("rpmbuild", "-bb", f"--define=_topdir {top}", f"--define=_dbpath {top}/db", top / "tailscale.spec")
    shutil.copytree(top / "RPMS" / platform.machine(), repository)
    signer = (f"--define=_gpg_name {SIGNER}", f"--define=__gpg {shutil.which('gpg')}")
    run("rpmsign", "--addsign", *signer, *repository.iterdir(), env=signing)
    run("createrepo_c", repository)
    run("gpg", "--armor", "--detach-sign", repository / "repodata/repomd.xml", env=signing)
    run("gpg", "--armor", "--output", folder / "fedora/repo.gpg", "--export", env=signing)


def build_pacman(folder, tree, version, _signing):
    package = folder / f"arch/tailscale-{version}-1-{platform.machine()}.pkg.tar"
    package.parent.mkdir()
    write(tree / ".PKGINFO", f"pkgname = tailscale\npkgver = {version}-1\narch = {platform.machine()}\n")
    run("tar", "--create", "--file", package, ".PKGINFO", "etc", "usr", cwd=tree)
    run("repo-add", package.parent / "extra.db.tar.gz", package)
