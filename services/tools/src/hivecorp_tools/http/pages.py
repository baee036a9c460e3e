"""The readable text of what an HTTP server sent."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNREAD = {"script", "style", "noscript", "template", "svg", "iframe", "nav", "select"}
_BLOCKS = {"p", "div", "br", "tr", "ul", "ol", "dt", "dd", "pre", "table", "blockquote", "title"}
_BLOCKS |= {"section", "article", "header", "footer", "main", "aside", "hr", "figcaption", "form"}
_MARKS = {"li": "- "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_DECLARED_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.IGNORECASE)
# What the web means by these labels, which Python reads narrowly or not at all.
_WEB_CHARSETS = {"euc-kr": "cp949", "ks_c_5601-1987": "cp949", "shift_jis": "cp932"}
_WEB_CHARSETS |= {"gb2312": "gb18030", "iso-8859-1": "cp1252", "utf-8": "utf-8-sig"}
_MAX_LINKS = 40


def decode_body(body: bytes, charset: str | None) -> str | None:
    """The body as text, or None if it is not text."""
    if not charset and (declared := _DECLARED_CHARSET.search(body[:4096])):
        charset = declared[1].decode()
    charset = (charset or "utf-8").lower()
    try:
        text = body.decode(_WEB_CHARSETS.get(charset, charset), errors="replace")
    except (LookupError, ValueError):
        text = body.decode(errors="replace")
    return None if "\0" in text[:4096] or text.startswith("%PDF-") else text


def html_to_text(html: str, url: str = "") -> str:
    """A page's text, and with its `url` the links that the text holds."""
    page = _Page()
    with suppress(AssertionError, ValueError):  # the parser gives up on some markup
        page.feed(html)
        page.close()
    lines = (line.strip(" ").replace("\xa0", " ") for line in "".join(page.parts).split("\n"))
    text = "\n".join(line for line in lines if line.strip("-#| "))
    links = []
    for target, label in list(page.links.items())[:_MAX_LINKS] if url else ():
        with suppress(ValueError):
            links.append(f"{label[:80]}: {urljoin(url, target)}")
    return "\n".join([text, "\nLinks:", *links]) if links else text


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.links: dict[str, str] = {}
        self._unread = ""
        self._depth = 0
        self._verbatim = False
        self._target = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._depth:
            self._depth += tag == self._unread
        elif tag in _UNREAD:
            self._unread, self._depth = tag, 1
        elif tag in _BLOCKS or tag in _MARKS:
            self.parts.append("\n" + _MARKS.get(tag, ""))
            self._verbatim |= tag == "pre"
        elif tag == "a":
            target = dict(attrs).get("href") or ""
            self._target = "" if re.match(r"#|(?!https?:)\w+:", target) else target

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._unread
        elif tag in _BLOCKS or tag in _MARKS:
            self.parts.append("\n")
            self._verbatim &= tag != "pre"
        elif tag in ("td", "th"):
            self.parts.append(" | ")
        elif tag == "a":
            self._target = ""

    def handle_data(self, data: str) -> None:
        if self._depth:
            return
        self.parts.append(
            data.replace(" ", "\xa0") if self._verbatim else re.sub(r"\s+", " ", data)
        )
        if self._target and data.strip():
            self.links.setdefault(self._target, " ".join(data.split()))
