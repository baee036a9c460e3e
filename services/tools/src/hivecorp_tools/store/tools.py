"""Sources and their tools."""

import hashlib
import json
import secrets
from collections.abc import Collection, Iterator, Sequence
from itertools import batched
from typing import Any

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Source, SyncReport, Tool
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.definitions import ImportedTool
from hivecorp_tools.store.tables import companies, sources, tools

type ToolRow = Any

MAX_REPORTED = 1000

_c = tools.c
_risk = sa.func.coalesce(_c.risk_override, _c.risk).label("risk")
_ours = _c.company == sa.bindparam("company")
_VERSION = sa.select(companies.c.version).where(companies.c.company == sa.bindparam("company"))
_NAMED = sa.select(
    *(_c.name, _c.source_id, _c.operation, _risk, _c.unavailable, _c.disabled, _c.digest),
    sa.func.coalesce(_c.description_override, _c.description).label("description"),
    *(_c.binding_json, _c.schema_json),
).where(_ours, _c.name.in_(sa.bindparam("names", expanding=True)))
_BRIEF = sa.select(_c.name, _risk, _c.unavailable, _c.disabled).where(_ours).order_by(_c.name)


def version(conn: sa.Connection, company: str) -> str:
    return conn.scalar(_VERSION, {"company": company}) or ""


def begin_change(conn: sa.Connection, company: str) -> bool:
    """Outdates every replica's catalog of the company, and makes its other writers wait.

    Returns whether the company is new.
    """
    sql.lock(conn, "catalog", company)
    before = version(conn, company)
    sql.put(conn, companies, company=company, version=secrets.token_hex(8))
    return not before


def find_source(conn: sa.Connection, company: str, source_id: str) -> Source | None:
    shown = conn.scalar(sa.select(sources.c.shown).where(_source(company, source_id)))
    return None if shown is None else Source.FromString(shown)


def get_source(conn: sa.Connection, company: str, source_id: str) -> Source:
    if source := find_source(conn, company, source_id):
        return source
    raise NotFound(f"there is no source {quoted(source_id)}; ListSources shows what there is")


def source_as_given(conn: sa.Connection, company: str, source_id: str) -> tuple[Source, str]:
    """The source with its document and credential, and the origin that this is bound to."""
    query = sa.select(sources.c.given, sources.c.home).where(_source(company, source_id))
    given, home = conn.execute(query).one()
    return Source.FromString(given), home


def sources_after(conn: sa.Connection, company: str, after: str) -> Iterator[tuple[str, Source]]:
    query = sa.select(sources.c.id, sources.c.shown).order_by(sources.c.id)
    for row in conn.execute(query.where(sources.c.company == company, sources.c.id > after)).all():
        yield row.id, Source.FromString(row.shown)


def put_source(conn: sa.Connection, company: str, given: Source, shown: Source, home: str) -> None:
    row = {"home": home, "shown": shown.SerializeToString(), "given": given.SerializeToString()}
    sql.put(conn, sources, company=company, id=given.id, **row)


def delete_source(conn: sa.Connection, company: str, source_id: str) -> None:
    conn.execute(sources.delete().where(_source(company, source_id)))


def names_by_operation(conn: sa.Connection, company: str, source_id: str) -> dict[str, str]:
    query = sa.select(_c.operation, _c.name).where(_c.company == company, _c.source_id == source_id)
    return {row.operation: row.name for row in conn.execute(query)}


