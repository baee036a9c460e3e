"""Posts the events of a room's board, and takes people's answers and decisions on its tasks."""

from dataclasses import replace

from hive.work.v1.work_pb2 import ResolveTaskRequest, Task
from hivecorp_client import HiveError
from hivecorp_matrix import approvals, rendering
from hivecorp_matrix.decisions import APPROVAL_EMOJIS, TASK_EMOJIS, read_task_decision
from hivecorp_matrix.events import Event, Mark
from hivecorp_matrix.member_client import is_outage
from hivecorp_matrix.room import ASK_OPERATOR, Room
from hivecorp_matrix.settings import Member

_HOW_TO_ANSWER = "Reply to this message to answer."
_HOW_TO_SETTLE = (
    f"React with {rendering.APPROVE} to accept the work as it is, {rendering.RETRY} to retry or "
    f'{rendering.DENY} to cancel the task. Or reply "accept", "cancel" or "retry: your advice".'
)


async def post(room: Room, news: Event) -> None:
    if not room.homeserver.may_post(room.room_id):
        return
    mark = Mark(news.id, news.id)
    match news.work_kind:
        case "APPROVAL":
            await _post_approvals(room, news)
        case "QUESTION":
            await room.send(rendering.plain_pieces(f"{news.text}\n\n{_HOW_TO_ANSWER}"), mark)
        case "NEEDS_PERSON" if news.task_id:
            pieces = rendering.plain_pieces(f"{news.text}\n\n{_HOW_TO_SETTLE}")
            await room.offer(await room.send(pieces, mark), TASK_EMOJIS, news.id)
        case "NEEDS_PERSON":
            how = f"To start it again, run: hive schedules resume {news.schedule_id}"
            await room.send(rendering.plain_pieces(f"{news.text}\n\n{how}"), mark)
        case "REPLY":
            await room.send(rendering.markdown(f"**{news.agent_id}:**\n\n{news.text}"), mark)
        case _:
            await room.send(rendering.plain_pieces(news.text), mark)


async def _post_approvals(room: Room, news: Event) -> None:
    turn = await room.as_bot().turn(news.turn_id)
    for approval in turn.pending_approvals:
        await approvals.ask(room, news, approval)
    if not (turn.pending_approvals or room.store.has_sent_for(news.id)):
        await room.notify(news, f"{news.text}\nIt no longer waits for a decision.")


async def resolve(room: Room, event: Event, member: Member | None, news: Event) -> None:
    """Takes a reply or a reaction to a task's question or stop as a decision, or says why not."""
    is_question = news.work_kind == "QUESTION"
    decision, comment = read_task_decision(event.text)
    if event.kind == "reaction":
        if is_question and member and event.text in APPROVAL_EMOJIS:
            text = "A reaction is no answer. Reply to the question."
            return await room.notify(event, text, f"{news.id} reaction")
        if is_question or not decision:
            return
    elif event.file_name:
        return await room.notify(event, "That changed nothing: a task takes text, and no file.")
    elif is_question:
        decision, comment = ResolveTaskRequest.RETRY, event.text
    if not decision:
        return await room.notify(event, f"That changed nothing. {_HOW_TO_SETTLE}")
    request = ResolveTaskRequest(
        id=news.task_id, decision=decision, comment=comment, request_id=event.id
    )
    try:
        await _resolve_if_open(room, event, member, news, request)
    except HiveError as error:
        # A work service that has been taken away won't come back by waiting.
        if is_outage(error) and error.code.name != "UNIMPLEMENTED":
            raise
        await room.notify(event, f"That changed nothing: {error.message}")


async def _resolve_if_open(
    room: Room, event: Event, member: Member | None, news: Event, request: ResolveTaskRequest
) -> None:
    is_question = news.work_kind == "QUESTION"
    task = await room.as_bot().task(news.task_id)
    if not (member and _may_resolve(member, task, is_question)):
        text = f"{event.sender} may not {'answer' if is_question else 'decide on'} this."
        key = f"{news.id} {event.sender}" if event.kind == "reaction" else ""
        return await room.notify(event, f"{text} {ASK_OPERATOR}", key)
    if not event.etag:
        # The task is read first, so that its etag is stale if it has moved on during the look-up.
        if task.state != Task.NEEDS_PERSON or not await room.as_bot().is_latest_stop(news):
            return await room.notify(event, f"That changed nothing: {_what_became_of(task)}")
        event = replace(room.latest(event), etag=task.etag)
        room.store.save(event)
    request.etag = event.etag
    try:
        await room.as_member(member).resolve(request)
    except HiveError as error:
        if error.reason != "STALE_ETAG":
            raise
        await _resolve_if_open(room, replace(event, etag=""), member, news, request)


def _may_resolve(member: Member, task: Task, is_question: bool) -> bool:
    # Hive checks the roles too, but not when it runs without authentication.
    has_roles = member.may_act_as(task.agent_role) and member.may_act_as(task.reviewer_role)
    return has_roles and (is_question or member.approve)


def _what_became_of(task: Task) -> str:
    if task.state == Task.NEEDS_PERSON:
        return f'"{task.title}" has stopped again since. Use the newest message about it.'
    return f'"{task.title}" no longer waits for this, and is now {Task.State.Name(task.state)}.'
