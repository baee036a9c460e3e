"""Request ids: a repeated request finds the id of what the first one made."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import InvalidArgument, quoted


def request_ids_table(metadata: sa.MetaData) -> sa.Table:
    """Declares the table, which holds hashes and ids and never a user's text."""
    return sa.Table(
        "request_ids",
        metadata,
        sa.Column("company", sql.Text, primary_key=True),
        sa.Column("key", sql.Text, primary_key=True),
        sa.Column("digest", sql.Text, nullable=False),
        sa.Column("result", sql.Text, nullable=False),
        sa.Column("create_time", sa.BigInteger, nullable=False, index=True),
    )


class _RequestRow(NamedTuple):
    digest: str
    result: str


@dataclass(frozen=True)
class RequestIds:
    """The request ids that a service has seen.

    Call `replay`, then `record`, in the transaction that does the work. An id belongs to one user
    and one kind of request. Without one, both calls do nothing.
    """

    table: sa.Table
    days: float

    @cached_property
    def _find(self) -> sa.Executable:
        return sql.select(_RequestRow, self.table).where(sql.matching(self.table, "company", "key"))

    def replay(self, conn: sa.Connection, caller: Caller, request: Any) -> str | None:
        """What `record` was given for this request id, or None if it is new."""
        if not request.request_id:
            return None
        key = _key(caller, request)
        sql.lock(conn, "request", caller.company, key)
        row = sql.first(
            conn, _RequestRow, self._find, {"is_company": caller.company, "is_key": key}
        )
        if row and row.digest != _digest(request):
            raise InvalidArgument(
                f"request_id {quoted(request.request_id)} was used before with other content; "
                "give each new request its own id",
                reason="REQUEST_ID_REUSED",
            )
        return row.result if row else None

    def record(self, conn: sa.Connection, caller: Caller, request: Any, result: str) -> None:
        if not request.request_id:
            return
        conn.execute(
            self.table.insert(),
            {
                "company": caller.company,
                "key": _key(caller, request),
                "digest": _digest(request),
                "result": result,
                "create_time": sql.now(),
            },
        )

    def expire(self, conn: sa.Connection) -> None:
        """Forgets the ids that are older than `days`; a service calls it on a timer."""
        oldest = sql.from_now(-self.days * 86_400)
        conn.execute(self.table.delete().where(self.table.c.create_time < oldest))


def _key(caller: Caller, request: Any) -> str:
    parts = [caller.user, request.DESCRIPTOR.full_name, request.request_id]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _digest(request: Any) -> str:
    return hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()[:32]
