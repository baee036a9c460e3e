"""A database that is slow, locked, silent or read-only, and the limit on each wait for it."""

import asyncio
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest
import sqlalchemy as sa

from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import StartupError, Unavailable
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.processes import is_serving
from hivecorp_testing.programs import free_port
from hivecorp_testing.relay import Relay
from hivecorp_testing.servers import portal

integration = pytest.mark.integration

INSERT = sa.text("INSERT INTO notes VALUES (:id, :text)")
COUNT = sa.text("SELECT count(*) FROM notes")


@pytest.fixture
def url(postgres):
    with postgres.database() as url:
        yield url


@pytest.fixture
def shorten(monkeypatch):
    """Makes one of the runtime's limits a second long."""
    return lambda name: monkeypatch.setattr(f"hivecorp_runtime.db.{name}", 1)


def write(server, work):
    return portal().start_task_soon(server.notes.database.write, work)


def count(server):
    return portal().call(server.notes.database.read, lambda conn: conn.scalar(COUNT))


@contextmanager
def stalled(server, *lock):
    """A write that says nothing more to the database until the block ends."""
    begun, released = threading.Event(), threading.Event()

    def work(conn):
        sql.lock(conn, *lock)
        begun.set()
        released.wait()

    writing = write(server, work)
    begun.wait()
    try:
        yield
    finally:
        released.set()
        writing.exception()


def test_deleting_during_a_backup_holds_up_no_write_and_the_text_goes_after_it(serve, tmp_path):
    server = serve()

    def is_on_disk():
        return any(b"the secret" in each.read_bytes() for each in tmp_path.glob("data/*"))

    write(server, lambda conn: conn.execute(INSERT, {"id": "1", "text": "the secret"})).result()
    with closing(sqlite3.connect(tmp_path / "data/notes.db")) as backup:
        backup.execute("BEGIN")
        backup.execute("SELECT * FROM notes").fetchall()
        write(server, lambda conn: conn.exec_driver_sql("DELETE FROM notes")).result()
        scrubs = [portal().start_task_soon(server.notes.database.scrub) for _ in range(10)]
        # Were each to wait out SQLite's busy timeout, this would take 50 seconds.
        write(server, lambda _: None).result(timeout=25)
        for scrub in scrubs:
            scrub.result()
        assert is_on_disk()
        backup.rollback()
        eventually(lambda: not is_on_disk(), seconds=30)


def test_health_needs_no_thread_that_callers_work_could_hold(serve, tmp_path):
    server, released = serve(database_connections=2), threading.Event()
    database = server.notes.database
    try:
        for run in (database.read, database.write):
            portal().start_task_soon(run, lambda _: released.wait())
        for _ in range(64):
            portal().start_task_soon(asyncio.to_thread, released.wait)
        time.sleep(9)  # for longer than a database may be silent
        assert is_serving(server.address)
    finally:
        released.set()


def test_work_that_gets_no_connection_is_refused_and_never_runs(serve, shorten):
    server, ran = serve(), []
    shorten("database._QUEUE_SECONDS")
    with stalled(server), pytest.raises(Unavailable, match="no connection came free"):
        write(server, ran.append).result()
    write(server, lambda _: None).result()
    assert not ran


@integration
def test_a_lock_is_taken_from_a_replica_that_froze_with_it(serve, url):
    frozen, healthy = serve(database_url=url), serve(database_url=url)
    with stalled(frozen, "room"):
        write(healthy, lambda conn: sql.lock(conn, "room")).result(timeout=45)


@integration
@pytest.mark.parametrize("rows_after_pause", [0, 1, 1000])
def test_a_write_that_is_only_slow_is_stored_once(serve, url, shorten, rows_after_pause):
    shorten("postgresql.IDLE_SECONDS")
    server = serve(database_url=url)

    def work(conn):
        conn.execute(INSERT, {"id": "first", "text": ""})
        time.sleep(1.5)
        if rows := [{"id": str(n), "text": "x" * 5000} for n in range(rows_after_pause)]:
            conn.execute(INSERT, rows)

    write(server, work).result()
    assert count(server) == 1 + rows_after_pause


