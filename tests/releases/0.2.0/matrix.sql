BEGIN TRANSACTION;
CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    room_id TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'new',
    json TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'id','room_id','new','{"kind": "work", "id": "id", "room_id": "room_id", "sender": "sender", "time_ms": 7, "author": "author", "text": "text", "target": "target", "thread": "thread", "thread_id": "thread_id", "starts_thread": true, "queue": "queue", "file_name": "file_name", "file_url": "file_url", "addressed": true, "agent_id": "agent_id", "turn_id": "turn_id", "message_id": "message_id", "writer": "writer", "decides": true, "etag": "etag", "work_kind": "work_kind", "task_id": "task_id", "schedule_id": "schedule_id", "sequence": 7}');
CREATE TABLE rooms (room_id TEXT PRIMARY KEY, company TEXT NOT NULL);
INSERT INTO "rooms" VALUES('room_id','acme');
CREATE TABLE sent (
    key TEXT PRIMARY KEY,
    question_id TEXT NOT NULL,
    execution_id TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE
);
INSERT INTO "sent" VALUES('key','id','execution_id','$prompt');
CREATE TABLE syncs (bot_id TEXT PRIMARY KEY, token TEXT NOT NULL);
INSERT INTO "syncs" VALUES('@hive:example.org','s7');
CREATE TABLE work_cursors (
    company TEXT PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    sequence INTEGER NOT NULL
);
INSERT INTO "work_cursors" VALUES('acme',9,7);
CREATE INDEX events_by_state ON events (state, room_id, position);
CREATE INDEX sent_by_question ON sent (question_id);
COMMIT;