def replace_tools(
    conn: sa.Connection, company: str, source_id: str, imported: Sequence[ImportedTool]
) -> tuple[SyncReport, list[str]]:
    """Writes what differs and keeps the overrides. Returns the report and every removed name."""
    query = sa.select(_c.name, _c.digest, _c.derived_digest)
    query = query.where(_c.company == company, _c.source_id == source_id)
    before = {row.name: row for row in conn.execute(query)}
    added, changed, rows = [], [], []
    for tool in imported:
        row, old = _columns(tool), before.pop(tool.name, None)
        if not old:
            added.append(tool.name)
        elif old.digest != row["digest"]:
            changed.append(tool.name)
        elif old.derived_digest == row["derived_digest"]:
            continue
        rows.append(row)
    if rows:
        upsert = sql.insert(conn.dialect.name, tools)
        update = {name: upsert.excluded[name] for name in rows[0]}
        new = {"company": company, "source_id": source_id, "disabled": False, "indexed_text": ""}
        conn.execute(
            upsert.on_conflict_do_update(index_elements=["company", "name"], set_=update),
            [row | new for row in rows],
        )
    for names in batched(before, 1000):
        conn.execute(tools.delete().where(_c.company == company, _c.name.in_(names)))
    report = SyncReport(
        added=sorted(added)[:MAX_REPORTED],
        changed=sorted(changed)[:MAX_REPORTED],
        removed=sorted(before)[:MAX_REPORTED],
        added_count=len(added),
        changed_count=len(changed),
        removed_count=len(before),
    )
    return report, list(before)


def named(conn: sa.Connection, company: str, names: Collection[str]) -> dict[str, ToolRow]:
    """The tools as they are with their overrides."""
    return {r.name: r for r in conn.execute(_NAMED, {"company": company, "names": list(names)})}


def get_tool(conn: sa.Connection, company: str, name: str) -> ToolRow:
    if row := named(conn, company, [name]).get(name):
        return row
    raise NotFound(
        f"there is no tool {quoted(name)}; ListTools and RetrieveForTask give the names",
        reason="TOOL_NOT_FOUND",
    )


def briefs_after(conn: sa.Connection, company: str, source_id: str, after: str) -> Sequence[Any]:
    query = _BRIEF.where(_c.name > after, *([_c.source_id == source_id] if source_id else []))
    return conn.execute(query, {"company": company}).all()


def briefs_with_relations(conn: sa.Connection, company: str) -> Sequence[Any]:
    return conn.execute(_BRIEF.add_columns(_c.trait, _c.relations_json), {"company": company}).all()


def override(conn: sa.Connection, company: str, tool: Tool, fields: Collection[str]) -> None:
    """A value that is empty, or equal to the source's own, is no override."""
    values: dict[str, Any] = {"awaits_index": True}
    if "description" in fields:
        text = sa.literal(tool.description or None, sql.Text)
        values["description_override"] = sa.func.nullif(text, _c.description)
    if "risk" in fields:
        values["risk_override"] = sa.func.nullif(sa.literal(tool.risk or None, sa.Integer), _c.risk)
    if "disabled" in fields:
        values["disabled"] = tool.disabled
    conn.execute(tools.update().where(_c.company == company, _c.name == tool.name).values(values))


def tool_version(row: ToolRow) -> str:
    """Changes when an approval that was given for the tool should no longer hold."""
    return _hash(row.digest, row.risk)


def to_message(row: ToolRow) -> Tool:
    return Tool(
        name=row.name,
        source_id=row.source_id,
        operation=row.operation,
        description=row.description,
        input_schema_json=row.schema_json,
        risk=row.risk,
        disabled=row.disabled,
        etag=_hash(row.digest, row.risk, row.description, row.disabled),
    )


def _columns(tool: ImportedTool) -> dict[str, Any]:
    own = {
        "operation": tool.operation,
        "description": tool.description,
        "schema_json": tool.schema_json,
        "risk": Tool.Risk.Value(tool.risk),
        "binding_json": tool.binding_json,
        "unavailable": tool.unavailable,
    }
    derived = {
        "heading": tool.heading,
        "details": tool.details,
        "relations_json": tool.relations_json,
        "trait": tool.trait,
    }
    digests = {"digest": _hash(own), "derived_digest": _hash(derived)}
    return own | derived | digests | {"name": tool.name, "awaits_index": True}


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]


def _source(company: str, source_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(sources.c.company == company, sources.c.id == source_id)
