"""Telling a database that is slow from one that is gone."""

import asyncio
import threading

import sqlalchemy as sa
import structlog

from hivecorp_runtime.db import postgresql, sqlite

log = structlog.get_logger(__name__)

_SILENCE_SECONDS = 6
_STEPS_A_SECOND = 10


class Health:
    """Asks a trivial question, on a thread and a connection that no caller's work can occupy."""

    def __init__(self, engine: sa.Engine, sockets: postgresql.Sockets) -> None:
        self.is_good = True
        self._engine = engine
        self._sockets = sockets
        self._asking = threading.Thread()
        self._fault: str | None = None

    async def check(self) -> None:
        """If the database fails, ends every wait for it. New connections then seek the primary."""
        if not self._asking.is_alive():
            self._fault = "it does not answer"
            # A daemon, since a wait for a new connection can't be cut and must not delay our exit.
            self._asking = threading.Thread(target=self._ask, name="db-health", daemon=True)
            self._asking.start()
        # In steps, so that a time in which this process stood still counts as one.
        for _ in range(_SILENCE_SECONDS * _STEPS_A_SECOND):
            await asyncio.sleep(1 / _STEPS_A_SECOND)
            if not self._asking.is_alive():
                break
        was_good, self.is_good = self.is_good, self._fault is None
        if not self.is_good:
            self._sockets.cut()
            log.warning("the database is unhealthy", cause=self._fault)
        elif not was_good:
            log.info("the database is healthy again")

    def close(self) -> None:
        self._sockets.cut()
        self._engine.dispose()

    def _ask(self) -> None:
        dialect = sqlite if self._engine.dialect.name == "sqlite" else postgresql
        try:
            with self._engine.connect() as conn:
                conn.exec_driver_sql("SELECT version_num FROM alembic_version").all()
                is_writable = dialect.is_writable(conn)
            # Only now, since closing the connection waits for the database too.
            self._fault = None if is_writable else "it can't be written to"
        except sa.exc.SQLAlchemyError as error:
            self._fault = str(getattr(error, "orig", error)).partition("\n")[0]
