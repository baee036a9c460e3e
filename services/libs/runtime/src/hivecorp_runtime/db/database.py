"""A service's database. A transaction is a plain function, run on a thread off the event loop."""

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Concatenate

import sqlalchemy as sa
import structlog
from psycopg.errors import DeadlockDetected, IdleInTransactionSessionTimeout

from hivecorp_runtime.background import every
from hivecorp_runtime.db import failures, postgresql, sqlite
from hivecorp_runtime.db.health import Health
from hivecorp_runtime.db.migrations import migrate
from hivecorp_runtime.errors import HiveError, StartupError
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.settings import ServerSettings

log = structlog.get_logger(__name__)

_DEADLOCK_ATTEMPTS = 4
_QUEUE_SECONDS = 30
_SCRUB_ATTEMPTS = 5


class Database:
    def __init__(self, engine: sa.Engine, connections: int, health: Health) -> None:
        self.health = health
        self._engine = engine
        self._sqlite = engine.dialect.name == "sqlite"
        self._snapshots = (
            engine if self._sqlite else engine.execution_options(isolation_level="REPEATABLE READ")
        )
        # SQLite's writers wait in our queue, in order, and not in its sleep-and-retry loop.
        writers = 1 if self._sqlite else connections // 2
        self._writers = ThreadPoolExecutor(writers, "db-write")
        self._readers = ThreadPoolExecutor(connections - writers, "db-read")
        self._owes_scrub = self._sqlite  # the last process may have stopped before it could
        if not self._sqlite:
            sa.event.listen(engine, "do_connect", self._refuse_if_unhealthy)

    async def read[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` on one consistent snapshot. As in `write`, it may be run again."""
        return await self._submit(False, lambda conn: work(conn, *args, **kwargs))

    async def write[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` in a transaction that is durable on return and rolled back if it raises.

        On PostgreSQL writers run side by side (READ COMMITTED), so guard a read-then-write with
        `sql.lock`. `work` may be rolled back and run again. Once begun, it outlives cancellation.
        """
        return await self._submit(True, lambda conn: work(conn, *args, **kwargs))

    async def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which would keep copies of what was just deleted.

        It waits out brief readers. After a long one, such as a backup, `finish_scrub` does it.
        """
        self._owes_scrub = self._sqlite
        for _ in range(_SCRUB_ATTEMPTS):
            await self.finish_scrub()
            if not self._owes_scrub:
                return
        log.warning("deleted text stays in the write-ahead log until its reader has finished")

    async def finish_scrub(self) -> None:
        def attempt() -> None:
            self._owes_scrub = not sqlite.empty_log(self._engine)

        if self._owes_scrub:
            await asyncio.get_running_loop().run_in_executor(self._writers, attempt)

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown(cancel_futures=True)
        self._engine.dispose()

    async def _submit[T](self, writes: bool, work: Callable[[sa.Connection], T]) -> T:
        threads = self._writers if writes else self._readers
        job = threads.submit(contextvars.copy_context().run, self._transact, writes, work)
        result = asyncio.wrap_future(job)
        try:
            await asyncio.wait([result], timeout=_QUEUE_SECONDS)
            if job.cancel():  # which only a job that has not begun can be
                raise failures.busy(f"no connection came free in {_QUEUE_SECONDS} seconds")
            return await result
        finally:
            result.cancel()

    def _transact[T](self, writes: bool, work: Callable[[sa.Connection], T]) -> T:
        backoff = Backoff(0.002, 0.01, attempts=_DEADLOCK_ATTEMPTS)
        is_slow = False
        while True:
            began, committing = time.monotonic(), False
            try:
                with (self._engine if writes else self._snapshots).begin() as conn:
                    if self._sqlite:
                        conn.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                    if is_slow:
                        postgresql.allow_long_pauses(conn)
                    result = work(conn)
                    committing = True
                    return result
            except sa.exc.DBAPIError as error:
                if not (refusal := failures.explain(error)):
                    raise
                if isinstance(error.orig, DeadlockDetected):
                    time.sleep(backoff.pause_or_raise(refusal))
                elif not is_slow and _was_taken_for_frozen(error, began, committing):
                    is_slow = True
                else:
                    raise refusal from error

    def _refuse_if_unhealthy(self, *_: object) -> None:
        """Spares each call its own wait for a connection that won't come."""
        if not self.health.is_good:
            raise failures.unavailable()


def _was_taken_for_frozen(error: sa.exc.DBAPIError, began: float, committing: bool) -> bool:
    """Whether PostgreSQL rolled the transaction back for a pause between two statements."""
    if isinstance(error.orig, IdleInTransactionSessionTimeout):
        return True
    # The server's last words may be lost with the connection. A commit may then have gone through.
    was_long = time.monotonic() - began >= postgresql.IDLE_SECONDS
    return error.connection_invalidated and was_long and not committing


@asynccontextmanager
async def open_database(
    settings: ServerSettings, service: str, migrations: Path
) -> AsyncIterator[Database]:
    """Opens and migrates `<data_dir>/<service>.db`, or the PostgreSQL schema `hive_<service>`."""
    schema, path = f"hive_{service}", settings.data_dir / f"{service}.db"
    sockets = postgresql.Sockets()
    if settings.database_url:
        create_engine = partial(postgresql.create_engine, settings, schema, sockets)
    else:
        create_engine = partial(sqlite.create_engine, path)
    try:
        engine = create_engine(settings.database_connections)
        health = Health(create_engine(1), sockets)
    except (sa.exc.ArgumentError, ValueError):
        raise StartupError("HIVE_DATABASE_URL is not a valid URL") from None
    except OSError as error:
        raise StartupError(f"HIVE_DATA_DIR can't be used: {error}") from None
    database = Database(engine, settings.database_connections, health)

    async with AsyncExitStack() as stack:
        stack.callback(health.close)
        try:
            try:
                await database.write(migrate, schema, migrations)
            except (HiveError, sa.exc.DatabaseError) as error:
                cause = getattr(error.__cause__, "orig", error.__cause__)
                where = "HIVE_DATABASE_URL" if settings.database_url else engine.url.database
                raise StartupError(
                    f"the {service} database at {where} can't be opened: {cause}"
                ) from None
            # It outlasts `close`, which would wait for ever for a database that froze just then.
            await stack.enter_async_context(every(1, health.check, "database health"))
            async with every(1, database.finish_scrub, "scrub"):
                yield database
        finally:
            await asyncio.to_thread(database.close)
