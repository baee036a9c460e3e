"""Tools. They are read with an admin's overrides applied, and a sync keeps those overrides."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import NotFound, quoted
from hivecorp_tools.definitions import BUILTIN, ImportedTool
from hivecorp_tools.store.tables import tools

_c = tools.c
_ROWS_AT_ONCE = 500
_AFTER_ANY_LETTER = "~"  # of those that a name may have


class ToolRow(NamedTuple):
    name: str
    source_id: str
    operation: str
    description: str
    risk: Tool.Risk.ValueType
    unavailable: str
    disabled: bool
    digest: str
    binding_json: str
    schema_json: str

    @property
    def is_builtin(self) -> bool:
        return self.source_id == BUILTIN

    @property
    def version(self) -> str:
        """Changes when an approval that was asked for the tool should no longer hold."""
        return _hash(self.digest, self.risk)

    def to_message(self) -> Tool:
        return Tool(
            name=self.name,
            source_id=self.source_id,
            operation=self.operation,
            description=self.description,
            input_schema_json=self.schema_json,
            risk=self.risk,
            disabled=self.disabled,
            etag=_hash(self.digest, self.risk, self.description, self.disabled),
        )


class ToolSummaryRow(NamedTuple):
    """What retrieval keeps in memory of each tool."""

    name: str
    source_id: str
    operation: str
    risk: Tool.Risk.ValueType
    unavailable: str
    disabled: bool
    is_deprecated: bool
    relations_json: str


class ToolRiskRow(NamedTuple):
    """Enough to tell whether a grant covers the tool."""

    name: str
    risk: Tool.Risk.ValueType


class _ToolNameRow(NamedTuple):
    operation: str
    name: str


class _ToolDigestsRow(NamedTuple):
    name: str
    digest: str
    derived_digest: str


class ToolChanges(NamedTuple):
    """The names of the tools that a sync affected."""

    added: list[str]
    changed: list[str]
    removed: list[str]


def select(row_type: type[NamedTuple]) -> sa.Select[*tuple[Any, ...]]:
    """Like `sql.select`, with the overrides of `risk` and `description` applied."""
    computed = {
        "risk": sa.func.coalesce(_c.risk_override, _c.risk),
        "description": sa.func.coalesce(_c.description_override, _c.description),
        "is_deprecated": _c.description.endswith("\nDeprecated."),
    }
    return sa.select(
        *(computed[name] if name in computed else _c[name] for name in row_type._fields)
    )


_SELECT_BY_NAME = select(ToolRow).where(
    sql.matching(tools, "company"), _c.name.in_(sa.bindparam("names", expanding=True))
)


def by_name(conn: sa.Connection, company: str, names: Collection[str]) -> dict[str, ToolRow]:
    parameters = {"is_company": company, "names": list(names)}
    return {row.name: row for row in sql.rows(conn, ToolRow, _SELECT_BY_NAME, parameters)}


def get(conn: sa.Connection, company: str, name: str) -> ToolRow:
    if row := by_name(conn, company, [name]).get(name):
        return row
    raise NotFound(
        f"there is no tool {quoted(name)}; ListTools and RetrieveForTask give the names",
        reason="TOOL_NOT_FOUND",
    )


def risks_after(
    conn: sa.Connection,
    company: str,
    source_id: str,
    after: str,
    name_part: str,
    prefixes: Collection[str],
) -> Iterator[ToolRiskRow]:
    """The tools whose names sort after `after`, of one source or, with no id, of all.

    Their names begin with one of `prefixes`, and contain `name_part`, in any case and with `*` as
    any text. They are read as they are needed, so a page costs the same among any number of tools.
    """
    query = select(ToolRiskRow).where(_c.company == company).order_by(_c.name).limit(_ROWS_AT_ONCE)
    if source_id:
        query = query.where(_c.source_id == source_id)
    if name_part:
        pattern = re.sub("[/%_]", r"/\g<0>", name_part.lower()).replace("*", "%")
        query = query.where(sa.func.lower(_c.name, type_=sql.Text).like(f"%{pattern}%", escape="/"))
    for prefix in sorted(prefixes):
        end = prefix + _AFTER_ANY_LETTER
        while after < end:
            start = _c.name > after if after >= prefix else _c.name >= prefix
            rows = sql.rows(conn, ToolRiskRow, query.where(start, _c.name < end))
            yield from rows
            after = rows[-1].name if len(rows) == _ROWS_AT_ONCE else end


def summaries(conn: sa.Connection, company: str) -> list[ToolSummaryRow]:
    query = select(ToolSummaryRow).where(_c.company == company).order_by(_c.name)
    return sql.rows(conn, ToolSummaryRow, query)


def names_by_operation(conn: sa.Connection, company: str, source_id: str) -> dict[str, str]:
    query = select(_ToolNameRow).where(_c.company == company, _c.source_id == source_id)
    return {row.operation: row.name for row in sql.rows(conn, _ToolNameRow, query)}


def replace_all(
    conn: sa.Connection, company: str, source_id: str, imported: Sequence[ImportedTool]
) -> ToolChanges:
    """Makes these the source's tools, and writes only the rows that differ."""
    query = select(_ToolDigestsRow).where(_c.company == company, _c.source_id == source_id)
    stored = {row.name: row for row in sql.rows(conn, _ToolDigestsRow, query)}
    added, changed, to_write = [], [], []
    for tool in imported:
        columns = _columns(tool)
        old = stored.pop(tool.name, None)
        if not old:
            added.append(tool.name)
        elif old.digest != columns["digest"]:
            changed.append(tool.name)
        elif old.derived_digest == columns["derived_digest"]:
            continue
        to_write.append(columns)
    removed = list(stored)

    if to_write:
        insert = sql.insert(conn.dialect.name, tools)
        updates = {name: insert.excluded[name] for name in to_write[0]}
        upsert = insert.on_conflict_do_update(index_elements=["company", "name"], set_=updates)
        if_new = {"company": company, "source_id": source_id, "disabled": False}
        if_new |= {"indexed_text": "", "trait": ""}
        conn.execute(upsert, [columns | if_new for columns in to_write])
    for names in batched(removed, 1000):
        conn.execute(tools.delete().where(_c.company == company, _c.name.in_(names)))
    return ToolChanges(added, changed, removed)


def override(conn: sa.Connection, company: str, tool: Tool, fields: Collection[str]) -> None:
    """Stores these fields of the tool. An empty value, or the source's own, clears the override."""
    values: dict[str, object] = {"awaits_index": True}
    if "description" in fields:
        description = sa.literal(tool.description or None, sql.Text)
        values["description_override"] = sa.func.nullif(description, _c.description)
    if "risk" in fields:
        risk = sa.literal(tool.risk or None, sa.Integer)
        values["risk_override"] = sa.func.nullif(risk, _c.risk)
    if "disabled" in fields:
        values["disabled"] = tool.disabled
    conn.execute(tools.update().where(_c.company == company, _c.name == tool.name).values(values))


def _columns(tool: ImportedTool) -> dict[str, object]:
    # The keys and their order feed the digests, to which waiting executions are bound.
    from_source = {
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
    }
    return {
        "name": tool.name,
        **from_source,
        **derived,
        "digest": _hash(from_source),
        "derived_digest": _hash(derived),
        "awaits_index": True,
    }


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]
