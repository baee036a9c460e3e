"""Connecting to a SQLite file, and emptying its write-ahead log."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa

_BUSY_MILLISECONDS = 5_000
# A checkpoint holds up writers while it waits for readers.
_CHECKPOINT_MILLISECONDS = 50


def create_engine(path: Path, connections: int) -> sa.Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path.parent.resolve() / path.name)),
        # With no isolation level the driver leaves BEGIN to us.
        connect_args={"isolation_level": None, "timeout": _BUSY_MILLISECONDS / 1000},
        hide_parameters=True,
        pool_size=connections,
        pool_use_lifo=True,
        max_overflow=0,
    )

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
            "PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
        )

    return engine


def is_writable(conn: sa.Connection) -> bool:
    # SQLite goes on writing to a file that was deleted, and all of that would be lost.
    return Path(str(conn.engine.url.database)).exists()


def empty_log(engine: sa.Engine) -> bool:
    """Returns whether it could. A reader keeps the log for as long as it reads."""
    try:
        with engine.connect() as conn:
            conn.exec_driver_sql(f"PRAGMA busy_timeout={_CHECKPOINT_MILLISECONDS}")
            try:
                was_busy, *_ = conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
            finally:
                conn.exec_driver_sql(f"PRAGMA busy_timeout={_BUSY_MILLISECONDS}")
    except sa.exc.OperationalError:
        return False
    return not was_busy
