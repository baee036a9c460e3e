"""The messages that people have sent to turns that are under way."""

from collections.abc import Sequence

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Steered
from hivecorp_agent.store.tables import steering
from hivecorp_runtime.db import sql

_OF_TURN = sql.matching(steering, "company", "turn_id")
_FROM_POSITION = (
    sa.select(steering.c.message)
    .where(_OF_TURN, steering.c.position >= sa.bindparam("start"))
    .order_by(steering.c.position)
)
_DELETE = steering.delete().where(_OF_TURN)


def messages(conn: sa.Connection, company: str, root_id: str, start: int = 0) -> Sequence[Steered]:
    """Those sent to a root turn, without the first `start`."""
    which = {"is_company": company, "is_turn_id": root_id, "start": start}
    return conn.scalars(_FROM_POSITION, which).all()


def add(conn: sa.Connection, company: str, root_id: str, position: int, message: Steered) -> None:
    row = {"company": company, "turn_id": root_id, "position": position, "message": message}
    conn.execute(steering.insert(), row)


def delete(conn: sa.Connection, company: str, root_id: str) -> None:
    conn.execute(_DELETE, {"is_company": company, "is_turn_id": root_id})
