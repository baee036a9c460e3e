"""A sprint's live board: redrawn on a terminal, and a line for each change in a pipe."""

import shutil
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from hive.work.v1 import work_pb2 as pb
from hivecorp_client import Hive, HiveError
from hivecorp_client.calls import is_throttled, is_unavailable
from hivecorp_client.cli.output import (
    Line,
    Style,
    can_redraw,
    echo,
    echo_json,
    echo_quoted,
    enum_name,
    format_time,
    full_screen,
    shorten,
)
from hivecorp_client.cli.work_text import event_style, spending, task_state, waits_for_person

_FRAME_SECONDS = 0.25
# Heartbeats come every 10 seconds, so a longer silence is an outage.
_SILENT_SECONDS = 15
_LATEST_NEWS = 5
_UNDER_WAY = (pb.Task.RUNNING, pb.Task.CHECKING, pb.Task.IN_REVIEW)
_STYLES: dict[int, Style] = {
    pb.Task.BACKLOG: "dim",
    pb.Task.TODO: "",
    pb.Task.DONE: "green",
    pb.Task.CANCELLED: "dim",
}


class Board(NamedTuple):
    sprint: pb.Sprint
    tasks: list[pb.Task]
    """Oldest first, as in the plan."""

    @property
    def is_closed(self) -> bool:
        return self.sprint.state == pb.Sprint.CLOSED


def read_board(hive: Hive, sprint_id: str) -> Board:
    sprint = hive.work.GetSprint(pb.GetSprintRequest(id=sprint_id))
    tasks = list(hive.items(pb.ListTasksRequest(sprint_id=sprint_id)))
    return Board(sprint, tasks[::-1])


def watch(hive: Hive, sprint_id: str, as_json: bool) -> None:
    """Follows a sprint until it closes."""
    room = hive.work.GetSprint(pb.GetSprintRequest(id=sprint_id)).room_id
    events = (
        event
        for event in hive.watch_work(room, heartbeats=True)
        if event.sprint_id == sprint_id or event.kind == event.HEARTBEAT
    )
    next(events)  # the watch begins before the board is read, so that no change falls between
    board = read_board(hive, sprint_id)
    if as_json:
        echo_json(board._asdict(), indent=None)
        for event in _up_to_report(hive, board, events):
            echo_json(event, indent=None)
    elif board.is_closed:
        _echo_board(board)
    elif can_redraw():
        _echo_board(_redraw(hive, board, events))
    else:
        _echo_board(board)
        _echo_changes(hive, board, _up_to_report(hive, board, events))


def _up_to_report(
    hive: Hive, board: Board, events: Iterator[pb.WorkEvent]
) -> Iterator[pb.WorkEvent]:
    if board.is_closed:
        return
    for event in events:
        if event.kind == event.HEARTBEAT:
            _refreshed(hive, board)  # raises if the room was deleted, of which no event tells
            continue
        yield event
        if event.kind == event.REPORT:
            return


def _refreshed(hive: Hive, board: Board) -> Board:
    """The board as it is now or, while the service is away, as it was."""
    try:
        return read_board(hive, board.sprint.id)
    except HiveError as error:
        if is_unavailable(error) or is_throttled(error) or error.reason == "DEADLINE_EXCEEDED":
            return board
        raise


def _echo_changes(hive: Hive, board: Board, events: Iterable[pb.WorkEvent]) -> None:
    titles = {task.id: task.title for task in board.tasks}
    states = {task.id: task.state for task in board.tasks}
    for event in events:
        when = format_time(event.create_time)
        if event.kind != event.CHANGED and event.text:
            first, _, rest = event.text.partition("\n")
            echo(f"{when}  {first}")
            echo_quoted(rest)
        elif event.task_id and event.task_state != states.get(event.task_id):
            if event.task_id not in titles:
                titles |= {task.id: task.title for task in _refreshed(hive, board).tasks}
            state = enum_name(event, "task_state").replace("_", " ")
            echo(f"{when}  {state}: {shorten(titles.get(event.task_id, event.task_id))}")
        states[event.task_id] = event.task_state


