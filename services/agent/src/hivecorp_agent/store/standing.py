"""The standing memories that prompts have had. A turn refers to its set by a digest."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Recall
from hivecorp_agent.store.tables import standing
from hivecorp_runtime.db import sql

_IS_SET = sql.matching(standing, "company", "digest")
_EXISTS = sa.select(standing.c.digest).where(_IS_SET)
_RECALL = sa.select(standing.c.recall).where(_IS_SET)


class StandingRow(NamedTuple):
    digest: str
    room_id: str
    recall: Recall
    """With only its `standing`."""


def new_row(room_id: str, memories: Iterable[Recall.Memory]) -> StandingRow:
    recall = Recall(standing=memories)
    digest = hashlib.sha256(recall.SerializeToString() + room_id.encode()).hexdigest()
    return StandingRow(digest, room_id, recall)


def put(conn: sa.Connection, company: str, row: StandingRow) -> None:
    if not conn.scalar(_EXISTS, {"is_company": company, "is_digest": row.digest}):
        insert = sql.insert(conn.dialect.name, standing).on_conflict_do_nothing()
        conn.execute(insert, row._asdict() | {"company": company})


def get(conn: sa.Connection, company: str, digest: str) -> Sequence[Recall.Memory]:
    recall: Recall | None = conn.scalar(_RECALL, {"is_company": company, "is_digest": digest})
    return recall.standing if recall else []
