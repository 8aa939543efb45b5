"""Turn one host of a diagnosis into a recorded host of the unit tests.

python -m tests.record_host ARCHIVE HOST NAME    writes tests/unit/recorded/NAME.json
"""

import json
import re
import sys
import tarfile
from pathlib import Path

FOLDER = Path(__file__).parent / "unit/recorded"
VERSION = 1
MOST_BYTES = 256 << 20


def convert(archive, host):
    """Where two calls saw the same command or file, the later one counts."""
    calls = _calls(archive, host)
    commands, files, folders, links = {}, {}, set(), {}
    for record in filter(None, (call.pop("record") for call in calls)):
        for command in record["commands"]:
            commands[tuple(command["argv"])] = {
                key: command[key] for key in ("argv", "status", "stdout", "stderr")
            }
        files |= {path: files.get(path) if text is None else text for path, text in record["files"].items()}
        folders.update(record["folders"])
        links |= record["links"]
    return {
        "version": VERSION,
        "commands": list(commands.values()),
        "files": files,
        "folders": sorted(folders),
        "links": links,
        "calls": calls,
    }


def _calls(archive, host):
    with tarfile.open(archive) as packed:
        named = ((re.fullmatch(r"diagnosis/hosts/(.+)/calls\.json", one.name), one) for one in packed)
        members = {name[1]: member for name, member in named if name and member.isfile()}
        if host not in members:
            sys.exit(f"{archive} has no record of {host}. It has: {', '.join(members) or 'none'}")
        if members[host].size > MOST_BYTES:
            sys.exit(f"The record of {host} is above {MOST_BYTES >> 20} MiB.")
        document = json.load(packed.extractfile(members[host]))
    if document["version"] != VERSION:
        sys.exit(f"{archive} has format version {document['version']}, and this reads version {VERSION}.")
    return document["calls"]


def main(archive, host, name):
    if not re.fullmatch(r"[\w-]+", name):
        sys.exit("Make the name of letters, digits, - and _.")
    file = FOLDER / f"{name}.json"
    if file.exists():
        sys.exit(f"{file} exists. Choose another name, or delete it.")
    try:
        file.write_text(json.dumps(convert(archive, host), indent=1) + "\n")
    except (OSError, tarfile.TarError) as error:
        sys.exit(f"Could not read {archive} as a diagnosis: {error}")
    print(f"Wrote {file}. Try it: .venv/bin/pytest tests/unit/recorded -k {name}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