def _redraw(hive: Hive, board: Board, events: Iterator[pb.WorkEvent]) -> Board:
    """Keeps the board on the screen. Returns it when the sprint closes or the person leaves."""
    arrived: SimpleQueue[pb.WorkEvent | HiveError] = SimpleQueue()

    def listen() -> None:
        try:
            for event in events:
                arrived.put(event)
        except HiveError as error:
            arrived.put(error)

    threading.Thread(target=listen, daemon=True).start()
    news: deque[pb.WorkEvent] = deque(maxlen=_LATEST_NEWS)
    heard_at = time.monotonic()
    with hive, suppress(KeyboardInterrupt), full_screen() as draw:
        while not board.is_closed:
            draw(_frame(board, news, is_live=time.monotonic() - heard_at < _SILENT_SECONDS))
            time.sleep(_FRAME_SECONDS)
            batch = [arrived.get() for _ in range(arrived.qsize())]
            for item in batch:
                if isinstance(item, HiveError):
                    raise item
                if item.kind not in (item.HEARTBEAT, item.CHANGED):
                    news.append(item)
            if batch:
                heard_at = time.monotonic()
                board = _refreshed(hive, board)
    return board


def _frame(board: Board, news: Iterable[pb.WorkEvent], is_live: bool) -> list[Line]:
    """The board in as many lines as the terminal has. Finished tasks are the first to go."""
    header = _header(board.sprint)
    footer: Line = ("Ctrl-C leaves; the sprint goes on", "dim")
    if not is_live:
        footer = ("Hive doesn't answer; trying again", "red")
    elif any(map(waits_for_person, board.tasks)):
        footer = ("Waiting for a person: hive inbox", "yellow")
    room = max(shutil.get_terminal_size().lines - len(header) - 2, 1)
    body = _task_lines(board.tasks)
    if len(body) > room:
        body = _task_lines(sorted(board.tasks, key=_urgency))[: room - 1]
        body.append(("… `hive sprints show` has the rest", "dim"))
    latest = [_news_line(event) for event in news]
    if latest and (spare := room - len(body) - 1) > 0:
        body += [("", ""), *latest[-spare:]]
    return [*header, *body, ("", ""), footer]


def _news_line(event: pb.WorkEvent) -> Line:
    clock = format_time(event.create_time).partition(" ")[2]
    text = event.text.replace(f" ({event.task_id or event.sprint_id})", "", 1)
    return f"{clock} {shorten(text)}", event_style(event)


def _header(sprint: pb.Sprint) -> list[Line]:
    progress = f"{enum_name(sprint, 'state')}, {sprint.done_count} of {sprint.task_count} done"
    if sprint.state != sprint.CLOSED:
        progress += f", ends {format_time(sprint.end_time)}"
    return [
        (shorten(sprint.goal), "bold"),
        (progress, "yellow" if sprint.state == sprint.PAUSED else ""),
        (spending(sprint.usage, sprint.max_tokens), "dim"),
        ("", ""),
    ]


def _task_lines(tasks: Sequence[pb.Task]) -> list[Line]:
    width = max((len(task_state(task)) for task in tasks), default=0)
    lines: list[Line] = []
    for task in tasks:
        style = "yellow" if waits_for_person(task) else _STYLES.get(task.state, "cyan")
        is_retried = task.failures and task.state in _UNDER_WAY
        again = f"(try {task.failures + 1}) " if is_retried else ""
        lines.append((f"{task_state(task):{width}}  {again}{shorten(task.title)}", style))
        if task.state == task.NEEDS_PERSON:
            lines.append((f"{'':{width}}  {shorten(task.reason)}", "dim"))
    return lines


def _urgency(task: pb.Task) -> tuple[bool, bool, bool]:
    has_ended = task.state in (task.DONE, task.CANCELLED)
    return has_ended, not waits_for_person(task), task.state in (task.TODO, task.BACKLOG)


def _echo_board(board: Board) -> None:
    for text, style in [*_header(board.sprint), *_task_lines(board.tasks)]:
        echo(text, style)
    echo()
    echo_quoted(board.sprint.report, margin="")
