"""Word files, through mammoth."""

import io
from pathlib import Path

import mammoth
from bs4 import BeautifulSoup

from hivecorp_client.files.archives import last_saved, open_office_file
from hivecorp_client.files.notes import Document
from hivecorp_client.files.text import UnreadableDocument
from hivecorp_client.files.web_pages import to_markdown

_STYLES = "p[style-name='Title'] => h1:fresh"


def read_word(path: Path, data: bytes) -> Document:
    with open_office_file(path, data, ".docx") as archive:
        html = mammoth.convert_to_html(
            io.BytesIO(data),
            style_map=_STYLES,
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda _: {}),
        ).value
        text = to_markdown(BeautifulSoup(html, "lxml"))
        changed = last_saved(archive)
    if not text:
        raise UnreadableDocument(path, "it has no text; if it holds scans, run OCR on them first")
    return Document(text, changed=changed)
