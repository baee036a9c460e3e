"""Approval prompts, and the reactions and replies that decide on them."""

from dataclasses import replace

from hive.agent.v1.agent_pb2 import ApprovalRequired
from hivecorp_client import HiveError
from hivecorp_matrix import rendering
from hivecorp_matrix.decisions import read_approval
from hivecorp_matrix.events import Event, Mark
from hivecorp_matrix.member_client import is_outage
from hivecorp_matrix.room import ASK_OPERATOR, Room
from hivecorp_matrix.settings import Member
from hivecorp_matrix.store import SentRow


async def ask(room: Room, question: Event, approval: ApprovalRequired) -> None:
    """Posts the prompt. `question` is the message that began the turn, or a board's event."""
    key = _prompt_key(question, approval.execution_id)
    # Nobody in the room asked for unattended work, so its prompt says what it is about.
    preface = question.text if question.kind == "work" else ""
    pieces = rendering.approval_prompt(approval, preface)
    if not pieces:
        text = (
            f"{approval.agent_id} asks to run {approval.tool_name} with more than I can show "
            f"here. Decide on {approval.execution_id} with `hive approvals`.\n{preface}"
        )
        return await room.notify(question, text.strip(), key)
    mark = Mark(key, question.id, approval.execution_id)
    await room.send(pieces[:-1], replace(mark, key=f"{key} start"), question)
    prompt_id = await room.send(pieces[-1:], mark, question)
    await room.offer(prompt_id, (rendering.APPROVE, rendering.DENY), key)


def _prompt_key(question: Event, execution_id: str) -> str:
    # Several of a board's events may find the same call waiting.
    return f"{question.turn_id if question.kind == 'work' else question.id} {execution_id}"


async def is_decision(room: Room, reply: Event, question: Event, prompt: SentRow) -> bool:
    """Whether a reply to a prompt is meant to decide. One that comes later is a new question."""
    if reply.decides or question.kind == "work":
        return True
    if reply.agent_id or reply.file_name:
        return False
    _, reason = read_approval(reply.text)
    if reason and not await _is_pending(room, question, prompt):
        text = "That no longer waits for a decision, so I take this as a new message."
        await room.notify(reply, text, f"{reply.id} late")
        return False
    room.store.save(replace(reply, decides=True))
    return True


async def _is_pending(room: Room, question: Event, prompt: SentRow) -> bool:
    try:
        turn = await room.as_bot().turn(question.turn_id)
    except HiveError as error:
        if error.code.name != "NOT_FOUND":
            raise
        return False
    return any(each.execution_id == prompt.execution_id for each in turn.pending_approvals)


async def decide(
    room: Room, event: Event, member: Member | None, question: Event, prompt: SentRow
) -> None:
    """Takes a reaction or a reply as a decision, or says why not."""
    unattended = question.kind == "work"
    is_reply = event.kind == "message"
    about = event if is_reply or unattended else question
    if not (member and member.approve and await room.may_act_on(question, member)):
        text = f"{event.sender} may not decide on this. {ASK_OPERATOR}"
        return await room.notify(about, text, "" if is_reply else f"{prompt.key} {event.sender}")
    approved, reason = read_approval(event.text)
    key = _prompt_key(question, prompt.execution_id)
    if approved and prompt.key.startswith(f"{key} start"):
        return await room.notify(about, "To approve, react to the last part.", event.id)
    if reason and not event.decides:  # Hive takes a second denial, and drops its reason.
        if not await _is_pending(room, question, prompt):
            return await room.notify(about, "That changed nothing: it no longer waits.", event.id)
        room.store.save(replace(room.latest(event), decides=True))
    try:
        async with room.homeserver.typing(room.room_id):
            client = room.as_member(member)
            await client.decide(question.turn_id, prompt.execution_id, approved, reason)
    except HiveError as error:
        if is_outage(error):
            raise
        await room.notify(about, f"That changed nothing: {error.message}", event.id)
