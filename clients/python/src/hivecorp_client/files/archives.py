"""Zip archives, which Word and Excel files are too."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from hivecorp_client.files.text import FileError, UnreadableDocument

_MIB = 1024 * 1024
_MOST_OFFICE_MIB = 100
# Office puts a file that has a password into its older container.
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


def check_archive(path: Path, archive: zipfile.ZipFile, most_mib: int, cure: str) -> None:
    """Unpacks nothing: the stated sizes can be trusted, as zipfile reads no member past its own."""
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > most_mib * _MIB:
        raise UnreadableDocument(
            path, f"it unpacks to {size / _MIB:,.0f} MiB, and the limit is {most_mib} MiB; {cure}"
        )
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableDocument(path, "it is encrypted; save a copy without a password")


@contextmanager
def open_office_file(path: Path, data: bytes, kind: str) -> Iterator[zipfile.ZipFile]:
    """Checks the archive, and takes any failure while it is read for damage."""
    if data.startswith(_OLD_OFFICE_MAGIC):
        raise UnreadableDocument(
            path, f"it is encrypted, or in an older format; save it as {kind} without a password"
        )
    with catching_damage(path, f"a {kind} file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_archive(path, archive, _MOST_OFFICE_MIB, "split it, or remove its pictures")
        yield archive


def last_saved(archive: zipfile.ZipFile) -> datetime | None:
    """When an Office file was last saved, by its properties."""
    with suppress(KeyError, ValueError):
        properties = archive.read("docProps/core.xml").decode()
        for name in ("modified", "created"):
            if stated := re.search(rf":{name}\b[^<>]*>([^<>]+)<", properties):
                return datetime.fromisoformat(stated[1].strip())
    return None


@contextmanager
def catching_damage(path: str | Path, expected: str) -> Iterator[None]:
    try:
        yield
    except (FileError, ImportError):
        raise
    except Exception as error:  # parsers raise errors of every kind on a damaged file
        cause = str(error)[:100] or type(error).__name__
        raise UnreadableDocument(
            path, f"it is damaged, or not {expected} ({cause}); save or export it again"
        ) from None
