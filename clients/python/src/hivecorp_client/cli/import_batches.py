"""Sends an import to the memory service, a batch at a time."""

import re
from collections.abc import Iterator, Sequence

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.output import as_dict, progress
from hivecorp_client.files.memories import LocatedRecord
from hivecorp_client.files.text import FileError

type Counts = pb.ImportRecordsResponse.Counts

_BATCH_RECORDS = 250
_BATCH_BYTES = 1024 * 1024


def send_records(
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


def send_updates(hive: Hive, updates: Sequence[pb.UpdateMemoryRequest]) -> None:
    with progress() as show:
        for done, update in enumerate(updates):
            show(f"Updating {done:,} of {len(updates):,}")
            hive.memory.UpdateMemory(update)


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
