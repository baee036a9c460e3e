"""hive memories"""

import shlex
from datetime import tzinfo
from typing import Annotated, Any

import typer

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_client.cli.options import (
    Explain,
    Id,
    Json,
    Limit,
    Role,
    Yes,
    changed_fields,
    confirm,
    connect,
    enum_option,
    text_or_stdin,
)
from hivecorp_client.cli.output import (
    echo,
    echo_json,
    echo_list,
    echo_resource,
    echo_result,
    enum_name,
    format_count,
    format_score,
    hint,
    hint_pending_embeddings,
    line_width,
    shorten,
)
from hivecorp_client.cli.periods import Since, Until, company_zone, read_period, search_query
from hivecorp_client.days import day_of

app = typer.Typer(help="What the company knows: rules, lessons, decisions and the rest.")

Type = Annotated[Any, enum_option(pb.Memory.Type.DESCRIPTOR, "--type", "-t", help="Its type.")]
Types = Annotated[
    list[Any] | None, enum_option(pb.Memory.Type.DESCRIPTOR, "--type", "-t", help="Only this type.")
]
Tags = Annotated[
    list[str] | None, typer.Option("--tag", metavar="TAG", help="A tag; may be repeated.")
]
Roles = Annotated[
    list[str] | None,
    typer.Option("--role", metavar="ROLE", help="A role that may read it; by default, all may."),
]
LinkKind = Annotated[Any, enum_option(pb.Link.Kind.DESCRIPTOR, "--kind", help="The relation.")]


@app.command()
def add(
    content: Annotated[str, typer.Argument(help="The text, or - to read standard input.")],
    type: Type = None,
    title: Annotated[str, typer.Option(help="A short heading.")] = "",
    tags: Tags = None,
    source: Annotated[str, typer.Option(help="Where it came from.")] = "",
    roles: Roles = None,
    room: Annotated[str, typer.Option(help="Known in this room only.")] = "",
    supersedes: Annotated[str, typer.Option(help="The id of the memory that it replaces.")] = "",
    as_json: Json = False,
) -> None:
    """Store a memory; without --type, as knowledge."""
    memory = pb.Memory(
        type=type,
        title=title,
        content=text_or_stdin(content),
        tags=tags,
        source=source,
        roles=roles,
        room_id=room,
        supersedes=supersedes,
    )
    hive = connect()
    stored = hive.memory.CreateMemory(pb.CreateMemoryRequest(memory=memory, report_older=True))
    echo_result(stored, as_json, f"Stored {enum_name(stored, 'type')} {stored.id}")
    if stored.may_replace and not as_json:
        zone = company_zone(hive)
        for older in stored.may_replace:
            _hint_older(older, zone)


@app.command("list")
def list_(
    types: Types = None,
    tags: Tags = None,
    room: Annotated[str, typer.Option(help="Only those that belong to this room.")] = "",
    archived: Annotated[bool, typer.Option("--archived", help="Archived ones too.")] = False,
    since: Since = "",
    until: Until = "",
    as_json: Json = False,
) -> None:
    """List memories, in the order in which they were stored."""
    hive = connect()
    period = read_period(hive, since, until)
    request = pb.ListMemoriesRequest(
        types=types,
        tags=tags,
        room_id=room,
        show_archived=archived,
        start_time=period.start_time,
        end_time=period.end_time,
        page_size=1000,
    )
    empty = "No memories. Add some with `hive memories add` or `hive import`."
    echo_list(
        hive.items(request),
        as_json,
        "No memories between those dates." if since or until else empty,
        id=lambda memory: memory.id,
        date=lambda memory: day_of(memory.create_time, period.zone),
        type=lambda memory: enum_name(memory, "type") + (" (archived)" if memory.archived else ""),
        room=lambda memory: memory.room_id,
        memory=_summary,
    )


@app.command()
def search(
    query: Annotated[
        list[str] | None,
        typer.Argument(help="Plain words, in any language. Optional with --since or --until."),
    ] = None,
    types: Types = None,
    tags: Tags = None,
    role: Role = "",
    room: Annotated[str, typer.Option(help="Also search this room's own memories.")] = "",
    since: Since = "",
    until: Until = "",
    limit: Limit = 10,
    explain: Explain = False,
    as_json: Json = False,
) -> None:
    """Find memories by words, meaning and date."""
    words = search_query(query, since, until)
    hive = connect()
    period = read_period(hive, since, until)
    request = pb.SearchMemoriesRequest(
        query=words,
        start_time=period.start_time,
        end_time=period.end_time,
        types=types,
        tags=tags,
        role=role,
        room_id=room,
        limit=limit,
        explain=explain,
    )
    found = hive.memory.SearchMemories(request)
    if as_json:
        echo_json(list(found.results))
    elif found.results:
        for hit in found.results:
            _echo_hit(hit, period.zone, has_query=bool(words))
    else:
        hint("Nothing was found.")
    hint_pending_embeddings(found.pending_embeddings)


@app.command()
def show(memory_id: Id, as_json: Json = False) -> None:
    """Show one memory whole."""
    echo_resource(connect().memory.GetMemory(pb.GetMemoryRequest(id=memory_id)), as_json, "content")


