"""The parts of unfinished turns' progress. `turn/progress.py` says what they hold."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from hivecorp_agent.store.tables import progress_parts
from hivecorp_runtime.db import sql

type PartKey = tuple[str, int]
"""A part's kind, and its position among those of that kind."""
type PartChanges = Mapping[PartKey, bytes | None]
"""Each part's new content, or None if it is to go."""

_DELETE_ALL = progress_parts.delete().where(sql.matching(progress_parts, "company", "turn_id"))
_DELETE = _DELETE_ALL.where(sql.matching(progress_parts, "kind", "position"))


class _PartRow(NamedTuple):
    turn_id: str
    kind: str
    position: int
    content: bytes


def of_turns(
    conn: sa.Connection, company: str, turn_ids: Collection[str]
) -> dict[str, dict[PartKey, bytes]]:
    query = sql.select(_PartRow, progress_parts).filter_by(company=company)
    found: dict[str, dict[PartKey, bytes]] = defaultdict(dict)
    for row in sql.rows(conn, _PartRow, query.where(progress_parts.c.turn_id.in_(turn_ids))):
        found[row.turn_id][row.kind, row.position] = row.content
    return found


def change(conn: sa.Connection, company: str, turn_id: str, changes: PartChanges) -> None:
    turn = {"company": company, "turn_id": turn_id}
    for (kind, position), content in changes.items():
        key = turn | {"kind": kind, "position": position}
        if content is None:
            conn.execute(_DELETE, {f"is_{name}": value for name, value in key.items()})
        else:
            sql.put(conn, progress_parts, **key, content=content)


def delete(conn: sa.Connection, company: str, turn_id: str) -> None:
    conn.execute(_DELETE_ALL, {"is_company": company, "is_turn_id": turn_id})
