"""Telling a database that is slow from one that is gone."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

import sqlalchemy as sa
import structlog

from hivecorp_runtime.db import postgresql, sqlite

log = structlog.get_logger(__name__)

_SILENCE_SECONDS = 5


class Health:
    """Asks a trivial question, on a thread and a connection that no caller's work can occupy."""

    def __init__(self, engine: sa.Engine, sockets: postgresql.Sockets) -> None:
        self.is_good = True
        self._engine = engine
        self._sockets = sockets
        self._thread = ThreadPoolExecutor(1, "db-health")
        self._asking: Future[bool] | None = None

    async def check(self) -> None:
        """If the database fails, ends every wait for it. New connections then seek the primary."""
        if self._asking is None or self._asking.done():
            self._asking = self._thread.submit(self._ask)
        answer = asyncio.wrap_future(self._asking)
        # In steps, so that a time in which this process stood still counts for one at most.
        for _ in range(_SILENCE_SECONDS):
            if answer.done():
                break
            await asyncio.wait([answer], timeout=1)
        was_good, self.is_good = self.is_good, answer.done() and answer.result()
        if not self.is_good:
            self._sockets.cut()
        if was_good and not answer.done():
            log.warning("the database does not answer")

    def close(self) -> None:
        self._sockets.cut()
        self._thread.shutdown(wait=False)
        self._engine.dispose()

    def _ask(self) -> bool:
        dialect = sqlite if self._engine.dialect.name == "sqlite" else postgresql
        try:
            with self._engine.connect() as conn:
                conn.exec_driver_sql("SELECT version_num FROM alembic_version").all()
                if dialect.is_writable(conn):
                    return True
            cause = "it can't be written to"
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
        log.warning("the database is unhealthy", cause=cause)
        return False
