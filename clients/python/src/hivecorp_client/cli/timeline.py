"""A turn as a timeline: what was recalled, the tools, the tokens and where the time went."""

import time
from collections.abc import Sequence

import grpc

from hive.agent.v1.agent_pb2 import GetTurnRequest, Turn, TurnEvent, Usage
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.output import (
    echo,
    echo_fields,
    echo_quoted,
    enum_name,
    format_count,
    format_dollars,
    format_time,
    line_width,
    shorten,
)
from hivecorp_client.cli.transcript import echo_recalled

_MARGIN = " " * 11
_WATCH_RUNNING_SECONDS = 1


def read_turn(hive: Hive, turn_id: str) -> tuple[Turn, list[TurnEvent]]:
    """The turn and its events so far, without waiting for one that is still running."""
    turn = hive.agent.GetTurn(GetTurnRequest(id=turn_id))
    running = turn.state in (Turn.QUEUED, Turn.RUNNING)
    events: list[TurnEvent] = []
    try:
        for event in hive.watch(turn_id, timeout=_WATCH_RUNNING_SECONDS if running else 60):
            events.append(event)
    except HiveError as error:
        if not (running and error.code is grpc.StatusCode.DEADLINE_EXCEEDED):
            raise
    return hive.agent.GetTurn(GetTurnRequest(id=turn_id)), events


def echo_timeline(turn: Turn, events: Sequence[TurnEvent]) -> None:
    echo(shorten(f"Turn {turn.id}: {turn.agent_id} in room {turn.room_id}"), "bold")
    echo(shorten(f"{turn.author}, {format_time(turn.create_time)}: {turn.text}", line_width()))
    echo()
    for event in events:
        inner, prefix = event, ""
        if event.HasField("delegated"):
            inner, prefix = event.delegated.event, f"{event.delegated.agent_id}: "
        text = _describe(inner)
        if not text:
            continue
        seconds = (inner.create_time.ToNanoseconds() - turn.create_time.ToNanoseconds()) / 1e9
        indent = "  " * event.delegated.depth
        echo(f"{seconds:7.2f} s  {indent}", "dim", end="")
        echo(shorten(prefix + text, max(line_width() - len(_MARGIN + indent), 20)))
        if inner.HasField("recalled"):
            echo_recalled(inner.recalled, f"{_MARGIN}{indent}  ")
        echo_quoted(inner.approval_required.summary, f"{_MARGIN}{indent}│ ")
    echo()
    summary = {
        "state": enum_name(turn, "state") + (f" ({turn.stop_reason})" if turn.stop_reason else ""),
        "isolated": f"for a {purpose}" if (purpose := isolated_for(turn)) else "",
        "thread": turn.thread_id,
        "repository": turn.repository_id,
        "error": turn.error.message,
        "model": f"{turn.model}, {format_count(turn.steps, 'call')}" if turn.model else "",
        "tokens": _tokens(turn.usage),
        "cost": _cost(turn.usage),
        "time": _time_spent(turn),
        "rating": f"{enum_name(turn.rating, 'verdict')} {turn.rating.comment}".strip(),
        "trace": turn.trace_id,
        "reply": turn.reply,
    }
    echo_fields({name: text for name, text in summary.items() if text})


def isolated_for(turn: Turn) -> str:
    """What an isolated turn is part of. Only a trial's works in a repository."""
    if not turn.HasField("isolation"):
        return ""
    return "trial" if turn.repository_id else "retrospective"


def _describe(event: TurnEvent) -> str:
    match event.WhichOneof("event"):
        case "started":
            ahead = event.started.turns_ahead
            return f"queued behind {format_count(ahead, 'turn')}" if ahead else "started"
        case "recalled":
            recall = event.recalled
            return f"recalled about {recall.estimated_tokens:,} tokens in {recall.seconds:.2f} s"
        case "step_finished":
            step = event.step_finished
            ending = f"{step.stop_reason} in {step.seconds:.2f} s"
            return f"model call {event.step}: {ending}; {_tokens(step.usage)}"
        case "step_reset":
            return f"model call {event.step} was dropped: {event.step_reset.reason}"
        case "tool_started":
            return f"→ {event.tool_started.tool_name} {event.tool_started.arguments_json}"
        case "tool_finished":
            result = event.tool_finished
            ending = f"{result.state.lower()} in {result.seconds:.2f} s"
            return f"← {result.tool_name} {ending}: {result.excerpt}"
        case "approval_required":
            approval = event.approval_required
            return (
                f"{approval.tool_name or approval.agent_id} needs approval: {approval.execution_id}"
            )
        case "steered":
            return f"{event.steered.author} wrote: {event.steered.text}"
        case "notice":
            return event.notice.message
        case "finished":
            return enum_name(event.finished.turn, "state")
    return ""


def _tokens(usage: Usage) -> str:
    return (
        f"{usage.input_tokens:,} in, {usage.output_tokens:,} out, "
        f"{usage.cache_read_input_tokens:,} from cache, "
        f"{usage.cache_creation_input_tokens:,} to cache"
    )


def _cost(usage: Usage) -> str:
    if usage.HasField("cost_usd"):
        return format_dollars(usage.cost_usd)
    return "unknown" if usage.ListFields() else ""


def _time_spent(turn: Turn) -> str:
    timings = turn.timings
    parts = {
        "queue": timings.queue_seconds,
        "context": timings.context_seconds,
        "model": timings.model_seconds,
        "tools": timings.tool_seconds,
        "approval": timings.approval_seconds,
    }
    if timings.total_seconds:
        total = f"{timings.total_seconds:.2f} s"
        parts["other"] = timings.total_seconds - sum(parts.values())
    else:
        total = f"{time.time() - turn.create_time.ToNanoseconds() / 1e9:.2f} s so far"
    spent = ", ".join(
        f"{name} {seconds:.2f}" for name, seconds in parts.items() if seconds >= 0.005
    )
    return f"{total}: {spent}" if spent else total
