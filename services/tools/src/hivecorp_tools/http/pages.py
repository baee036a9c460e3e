"""Turning a response's bytes into text, and HTML and JSON into text that a model can read."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin

import webencodings  # type: ignore[import-untyped]
from lxml import etree  # type: ignore[import-untyped]

from hivecorp_tools.threads import checkpoint

_META_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.IGNORECASE)
# Labels that servers send although the Encoding Standard doesn't list them.
_LABEL_ALIASES = {
    "cp949": "windows-949",
    "ms949": "windows-949",
    "cp932": "shift_jis",
    "latin-1": "latin1",
}

_JSON_START = re.compile(r'\s*("|\{\s*"|\[\s*[-\d"\[{tfn])')
# An escaped backslash is matched too, so that the letter u after it is not taken for an escape.
_ESCAPES_BEYOND_ASCII = re.compile(r"\\\\|((?:\\u(?!00[0-7])[0-9a-fA-F]{4})+)")

_SKIPPED_TAGS = {"script", "style", "noscript", "template", "svg", "iframe", "nav", "select"}
# lxml ignores an end tag such as </nav> while a <div> inside it is open, and the rest of the page
# would then be skipped. So these three end at a marker that is put in front of their end tags.
_UNRELIABLE_END_TAG = re.compile(r"</(nav|noscript|template)\s*>", re.IGNORECASE)
_ENDS_OF_SKIPPED = {"end-marker"} | (_SKIPPED_TAGS - {"nav", "noscript", "template"})
_LINE_PREFIXES = {"li": "- "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCK_TAGS = {
    *("title", "header", "main", "section", "article", "aside", "footer", "form"),
    *("p", "div", "br", "hr", "pre", "blockquote", "figcaption"),
    *("ul", "ol", "dt", "dd", "table", "tr"),
    *_LINE_PREFIXES,
}
_NO_BREAK_SPACE = "\xa0"
# A fragment, or a scheme other than http and https.
_NOT_A_PAGE = re.compile(r"#|(?!https?:)\w+:")
_MAX_LINKS = 40
_CHUNK_CHARS = 1024
_MAX_CPU_SECONDS = 5


def decode_body(body: bytes, header_charset: str | None) -> str | None:
    """The body in the charset that its header or a <meta> tag declares, or else in UTF-8.

    Returns None if the body is not text. JSON is made readable, so redact secrets afterwards.
    """
    label = header_charset
    if not label:
        meta = _META_CHARSET.search(body[:4096])
        label = meta[1].decode() if meta else "utf-8"
    encoding = webencodings.lookup(_LABEL_ALIASES.get(label.lower(), label)) or webencodings.UTF8
    text: str = webencodings.decode(body, encoding)[0]
    if "\0" in text[:4096] or text.startswith("%PDF-"):
        return None
    return readable_json(text)


def readable_json(text: str) -> str:
    """JSON with its escaped letters spelled out, and any other text as it is.

    It is not parsed, since writing it again would change its numbers and its layout.
    """
    if "\\u" not in text or not _JSON_START.match(text):
        return text
    return _ESCAPES_BEYOND_ASCII.sub(_spell_out, text)


def _spell_out(escapes: re.Match[str]) -> str:
    checkpoint()
    if not escapes[1]:
        return escapes[0]
    letters: str = json.loads(f'"{escapes[1]}"')
    if letters.isprintable():
        return letters
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in letters)


def html_to_text(html: str, url: str = "") -> str:
    """A page's text. Given the page's `url`, a list of its links follows."""
    if not html:
        return ""
    html = _UNRELIABLE_END_TAG.sub(r"<end-marker></end-marker></\1>", html)
    page = _PageText()
    # With a target lxml builds no tree, and so has no limit on how deep a page may nest.
    parser = etree.HTMLParser(target=page, encoding="utf-8")
    # A stray end tag makes the parser search all open elements, so some pages would take minutes.
    deadline = time.thread_time() + _MAX_CPU_SECONDS
    position = 0
    while position < len(html) and time.thread_time() < deadline:
        checkpoint()
        parser.feed(html[position : position + _CHUNK_CHARS].encode(errors="replace"))
        position += _CHUNK_CHARS
    if position < len(html):
        text = page.close() + "\n[The page goes on, but its markup is too broken to read further.]"
    else:
        text = parser.close()

    links = []
    if url:
        for href, label in islice(page.links.items(), _MAX_LINKS):
            with suppress(ValueError):
                links.append(f"{label[:80]}: {urljoin(url, href)}")
    return "\n".join([text, "\nLinks:", *links]) if links else text


class _PageText:
    """An lxml parser target that collects a page's text and links."""

    def __init__(self) -> None:
        self.links: dict[str, str] = {}
        """The label of each address."""
        self._parts: list[str] = []
        self._pending_text: list[str] = []
        self._skipped_depth = 0
        self._in_pre = False
        self._href = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._flush_text()
        if tag in _SKIPPED_TAGS:
            self._skipped_depth += 1
        if self._skipped_depth:
            return
        if tag in _BLOCK_TAGS:
            self._parts.append("\n" + _LINE_PREFIXES.get(tag, ""))
        if tag == "pre":
            self._in_pre = True
        elif tag == "a":
            href = attributes.get("href", "")
            self._href = "" if _NOT_A_PAGE.match(href) else href

    def end(self, tag: str) -> None:
        self._flush_text()
        if self._skipped_depth:
            if tag in _ENDS_OF_SKIPPED:
                self._skipped_depth -= 1
            return
        if tag in _BLOCK_TAGS:
            self._parts.append("\n")
        if tag == "pre":
            self._in_pre = False
        elif tag in ("td", "th"):
            self._parts.append(" | ")
        elif tag == "a":
            self._href = ""

    def data(self, text: str) -> None:
        # One text may arrive in pieces, split at entities and at the ends of chunks.
        if not self._skipped_depth:
            self._pending_text.append(text)

    def close(self) -> str:
        self._flush_text()
        lines = "".join(self._parts).split("\n")
        lines = [line.strip(" ").replace(_NO_BREAK_SPACE, " ") for line in lines]
        # A line with nothing but our own marks comes from an empty item, heading or row.
        return "\n".join(line for line in lines if line.strip("-#| "))

    def _flush_text(self) -> None:
        if not self._pending_text:
            return
        text = "".join(self._pending_text)
        self._pending_text.clear()
        if self._in_pre:
            # No-break spaces survive the stripping of each line in `close`.
            self._parts.append(text.replace(" ", _NO_BREAK_SPACE))
        else:
            self._parts.append(re.sub(r"\s+", " ", text))
        if self._href and text.strip():
            self.links.setdefault(self._href, " ".join(text.split()))