@app.command()
def update(
    memory_id: Id,
    content: Annotated[
        str | None, typer.Option(help="The new text, or - for standard input.")
    ] = None,
    type: Type = None,
    title: Annotated[str | None, typer.Option(help="The new heading.")] = None,
    tags: Tags = None,
    source: Annotated[str | None, typer.Option(help="Where it came from.")] = None,
    roles: Roles = None,
    room: Annotated[str | None, typer.Option(help="Its room; '' is the whole company.")] = None,
    archived: Annotated[
        bool | None, typer.Option("--archive/--restore", help="Take it out of use, or back in.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a memory in place. --tag and --role replace the list, and '' empties it."""
    changes = changed_fields(
        content=text_or_stdin(content) if content else content,
        type=type,
        title=title,
        tags=_without_blanks(tags),
        source=source,
        roles=_without_blanks(roles),
        room_id=room,
        archived=archived,
    )
    request = pb.UpdateMemoryRequest(memory=pb.Memory(id=memory_id, **changes))
    request.update_mask.paths.extend(changes)
    echo_result(connect().memory.UpdateMemory(request), as_json, f"Updated {memory_id}")


@app.command()
def delete(
    ids: Annotated[list[str] | None, typer.Argument(metavar="id")] = None,
    tag: Annotated[str, typer.Option(help="Delete every memory that has this tag.")] = "",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Delete memories for good."""
    if bool(ids) == bool(tag):
        raise typer.BadParameter("give either ids or --tag")
    hive = connect(retry_seconds=5 if tag else 1)
    if not ids:
        tagged = hive.items(pb.ListMemoriesRequest(tags=[tag], show_archived=True))
        ids = [memory.id for memory in tagged]
        if ids:
            confirm(f"Delete {format_count(len(ids), 'memory')} for good?", yes)
    for memory_id in ids:
        hive.memory.DeleteMemory(pb.DeleteMemoryRequest(id=memory_id))
    echo_result({"deleted": ids}, as_json, f"Deleted {format_count(len(ids), 'memory')}")


@app.command()
def link(source_id: str, target_id: str, kind: LinkKind = None, as_json: Json = False) -> None:
    """Link two memories, so that finding one brings up the other."""
    wanted = pb.Link(source_id=source_id, target_id=target_id, kind=kind)
    made = connect().memory.LinkMemories(pb.LinkMemoriesRequest(link=wanted))
    echo_result(made, as_json, f"Linked {source_id} to {target_id} as {enum_name(made, 'kind')}")


@app.command()
def unlink(source_id: str, target_id: str, kind: LinkKind = None, as_json: Json = False) -> None:
    """Remove the links between two memories."""
    request = pb.UnlinkMemoriesRequest(source_id=source_id, target_id=target_id, kind=kind)
    echo_result(connect().memory.UnlinkMemories(request), as_json, "Unlinked")


@app.command()
def links(memory_id: Id, as_json: Json = False) -> None:
    """List the links from and to a memory."""
    echo_list(
        connect().items(pb.ListLinksRequest(memory_id=memory_id)),
        as_json,
        "It has no links.",
        source=lambda link: link.source_id,
        kind=lambda link: enum_name(link, "kind") + (" (learned)" if link.learned else ""),
        weight=lambda link: f"{link.weight:.2f}",
        target=lambda link: link.target_id,
    )


@app.command()
def consolidate(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: Json = False,
) -> None:
    """Run upkeep now: promote, fade and archive. It deletes no memory."""
    done = connect().memory.Consolidate(pb.ConsolidateRequest(validate_only=dry_run))
    summary = (
        f"{done.promoted} promoted, {done.demoted} demoted, {done.faded} faded, "
        f"{done.archived} archived, {format_count(done.pruned, 'link')} pruned"
    )
    echo_result(done, as_json, f"Dry run: {summary}" if dry_run else summary)


@app.command()
def time_zone(
    zone: Annotated[
        str | None, typer.Argument(help="Such as Asia/Seoul; '' is the service's default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or set the zone in which the company's dates are read."""
    memory = connect().memory
    if zone is None:
        settings = memory.GetCompanySettings(pb.GetCompanySettingsRequest())
    else:
        request = pb.UpdateCompanySettingsRequest(settings=pb.CompanySettings(time_zone=zone))
        request.update_mask.paths.append("time_zone")
        settings = memory.UpdateCompanySettings(request)
    echo_result(settings, as_json, settings.time_zone)


def _echo_hit(hit: pb.SearchMemoriesResponse.Result, zone: tzinfo, has_query: bool) -> None:
    """A line about the memory, and then its text, indented so that it can't pass for another."""
    memory = hit.memory
    facts = [
        format_score(hit.score, hit.signals) if has_query else "",
        enum_name(memory, "type"),
        day_of(memory.create_time, zone),
        _one_line(memory.source),
    ]
    echo(_one_line(memory.id), "bold", end="  ")
    echo("  ".join(filter(None, facts)), "dim")
    if memory.title:
        echo(f"  {shorten(memory.title, line_width() - 2)}", "cyan")
    if has_query and hit.passages:
        for passage in hit.passages:
            echo(f"  {_one_line(passage)}")
    else:
        echo(f"  {shorten(memory.content, line_width() - 2)}")


def _hint_older(older: pb.Memory.Older, zone: tzinfo) -> None:
    place = f"room {shorten(older.room_id)}" if older.room_id else "the whole company"
    day = day_of(older.create_time, zone)
    hint(f"It may replace this {enum_name(older, 'type')} of {day}, for {place}:", "yellow")
    text = f"{shorten(older.title, 60)}: {older.passage}" if older.title else older.passage
    hint(f"  {_one_line(text)}", "")
    # An imported memory keeps its own id, which may be any text.
    end_of_options = "-- " if older.id.startswith("-") else ""
    command = f"hive memories update --archive {end_of_options}{shlex.quote(older.id)}"
    hint(f"If that is out of date: {command}", "")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _without_blanks(values: list[str] | None) -> list[str] | None:
    """`--tag ''` gives an empty list, which clears the field. None leaves it as it is."""
    if values is None:
        return None
    return [value for value in values if value]


def _summary(memory: pb.Memory) -> str:
    return f"{shorten(memory.title, 60)}: {memory.content}" if memory.title else memory.content
