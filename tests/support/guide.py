"""Follow a guide as its reader would, so that the page itself is what is tested.

- A block whose first line is a comment with only a path, such as `# train.py`, is saved as that file.
  With `# train.py, continued`, it is added to the end.
- In a `console` block, each `$ COMMAND` is run. `cd` and `export` last, and a backslash continues the line.
  `HOST$ COMMAND` is run in that host's shell. A command must succeed, unless it ends in `# fails`.
- The lines under a command must be in its output, in that order. Spacing does not count, other lines may
  come between them, and `...` stands for any text.
- Other blocks, such as `sh`, are not run.
"""

import re
import shlex
import uuid
from dataclasses import dataclass, field

from tests.integration.steps import attempt, try_on
from tests.lab.layout import REPOSITORY
from tests.support import markdown

FILE_NAME = re.compile(r"# ([\w~./-]*[./][\w-]+)(, continued)?\n")
PROMPT = re.compile(r"^([\w-]*)\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


class Shell:
    """One terminal. Each command is a new Bash, which takes up the last one's folder and variables."""

    def __init__(self, run):
        self._run = run
        self._state = f"~/.guide-{uuid.uuid4().hex}"

    @classmethod
    def here(cls, home, environment):
        environment = {**environment, "HOME": str(home)}
        return cls(lambda script, stdin: attempt(["bash", "-c", script], stdin, cwd=home, env=environment))

    @classmethod
    def on(cls, host):
        return cls(lambda script, stdin: try_on(host, shlex.join(["bash", "-lc", script]), stdin))

    def run(self, command, stdin=b""):
        restore = f"[ ! -e {self._state} ] || . {self._state}"
        save = f'(umask 077; {{ export -p; printf "cd %q" "$PWD"; }} > {self._state})'
        return self._run(f"{restore}\n{command}\nstatus=$?\n{save}\nexit $status", stdin)


def reader_terminal(home, environment):
    """In a new home, with this clone at ~/meshfleet. Only the page says how Ansible finds it."""
    (home / "meshfleet").symlink_to(REPOSITORY)
    unset = ("ANSIBLE_CONFIG", "ANSIBLE_COLLECTIONS_PATH", "ANSIBLE_INVENTORY", "ANSIBLE_STDOUT_CALLBACK")
    kept = {
        name: value
        for name, value in environment.items()
        if name not in unset and not name.startswith(("XDG_", "MESHFLEET_JOB_RECORD"))
    }
    return Shell.here(home, {**kept, "MESHFLEET_START_AT_BOOT": "no"})


@dataclass(frozen=True)
class Step:
    line: int
    command: str
    host: str = ""
    stdin: str = ""
    shown: str = ""


@dataclass
class Guide:
    page: str
    # By the name in the prompt. The reader's own terminal is "".
    shells: dict[str, Shell]
    # The page's words, such as host names, and what they are in the test.
    replace: dict[str, str] = field(default_factory=dict)
    # Patterns for what differs from run to run, such as times. Each stands for any text in a shown line.
    varying: tuple[str, ...] = ()

    def __post_init__(self):
        text = (REPOSITORY / self.page).read_text()
        self._headings = {heading: line for line, heading in markdown.headings(text)}
        self._steps = [step for block in markdown.blocks(text) for step in self._steps_of(block)]

    def follow(self, until=None):
        """Go on to the heading or command that begins with `until`, or to the end. Returns the last run."""
        for step in self._take(until):
            done = self.shells[step.host].run(step.command, step.stdin.encode())
            # pytest shows this after a failure, and with -s it gives the text for the page.
            print(f"{step.host}$ {step.command}\n{done.text}", end="", flush=True)
            where = f"{self.page}:{step.line}: {step.command}"
            assert bool(done.status) == step.command.endswith("# fails"), (
                f"{where}\nexited with {done.status}"
            )
            missing = first_missing(step.shown, done.text, self.varying)
            assert missing is None, f"{where}\ndid not print: {missing}"
        return done

    def skip(self, until):
        """Pass over what this test cannot do, or has done in another way."""
        self._take(until)

    def _take(self, until):
        if until is None:
            count = len(self._steps)
        elif until in self._headings:
            count = sum(step.line < self._headings[until] for step in self._steps)
        else:
            later = [n for n, step in enumerate(self._steps) if n and step.command.startswith(until)]
            assert later, f"{self.page} has no heading or further command {until!r}"
            count = later[0]
        assert count, f"{self.page} has nothing to do before {until or 'its end'}"
        taken, self._steps = self._steps[:count], self._steps[count:]
        return taken

    def _steps_of(self, block):
        if named := FILE_NAME.match(block.text):
            path = self._replaced(named[1])
            redirect = ">>" if named[2] else ">"
            command = f'mkdir -p "$(dirname {path})" && cat {redirect} {path}'
            return [Step(block.line, command, stdin=self._replaced(block.text))]
        if block.language != "console":
            return []
        before, *parts = PROMPT.split(block.text)
        assert not before, f"{self.page}:{block.line} does not begin with a prompt"
        return [
            Step(block.line, self._replaced(command), host, shown=self._replaced(shown))
            for host, command, shown in zip(parts[::3], parts[1::3], parts[2::3])
        ]

    def _replaced(self, text):
        if not self.replace:
            return text
        words = "|".join(map(re.escape, sorted(self.replace, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{words})(?!\w)", lambda found: self.replace[found[0]], text)


def first_missing(shown, output, varying=()):
    """The first of the shown lines that the output lacks, or None."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in shown.splitlines():
        wanted = " ".join(line.split())
        for pattern in varying:
            wanted = re.sub(pattern, "...", wanted)
        if wanted in ("", "..."):
            continue
        pattern = ".*".join(re.escape(part.strip()) for part in wanted.split("..."))
        if not any(re.fullmatch(pattern, one) for one in printed):
            return line
    return None
