"""PDF files, through PDFium."""

import re
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

from hivecorp_client.files.archives import catching_damage
from hivecorp_client.files.notes import Document
from hivecorp_client.files.text import Notify, UnreadableDocument

# A scanner may add a page number or its own name to a picture of the page.
_MOST_LETTERS_ON_A_SCAN = 30
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{0,6})(?:(Z)|([+-]\d\d)'?(\d\d)?)?")


def read_pdf(path: Path, data: bytes, notify: Notify) -> Document:
    texts, scanned = [], []
    with catching_damage(path, "a PDF"), closing(_open(path, data)) as pdf:
        for number, page in enumerate(pdf, 1):
            with closing(page):
                text = _text(page)
                few_letters = sum(map(str.isalpha, text)) <= _MOST_LETTERS_ON_A_SCAN
                if few_letters and _is_covered_by_a_picture(page):
                    scanned.append(str(number))
                elif text:
                    texts.append(text)
        changed = _date(pdf, "ModDate") or _date(pdf, "CreationDate")
    if not texts:
        raise UnreadableDocument(path, "it has no text, so it may be scanned; run OCR on it first")
    if scanned:
        notify(f"{path}: left out the pages that are only a picture: {', '.join(scanned)}")
    # Not the title in its properties, which is often that of a template or a printer's job.
    return Document("\n\n".join(texts), changed=changed)


def _open(path: Path, data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise UnreadableDocument(
                path, "it is encrypted; save a copy without a password"
            ) from None
        raise


def _text(page: pypdfium2.PdfPage) -> str:
    text: str = page.get_textpage().get_text_bounded()
    # PDFium leaves one of these marks where a hyphen ended a line.
    return re.sub("[\x02\ufffe]", "", text).replace("\r\n", "\n").strip()


def _is_covered_by_a_picture(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    bounds = (picture.get_bounds() for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > width * height / 2)


def _date(pdf: pypdfium2.PdfDocument, key: str) -> datetime | None:
    with suppress(ValueError):
        if found := _DATE.match(pdf.get_metadata_value(key)):
            day, clock, *zone = found.groups("")
            return datetime.fromisoformat(f"{day}T{clock:0<6}{''.join(zone)}")
    return None
