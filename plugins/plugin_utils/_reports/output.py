"""What the user gets from the controller: lines on the terminal, and files in meshfleet_output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...module_utils._host import stored
from . import page, text
from .report import Report

VERSION = 1


@dataclass(frozen=True)
class Output:
    folder: Path
    check_mode: bool
    show: Callable[[str], None]
    warn: Callable[[str], None]

    def save(self, name: str, content: str) -> Path:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content, encoding="utf-8")
        return file

    def show_reports(self, reports: Sequence[Report], *, save_as: str = "", page_as: str = "") -> None:
        """Check mode saves no file."""
        saved = []
        if save_as and not self.check_mode:
            document = stored.dump({"reports": [report.as_dict() for report in reports]}, version=VERSION)
            saved.append(f"Saved as {self.save(save_as, document)}")
        if page_as and not self.check_mode:
            file = self.save(page_as, page.render(reports, now=datetime.now().astimezone()))
            saved.append(f"The picture: {file.as_uri()}")
        if parts := [part for part in (text.render(reports), "\n".join(saved)) if part]:
            self.show("\n" + "\n\n".join(parts) + "\n")
