"""What `hive import` prints."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client.cli.output import as_dict, echo, echo_json, format_count, hint
from hivecorp_client.files.sync.plan import Plan
from hivecorp_client.files.text import FileError

NOUNS = {"memories": "memory", "links": "link", "rooms": "room", "messages": "message"}


def hint_remarks(remarks: Sequence[str], skipped: Sequence[FileError]) -> None:
    """A remark that holds for many files is made once. Every skipped file is named."""
    places = defaultdict(list)
    for remark in dict.fromkeys(remarks):
        place, _, text = remark.partition(": ")
        places[text or place].append(remark)
    for first, *others in places.values():
        hint(f"{first} (and {len(others):,} more like it)" if others else first)
    for error in skipped:
        hint(f"Skipped {error}", "yellow")


def echo_report_json(
    result: pb.ImportRecordsResponse, plan: Plan, skipped: Sequence[FileError], dry_run: bool
) -> None:
    changes = {
        "superseded": [{"id": each.id, "source": each.source} for each in plan.superseded],
        "pruned": [{"id": each.id, "source": each.source} for each in plan.pruned],
        "skipped_files": [str(error) for error in skipped],
    }
    echo_json(as_dict(result) | changes | {"dry_run": dry_run})


def echo_report(result: pb.ImportRecordsResponse, plan: Plan, dry_run: bool) -> None:
    echo(f"{'Would add' if dry_run else 'Added'} {_format_counts(result.added) or 'nothing'}")
    _echo_archived("Would supersede" if dry_run else "Superseded", plan.superseded)
    _echo_archived("Would prune" if dry_run else "Pruned", plan.pruned)
    if existing := _format_counts(result.existing):
        echo(f"Already there: {existing}")
    if result.skipped_links:
        hint(f"Skipped {format_count(result.skipped_links, 'link')} to missing memories", "yellow")
    if plan.prunable:
        hint(f"Gone from the files: {format_count(plan.prunable, 'memory')}; --prune archives them")


def _echo_archived(verb: str, memories: Sequence[pb.Memory]) -> None:
    if memories:
        echo(f"{verb} {format_count(len(memories), 'memory')}")
    for source, count in Counter(memory.source for memory in memories).items():
        echo(f"  {source} ({count:,})" if count > 1 else f"  {source}")


def _format_counts(counts: pb.ImportRecordsResponse.Counts) -> str:
    numbers = ((getattr(counts, field), noun) for field, noun in NOUNS.items())
    return ", ".join(format_count(number, noun) for number, noun in numbers if number)
