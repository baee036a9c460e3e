import asyncio
import threading

import sqlalchemy as sa

from hivecorp_runtime.db import health, postgresql, sqlite


def test_database_that_freezes_just_after_it_has_answered_is_unhealthy(tmp_path, monkeypatch):
    engine = sqlite.create_engine(tmp_path / "service.db", 1)
    with engine.begin() as conn:
        conn.exec_driver_sql("CREATE TABLE alembic_version (version_num TEXT)")
    frozen, thawed = threading.Event(), threading.Event()

    @sa.event.listens_for(engine, "rollback")
    def freeze(_):
        frozen.set()
        thawed.wait()

    monkeypatch.setattr(health, "_SILENCE_SECONDS", 1)
    database = health.Health(engine, postgresql.Sockets())
    try:
        asyncio.run(database.check())
        assert frozen.wait(60)
        asyncio.run(database.check())
        assert not database.is_good
    finally:
        thawed.set()
        database.close()
