"""hive chat"""

import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Annotated

import grpc
import typer

from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hive.tools.v1.tools_pb2 import GetWorkspaceRequest
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.approvals import echo_arguments
from hivecorp_client.cli.inbox import echo_inbox
from hivecorp_client.cli.line_reader import LineReader
from hivecorp_client.cli.news import News
from hivecorp_client.cli.options import Repo, Thread, connect, read_document, text_or_stdin
from hivecorp_client.cli.output import echo, echo_error, echo_json, hint, progress, shorten
from hivecorp_client.cli.tasks import answer_question
from hivecorp_client.cli.timeline import echo_timeline, read_turn
from hivecorp_client.cli.transcript import Transcript, echo_recalled
from hivecorp_client.files.text import FileError

_HELP = """\
/agent ID       talk to another agent, such as developer or pm
/room ID        move to another room
/thread [ID]    move to a thread of this room, or back to its main line
/repo [ID]      work in a repository, or in none
/file PATH      send a text file as a message
/inbox          what waits for a person in this room
/answer ID TEXT answer the question of a task
/why            what the last turn recalled, ran and cost
/good [LESSON]  rate the last answer; a lesson is remembered in this room
/bad [LESSON]
/quit           or Ctrl-D. Ctrl-C cancels a turn.
In a repository, a line that you type while the agent works steers it."""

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
    thread: Thread = "",
    repo: Repo = "",
    author: Annotated[str, typer.Option(help="Your name in the room.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as JSON.")] = False,
) -> None:
    """Talk to an agent.

    With no terminal, each line of standard input is a message, and the line after a request for
    approval is its answer: y or n.
    """
    hive = connect()
    model = hive.agent.CheckModel(pb.CheckModelRequest())
    session = ChatSession(
        hive, LineReader(show_piped=not as_json), room, agent, author, as_json, thread, repo
    )
    if message:
        session.send(text_or_stdin(" ".join(message)))
        for line in session.unsent:
            hint(f"Not sent, as the turn had ended: {line}", "yellow")
    else:
        session.switch_agent(agent)
        session.switch_repository(repo)
        _wait_for_embedder(hive, session.reader)
        if session.reader.interactive:
            on_model = f" on {model.model}" if model.configured else ", with no model"
            hint(f"Talking to {agent}{on_model}, in room {room}. /help lists the commands.")
        with closing(session.news):
            session.run()
        if session.reader.interactive:
            return  # a person has seen each failure already
    raise typer.Exit(session.exit_code)


def _wait_for_embedder(hive: Hive, reader: LineReader) -> None:
    """Waits a while for the embedding model, so that the first message is searched by meaning."""
    deadline = time.monotonic() + _PIPE_WAITS_FOR_EMBEDDER_SECONDS
    request = memory_pb2.GetEmbedderRequest()
    with suppress(HiveError, KeyboardInterrupt):
        with progress() as show:
            while (embedder := hive.memory.GetEmbedder(request)).state == embedder.LOADING:
                skip = " (Enter skips the wait)" if reader.interactive else ""
                show(f"Search by meaning{skip}: {embedder.detail or 'loading the model'}")
                timed_out = not reader.interactive and time.monotonic() > deadline
                if timed_out or reader.wait_for_enter(0.2):
                    break
        if embedder.state == embedder.LOADING:
            hint("Search goes by words until the embedding model is ready; `hive doctor` shows it.")
        elif embedder.state == embedder.FAILED:
            hint(f"Search goes by words alone: {embedder.detail}", "yellow")


