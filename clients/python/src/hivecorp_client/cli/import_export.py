"""hive import and hive export"""

import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO
from zoneinfo import ZoneInfo

import typer

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.options import Encoding, Json, connect, enum_option
from hivecorp_client.cli.output import as_dict, echo, echo_json, format_count, hint, progress
from hivecorp_client.files.dates import DateOrder
from hivecorp_client.files.exports import export_lines
from hivecorp_client.files.memories import ImportOptions, LocatedRecord
from hivecorp_client.files.text import FileError

type Counts = pb.ImportRecordsResponse.Counts

_BATCH_RECORDS = 250
_BATCH_BYTES = 1024 * 1024
# A long import or export should outlast a service's restart.
_RETRY_SECONDS = 30
_NOUNS = {"memories": "memory", "links": "link", "rooms": "room", "messages": "message"}


def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="file", help="Files, folders or -.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, and store nothing.")
    ] = False,
    type: Annotated[
        str, enum_option(pb.Memory.Type.DESCRIPTOR, "--type", "-t", help="For what states no type.")
    ] = "knowledge",
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="A tag to add to each.")
    ] = None,
    room: Annotated[str, typer.Option(help="Make the memories known in this room only.")] = "",
    encoding: Encoding = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(case_sensitive=False, help="How to read 01/02/03.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="For dates that state none; by default, the company's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Import files, a knowledge.db or an export.

    Files are CSV, TSV, JSON Lines, Markdown or text. Everything is checked before anything is
    stored, and a second run adds nothing.
    """
    company = connect().memory.GetCompanySettings(pb.GetCompanySettingsRequest())
    zone = _zone(time_zone or company.time_zone or "UTC")
    options = ImportOptions(
        type=type,
        tags=tags or (),
        room_id=room,
        encoding=encoding,
        date_order=date_order,
        zone=zone,
    )
    entries = _read(paths, options)

    hive = connect(_RETRY_SECONDS)
    result = _send(hive, entries, validate_only=True)
    if not dry_run:
        try:
            result = _send(hive, entries, validate_only=False)
        except (HiveError, KeyboardInterrupt):
            hint("The import was cut short. Run it again: it adds only what is missing.", "yellow")
            raise
    if as_json:
        return echo_json(as_dict(result) | {"dry_run": dry_run})
    echo(f"{'Would add' if dry_run else 'Added'} {_format_counts(result.added) or 'nothing'}")
    if existing := _format_counts(result.existing):
        echo(f"Already there: {existing}")
    if result.skipped_links:
        hint(f"Skipped {format_count(result.skipped_links, 'link')} to missing memories", "yellow")


def _read(paths: Sequence[Path], options: ImportOptions) -> list[LocatedRecord]:
    from hivecorp_client.files.reading import read_records  # loads YAML and SQLite

    def paths_with_progress() -> Iterator[Path]:
        for path in paths:
            show(f"Reading {path}")
            yield Path("/dev/stdin") if str(path) == "-" else path

    notices: list[str] = []
    try:
        with progress() as show:
            return read_records(paths_with_progress(), options, notices.append)
    finally:
        for notice in notices:
            hint(notice)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise typer.BadParameter(f"{name} is not a time zone; use one such as Asia/Seoul") from None


def _send(
    hive: Hive, entries: Sequence[LocatedRecord], *, validate_only: bool
) -> pb.ImportRecordsResponse:
    """Sends the entries in batches, and adds up the responses."""
    total = pb.ImportRecordsResponse()
    done = 0
    with progress() as show:
        for batch in _batches(entries):
            show(f"{'Checking' if validate_only else 'Storing'} {done:,} of {len(entries):,}")
            records = [entry.record for entry in batch]
            request = pb.ImportRecordsRequest(records=records, validate_only=validate_only)
            try:
                counts = hive.memory.ImportRecords(request)
            except HiveError as error:
                # The service names a record by its index. The user needs its file and line.
                if found := re.match(r"records\[(\d+)\][.: ]*(.*)", error.message, re.DOTALL):
                    raise FileError(batch[int(found[1])].where, found[2]) from None
                raise
            _add_counts(total.added, counts.added)
            _add_counts(total.existing, counts.existing)
            total.skipped_links += counts.skipped_links
            done += len(batch)
    return total


def _add_counts(total: Counts, more: Counts) -> None:
    for name, count in as_dict(more).items():
        setattr(total, name, getattr(total, name) + count)


def _batches(entries: Sequence[LocatedRecord]) -> Iterator[list[LocatedRecord]]:
    batch: list[LocatedRecord] = []
    size = 0
    for entry in entries:
        entry_size = entry.record.ByteSize()
        if batch and (len(batch) == _BATCH_RECORDS or size + entry_size > _BATCH_BYTES):
            yield batch
            batch = []
            size = 0
        batch.append(entry)
        size += entry_size
    yield batch


def _format_counts(counts: Counts) -> str:
    numbers = ((getattr(counts, field), noun) for field, noun in _NOUNS.items())
    return ", ".join(format_count(number, noun) for number, noun in numbers if number)


def export(
    path: Annotated[
        Path, typer.Argument(metavar="file", help="Where to write; - is standard output.")
    ] = Path("-"),
) -> None:
    """Write out the memories, links and rooms, for import."""
    connect().memory.GetCompanySettings(pb.GetCompanySettingsRequest())  # to fail early
    counts: Counter[str] = Counter()
    to_terminal = str(path) == "-" and sys.stdout.isatty()

    def records() -> Iterator[pb.Record]:
        with progress() as show:
            for record in connect(_RETRY_SECONDS).items(pb.ExportRecordsRequest(page_size=1000)):
                counts[str(record.WhichOneof("item"))] += 1
                if counts.total() % 1000 == 0 and not to_terminal:
                    show(f"Exporting {counts.total():,}")
                yield record

    with _open_output(path) as file:
        for line in export_lines(records()):
            if to_terminal:
                echo(line)
            else:
                file.write(f"{line}\n".encode())
    hint("Exported " + ", ".join(format_count(counts[noun], noun) for noun in _NOUNS.values()))


@contextmanager
def _open_output(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read, and that replaces an older one only once it is whole."""
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileError(path, "its folder doesn't exist")
    descriptor, draft = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)
