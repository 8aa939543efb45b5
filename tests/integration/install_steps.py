"""The collection as users install it: outside the checkout, and without its ansible.cfg."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.integration.steps import attempt, pack_working_tree, plain_environment
from tests.lab.layout import MIRROR_URL, REPOSITORY
from tests.lab.shell import run

LAST_RELEASE = "782dcaa"
ONE_LINE = (
    "ray_head: {hosts: {localhost: "
    '{ansible_connection: local, ansible_python_interpreter: "{{ ansible_playbook_python }}"}}}\n'
)


def build_tarball(folder):
    """From the checkout itself, with its virtual environment and caches."""
    attempt(["ansible-galaxy", "collection", "build", "--output-path", folder], cwd=REPOSITORY).succeeded()
    return next(folder.glob("*.tar.gz"))


def make_repository(folder):
    run("tar", "--extract", "-f", pack_working_tree(), "-C", folder)
    for command in ("init", "add --all", "-c user.name=lab -c user.email=lab@example.org commit -m all"):
        run("git", *command.split(), cwd=folder)
    return f"git+file://{folder}"


@dataclass(frozen=True)
class Installed:
    folder: Path
    # Where ansible-playbook is, if not on the PATH.
    programs: Path = Path()

    def install(self, source):
        self.run("ansible-galaxy", "collection", "install", "--no-deps", source).succeeded()
        (self.folder / "local.yml").write_text(ONE_LINE)
        lab = {"ray_wheelhouse": f"{MIRROR_URL}/pip/wheels", "ray_python_version": "3.11"}
        lab |= {
            "ray_install_environment": {"PIP_TRUSTED_HOST": "mirror.lab"},
            "meshfleet_home": f"{self.folder}/home",
        }
        (self.folder / "lab.json").write_text(json.dumps(lab))
        return self

    def install_last_release(self):
        archive = self.folder / "release.tar"
        options = (f"--output={archive}", "--prefix=collections/ansible_collections/meshfleet/compute/")
        run("git", "-c", "safe.directory=*", "archive", *options, LAST_RELEASE, cwd=REPOSITORY)
        run("tar", "--extract", "-f", archive, "-C", self.folder)
        return self

    @property
    def environment(self):
        ours = ("ANSIBLE_CONFIG", "ANSIBLE_PYTHON_INTERPRETER")
        found = plain_environment(ANSIBLE_COLLECTIONS_PATH=str(self.folder / "collections"))
        return {name: value for name, value in found.items() if name not in ours}

    def run(self, program, *arguments):
        return attempt([str(self.programs / program), *arguments], cwd=self.folder, env=self.environment)

    def meshfleet(self, *words):
        """By way of a link, as the manual says."""
        link = self.folder / "meshfleet"
        link.unlink(missing_ok=True)
        link.symlink_to(self.folder / "collections/ansible_collections/meshfleet/compute/bin/meshfleet")
        environment = {**self.environment, "PATH": f"{self.programs}:{self.environment['PATH']}"}
        return attempt([link, *words], cwd=self.folder, env=environment)

    def play_locally(self, playbook, *options):
        return self.run(
            "ansible-playbook", "-ilocal.yml", "-e@lab.json", f"meshfleet.compute.{playbook}", *options
        )

    def play(self, scenario, playbook, *options):
        inventory = f"--inventory={REPOSITORY}/extensions/molecule/{scenario}/inventory"
        return self.run("ansible-playbook", inventory, f"meshfleet.compute.{playbook}", *options)
