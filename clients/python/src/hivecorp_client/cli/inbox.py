"""hive inbox"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import grpc

from hive.agent.v1.agent_pb2 import GetTurnRequest, Turn
from hive.tools.v1.tools_pb2 import Execution, ListExecutionsRequest
from hive.work.v1 import work_pb2 as pb
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.approvals import echo_arguments
from hivecorp_client.cli.doctor import ADDRESS_IS_MISSING, agents_have_work_service
from hivecorp_client.cli.options import Json, RoomFilter, connect
from hivecorp_client.cli.output import (
    echo,
    echo_fields,
    echo_json,
    echo_quoted,
    echo_wrapped,
    format_count,
    format_time,
    hint,
    shorten,
)
from hivecorp_client.cli.proposal_text import how_to_list, open_proposals, summary_of
from hivecorp_client.cli.timeline import isolated_for
from hivecorp_client.cli.work_text import echo_commands, settling_commands
from hivecorp_client.errors import NO_WORK_SERVICE

_REQUEST_WIDTH = 400
# Proposals block no work, so they must not push what does off the screen.
_PROPOSALS_SHOWN = 5


@dataclass
class Item:
    """Something that waits for a person, and what led to it."""

    kind: Literal["approval", "question", "stuck_task", "paused_schedule", "proposal"]
    room_id: str
    commands: list[str]
    execution: Execution | None = None
    task: pb.Task | None = None
    schedule: pb.Schedule | None = None
    sprint: pb.Sprint | None = None
    proposal: Proposal | None = None
    turn: Turn | None = None
    """The turn in which a person asked for this."""


def inbox(room: RoomFilter = "", as_json: Json = False) -> None:
    """List all that waits for a person, with what led to each and the commands that settle it.

    That is tool calls and plans to approve, agents' questions, tasks that stopped, schedules that
    Hive or an admin paused, and last the proposals that you may decide on.
    """
    echo_inbox(connect(), room, as_json)


def echo_inbox(hive: Hive, room: str, as_json: bool) -> None:
    """If the work service fails, the approvals are printed before its error is raised."""
    tasks: list[pb.Task] = []
    schedules: list[pb.Schedule] = []
    failure = None
    try:
        tasks = list(hive.items(pb.ListTasksRequest(room_id=room, state=pb.Task.NEEDS_PERSON)))
        schedules = list(hive.items(pb.ListSchedulesRequest(room_id=room)))
        has_board = True
    except HiveError as error:
        has_board = False
        if error.reason != NO_WORK_SERVICE:
            failure = error
        elif agents_have_work_service(hive):
            hint(f"Only approvals are listed: {ADDRESS_IS_MISSING}.", "yellow")
    items = [*_approvals(hive, room, schedules, has_board), *_stopped(tasks, schedules)]
    _add_origins(hive, items)
    proposals: list[Item] = []
    try:
        if has_board:
            proposals = list(_proposals(hive, room))
    except HiveError as error:
        if error.code is not grpc.StatusCode.UNIMPLEMENTED:
            failure = error
    if as_json:
        every = [*items, *proposals]
        echo_json([{k: v for k, v in vars(item).items() if v is not None} for item in every])
    else:
        for item in items:
            _echo_item(item)
        _echo_proposals(proposals)
        if not (items or proposals or failure):
            hint("Nothing waits.")
    if failure:
        raise failure


def _approvals(
    hive: Hive, room: str, schedules: list[pb.Schedule], has_board: bool
) -> Iterator[Item]:
    by_waiting_turn = {schedule.waiting_turn_id: schedule for schedule in schedules}
    request = ListExecutionsRequest(state=Execution.AWAITING_APPROVAL, room_id=room)
    for call in reversed(list(hive.items(request))):
        commands = [
            f"hive approvals approve {call.id}",
            f"hive approvals deny {call.id} --reason WHY",
        ]
        item = Item("approval", call.room_id, commands, execution=call)
        turn = _outermost_turn(hive, call.turn_id)
        if turn and turn.unattended:
            item.schedule = by_waiting_turn.get(turn.id)
            if has_board and turn.thread_id:
                item.task = _if_readable(hive.work.GetTask, pb.GetTaskRequest(id=turn.thread_id))
        if not (item.task or item.schedule):
            item.turn = turn
        yield item


def _stopped(tasks: list[pb.Task], schedules: list[pb.Schedule]) -> Iterator[Item]:
    for task in reversed(tasks):
        kind: Any = "question" if task.cause == task.QUESTION else "stuck_task"
        yield Item(kind, task.room_id, settling_commands(task), task=task)
    for schedule in reversed(schedules):
        if schedule.paused and schedule.reason:
            commands = [f"hive schedules {verb} {schedule.id}" for verb in ("resume", "delete")]
            yield Item("paused_schedule", schedule.room_id, commands, schedule=schedule)


def _proposals(hive: Hive, room: str) -> Iterator[Item]:
    for proposal in open_proposals(hive, room):
        if proposal.may_decide:
            room_id = proposal.change.lesson.room_id or proposal.change.answer.room_id
            # Not `apply`: a title may be cut, and a script may run each item's first command.
            commands = [f"hive growth show {proposal.id}"]
            yield Item("proposal", room_id, commands, proposal=proposal)


def _add_origins(hive: Hive, items: list[Item]) -> None:
    """Gives each task its sprint, and each task and schedule the turn that it came from."""

    @cache
    def sprint(sprint_id: str) -> pb.Sprint | None:
        return _if_readable(hive.work.GetSprint, pb.GetSprintRequest(id=sprint_id))

    @cache
    def turn(turn_id: str) -> Turn | None:
        return _outermost_turn(hive, turn_id)

    for item in items:
        if item.task and item.task.sprint_id:
            item.sprint = sprint(item.task.sprint_id)
        item.turn = item.turn or turn(_source_turn_id(item))


def _source_turn_id(item: Item) -> str:
    made = filter(None, [item.task, item.sprint, item.schedule])
    return next((each.source_turn_id for each in made if each.source_turn_id), "")


def _outermost_turn(hive: Hive, turn_id: str) -> Turn | None:
    """The turn or, if it was delegated, the one that began it all."""
    turn = None
    while turn_id and (found := _if_readable(hive.agent.GetTurn, GetTurnRequest(id=turn_id))):
        turn, turn_id = found, found.parent_turn_id
    return turn


def _if_readable[Found](get: Callable[[Any], Found], request: Any) -> Found | None:
    """What led to an item may be deleted, or closed to this person. The item still waits."""
    try:
        return get(request)
    except HiveError as error:
        if error.code in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.PERMISSION_DENIED):
            return None
        raise


def _echo_item(item: Item) -> None:
    fields = {"room": item.room_id}
    if call := item.execution:
        echo(shorten(f"{call.author or call.principal} wants to run {call.tool_name}"), "yellow")
        echo_arguments(call)
        fields["until"] = format_time(call.expire_time)
    elif task := item.task:
        asks = item.kind == "question"
        echo(shorten(f"{task.agent_id} asks" if asks else "A task has stopped"), "yellow")
        echo_quoted(task.reason)
    elif item.schedule:
        echo("A schedule is paused", "yellow")
        echo_quoted(item.schedule.reason)
    if item.task:
        fields["task"] = item.task.title
        fields["to do"] = item.task.description
    if item.sprint:
        fields["sprint"] = item.sprint.goal
    if item.schedule:
        fields["schedule"] = f"{item.schedule.cron}: {item.schedule.text}"
    if item.turn:
        fields["request"] = f"{item.turn.author}: {item.turn.text}"
        fields["part of"] = f"a {purpose}" if (purpose := isolated_for(item.turn)) else ""
    fields["turn"] = item.turn.id if item.turn else _source_turn_id(item)
    shown = {name: shorten(text, _REQUEST_WIDTH) for name, text in fields.items() if text}
    echo_fields(shown, margin="  ", wrap=True)
    echo_commands(item.commands)
    echo()


def _echo_proposals(items: list[Item]) -> None:
    if items:
        echo(f"{format_count(len(items), 'proposal')} to decide on", "bold")
    for item in items[:_PROPOSALS_SHOWN]:
        assert item.proposal
        echo_quoted(shorten(item.proposal.title))
        echo_wrapped(summary_of(item.proposal), "  ", "dim")
        echo_commands(item.commands)
        echo()
    if len(items) > _PROPOSALS_SHOWN:
        echo(how_to_list(len(items)))
