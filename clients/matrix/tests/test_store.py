"""The bot's SQLite file is a stored format."""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict

from hivecorp_matrix.events import Event
from hivecorp_matrix.store import Store, Thread, WorkCursor

TABLES_OF_0_1 = """
CREATE TABLE syncs (bot_id TEXT PRIMARY KEY, token TEXT NOT NULL);
CREATE TABLE rooms (room_id TEXT PRIMARY KEY, company TEXT NOT NULL);
CREATE TABLE events (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, room_id TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'new', json TEXT NOT NULL
);
CREATE INDEX events_by_state ON events (state, room_id, position);
CREATE TABLE sent (
    key TEXT PRIMARY KEY, question_id TEXT NOT NULL, execution_id TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE
);
INSERT INTO syncs VALUES ('@hive:example.org', 's7');
INSERT INTO rooms VALUES ('!room', 'acme');
INSERT INTO sent VALUES ('$question e1 0', '$question', 'e1', '$prompt');
"""
EVENT_OF_0_1 = {
    "kind": "message",
    "id": "$question",
    "room_id": "!room",
    "sender": "@ops-lead:example.org",
    "time_ms": 5,
    "author": "@ops-lead:example.org",
    "text": "Ship it?",
    "target": "$earlier",
    "thread": "$thread",
    "file_name": "plan.txt",
    "file_url": "mxc://example.org/plan",
    "addressed": True,
    "agent_id": "cto",
    "turn_id": "t1",
    "message_id": "m1",
    "writer": "ops-lead",
}


def test_file_of_the_first_release_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "matrix.db")) as db, db:
        db.executescript(TABLES_OF_0_1)
        insert = "INSERT INTO events VALUES (1, '$question', '!room', 'new', ?)"
        db.execute(insert, [json.dumps(EVENT_OF_0_1)])

    with closing(Store(tmp_path)) as store:
        assert store.sync_token("@hive:example.org") == "s7"
        assert store.company("!room") == "acme"
        (event,) = store.events(Thread("!room"), "new")
        assert asdict(event).items() >= EVENT_OF_0_1.items()
        assert store.sent("$prompt") == ("$question e1 0", "$question", "e1", "$prompt")

        store.begin_watching("acme")
        assert store.work_cursor("acme").sequence == 0
        news = Event("work", "news", "!room", "", queue="board")
        store.add_work("acme", WorkCursor(9, 4), news)
        store.add_sync(
            "@hive:example.org", "s8", [Event("reaction", "$yes", "!room", "", target="$prompt")]
        )

    with closing(Store(tmp_path)) as store:
        store.begin_watching("acme")
        assert store.work_cursor("acme") == (9, 4)
        assert store.events(Thread("!room", "board"), "new") == [news]
        assert [each.id for each in store.events(Thread("!room"), "new")] == ["$question", "$yes"]
