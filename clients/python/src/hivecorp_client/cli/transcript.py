"""Prints a turn's events as they arrive."""

from hive.agent.v1.agent_pb2 import Recall, TurnEvent
from hivecorp_client.cli.output import Style, echo, format_count, format_time, line_width, shorten

_LABEL_WIDTH = 11


class Transcript:
    """Streams the reply, with a line for each thing that happens around it."""

    def __init__(self) -> None:
        self._agent = ""
        self._in_reply = False

    def show(self, event: TurnEvent) -> None:
        match event.WhichOneof("event"):
            case "started":
                self._agent = event.started.agent_id
                if ahead := event.started.turns_ahead:
                    self._status_line(f"waiting behind {format_count(ahead, 'turn')} in this room")
            case "recalled":
                if recalled := _recall_summary(event.recalled):
                    self._status_line(f"recalled {recalled}")
            case "text_delta":
                self._show_reply_text(event.text_delta.text)
            case "delegated":
                prefix = "  " * event.delegated.depth + f"{event.delegated.agent_id} "
                self._show_tool_or_notice(event.delegated.event, prefix)
            case "step_reset":
                self._status_line(
                    f"that was cut off and doesn't count: {event.step_reset.reason}", "yellow"
                )
            case "paused" | "finished":
                self.end_line()
            case _:
                self._show_tool_or_notice(event, "")

    def _show_tool_or_notice(self, event: TurnEvent, prefix: str) -> None:
        if event.HasField("tool_started"):
            call = event.tool_started
            self._status_line(f"→ {call.tool_name} {call.arguments_json}", prefix=prefix)
        elif event.HasField("tool_finished"):
            result = event.tool_finished
            if result.state == "SUCCEEDED":
                self._status_line(f"✓ {result.tool_name}: {result.excerpt}", prefix=prefix)
            else:
                self._status_line(
                    f"✗ {result.tool_name} {result.state.lower()}: {result.excerpt}",
                    "yellow",
                    prefix,
                )
        elif event.HasField("steered"):
            message = event.steered
            self._status_line(f"reads from {message.author}: {message.text}", prefix=prefix)
        elif event.HasField("notice"):
            self.end_line()
            echo(f"  {prefix}{shorten(event.notice.message, 1000)}", "yellow")

    def _show_reply_text(self, text: str) -> None:
        if not self._in_reply:
            text = text.lstrip("\n")
            if not text:
                return
            echo(f"{self._agent}>", "cyan", end=" ")
            self._in_reply = True
        echo(text, end="")

    def _status_line(self, text: str, style: Style = "dim", prefix: str = "") -> None:
        self.end_line()
        echo(f"  {prefix}{shorten(text, max(line_width() - len(prefix) - 2, 20))}", style)

    def end_line(self) -> None:
        if self._in_reply:
            echo()
            self._in_reply = False


def _recall_summary(recall: Recall) -> str:
    parts = [format_count(len(recall.standing), "standing memory")] if recall.standing else []
    if recall.messages:
        parts.append(format_count(len(recall.messages), "earlier message"))
    parts += [f'"{memory.title or shorten(memory.excerpt, 30)}"' for memory in recall.knowledge]
    return ", ".join(parts)


def _recall_lines(recall: Recall) -> list[tuple[str, str]]:
    """A label and a text for each thing that went into a prompt."""
    lines = []
    for memory in [*recall.standing, *recall.knowledge]:
        text = f"{memory.title}: {memory.excerpt}" if memory.title else memory.excerpt
        lines.append((memory.type.lower(), text))
    lines += [
        ("message", f"{message.author}, {format_time(message.create_time)}: {message.excerpt}")
        for message in recall.messages
    ]
    if recall.recent_messages:
        messages = format_count(recall.recent_messages, "message")
        lines.append(("history", f"the room's latest {messages}"))
    return lines + [("tool", f"{tool.name}: {tool.reason}") for tool in recall.tools]


def echo_recalled(recall: Recall, margin: str = "  ") -> None:
    for label, text in _recall_lines(recall):
        echo(f"{margin}{label:{_LABEL_WIDTH}}", "dim", end="")
        echo(shorten(text, max(line_width() - len(margin) - _LABEL_WIDTH, 20)))
