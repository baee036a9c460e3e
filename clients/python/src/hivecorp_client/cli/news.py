"""What happened on a room's board, for `hive chat`: since its user left, and while it is open."""

import math
import os
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

import grpc

from hive.agent.v1.agent_pb2 import GetTurnRequest
from hive.work.v1 import work_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.output import Line, format_time, hint, quoted_lines, shorten
from hivecorp_client.cli.work_text import WAITING_KINDS, event_style
from hivecorp_client.errors import NO_WORK_SERVICE

_MOST_MISSED = 10
_MOST_LINES = 30
_OPENING_SECONDS = 2
_RETRY_SECONDS = 365 * 86_400


class News:
    """Listens in a thread of its own, so that a slow work service never holds up the chat."""

    def __init__(self) -> None:
        self._listener: _Listener | None = None

    def follow(self, room: str) -> None:
        """Moves to a room, and waits a moment for what was missed there."""
        self.close()
        self._listener = _Listener(room)
        self._listener.start()
        self._listener.caught_up.wait(_OPENING_SECONDS)

    def has_any(self) -> bool:
        return bool(self._listener and self._listener.unread)

    def show(self) -> None:
        """Prints what is unread to standard error."""
        while self._listener and self._listener.unread:
            lines, event = self._listener.unread.popleft()
            for text, style in lines:
                hint(text, style)
            if event:
                self._listener.mark_as_read(event)

    def close(self) -> None:
        if self._listener:
            self._listener.hive.close()


class _Listener(threading.Thread):
    def __init__(self, room: str) -> None:
        super().__init__(daemon=True)
        self.hive = Hive(patience=math.inf, timeout=_RETRY_SECONDS)
        self.unread: deque[tuple[list[Line], pb.WorkEvent | None]] = deque()
        self.caught_up = threading.Event()
        self._room = room
        self._last_read: pb.WorkEvent | None = None

    def run(self) -> None:
        try:
            position = self._catch_up()
            self.caught_up.set()
            for event in self.hive.watch_work(self._room, position):
                if event.kind != event.CHANGED:
                    self._add(event)
        except HiveError as error:
            # A room that is closed to this person says so at their first message.
            if error.reason != NO_WORK_SERVICE and error.code != grpc.StatusCode.PERMISSION_DENIED:
                self.unread.append(([(f"No more news of the board: {error.message}", "dim")], None))
        except ValueError:  # how gRPC refuses a call once the chat has closed the channel
            pass
        finally:
            self.caught_up.set()

    def mark_as_read(self, event: pb.WorkEvent) -> None:
        with suppress(OSError):  # with no folder to write to, the news is only shown again
            _bookmark(event).parent.mkdir(parents=True, exist_ok=True)
            _bookmark(event).touch()
            if self._last_read:
                _bookmark(self._last_read).unlink(missing_ok=True)
        self._last_read = event

    def _catch_up(self) -> int:
        """Adds the latest news that was not read here before, and returns where it ends."""
        request = pb.ListWorkEventsRequest(
            room_id=self._room, news_only=True, page_size=_MOST_MISSED + 1
        )
        latest = self.hive.work.ListWorkEvents(request).events
        missed = []
        for event in latest:
            if os.path.exists(_bookmark(event)):  # noqa: PTH110 (Path.exists may raise)
                self._last_read = event
                break
            missed.append(event)
        if missed:
            lines: list[Line] = [(f"While you were away from room {shorten(self._room)}:", "bold")]
            if len(missed) > _MOST_MISSED:
                older = "Older news is in `hive rooms show`, and all that waits is in /inbox."
                lines.append((older, "dim"))
            self.unread.append((lines, None))
        for event in reversed(missed[:_MOST_MISSED]):
            self._add(event)
        return latest[0].sequence if latest else 0

    def _add(self, event: pb.WorkEvent) -> None:
        source = event.agent_id if event.kind == event.REPLY else "board"
        lines: list[Line] = [(f"{shorten(source)}, {format_time(event.create_time)}", "dim")]
        text = quoted_lines(event.text)
        lines += [(line, event_style(event)) for line in text[:_MOST_LINES]]
        if len(text) > _MOST_LINES:
            lines.append((f"  … the rest: {_command_for_all_of(event)}", "dim"))
        if event.kind in WAITING_KINDS:
            lines.append((f"  {self._how_to_settle(event)}", "dim"))
        self.unread.append((lines, event))

    def _how_to_settle(self, event: pb.WorkEvent) -> str:
        """It may be old news, which someone has dealt with."""
        settled = "That is settled."
        with suppress(HiveError):
            if event.kind == event.APPROVAL:
                turn = self.hive.agent.GetTurn(GetTurnRequest(id=event.turn_id), timeout=5)
                if not turn.pending_approvals:
                    return settled
            elif event.task_id:
                task = self.hive.work.GetTask(pb.GetTaskRequest(id=event.task_id), timeout=5)
                if task.state != task.NEEDS_PERSON:
                    return settled
                if task.cause == task.QUESTION and task.reason.split("\n")[0] in event.text:
                    return f"/answer {task.id} TEXT"
        return "/inbox shows how to settle it."


def _command_for_all_of(event: pb.WorkEvent) -> str:
    if event.kind == event.REPORT:
        return f"hive sprints show {event.sprint_id}"
    if event.kind == event.REPLY:
        return f"hive turns show {event.turn_id}"
    return f"hive tasks show {event.task_id}" if event.task_id else "/inbox"


def _bookmark(event: pb.WorkEvent) -> Path:
    """An empty file that says "read up to here" for the event's room.

    A sequence with its exact time tells an event from those of any other company or installation.
    """
    state = os.getenv("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "hive", "read", f"{event.sequence}-{event.create_time.ToNanoseconds()}")