@integration
def test_a_wait_for_a_lock_or_a_statement_ends(serve, pb, url, shorten):
    shorten("postgresql._LOCK_SECONDS")
    server = serve(database_url=url, database_statement_seconds=3)
    with psycopg.connect(url) as other, refused("UNAVAILABLE", "another write holds"):
        other.execute("LOCK hive_notes.notes")
        server.stub.CreateNote(pb.CreateNoteRequest(), timeout=60)
    with pytest.raises(Unavailable, match="HIVE_DATABASE_STATEMENT_SECONDS"):
        write(server, lambda conn: conn.exec_driver_sql("SELECT pg_sleep(60)")).result()


@integration
def test_a_statement_may_take_longer_than_a_database_may_be_silent(serve, url):
    server = serve(database_url=url)
    write(server, lambda conn: conn.exec_driver_sql("SELECT pg_sleep(8)")).result()


@integration
def test_a_migration_has_no_time_limit(serve, url, shorten, tmp_path):
    shorten("postgresql._LOCK_SECONDS")
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow/0001.py").write_text(
        "from alembic import op\nrevision, down_revision = '0001', None\n"
        "def upgrade():\n    op.execute('SELECT pg_advisory_xact_lock(7)')\n"
    )
    with psycopg.connect(url, autocommit=True) as other:
        other.execute("SELECT pg_advisory_lock(7)")
        threading.Timer(3, other.execute, ["SELECT pg_advisory_unlock(7)"]).start()
        serve(tmp_path / "slow", database_url=url, database_statement_seconds=1)


@integration
def test_connections_that_fall_silent_are_given_up_and_replaced(serve, pb, postgres, url):
    with Relay(f"127.0.0.1:{postgres.port}") as relay:
        server = serve(database_url=url.replace(f"127.0.0.1:{postgres.port}", relay.address))
        eventually(lambda: relay.connections == 2)  # one for calls, and one for health
        relay.silence()
        with suppress(Unavailable):
            write(server, lambda _: None).result(timeout=45)
        eventually(lambda: server.notes.database.health.is_good)
        server.stub.CreateNote(pb.CreateNoteRequest())


@integration
def test_a_database_that_turns_read_only_is_unavailable(serve, pb, postgres, url):
    server, name = serve(database_url=url), url.rpartition("/")[2]
    with pytest.raises(Unavailable):
        statements = "SET TRANSACTION READ ONLY; DELETE FROM notes"
        write(server, lambda conn: conn.exec_driver_sql(statements)).result()

    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    postgres.execute(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    with refused("UNAVAILABLE", "database"):
        server.stub.CreateNote(pb.CreateNoteRequest())
    eventually(lambda: not is_serving(server.address))

    postgres.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    eventually(lambda: is_serving(server.address))
    server.stub.CreateNote(pb.CreateNoteRequest())


@integration
@pytest.mark.parametrize(
    "form",
    [
        "postgresql://hive:p%40ss@127.0.0.1:{down},127.0.0.1:{up}/{name}?connect_timeout=9",
        "postgres://hive@[::1]:{down},[::ffff:127.0.0.1]:{up}/{name}",
        "postgresql+psycopg://hive@127.0.0.1:{down},localhost:{up}/{name}",
        "postgresql://hive@/{name}?host=127.0.0.1:{down}&host=127.0.0.1:{up}",
    ],
)
def test_a_url_may_name_several_hosts(serve, postgres, url, form):
    hosts = form.format(down=free_port(), up=postgres.port, name=url.rpartition("/")[2])
    assert count(serve(database_url=hosts)) == 0


@pytest.mark.parametrize("hosts", ["127.0.0.1:1,127.0.0.1:port", "127.0.0.1:1,[::1"])
def test_a_bad_list_of_hosts_is_refused_without_its_password(serve, hosts):
    with pytest.raises(StartupError, match="HIVE_DATABASE_URL is not a valid URL"):
        serve(database_url=f"postgresql://hive:s3cret@{hosts}/hive")
