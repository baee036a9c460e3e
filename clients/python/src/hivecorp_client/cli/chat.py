"""hive chat"""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import grpc
import typer

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli.approvals import say_arguments
from hivecorp_client.cli.line_reader import Prompt
from hivecorp_client.cli.options import connect, read_document, text_or_stdin
from hivecorp_client.cli.output import brief, complain, hint, progress, say, say_json
from hivecorp_client.cli.timeline import read_turn, say_timeline
from hivecorp_client.cli.tools import AWAITS_APPROVAL
from hivecorp_client.cli.transcript import Transcript, say_recalled
from hivecorp_client.files.text import FileError

_HELP = """\
/agent ID       talk to another agent, such as developer or pm
/room ID        move to another room
/file PATH      send a text file as a message
/why            what the last turn recalled, ran and cost
/good [LESSON]  rate the last answer; a lesson is remembered in this room
/bad [LESSON]
/quit           or Ctrl-D. Ctrl-C cancels a turn."""

_NO_MODEL = """\
No model is configured, so no agent answers. To add one, start Hive with
  ANTHROPIC_API_KEY=...    for Anthropic's API, or
  ANTHROPIC_BASE_URL=...   and HIVE_MODEL, for any server that speaks the Messages API"""

_YES = re.compile(r"(y|yes|approve|네|예|응|승인)[.!]?", re.IGNORECASE)
_NO = re.compile(
    r"(?:n|no|deny|아니|아니요|아니오|거절)(?:[\s,.:!]+(.*))?", re.IGNORECASE | re.DOTALL
)
_PIPE_WAITS_FOR_EMBEDDER_SECONDS = 30


def chat(
    message: Annotated[
        list[str] | None,
        typer.Argument(help="Send this one message and leave; - is all of standard input."),
    ] = None,
    room: Annotated[str, typer.Option("--room", "-r", help="The conversation.")] = "demo",
    agent: Annotated[str, typer.Option("--agent", "-a", help="Who answers.")] = "cto",
    author: Annotated[str, typer.Option(help="Your name in the room.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as JSON.")] = False,
) -> None:
    """Talk to an agent.

    With no terminal, each line of standard input is a message, and the line after a request for
    approval is its answer: y or n.
    """
    hive = connect()
    model = hive.agent.CheckModel(pb.CheckModelRequest())
    session = Session(hive, Prompt(echo=not as_json), room, agent, author, as_json)
    if message:
        session.send(text_or_stdin(" ".join(message)))
    else:
        session.enter(agent)
        _wait_for_embedder(hive, session.prompt)
        if session.prompt.interactive:
            answers = f" on {model.model}" if model.configured else ", with no model"
            hint(f"Talking to {agent}{answers}, in room {room}. /help lists the commands.")
        session.converse()
    raise typer.Exit(0 if session.prompt.interactive and not message else session.exit_code)


def _wait_for_embedder(hive: Hive, prompt: Prompt) -> None:
    """The first message should be searched by meaning, unless that keeps someone waiting."""
    deadline = time.monotonic() + _PIPE_WAITS_FOR_EMBEDDER_SECONDS
    request = memory_pb2.GetEmbedderRequest()
    with suppress(HiveError, KeyboardInterrupt):
        with progress() as show:
            while (embedder := hive.memory.GetEmbedder(request)).state == embedder.LOADING:
                skip = " (Enter skips the wait)" if prompt.interactive else ""
                show(f"Search by meaning{skip}: {embedder.detail or 'loading the model'}")
                impatient = not prompt.interactive and time.monotonic() > deadline
                if impatient or prompt.wait_for_enter(0.2):
                    break
        if embedder.state == embedder.LOADING:
            hint("Search goes by words until the embedding model is ready; `hive doctor` shows it.")
        elif embedder.state == embedder.FAILED:
            hint(f"Search goes by words alone: {embedder.detail}", "yellow")


