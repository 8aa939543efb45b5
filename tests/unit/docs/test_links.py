"""Every relative link in the manual leads to a file, and to a heading in it."""

import pytest

from tests.lab.layout import REPOSITORY
from tests.support import markdown

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("roles/*/README.md")]


def broken_links(page):
    for link in markdown.links(page.read_text()):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in markdown.anchors(target.read_text())):
            yield link


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "b.md").write_text("# A job's `keys`\n\n```sh\n# comment\n```\n\n## Again\n\n## Again\n")
    good = "[x](b.md#a-jobs-keys) [x](b.md#again-1) [x](#top) [x](https://example.org) `[x](code)`"
    (tmp_path / "a.md").write_text(f"# Top\n\n{good} [x](c.md) [x](b.md#comment) [x](#again)\n")
    assert list(broken_links(tmp_path / "a.md")) == ["c.md", "b.md#comment", "#again"]
