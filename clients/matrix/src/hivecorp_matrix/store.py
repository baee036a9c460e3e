"""The bot's state in SQLite: its places in Matrix and Hive, its queue, and what it has sent.

A sync's events and its token are saved together, and an event stays `new` until all that it asks
for is done. Each of those steps is safe to repeat, so the bot may stop at any moment.
"""

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from hivecorp_matrix.events import Event, Mark

type State = Literal["new", "waiting", "done"]
"""An event is `waiting` from when it starts a turn until the turn's answer is posted."""

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;  -- a second bot would answer everything again
PRAGMA journal_mode = TRUNCATE;
PRAGMA secure_delete = ON;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS syncs (bot_id TEXT PRIMARY KEY, token TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS rooms (room_id TEXT PRIMARY KEY, company TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS events (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    room_id TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'new',
    json TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_state ON events (state, room_id, position);
CREATE TABLE IF NOT EXISTS sent (
    key TEXT PRIMARY KEY,
    question_id TEXT NOT NULL,
    execution_id TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE
);
CREATE INDEX IF NOT EXISTS sent_by_question ON sent (question_id);
CREATE TABLE IF NOT EXISTS work_cursors (
    company TEXT PRIMARY KEY,
    time_ms INTEGER NOT NULL,
    sequence INTEGER NOT NULL
);
COMMIT;
"""
_THREAD_ID = (
    "coalesce(nullif(json_extract(json, '$.queue'), ''), json_extract(json, '$.thread_id'), '')"
)


class Thread(NamedTuple):
    """A line of events that are handled in order."""

    room_id: str
    id: str = ""
    """Their `queue` or `thread_id`. Empty for the room's main line."""

    @classmethod
    def of(cls, event: Event) -> Self:
        return cls(event.room_id, event.queue or event.thread_id)


class WorkCursor(NamedTuple):
    """The last event of a company's boards that was queued or passed over."""

    time_ms: int
    sequence: int
    """Zero before the first. The time is then when the bot began to watch."""


class EventRow(NamedTuple):
    id: str
    room_id: str
    json: str
    """The Event. The names of its fields are therefore a stored format."""

    @classmethod
    def from_event(cls, event: Event) -> Self:
        return cls(event.id, event.room_id, json.dumps(asdict(event)))

    def to_event(self) -> Event:
        return Event(**json.loads(self.json))


class SentRow(NamedTuple):
    """One of the bot's own messages: its Mark, and the event id that the homeserver gave it."""

    key: str
    question_id: str
    execution_id: str
    id: str


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "matrix.db", timeout=1)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def _scalar(self, query: str, *arguments: str) -> str | None:
        row = self._db.execute(query, arguments).fetchone()
        return row[0] if row else None

    def sync_token(self, bot_id: str) -> str | None:
        return self._scalar("SELECT token FROM syncs WHERE bot_id = ?", bot_id)

    def add_sync(self, bot_id: str, token: str, events: Iterable[Event]) -> None:
        with self._db:
            self._db.execute("REPLACE INTO syncs VALUES (?, ?)", (bot_id, token))
            for event in events:
                event = self._in_its_thread(event)
                self._add(event)
                if event.kind == "redaction":
                    self._drop_redacted(event)

    def _add(self, event: Event) -> None:
        query = "INSERT OR IGNORE INTO events (id, room_id, json) VALUES (?, ?, ?)"
        self._db.execute(query, EventRow.from_event(event))

    def _in_its_thread(self, event: Event) -> Event:
        question = self.question_for(event.room_id, event.target)
        # A decision on the board may wait for a tool or a service, and the chat must not.
        if question and (question.is_stopped_task or question.work_kind == "APPROVAL"):
            return replace(event, queue=question.id)
        # These join their target's thread, to be handled after it.
        if event.kind in ("edit", "redaction", "reaction") and (
            target := question or self.event(event.room_id, event.target)
        ):
            return replace(event, thread_id=target.thread_id, queue=target.queue)
        return event

    def begin_watching(self, company: str) -> None:
        """Notes the time from which a company's boards are posted, unless one is noted."""
        with self._db:
            query = "INSERT OR IGNORE INTO work_cursors VALUES (?, ?, 0)"
            self._db.execute(query, (company, int(time.time() * 1000)))

    def work_cursor(self, company: str) -> WorkCursor:
        query = "SELECT time_ms, sequence FROM work_cursors WHERE company = ?"
        return WorkCursor(*self._db.execute(query, (company,)).fetchone())

    def add_work(self, company: str, cursor: WorkCursor, event: Event | None) -> None:
        with self._db:
            self._db.execute("REPLACE INTO work_cursors VALUES (?, ?, ?)", (company, *cursor))
            if event:
                self._add(event)

    def _drop_redacted(self, redaction: Event) -> None:
        """Takes a redacted event out of the queue, if work on it can't have begun."""
        # The first new event of a thread may be half done, so it is finished and then undone.
        self._db.execute(
            "DELETE FROM events WHERE id = :id AND room_id = :room AND state = 'new' AND position >"
            " (SELECT min(position) FROM events"
            f"  WHERE state = 'new' AND room_id = :room AND {_THREAD_ID} = :thread)",
            {"id": redaction.target, "room": redaction.room_id, "thread": Thread.of(redaction).id},
        )

    def busy_threads(self) -> list[Thread]:
        query = (
            f"SELECT DISTINCT room_id, {_THREAD_ID} FROM events WHERE state IN ('new', 'waiting')"
        )
        return [Thread(*row) for row in self._db.execute(query)]

    def events(self, thread: Thread, state: State, limit: int = -1) -> list[Event]:
        """A thread's events in one state, oldest first. To SQLite, a limit of -1 is none."""
        rows = self._db.execute(
            "SELECT id, room_id, json FROM events"
            f" WHERE state = ? AND room_id = ? AND {_THREAD_ID} = ? ORDER BY position LIMIT ?",
            (state, *thread, limit),
        )
        return [EventRow(*row).to_event() for row in rows]

    def has_turn(self, thread: Thread) -> bool:
        query = (
            "SELECT id FROM events WHERE state IN ('waiting', 'done') AND room_id = ?"
            f" AND {_THREAD_ID} = ? AND json_extract(json, '$.turn_id') != '' LIMIT 1"
        )
        return bool(self._scalar(query, *thread))

    def event(self, room_id: str, event_id: str) -> Event | None:
        query = "SELECT id, room_id, json FROM events WHERE room_id = ? AND id = ?"
        row = self._db.execute(query, (room_id, event_id)).fetchone()
        return EventRow(*row).to_event() if row else None

    def question_for(self, room_id: str, event_id: str) -> Event | None:
        """For one of the bot's answers, prompts or posts, the event that led to it."""
        sent = self.sent(event_id)
        return self.event(room_id, sent.question_id) if sent else None

    def save(self, event: Event) -> None:
        row = EventRow.from_event(event)
        with self._db:
            self._db.execute("UPDATE events SET json = ? WHERE id = ?", (row.json, row.id))

    def advance(self, event: Event, state: State) -> None:
        """Moves an event past `new`. From then on only its ids are kept, and none of its text."""
        saved = self.event(event.room_id, event.id) or event
        row = EventRow.from_event(replace(saved, text="", author="", file_name="", file_url=""))
        with self._db:
            query = "UPDATE events SET state = ?, json = ? WHERE id = ?"
            self._db.execute(query, (state, row.json, row.id))

    def company(self, room_id: str) -> str | None:
        return self._scalar("SELECT company FROM rooms WHERE room_id = ?", room_id)

    def set_company(self, room_id: str, company: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO rooms VALUES (?, ?)", (room_id, company))

    def add_sent(self, event_id: str, mark: Mark) -> None:
        row = SentRow(mark.key, mark.question_id, mark.execution_id, event_id)
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO sent VALUES (?, ?, ?, ?)", row)

    def sent_id(self, key: str) -> str | None:
        return self._scalar("SELECT id FROM sent WHERE key = ?", key)

    def has_sent_for(self, question_id: str) -> bool:
        return bool(self._scalar("SELECT id FROM sent WHERE question_id = ?", question_id))

    def sent(self, event_id: str) -> SentRow | None:
        """None unless the event is one of the bot's own messages."""
        query = "SELECT key, question_id, execution_id, id FROM sent WHERE id = ?"
        row = self._db.execute(query, (event_id,)).fetchone()
        return SentRow(*row) if row else None
