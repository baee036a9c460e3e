"""A turn while it runs, and the transitions by which alone it changes.

    transition          event
    attach_message
    open                recalled
    restore_standing
    take_steering       steered
    compact
    begin_step          step_reset, if an interrupted step starts over
    stream_text         text_delta
    count_usage
    reset_step          step_reset
    abandon_step        step_reset
    accept_response     step_finished
    start_call          tool_started
    start_child         started, in the child's stream
    finish_call         tool_finished
    return_results
    pause               approval_required, paused
    resume
    notify              notice
    complete, stop      finished

A turn may be stored at any `await`. No transition awaits, so a change and its event are always
stored together, and any replica can go on from what was stored.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import grpc

from hive.agent.v1 import agent_pb2 as pb
from hive.agent.v1.agent_pb2 import Agent, Turn, TurnEvent, Usage
from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_agent.clients.response import Response
from hivecorp_agent.prompt.build import (
    Prompt,
    tell_time,
    text_block,
    with_message,
    with_steering,
    with_tools,
    without_thinking,
)
from hivecorp_agent.prompt.compaction import EXECUTION_IDS, compacted
from hivecorp_agent.prompt.tools import is_permanent, names_to_keep
from hivecorp_agent.store import standing, views
from hivecorp_agent.store.progress_parts import PartChanges
from hivecorp_agent.store.spending import Spender
from hivecorp_agent.store.turns import FINAL, EventRow, TurnRow
from hivecorp_agent.text import Json, excerpt, to_json
from hivecorp_agent.turn.journal import Journal
from hivecorp_agent.turn.progress import Progress, StoredProgress, ToolCall
from hivecorp_client.usage import add_usage
from hivecorp_runtime.db import sql
from hivecorp_runtime.errors import HiveError

_EXCERPT_CHARACTERS = 2000
_LONGEST_TOOL_NAME = 64
_TELL_TIME_SECONDS = 300
# When a delegated turn pauses, each turn above it pauses too and emits these itself.
_NOT_PASSED_UP = ("approval_required", "paused")
# The errors whose reason is also the turn's stop reason.
_STOP_REASONS = {
    "cancelled", "step_limit", "token_limit", "time_limit", "daily_budget",
    "max_tokens", "refusal", "model_context_window_exceeded", "schema_enforcement_failed",
}  # fmt: skip


@dataclass(frozen=True)
class Opening:
    """What a turn starts from: its first prompt, and what to tell the person about it."""

    prompt: Prompt
    recalled: pb.Recall
    notices: list[pb.Notice]
    time_zone: str
    has_standing_of_room: bool
    """Whether any standing memory is this room's own, and not the whole company's."""
    read_only_tools: tuple[str, ...] = ()
    tools_to_keep: list[str] | None = None
    """The tools to offer again in this room's next turn, or None if they are the same as before."""


