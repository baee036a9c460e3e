"""HTML as Markdown, without what surrounds a page's own text."""

import codecs
import copy
import re
import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from hivecorp_client.files.archives import catching_damage
from hivecorp_client.files.dates import read_dates
from hivecorp_client.files.notes import Document
from hivecorp_client.files.text import FileError, Notify, UnreadableDocument, decode_file

_NOT_TEXT = (
    "head, script, style, template, noscript, iframe, svg, button, select, nav, [hidden], "
    "[role=navigation], [role=search], [role=banner], [role=contentinfo], a.headerlink, "
    "[style*='display:none'], [style*='display: none'], #breadcrumbs, .breadcrumbs"
)
_MARGINS = "header, footer, aside, #footer"
_DATE_NAMES = (
    *("article:modified_time", "og:updated_time", "last-modified", "dcterms.modified", "changed"),
    *("article:published_time", "date", "dcterms.date", "dc.date", "dcterms.created", "created"),
)
# Pages often declare one of these and hold another, or its wider Windows form.
_DETECTED_ENCODINGS = ("ascii", "utf-8", "utf-16", "iso8859-1", "cp1252", "euc_kr", "cp949")
_MOST_SPANNED_COLUMNS = 50


def read_web_page(path: Path, data: bytes, encoding: str | None, notify: Notify) -> Document:
    html = decode_file(path, data, encoding or _declared_encoding(data), notify)
    with catching_damage(path, "HTML"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UnusualUsageWarning)
        page = BeautifulSoup(html, "lxml")
        title = page.select_one("head title")
        title_text = " ".join(title.get_text().split()) if title else ""
        changed = _date(page)
        text = to_markdown(_own_content(page))
    if not text:
        raise UnreadableDocument(path, "it has no text; if a script fills it, print it to PDF")
    return Document(text, title_text, changed)


def to_markdown(content: Tag) -> str:
    for image in content.select("img"):
        image.replace_with(str(image.get("alt") or ""))
    # Only a link to another site means something once the page has left its folder.
    for link in content.select("a:not([href^='http'])"):
        link.unwrap()
    for table in content.select("table"):
        _repeat_merged_cells(table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return re.sub(r"\n\s*\n", "\n\n", converter.convert_soup(content)).strip()


def _own_content(page: BeautifulSoup) -> Tag:
    for element in page.select(_NOT_TEXT):
        element.extract()
    for element in page.select(_MARGINS):
        if not element.find_parent(["main", "article"]) and not element.find("h1"):
            element.extract()
    main = page.select("main, [role=main]")
    return main[0] if len(main) == 1 else page


def _repeat_merged_cells(table: Tag) -> None:
    """Markdown has no cell that spans rows, and without it the others would shift to the left."""
    rows = [row for row in table.select("tr") if row.find_parent("table") is table]
    hanging: dict[int, tuple[Tag, int]] = {}  # by column: a cell, and the last row that it spans
    for number, row in enumerate(rows):
        cells = [cell.extract() for cell in row.find_all(["td", "th"], recursive=False)]
        hanging = {column: pair for column, pair in hanging.items() if pair[1] >= number}
        column = 0
        while cells or column in hanging:
            if column in hanging:
                cell = copy.copy(hanging[column][0])
            else:
                cell = cells.pop(0)
                hanging[column] = cell, number + _span(cell, "rowspan") - 1
            row.append(cell)
            column += min(_span(cell, "colspan"), _MOST_SPANNED_COLUMNS)


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, ""))
    return max(int(value), 1) if value.isdecimal() else 1


def _declared_encoding(data: bytes) -> str | None:
    with suppress(LookupError):
        name = codecs.lookup(EncodingDetector.find_declared_encoding(data, True) or "utf-8").name
        "".encode(name)  # base64 and the like are codecs too
        if name not in _DETECTED_ENCODINGS:
            return name
    return None


def _date(page: BeautifulSoup) -> datetime | None:
    stated = {
        str(meta.get("name") or meta.get("property") or meta.get("http-equiv")).lower(): meta
        for meta in page.select("meta[content]")
    }
    for name in _DATE_NAMES:
        if name in stated:
            with suppress(FileError):
                return read_dates([(name, str(stated[name]["content"]))], None)[0]
    return None
