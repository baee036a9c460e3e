"""The bot as a real process, between a real Synapse and the real stack with a scripted model."""

import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from hive.agent.v1.agent_pb2 import ListTurnsRequest
from hive.memory.v1.memory_pb2 import ChatMessage, ListMessagesRequest
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import ScriptedModel
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.programs import free_port
from hivecorp_testing.stack import stack
from hivecorp_testing.synapse import Synapse
from hivecorp_testing.tokens import SECRET, token


class Office:
    """`lead` has every role and may approve, `pm` has one role, and `guest` is not listed."""

    def __init__(self, synapse, folder, secret):
        self.synapse, self.folder = synapse, folder
        self.bot, self.lead, self.pm, self.guest = map(
            synapse.user, ["hive", "lead", "pm", "guest"]
        )
        self.company = "acme" if secret else "default"
        self.users = {
            self.lead.id: {"roles": ["*"], "approve": True, "company": self.company},
            self.pm.id: {"roles": ["pm"], "company": self.company, "user": "product"},
        }
        self.model = ScriptedModel()
        self._secret, self._port = secret, free_port()
        self.hive = Hive(f"127.0.0.1:{self._port}", token=token(admin=True) if secret else "")
        self._services = ExitStack()
        self.process = None

    def start_hive(self, **settings):
        settings |= {"data_dir": self.folder / "hive", "port": self._port, "shell": "unsandboxed"}
        settings |= {"auth_secret": self._secret, "shutdown_grace_seconds": 0}
        settings |= {"repository_paths": [self.folder / "origin"]}
        self._services.enter_context(stack(**self.model.settings | settings))

    def stop_hive(self):
        self._services.close()

    @property
    def log(self):
        return (self.folder / "bot.log").read_text()

    def environment(self, **settings):
        defaults = {
            "address": f"127.0.0.1:{self._port}",
            "auth_secret": self._secret,
            "matrix_homeserver": self.synapse.url,
            "matrix_access_token": self.bot.token,
            "matrix_users": json.dumps(self.users),
            "matrix_data_dir": self.folder / "bot",
        }
        return environment(**defaults | settings)

    def start_bot(self, **settings):
        with (self.folder / "bot.log").open("ab") as log:
            starts = self.log.count('"ready"')
            self.process = subprocess.Popen(
                [BIN / "hive-matrix"], env=self.environment(**settings), stdout=log, stderr=log
            )
        eventually(lambda: self.log.count('"ready"') > starts or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop_bot(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(timeout=30)

    def room(self, *others, **options):
        """A room of the lead's that the bot has joined; with no others, a direct chat."""
        room = self.lead.create_room(*others, **options)
        self.lead.invite(room, self.bot)
        eventually(lambda: self.lead.membership(room, self.bot) == "join")
        return room

    def group(self):
        return self.room(self.pm, self.guest)

    def said(self, room):
        return [event["content"]["body"] for event in self.lead.events(room, self.bot)]

    def replies(self, room, event_id):
        def target(event):
            return event["content"].get("m.relates_to", {}).get("m.in_reply_to", {}).get("event_id")

        return [event for event in self.lead.events(room, self.bot) if target(event) == event_id]

    def reply(self, room, event_id, saying=""):
        """Waits for the bot to reply to the event with those words."""
        return eventually(
            lambda: [e for e in self.replies(room, event_id) if saying in e["content"]["body"]]
        )[0]

    def post(self, room, saying, number=1):
        """Waits for the bot's first message, or a later one, with those words. Returns its id."""

        def found():
            return [e for e in self.lead.events(room, self.bot) if saying in e["content"]["body"]]

        return eventually(lambda: found()[number - 1 :])[0]["event_id"]

    def ask(self, room, text, by=None):
        question = (by or self.lead).say(room, text, to=self.bot)
        return self.reply(room, question)["content"]["body"]

    def catch_up(self, room):
        """Returns once the bot is through with all that was sent. It leaves one notice."""
        self.reply(room, self.lead.attach(room, "sync", b"\0", to=self.bot), "can't read")

    def history(self, room, kind=ChatMessage.USER):
        messages = self.hive.items(ListMessagesRequest(room_id=room))
        return [m for m in messages if m.kind == kind and not m.text.startswith("[attached sync")]

    def turns(self, room):
        return list(self.hive.items(ListTurnsRequest(room_id=room)))[::-1]


@pytest.fixture(scope="session")
def synapse(tmp_path_factory):
    with Synapse(tmp_path_factory.mktemp("synapse")) as server:
        yield server


@pytest.fixture
def office(request, synapse, tmp_path):
    """With the indirect parameter None, Hive runs without authentication."""
    office = Office(synapse, tmp_path, getattr(request, "param", SECRET))
    with office.model, office.hive, ExitStack() as cleanup:
        office.start_hive()
        cleanup.callback(office.stop_hive)
        cleanup.callback(lambda: sys.stderr.write(office.log[-4000:]))
        cleanup.callback(office.stop_bot)
        office.start_bot()
        yield office
        assert "was skipped" not in office.log
        assert "Traceback" not in office.log