class LiveTurn:
    def __init__(self, journal: Journal, row: TurnRow, parent: "LiveTurn | None" = None) -> None:
        self._journal = journal
        self._stored_progress = StoredProgress()
        try:
            parts = journal.lease.parts.get(row.turn.id, {})
            self._progress = self._stored_progress.load(row.progress, parts)
            self._is_damaged = False
        except ValueError:
            self._progress, self._is_damaged = Progress(), True
        self._standing_set = row.standing
        self._last_sequence = row.last_sequence
        self._streamed: list[str] = []
        """The text of the step under way."""
        self.caller = journal.lease.caller
        self.record = row.turn
        """The turn as the API shows it, less its standing memories. Other modules only read it."""
        self.role = row.role
        self.agent = row.agent or Agent()
        self.lineage: list[LiveTurn] = [self, *parent.lineage] if parent else [self]
        """This turn, the one that delegated to it, and so on up to the one a person started."""
        self.children = {
            each.turn.id: LiveTurn(journal, each, self)
            for each in journal.lease.tree
            if each.turn.parent_turn_id == self.record.id
        }

    @property
    def progress(self) -> Progress:
        return self._progress

    @property
    def prompt(self) -> Prompt:
        assert self._progress.prompt, "the turn has not been opened"
        return self._progress.prompt

    @property
    def unfinished_calls(self) -> list[ToolCall]:
        return [call for call in self._progress.calls if not call.is_finished]

    @property
    def root(self) -> "LiveTurn":
        return self.lineage[-1]

    @property
    def is_finished(self) -> bool:
        return self.record.state in FINAL

    @property
    def is_damaged(self) -> bool:
        """Whether its stored progress, or that of a turn it delegated, could not be read."""
        return self._is_damaged or any(child.is_damaged for child in self.children.values())

    async def save(self) -> None:
        """Stores all that has happened. Call it before anything that can't be taken back."""
        await self._journal.save()

    @contextmanager
    def timed(
        self, timing: Literal["context_seconds", "model_seconds", "tool_seconds"]
    ) -> Iterator[None]:
        """Adds the block's time to that field of the turn's timings."""
        started, timings = time.monotonic(), self.record.timings
        try:
            yield
        finally:
            setattr(timings, timing, getattr(timings, timing) + time.monotonic() - started)

    # Opening

    def attach_message(self, message: ChatMessage) -> None:
        """The person's message is in the room, and the turn sees what came before it."""
        self.record.message_id = message.id
        self._update(before_sequence=message.sequence)

    def open(self, opening: Opening) -> None:
        recalled = pb.Recall()
        recalled.CopyFrom(opening.recalled)
        if recalled.standing:
            room_id = self.record.room_id if opening.has_standing_of_room else ""
            row = standing.new_row(room_id, recalled.standing)
            self._journal.keep_standing(row)
            self._standing_set = row.digest
            recalled.ClearField("standing")
        self._update(prompt=opening.prompt, reads=opening.read_only_tools)
        self._update(time_zone=opening.time_zone, time_told=sql.now())
        self._update(standing_digest=_digest(opening.prompt.standing or ""))
        self.record.knowledge_ids.extend(memory.id for memory in recalled.knowledge)
        self.record.memory_ids.extend(self.record.knowledge_ids)
        if opening.tools_to_keep is not None:
            self._journal.keep_tools(self.record.room_id, self.agent.id, opening.tools_to_keep)
        self._emit(recalled=recalled)
        for notice in opening.notices:
            self.notify(notice.reason, notice.message)

    def restore_standing(self, text: str) -> None:
        """A resumed turn gets the standing memories as they are now, which may have changed."""
        is_same = _digest(text) == self._progress.standing_digest
        prompt = self.prompt if is_same else without_thinking(self.prompt)
        self._update(prompt=replace(prompt, standing=text), standing_digest=_digest(text))

    # A step: one call of the model

    def take_steering(self, message: pb.Steered) -> None:
        """Puts the message in the prompt. If the model had answered, it is asked once more."""
        self.record.stop_reason = ""
        self._update(
            prompt=with_steering(self.prompt, message),
            steering_read=self._progress.steering_read + 1,
            answered=False,
        )
        self._emit(steered=message)

    def compact(self, max_bytes: int) -> None:
        if prompt := compacted(self.prompt, self._progress.step, max_bytes):
            self._update(prompt=prompt)

    def begin_step(self) -> None:
        if self._progress.asking:
            self.reset_step("the turn was interrupted, and goes on from here")
        else:
            self._update(step=self._progress.step + 1, asking=True)
            self._mark_changed()

    def stream_text(self, text: str) -> None:
        """Text that arrives between two writes to the database becomes one event."""
        if not text:
            return
        if self._progress.reply and not self._streamed:
            text = f"\n\n{text}"  # a new paragraph after the text of earlier steps
        self._streamed.append(text)
        if not self._journal.extend_text(self.record.id, len(self.lineage), text):
            self._emit(text_delta=pb.TextDelta(text=text))

    def count_usage(self, usage: Usage) -> None:
        """Tokens count as they are reported, also those of an attempt that then fails."""
        self._journal.spend(Spender(self.record.room_id, self.agent.id, self.role), usage)
        for turn in self.lineage:
            add_usage(turn.record.usage, usage)
            turn._mark_changed()

    def reset_step(self, reason: str, prompt: Prompt | None = None) -> None:
        """Withdraws the step's text. The model is asked again, with `prompt` if one is given."""
        if prompt:
            left_out = self.prompt.recalled_ids - prompt.recalled_ids
            for ids in (self.record.memory_ids, self.record.knowledge_ids):
                ids[:] = [each for each in ids if each not in left_out]
            self._update(prompt=prompt)
        self._streamed.clear()
        self._emit(step_reset=pb.StepReset(reason=reason))

    def abandon_step(self, reason: str) -> None:
        """Withdraws the text of a step that will get no response."""
        self._update(asking=False)
        self._emit(step_reset=pb.StepReset(reason=reason))

    def accept_response(
        self, response: Response, usage: Usage, seconds: float, out_of_steps: bool
    ) -> None:
        """Ends the step. The response answers the person, calls tools, or is the last report."""
        step_id = f"{self.record.id}/{self._progress.step}"
        calls = tuple(
            ToolCall(f"{step_id}/{position}", use["id"], use["name"], use["input"])
            for position, use in enumerate(response.tool_uses)
            if not out_of_steps
        )
        # The calls decide and not the stop reason, as some servers say end_turn after a tool call.
        answered = out_of_steps or (not calls and response.stop_reason != "pause_turn")
        self._update(
            prompt=with_message(self.prompt, "assistant", response.content),
            reply=self._progress.reply + "".join(self._streamed),
            asking=False,
            calls=calls,
            answered=answered,
            out_of_steps=out_of_steps,
        )
        self._streamed.clear()
        for turn in self.lineage:
            turn.record.steps += 1
            turn._mark_changed()
        if answered and not out_of_steps:
            self.record.stop_reason = response.stop_reason
            self._notify_if_reply_is_lacking()
        finished = pb.StepFinished(stop_reason=response.stop_reason, usage=usage, seconds=seconds)
        self._emit(step_finished=finished)

    # Tool calls

    def start_call(self, call: ToolCall) -> None:
        self._update_call(call, started=True)
        name = call.name[:_LONGEST_TOOL_NAME]
        if name not in self.record.tool_names:
            self.record.tool_names.append(name)
        arguments = to_json(call.arguments)
        self._emit(
            tool_started=pb.ToolStarted(call_id=call.id, tool_name=name, arguments_json=arguments)
        )

    def start_child(self, call: ToolCall, agent: Agent, task: str) -> "LiveTurn":
        """Starts the turn in which another agent does the task of a `delegate` call."""
        record = new_turn(
            agent,
            state=Turn.RUNNING,
            room_id=self.record.room_id,
            thread_id=self.record.thread_id,
            repository_id=self.record.repository_id,
            unattended=self.record.unattended,
            parent_turn_id=self.record.id,
            text=task,
            author=self.agent.id,
            principal=self.record.principal,
            trace_id=self.record.trace_id,
            message_id=self.record.message_id,
        )
        row = TurnRow(record, agent.role, self.root.record.id, last_sequence=0, agent=agent)
        child = self.children[record.id] = LiveTurn(self._journal, row, self)
        # The child also sees the person's message, which the task may only allude to.
        child._update(before_sequence=self.root.progress.before_sequence + 1)
        child._update(steering_read=self._progress.steering_read)
        child._emit(started=pb.Started(agent_id=agent.id))
        self._update_call(call, child_id=record.id)
        self._mark_changed()
        return child

    def finish_call(
        self, call: ToolCall, state: str, output: str, seconds: float = 0, execution_id: str = ""
    ) -> None:
        call = self._update_call(call, state=state, output=output, execution_id=execution_id)
        if state == "SUCCEEDED" and not is_permanent(call.name, self.prompt.pinned):
            self._update(served=tuple(dict.fromkeys([*self._progress.served, call.name])))
        if not call.started:  # cancelled before its `tool_started`, so it is in no stream
            self._mark_changed()
            return
        finished = pb.ToolFinished(
            call_id=call.id,
            tool_name=call.name[:_LONGEST_TOOL_NAME],
            state=state,
            excerpt=excerpt(output, _EXCERPT_CHARACTERS),
            execution_id=execution_id,
            seconds=seconds,
        )
        self._emit(tool_finished=finished)

    def finish_find_tools(
        self, call: ToolCall, output: str, seconds: float, tools: list[Json], reads: Sequence[str]
    ) -> None:
        """`finish_call` for `find_tools`: from now on the model is offered `tools`."""
        all_reads = tuple(dict.fromkeys([*self._progress.reads, *reads]))
        self._update(prompt=with_tools(self.prompt, tools), reads=all_reads)
        to_keep = names_to_keep(tools, self.prompt.pinned)
        self._journal.keep_tools(self.record.room_id, self.agent.id, to_keep)
        self.finish_call(call, "SUCCEEDED", output, seconds)

    def finish_output(self, call: ToolCall, arguments: Json) -> None:
        """`finish_call` for an output tool, whose arguments are kept for the caller."""
        self.record.outputs[call.name] = to_json(arguments)
        self.finish_call(call, "SUCCEEDED", "Noted. It takes effect when you end your turn.")

    def return_results(self) -> None:
        """Every call has finished, and the results go into the prompt for the next step."""
        results = [_tool_result(call) for call in self._progress.calls]
        if 0 < self._progress.time_told < sql.from_now(-_TELL_TIME_SECONDS):
            results.append(text_block(tell_time(self._progress.time_zone)))
            self._update(time_told=sql.now())
        ids = {EXECUTION_IDS: [call.execution_id for call in self._progress.calls]}
        self._update(prompt=with_message(self.prompt, "user", results, **ids), calls=())

    # Pausing and ending

    def pause(self, approvals: Sequence[pb.ApprovalRequired]) -> None:
        self.record.state = Turn.AWAITING_APPROVAL
        self.record.pending_approvals.extend(approvals)
        for approval in approvals:
            self._emit(approval_required=approval)
        self._emit(paused=pb.Paused(approvals=approvals))

    def resume(self) -> None:
        """For a delegated turn. One that a person started resumes through `store/queue.py`."""
        self.record.state = Turn.RUNNING
        self.record.ClearField("pending_approvals")
        self._mark_changed()

    def notify(self, reason: str, message: str) -> None:
        """Tells the person of something that fell short, once for each reason."""
        if all(notice.reason != reason for notice in self.record.notices):
            self.record.notices.add(reason=reason, message=message)
            self._emit(notice=pb.Notice(reason=reason, message=message))

    def complete(self) -> None:
        self.record.reply = self._progress.reply
        self._finish(Turn.COMPLETED)

    def stop(self, error: HiveError) -> None:
        """Ends the turn without an answer. At the step limit it has a report in place of one."""
        if self._progress.out_of_steps:
            self.record.reply = self._progress.reply
        reason = error.reason.lower()
        self.record.stop_reason = reason if reason in _STOP_REASONS else "error"
        status = pb.Status(code=error.code.value[0], message=str(error), reason=error.reason)
        self.record.error.CopyFrom(status)
        self._finish(Turn.CANCELLED if error.code is grpc.StatusCode.CANCELLED else Turn.FAILED)

    def _finish(self, state: Turn.State.ValueType) -> None:
        record = self.record
        record.state = state
        record.ClearField("pending_approvals")
        views.hide_change(record)  # so that it goes with its proposal
        record.end_time.FromMicroseconds(sql.now())
        elapsed = record.end_time.ToDatetime() - record.create_time.ToDatetime()
        record.timings.total_seconds = elapsed.total_seconds()
        self._emit(finished=pb.Finished(turn=record))

    def _notify_if_reply_is_lacking(self) -> None:
        if self.record.stop_reason == "max_tokens":
            message = "the reply was cut off at its limit; ask the agent to go on"
            self.notify("REPLY_CUT_OFF", message)
        elif not self._progress.reply.strip():
            self.notify("REPLY_EMPTY", "the model ended the turn without saying anything")

    def _update(self, **changes: Any) -> None:
        self._progress = replace(self._progress, **changes)

    def _update_call(self, call: ToolCall, **changes: Any) -> ToolCall:
        calls = {each.id: each for each in self._progress.calls}
        calls[call.id] = replace(calls[call.id], **changes)
        self._update(calls=tuple(calls.values()))
        return calls[call.id]

    def _emit(self, **payload: Any) -> None:
        """Adds an event to this turn's stream and, wrapped, to the streams of the turns above."""
        event = self._next_event(**payload)
        self._journal.add_event(EventRow(self.role, event))
        if not event.HasField("text_delta"):  # streamed text changes nothing else of the turn
            self._mark_changed()
        if event.WhichOneof("event") in _NOT_PASSED_UP:
            return
        for depth, above in enumerate(self.lineage[1:], 1):
            wrapped = pb.Delegated(agent_id=self.agent.id, depth=depth, event=event)
            self._journal.add_event(EventRow(self.role, above._next_event(delegated=wrapped)))

    def _next_event(self, **payload: Any) -> TurnEvent:
        self._last_sequence += 1
        event = TurnEvent(
            turn_id=self.record.id,
            sequence=self._last_sequence,
            step=self._progress.step,
            **payload,
        )
        event.create_time.FromMicroseconds(sql.now())
        return event

    def _mark_changed(self) -> None:
        self._journal.mark_changed(self.record.id, self._take_changes)

    def _take_changes(self) -> tuple[TurnRow, PartChanges]:
        # A copy, because the turn goes on changing while another thread writes the row.
        record = Turn()
        record.CopyFrom(self.record)
        row = TurnRow(
            record, self.role, self.root.record.id, self._last_sequence, standing=self._standing_set
        )
        if self.is_finished:
            return row, {}
        head, parts = self._stored_progress.dump(self._progress)
        return row._replace(agent=self.agent, progress=head), parts


def new_turn(agent: Agent, **fields: Any) -> Turn:
    turn = Turn(
        id=sql.new_id("turn"), agent_id=agent.id, agent_etag=agent.etag, model=agent.model, **fields
    )
    turn.role = agent.role
    turn.limits.CopyFrom(agent.limits)
    turn.create_time.FromMicroseconds(sql.now())
    return turn


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _tool_result(call: ToolCall) -> Json:
    block = {"type": "tool_result", "tool_use_id": call.tool_use_id}
    if call.state == "SUCCEEDED":
        return block | {"content": call.output if call.output.strip() else "(no output)"}
    return block | {"content": f"{call.state}: {call.output}", "is_error": True}