@dataclass
class Session:
    hive: Hive
    prompt: Prompt
    room: str
    agent: str
    author: str
    as_json: bool
    turn_id: str = ""
    """The latest turn's."""
    exit_code: int = 0

    def converse(self) -> None:
        warned = False
        while True:
            try:
                line = self.prompt.read("you>", "green")
                warned = False
                if line is None or line in ("/quit", "/exit"):
                    return
                if line and not self._obey(line):
                    self.send(line)
                if line and not self.as_json:
                    say()
            except KeyboardInterrupt:
                if not self.prompt.interactive:
                    raise
                hint("" if warned else "\nTo leave, press Ctrl-C again, or Ctrl-D.")
                if warned:
                    return
                warned = True
            except HiveError as error:
                if error.code is grpc.StatusCode.UNAVAILABLE and not self.prompt.interactive:
                    raise
                self._fail(error.message)
            except FileError as error:
                self._fail(str(error))

    def enter(self, agent_id: str) -> None:
        self.agent = self.hive.agent.GetAgent(pb.GetAgentRequest(id=agent_id)).id

    def _fail(self, message: str) -> None:
        complain(message)
        self.exit_code = 1

    def _obey(self, line: str) -> bool:
        """Whether the line was a command. One that begins with a path is a message."""
        command, _, rest = line.partition(" ")
        match command, rest.strip():
            case "/agent", agent_id if agent_id:
                self.enter(agent_id)
                hint(f"Talking to {self.agent}.")
            case "/room", room if room:
                self.room = room
                hint(f"In room {room}.")
            case "/file", path if path:
                try:
                    text = read_document(Path(path.strip("'\"")).expanduser().absolute())
                except (OSError, RuntimeError) as error:
                    raise FileError(path, getattr(error, "strerror", "no such user")) from None
                self.send(f"{Path(path).name}:\n\n{text}")
            case "/why" | "/good" | "/bad", _ if not self.turn_id:
                hint("There has been no turn yet.")
            case "/why", _:
                say_timeline(*read_turn(self.hive, self.turn_id))
            case "/good" | "/bad", lesson:
                verdict = pb.Rating.GOOD if command == "/good" else pb.Rating.BAD
                rating = pb.RateTurnRequest(turn_id=self.turn_id, verdict=verdict)
                rating.comment, rating.store_lesson = lesson, bool(lesson)
                self.hive.agent.RateTurn(rating)
                hint("Rated, and the lesson is stored." if lesson else "Rated.")
            case _, "" if re.fullmatch(r"/(\w+|\?)", command):
                hint(_HELP, "")
            case _:
                return False
        return True

    def send(self, text: str) -> None:
        """Runs a turn to its end, asking for approvals on the way. Ctrl-C cancels it."""
        request_id, transcript = uuid.uuid4().hex, Transcript()

        def start() -> Iterator[pb.TurnEvent]:
            return self.hive.chat(
                self.room, text, agent_id=self.agent, author=self.author, request_id=request_id
            )

        try:
            last = self._show(start(), transcript)
            while last.HasField("paused"):
                if not (resumed := self._decide(last.paused.approvals[0])):
                    return
                last = self._show(resumed, transcript)
        except KeyboardInterrupt:
            transcript.end_line()
            # A repeat of the request names its turn, even if no event had arrived yet.
            self.turn_id = next(start()).turn_id
            self.hive.agent.CancelTurn(pb.CancelTurnRequest(id=self.turn_id))
            hint("\nCancelled." if self.prompt.interactive else "Cancelled.", "yellow")
            self.exit_code = 130
        except HiveError as error:
            transcript.end_line()
            if error.reason != "MODEL_NOT_CONFIGURED":
                raise
            self._send_without_model(text)
        else:
            if last.finished.turn.state != pb.Turn.COMPLETED:
                self._fail(last.finished.turn.error.message)

    def _show(self, events: Iterator[pb.TurnEvent], transcript: Transcript) -> pb.TurnEvent:
        event = pb.TurnEvent()
        for event in events:
            self.turn_id = event.turn_id
            say_json(event, indent=None) if self.as_json else transcript.show(event)
        return event

    def _decide(self, asked: pb.ApprovalRequired) -> Iterator[pb.TurnEvent] | None:
        """Asks about one call, and resumes. The turn pauses again if others are waiting."""
        if not self.as_json:
            say(brief(f"{asked.agent_id} wants to run {asked.tool_name}:"), "yellow")
            say_arguments(asked.arguments_json)
        self.prompt.drop_typed_ahead()
        while (answer := self.prompt.read("Allow it? [y/n]", "yellow")) is not None:
            approved, denied = _YES.fullmatch(answer), _NO.fullmatch(answer)
            if approved or denied or (answer and not self.prompt.interactive):
                if not (approved or denied):
                    hint("That is neither y nor n: the call is denied, and it is the next message.")
                    self.prompt.keep(answer)
                reason = denied[1] or "" if denied else ""
                decision = {asked.execution_id: bool(approved)}
                return self.hive.resume(self.turn_id, decision, reason=reason)
            if self.prompt.interactive:
                hint("Answer y, or n and perhaps why not. Ctrl-C cancels the turn.")
        hint(f"It still waits: hive approvals approve {asked.execution_id}", "yellow")
        self.exit_code = AWAITS_APPROVAL
        return None

    def _send_without_model(self, text: str) -> None:
        preview = self.hive.agent.PreviewTurn(
            pb.PreviewTurnRequest(
                room_id=self.room, text=text, agent_id=self.agent, author=self.author
            )
        )
        message = memory_pb2.ChatMessage(author=self.author, text=text)
        self.hive.memory.AppendMessages(
            memory_pb2.AppendMessagesRequest(room_id=self.room, messages=[message])
        )
        if self.as_json:
            say_json({"recalled": preview.recalled}, indent=None)
            return hint(_NO_MODEL, "yellow")
        say(f"Your message is stored in room {self.room}. To answer it, {self.agent} would get:")
        say_recalled(preview.recalled)
        say(_NO_MODEL, "yellow")
