"""A service's database. A transaction is a plain function, run on a thread off the event loop."""

import asyncio
import contextvars
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate

import sqlalchemy as sa
import structlog

from hivecorp_runtime.db.migrations import migrate
from hivecorp_runtime.errors import HiveError, ResourceExhausted, StartupError, Unavailable
from hivecorp_runtime.retry import Backoff
from hivecorp_runtime.settings import ServerSettings

log = structlog.get_logger(__name__)

_DEADLOCK, _DISK_FULL = "40P01", "53100"  # PostgreSQL's SQLSTATE codes
_DEADLOCK_ATTEMPTS = 4
_WAIT_SECONDS = 5


class Database:
    def __init__(self, engine: sa.Engine, connections: int) -> None:
        self._engine = engine
        self._sqlite = engine.dialect.name == "sqlite"
        self._snapshots = (
            engine if self._sqlite else engine.execution_options(isolation_level="REPEATABLE READ")
        )
        # SQLite's writers wait in our queue, in order, and not in its sleep-and-retry loop.
        writers = 1 if self._sqlite else connections // 2
        self._writers = ThreadPoolExecutor(writers, "db-write")
        self._readers = ThreadPoolExecutor(connections - writers, "db-read")

    async def read[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` on one consistent snapshot."""
        return await self._submit(False, lambda conn: work(conn, *args, **kwargs))

    async def write[**P, T](
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `work` in a transaction that is durable on return and rolled back if it raises.

        On PostgreSQL writers run side by side (READ COMMITTED), so guard a read-then-write with
        `sql.lock`. After a deadlock `work` is run again. Once begun, it outlives cancellation.
        """
        return await self._submit(True, lambda conn: work(conn, *args, **kwargs))

    async def scrub(self) -> None:
        """Empties SQLite's write-ahead log, which would keep copies of what was just deleted."""

        def checkpoint() -> None:
            with self._engine.connect() as conn:
                conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

        if self._sqlite:
            try:
                await asyncio.get_running_loop().run_in_executor(self._writers, checkpoint)
            except sa.exc.OperationalError:
                log.warning("deleted rows stay in the write-ahead log until its next checkpoint")

    async def is_healthy(self) -> bool:
        def probe(conn: sa.Connection) -> bool:
            conn.exec_driver_sql("SELECT version_num FROM alembic_version").all()
            # SQLite goes on writing to a file that was deleted, and all of that would be lost.
            return not self._sqlite or Path(str(self._engine.url.database)).exists()

        try:
            # Not through the readers' queue: a busy service is still a healthy one.
            async with asyncio.timeout(_WAIT_SECONDS):
                return await asyncio.to_thread(self._transact, False, probe)
        except (HiveError, sa.exc.SQLAlchemyError, TimeoutError):
            return False

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown(cancel_futures=True)
        self._engine.dispose()

    def _submit[T](self, writes: bool, work: Callable[[sa.Connection], T]) -> asyncio.Future[T]:
        job = partial(contextvars.copy_context().run, self._transact, writes, work)
        threads = self._writers if writes else self._readers
        return asyncio.get_running_loop().run_in_executor(threads, job)

    def _transact[T](self, writes: bool, work: Callable[[sa.Connection], T]) -> T:
        backoff = Backoff(0.002, 0.01, attempts=_DEADLOCK_ATTEMPTS)
        while True:
            try:
                with (self._engine if writes else self._snapshots).begin() as conn:
                    if self._sqlite:
                        conn.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                    return work(conn)
            except (sa.exc.OperationalError, sa.exc.InterfaceError) as error:
                refusal = _explain(error.orig)
                if getattr(error.orig, "sqlstate", None) != _DEADLOCK:
                    raise refusal from error
                time.sleep(backoff.pause_or_raise(refusal))


def _explain(error: BaseException | None) -> HiveError:
    if (
        getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == _DISK_FULL
    ):
        return ResourceExhausted(
            "the database's disk is full, so nothing was stored; free some space and try again",
            reason="DISK_FULL",
        )
    # The driver's message names hosts and users, which is for the operator and not for callers.
    log.warning("database call failed", cause=str(error).partition("\n")[0])
    return Unavailable(
        "the database is unavailable; try again, with the same request_id if this was a write",
        reason="DATABASE_UNAVAILABLE",
        retry_after=1,
    )


@asynccontextmanager
async def open_database(
    settings: ServerSettings, service: str, migrations: Path
) -> AsyncIterator[Database]:
    """Opens and migrates `<data_dir>/<service>.db`, or the PostgreSQL schema `hive_<service>`."""
    schema = f"hive_{service}"
    try:
        engine = (
            _postgresql(settings, schema) if settings.database_url else _sqlite(settings, service)
        )
    except (sa.exc.ArgumentError, ValueError):
        raise StartupError("HIVE_DATABASE_URL is not a valid URL") from None
    except OSError as error:
        raise StartupError(f"HIVE_DATA_DIR can't be used: {error}") from None
    database = Database(engine, settings.database_connections)
    try:
        try:
            await database.write(migrate, schema, migrations)
        except (HiveError, sa.exc.DatabaseError) as error:
            cause = getattr(error.__cause__, "orig", error.__cause__)
            where = "HIVE_DATABASE_URL" if settings.database_url else engine.url.database
            raise StartupError(
                f"the {service} database at {where} can't be opened: {cause}"
            ) from None
        yield database
    finally:
        await asyncio.to_thread(database.close)


def _sqlite(settings: ServerSettings, service: str) -> sa.Engine:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = sa.URL.create("sqlite", database=str(settings.data_dir.resolve() / f"{service}.db"))
    # With no isolation level the driver leaves BEGIN to `_transact`.
    engine = _engine(url, settings, {"isolation_level": None, "timeout": _WAIT_SECONDS})

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
        )

    return engine


def _postgresql(settings: ServerSettings, schema: str) -> sa.Engine:
    assert settings.database_url
    url = sa.make_url(settings.database_url.get_secret_value()).set(drivername="postgresql+psycopg")
    defaults = {"connect_timeout": _WAIT_SECONDS, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
    arguments = {key: value for key, value in defaults.items() if key not in url.query}
    engine = _engine(url, settings, arguments)

    @sa.event.listens_for(engine, "connect", insert=True)
    def prepare(connection: Any, _: object) -> None:
        connection.execute(f'SET search_path TO "{schema}"')
        # A replica that hangs in a transaction must not hold its locks for ever.
        connection.execute("SET idle_in_transaction_session_timeout TO '60s'")
        connection.commit()

    return engine


def _engine(url: sa.URL, settings: ServerSettings, arguments: dict[str, Any]) -> sa.Engine:
    return sa.create_engine(
        url,
        connect_args=arguments,
        hide_parameters=True,
        pool_pre_ping=bool(settings.database_url),
        pool_size=settings.database_connections,
        pool_use_lifo=True,
        max_overflow=1,  # for the health probe
    )
