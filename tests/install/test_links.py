"""Every relative link in the manual leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from hivecorp_testing.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    for block in parse(page):
        for token in block.children or ():
            if token.type == "link_open":
                yield token.attrs["href"]
            elif token.type == "image":
                yield token.attrs["src"]


def anchors(page):
    """The anchors that GitHub gives the headings. It numbers those that repeat."""
    seen = Counter()
    for token, heading in pairwise(parse(page)):
        if token.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def resolves(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    if url.fragment and target.suffix == ".md":
        return target.exists() and unquote(url.fragment) in anchors(target)
    return target.exists()


def broken_links(page):
    return sorted(link for link in set(links(page)) if not resolves(page, link))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_in_the_manual_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# What it `doesn't`\n## 첫 대화\n## 첫 대화\n"
        "```sh\n# comment [code](not-a-link.md)\n```\n"
        "[a](#what-it-doesnt) [b](page.md#첫-대화-1) [c](https://example.org/#x)\n"
        "[d](#comment) [e](gone.md#top) ![f](gone.svg)\n",
        encoding="utf-8",
    )
    assert broken_links(page) == ["#comment", "gone.md#top", "gone.svg"]
