"""What a database driver's error means for the caller."""

import sqlite3

import sqlalchemy as sa
import structlog
from psycopg import errors

from hivecorp_runtime.errors import HiveError, ResourceExhausted, Unavailable

log = structlog.get_logger(__name__)

_TRY_AGAIN = "try again, with the same request_id if this was a write"


def unavailable() -> Unavailable:
    return Unavailable(
        f"the database is unavailable; {_TRY_AGAIN}", reason="DATABASE_UNAVAILABLE", retry_after=1
    )


def busy(why: str) -> Unavailable:
    return Unavailable(
        f"the database is busy: {why}; {_TRY_AGAIN}", reason="DATABASE_BUSY", retry_after=1
    )


def explain(error: sa.exc.DBAPIError) -> HiveError | None:
    """The refusal for a fault of the database, or None if the fault is in the statement."""
    cause = error.orig
    if not (
        isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
        or isinstance(cause, errors.ReadOnlySqlTransaction)
        or error.connection_invalidated
    ):
        return None
    sqlite_code = getattr(cause, "sqlite_errorcode", None)
    if isinstance(cause, errors.DiskFull) or sqlite_code == sqlite3.SQLITE_FULL:
        return ResourceExhausted(
            "the database's disk is full, so nothing was stored; free some space and try again",
            reason="DISK_FULL",
        )
    # The driver's message names hosts and users, which is for the operator and not for callers.
    log.warning("database call failed", cause=str(cause).partition("\n")[0])
    if isinstance(cause, errors.LockNotAvailable):
        return busy("another write holds what this one needs")
    if isinstance(cause, errors.QueryCanceled):
        return busy("a statement was cancelled, or passed HIVE_DATABASE_STATEMENT_SECONDS")
    return unavailable()
