"""Every link of the manual leads to a file, and to a heading of it."""

import re

from harness import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "tests/README.md", *REPOSITORY.glob("docs/*.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_link_is_broken():
    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))
    ]
    assert len(links) > 50
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name} links to {path}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
