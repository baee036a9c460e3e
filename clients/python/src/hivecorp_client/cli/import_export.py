"""hive import and hive export"""

import os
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
from hivecorp_client.cli.import_batches import send_records, send_updates
from hivecorp_client.cli.import_report import NOUNS, echo_report, echo_report_json, hint_remarks
from hivecorp_client.cli.options import Encoding, Json, connect, enum_option
from hivecorp_client.cli.output import echo, format_count, hint, progress
from hivecorp_client.files.dates import DateOrder
from hivecorp_client.files.exports import export_lines
from hivecorp_client.files.memories import ImportOptions, LocatedRecord
from hivecorp_client.files.reporter import Reporter
from hivecorp_client.files.sync.marks import MOST_NAME_BYTES
from hivecorp_client.files.sync.plan import Plan, SyncOptions, plan_sync
from hivecorp_client.files.text import FileError, normalize

# A long import or export should outlast a service's restart.
_RETRY_SECONDS = 30


def import_files(
    paths: Annotated[list[Path], typer.Argument(metavar="file", help="Files, folders or -.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and count, and store nothing.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Archive the pages and rows that have gone.")
    ] = False,
    name: Annotated[
        str, typer.Option(help="What to call the folder, or what an earlier import called it.")
    ] = "",
    private: Annotated[
        bool, typer.Option("--private", help="Also Slack's private channels and direct messages.")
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
    """Import files and folders, a Slack export, a knowledge.db or Hive's own export.

    Files are Markdown, text, PDF, DOCX, HTML, CSV, TSV, XLSX or JSON Lines. Everything is checked
    before anything is stored. In a second run, an edited page supersedes its old version and an
    unchanged one adds nothing.
    """
    if name:
        _check_name(name, paths)
    company = connect().memory.GetCompanySettings(pb.GetCompanySettingsRequest())
    options = ImportOptions(
        type=type,
        tags=tags or (),
        room_id=room,
        encoding=encoding,
        date_order=date_order,
        zone=_zone(time_zone or company.time_zone or "UTC"),
        private=private,
    )
    hive = connect(_RETRY_SECONDS)
    remarks: list[str] = []
    try:
        with progress() as show:
            reporter = Reporter(remarks.append, show)
            sync = SyncOptions(prune=prune, name=normalize(name), room_id=room)
            entries, plan = _prepare(hive, paths, options, sync, reporter)
    finally:
        hint_remarks(remarks, reporter.skipped)

    result = send_records(hive, entries, validate_only=True)
    if not dry_run:
        try:
            result = send_records(hive, entries, validate_only=False)
            send_updates(hive, plan.updates)
        except (HiveError, KeyboardInterrupt):
            hint("The import was cut short. Run it again: it does only what is left.", "yellow")
            raise
    result.existing.memories += plan.unchanged
    if as_json:
        echo_report_json(result, plan, reporter.skipped, dry_run)
    else:
        echo_report(result, plan, dry_run)


def _check_name(name: str, paths: Sequence[Path]) -> None:
    if len(paths) > 1 or not paths[0].is_dir():
        raise typer.BadParameter("--name is for one folder; import the rest separately")
    if "/" in name or not name.strip() or len(name.encode()) > MOST_NAME_BYTES:
        raise typer.BadParameter("give --name a short name without a slash, such as handbook")


def _prepare(
    hive: Hive, paths: Sequence[Path], options: ImportOptions, sync: SyncOptions, reporter: Reporter
) -> tuple[list[LocatedRecord], Plan]:
    """The records to store, and what syncing the pages and tables among them involves."""
    from hivecorp_client.files import reading  # loads YAML and SQLite

    def stored() -> Iterator[pb.Memory]:
        request = pb.ListMemoriesRequest(show_archived=True, page_size=1000)
        for number, memory in enumerate(hive.items(request)):
            if number % 1000 == 0:
                reporter.progress(f"Comparing with what is stored: {number:,}")
            yield memory

    paths = [reading.STANDARD_INPUT if str(path) == "-" else path for path in paths]
    inputs = reading.read_inputs(paths, options, reporter)
    for found in inputs:
        if sync.prune and not found.files:
            reporter.notify(f"{found.path}: --prune does nothing for it, as it is not synced")
    plan = Plan()
    if any(found.files for found in inputs):
        plan = plan_sync(inputs, stored(), sync, reporter.notify)
    records = [entry for found in inputs for entry in found.records]
    return reading.without_repeats(plan.new + records, reporter.notify), plan


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise typer.BadParameter(f"{name} is not a time zone; use one such as Asia/Seoul") from None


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
    hint("Exported " + ", ".join(format_count(counts[noun], noun) for noun in NOUNS.values()))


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
