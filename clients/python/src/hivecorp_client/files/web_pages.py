"""HTML as Markdown, without what surrounds a page's own text."""

import copy
import re
import warnings
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import webencodings  # type: ignore[import-untyped]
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
_MOST_SPANNED_COLUMNS = 50


def read_web_page(path: Path, data: bytes, encoding: str | None, notify: Notify) -> Document:
    with catching_damage(path, "HTML"), warnings.catch_warnings():
        html = decode_file(path, data, encoding or _declared_encoding(data), notify)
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
    for struck in content.select("strike"):
        struck.name = "s"  # the name that the converter knows
    for table in content.select("table"):
        if table.find(["table", "h1"]):
            _flatten(table)
        else:
            _repeat_merged_cells(table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["b", "strong", "i", "em"],
        escape_asterisks=False,
        escape_underscores=False,
        sup_symbol="^",
        table_infer_header=True,
        wrap=True,
        wrap_width=None,  # a paragraph on one line, however the source was wrapped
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


def _flatten(table: Tag) -> None:
    """For a table that lays out a page. As a Markdown table, all its text would be on one line."""
    parts = [part for part in table.select("tr, td, th") if part.find_parent("table") is table]
    for part in (table, *parts):
        part.name = "div"


def _repeat_merged_cells(table: Tag) -> None:
    """Markdown has no cell that spans rows, and without it the others would shift to the left."""
    hanging: dict[int, tuple[Tag, int]] = {}  # by column: a cell, and the last row that it spans
    for number, row in enumerate(table.select("tr")):
        cells = [cell.extract() for cell in row.find_all(["td", "th"], recursive=False)]
        row.smooth()  # or the converter keeps the line ends that stood between the cells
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
    """As a browser takes it, unless an editor saved the page as UTF-8 and left the declaration."""
    declared = webencodings.lookup(EncodingDetector.find_declared_encoding(data, True) or "")
    is_utf8 = data.decode(errors="ignore").encode() == data
    if not declared or declared.name.startswith("utf-") or is_utf8:
        return None
    return str(declared.codec_info.name)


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
