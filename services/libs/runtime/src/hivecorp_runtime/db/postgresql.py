"""Connecting to PostgreSQL's primary, with a limit on every wait."""

import os
import socket
import threading
import weakref
from contextlib import suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from hivecorp_runtime.settings import ServerSettings

IDLE_SECONDS = 5
"""After this long without a statement the server ends a transaction, and so frees its locks."""

# Longer than IDLE_SECONDS, so that those who wait for a frozen replica's lock do get it.
_LOCK_SECONDS = 15

_UNLESS_IN_URL = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "target_session_attrs": "read-write",
    "tcp_user_timeout": 15_000,
}


class Sockets:
    """The sockets of open connections, by which to end a wait that libpq has no limit for."""

    def __init__(self) -> None:
        self._open: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._lock = threading.Lock()

    def add(self, connection: psycopg.Connection[Any]) -> None:
        # A copy, because libpq may close its descriptor, whose number then goes to something else.
        copy = socket.socket(fileno=os.dup(connection.fileno()))
        weakref.finalize(connection, copy.close)
        with self._lock:
            self._open.add(copy)

    def cut(self) -> None:
        with self._lock:
            while self._open:
                with suppress(OSError, KeyError):
                    self._open.pop().shutdown(socket.SHUT_RDWR)


def create_engine(
    settings: ServerSettings, schema: str, sockets: Sockets, connections: int
) -> sa.Engine:
    assert settings.database_url
    url = _parse(settings.database_url.get_secret_value())
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={key: value for key, value in _UNLESS_IN_URL.items() if key not in url.query},
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=connections,
        pool_use_lifo=True,
        max_overflow=0,
    )

    @sa.event.listens_for(engine, "connect", insert=True)
    def prepare(connection: psycopg.Connection[Any], _: object) -> None:
        sockets.add(connection)
        connection.execute(
            f'SET search_path TO "{schema}";'
            f"SET idle_in_transaction_session_timeout TO '{IDLE_SECONDS}s';"
            f"SET lock_timeout TO '{_LOCK_SECONDS}s';"
            f"SET statement_timeout TO '{settings.database_statement_seconds}s'"
        )
        connection.commit()

    return engine


def is_writable(conn: sa.Connection) -> bool:
    return conn.exec_driver_sql("SHOW transaction_read_only").scalar() == "off"


def allow_long_pauses(conn: sa.Connection) -> None:
    """Lets this transaction compute between two statements for as long as a statement may take."""
    conn.exec_driver_sql(
        "SELECT set_config('idle_in_transaction_session_timeout', "
        "current_setting('statement_timeout'), true)"
    )


def allow_long_statements(conn: sa.Connection) -> None:
    """Lets this transaction's statements work, and wait for locks, without a limit."""
    conn.exec_driver_sql("SET LOCAL statement_timeout TO 0; SET LOCAL lock_timeout TO 0")


def _parse(text: str) -> sa.URL:
    """SQLAlchemy can't read a list of hosts with ports or brackets, so libpq reads those."""
    with suppress(ValueError):
        url = sa.make_url(text)
        if "[" not in (url.host or ""):
            return url
    try:
        parts = conninfo_to_dict("postgresql://" + text.partition("://")[2])
    except psycopg.ProgrammingError:
        raise ValueError from None
    return sa.URL.create("postgresql", query={key: str(value) for key, value in parts.items()})
