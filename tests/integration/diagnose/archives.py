"""Reading what diagnose.yml has saved."""

import json
import tarfile

from tests.integration.steps import OUTPUT

ARCHIVE = OUTPUT / "diagnosis.tar.gz"


def files():
    with tarfile.open(ARCHIVE) as archive:
        return {member.name: archive.extractfile(member).read().decode() for member in archive}


def pseudonyms():
    return json.loads((OUTPUT / "diagnosis-names.json").read_text())["pseudonyms"]