@dataclass
class ChatSession:
    """One run of `hive chat`: the current room and agent, and the latest turn."""

    hive: Hive
    reader: LineReader
    room: str
    agent: str
    author: str
    as_json: bool
    thread: str = ""
    repository: str = ""
    turn_id: str = ""
    exit_code: int = 0
    unsent: list[str] = field(default_factory=list)
    """Lines that were typed during a turn and did not steer it. They are handled next."""
    news: News = field(default_factory=News)

    def run(self) -> None:
        """Handles lines until the input ends or the person leaves."""
        interrupted = False
        self._follow_news()
        while True:
            try:
                line = self.unsent.pop(0) if self.unsent else self._read_message()
                interrupted = False
                if line is None or line in ("/quit", "/exit"):
                    return
                if not line:
                    continue
                if not self._run_command(line):
                    self.send(line)
                if not self.as_json:
                    echo()
            except KeyboardInterrupt:
                if not self.reader.interactive:
                    raise
                if interrupted:
                    hint("")
                    return
                hint("\nTo leave, press Ctrl-C again, or Ctrl-D.")
                interrupted = True
            except HiveError as error:
                if error.code is grpc.StatusCode.UNAVAILABLE and not self.reader.interactive:
                    raise
                self._fail(error.message)
            except FileError as error:
                self._fail(str(error))

    def _follow_news(self) -> None:
        """A script gets no news, and so leaves it unread for the person."""
        if self.reader.interactive and sys.stderr.isatty():
            self.news.follow(self.room)

    def _read_message(self) -> str | None:
        with self.reader.showing_news(self.news.has_any, self.news.show):
            return self.reader.read("you>", "green")

    def switch_agent(self, agent_id: str) -> None:
        self.agent = self.hive.agent.GetAgent(pb.GetAgentRequest(id=agent_id)).id

    def switch_repository(self, repository_id: str) -> None:
        if repository_id:
            request = GetWorkspaceRequest(repository_id=repository_id, room_id=self.room)
            self.hive.tools.GetWorkspace(request)
        self.repository = repository_id

    def _fail(self, message: str) -> None:
        echo_error(message)
        self.exit_code = exit_codes.FAILED

    def _run_command(self, line: str) -> bool:
        """Runs a /command. Returns False for a message, which may begin with a path."""
        command, _, rest = line.partition(" ")
        match command, rest.strip():
            case "/agent", agent_id if agent_id:
                self.switch_agent(agent_id)
                hint(f"Talking to {self.agent}.")
            case "/room", room if room:
                self.room, self.thread = room, ""
                hint(f"In room {room}.")
                self._follow_news()
            case "/inbox", "":
                echo_inbox(self.hive, self.room, self.as_json)
            case "/answer", answer if answer:
                task_id, _, text = answer.partition(" ")
                answer_question(self.hive, task_id, text.strip())
                hint("Answered. The task goes on.")
            case "/thread", thread:
                self.thread = thread
                hint(f"In thread {thread}." if thread else "In the room's main line.")
            case "/repo", repository_id:
                self.switch_repository(repository_id)
                hint(f"Working in {repository_id or 'the company workspace'}.")
            case "/file", path if path:
                self._send_file(path)
            case "/why" | "/good" | "/bad", _ if not self.turn_id:
                hint("There has been no turn yet.")
            case "/why", _:
                echo_timeline(*read_turn(self.hive, self.turn_id))
            case "/good" | "/bad", lesson:
                verdict = pb.Rating.GOOD if command == "/good" else pb.Rating.BAD
                self._rate(verdict, lesson)
            case _, "" if re.fullmatch(r"/(\w+|\?)", command):
                hint(_HELP, "")
            case _:
                return False
        return True

    def _send_file(self, path: str) -> None:
        try:
            text = read_document(Path(path.strip("'\"")).expanduser().absolute())
        except OSError as error:
            raise FileError(path, str(error.strerror)) from None
        except RuntimeError:  # from expanduser
            raise FileError(path, "no such user") from None
        self.send(f"{Path(path).name}:\n\n{text}")

    def _rate(self, verdict: pb.Rating.Verdict.ValueType, lesson: str) -> None:
        request = pb.RateTurnRequest(
            turn_id=self.turn_id, verdict=verdict, comment=lesson, store_lesson=bool(lesson)
        )
        self.hive.agent.RateTurn(request)
        hint("Rated, and the lesson is stored." if lesson else "Rated.")

    def send(self, text: str) -> None:
        """Runs a turn to its end, asking for approvals on the way. Ctrl-C cancels it."""
        request_id = uuid.uuid4().hex
        transcript = Transcript()

        def start() -> Iterator[pb.TurnEvent]:
            return self.hive.chat(
                self.room,
                text,
                agent_id=self.agent,
                author=self.author,
                request_id=request_id,
                thread_id=self.thread,
                repository_id=self.repository,
            )

        try:
            last = self._show(start(), transcript)
            while last.HasField("paused"):
                resumed = self._ask_approval(last.paused.approvals[0])
                if resumed is None:
                    return
                last = self._show(resumed, transcript)
        except KeyboardInterrupt:
            transcript.end_line()
            # A repeat of the request names its turn, even if no event had arrived yet.
            self.turn_id = next(start()).turn_id
            self.hive.agent.CancelTurn(pb.CancelTurnRequest(id=self.turn_id))
            hint("\nCancelled." if self.reader.interactive else "Cancelled.", "yellow")
            self.exit_code = exit_codes.INTERRUPTED
        except HiveError as error:
            transcript.end_line()
            if error.reason != "MODEL_NOT_CONFIGURED":
                raise
            self._send_without_model(text)
        else:
            if last.finished.turn.state != pb.Turn.COMPLETED:
                self._fail(last.finished.turn.error.message)

    def _show(self, events: Iterator[pb.TurnEvent], transcript: Transcript) -> pb.TurnEvent:
        """Prints the events, and returns the last."""
        first = next(events)
        self.turn_id = first.turn_id
        # Other turns are short, and there a line that is typed ahead is the next message.
        with self.reader.passing_typed_lines(self._steer) if self.repository else nullcontext():
            for event in chain([first], events):
                if self.as_json:
                    echo_json(event, indent=None)
                else:
                    transcript.show(event)
        return event

    def _steer(self, line: str) -> None:
        if not line.startswith("/"):
            request = pb.SteerTurnRequest(turn_id=self.turn_id, text=line, author=self.author)
            with suppress(HiveError):
                self.hive.agent.SteerTurn(request)
                return
        self.unsent.append(line)

    def _ask_approval(self, approval: pb.ApprovalRequired) -> Iterator[pb.TurnEvent] | None:
        """Asks about one call and resumes the turn, which pauses again if other calls wait.

        Returns the events that follow, or None if there is no answer to be had here.
        """
        if not self.as_json:
            echo(shorten(f"{approval.agent_id} wants to run {approval.tool_name}:"), "yellow")
            echo_arguments(approval)
        self.reader.drop_typed_ahead()
        while (answer := self.reader.read("Allow it? [y/n]", "yellow")) is not None:
            if _YES.fullmatch(answer):
                return self.hive.resume(self.turn_id, {approval.execution_id: True})
            denial = {approval.execution_id: False}
            if no := _NO.fullmatch(answer):
                return self.hive.resume(self.turn_id, denial, reason=no[1] or "")
            if answer and not self.reader.interactive:
                hint("That is neither y nor n: the call is denied, and it is the next message.")
                self.reader.push_back(answer)
                return self.hive.resume(self.turn_id, denial)
            if self.reader.interactive:
                hint("Answer y, or n and perhaps why not. Ctrl-C cancels the turn.")
        hint(f"It still waits: hive approvals approve {approval.execution_id}", "yellow")
        self.exit_code = exit_codes.AWAITS_APPROVAL
        return None

    def _send_without_model(self, text: str) -> None:
        """Stores the message, and shows what an agent would have recalled for it."""
        preview = self.hive.agent.PreviewTurn(
            pb.PreviewTurnRequest(
                room_id=self.room,
                text=text,
                agent_id=self.agent,
                author=self.author,
                thread_id=self.thread,
                repository_id=self.repository,
            )
        )
        message = memory_pb2.ChatMessage(author=self.author, text=text, thread_id=self.thread)
        self.hive.memory.AppendMessages(
            memory_pb2.AppendMessagesRequest(room_id=self.room, messages=[message])
        )
        if self.as_json:
            echo_json({"recalled": preview.recalled}, indent=None)
            return hint(_NO_MODEL, "yellow")
        echo(f"Your message is stored in room {self.room}. To answer it, {self.agent} would get:")
        echo_recalled(preview.recalled)
        echo(_NO_MODEL, "yellow")
