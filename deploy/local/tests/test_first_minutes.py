"""`hive-local --chat` as `make run` starts it: a real process, on a pipe and on a terminal."""

import os
import pty
import re
import select
import signal
import socket
import subprocess
import threading
from contextlib import closing

import pytest

from hive.memory.v1 import memory_pb2
from hive.tools.v1.tools_pb2 import CreateRepositoryRequest
from hive.work.v1 import work_pb2
from hivecorp_local.sample import TAG, offer_sample
from hivecorp_search.settings import DEFAULT_MODEL
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import Reply, ScriptedModel, call
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.programs import free_port
from hivecorp_testing.stack import Stubs, stack

COMMAND = [str(BIN / "hive-local"), "--chat"]


@pytest.fixture
def settings(tmp_path):
    return {"data_dir": tmp_path / "data", "port": 0, "embedder": "none"}


def piped(text, **settings):
    env = environment(**settings)
    return subprocess.run(COMMAND, input=text, env=env, capture_output=True, text=True)


def test_first_run_answers_from_the_sample_takes_approvals_and_stops(settings):
    script = [call("store_knowledge", type="RULE", content="Ship on Monday"), "Not on Friday."]
    with ScriptedModel(script) as model:
        # The shell's own Hive must not be the one that the chat talks to.
        run = piped(
            "Ship on Friday?\ny\n", address="unix:/nonexistent", **settings, **model.settings
        )
    assert run.returncode == 0, run.stderr
    assert "✓ store_knowledge" in run.stdout
    assert "cto> Not on Friday." in run.stdout
    assert "Nothing is deployed to production from Friday" in model.requests[0].text
    assert f"hive memories delete --tag {TAG}" in run.stderr
    assert "stopping" not in run.stdout + run.stderr
    assert "stopping" in (settings["data_dir"] / "hive-local.log").read_text()


def test_port_in_use_is_said_on_the_screen(settings):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = piped("", **settings | {"port": taken.getsockname()[1]})
    assert run.returncode == 1
    assert "change HIVE_PORT" in run.stderr


def test_removed_sample_stays_removed(tmp_path):
    everything = memory_pb2.ListMemoriesRequest()
    with stack(data_dir=tmp_path) as hive:
        assert TAG in offer_sample(hive.address, tmp_path)
        sample = hive.memory.ListMemories(everything).memories
        assert {tuple(memory.tags) for memory in sample} == {(TAG,)}
        for memory in sample:
            hive.memory.DeleteMemory(memory_pb2.DeleteMemoryRequest(id=memory.id))
        assert offer_sample(hive.address, tmp_path) == ""
        assert not hive.memory.ListMemories(everything).memories


@pytest.mark.integration
def test_sample_recalls_its_english_lesson_for_a_korean_question(tmp_path):
    with stack(data_dir=tmp_path, embedder=DEFAULT_MODEL) as hive:
        offer_sample(hive.address, tmp_path)

        def is_embedded():
            state = hive.memory.GetEmbedder(memory_pb2.GetEmbedderRequest()).state
            found = hive.memory.SearchMemories(memory_pb2.SearchMemoriesRequest(query="x"))
            return state == memory_pb2.Embedder.READY and not found.pending_embeddings

        eventually(is_embedded, seconds=280)
        request = memory_pb2.AssembleContextRequest(query="결제 장애 원인이 뭐였지?")
        knowledge = hive.memory.AssembleContext(request).knowledge
        assert "Checkout outage" in [memory.title for memory in knowledge[:3]]


def test_company_with_its_own_data_gets_no_sample(tmp_path):
    with stack(data_dir=tmp_path) as hive:
        hive.memory.CreateMemory(memory_pb2.CreateMemoryRequest(memory={"content": "Ours"}))
        assert offer_sample(hive.address, tmp_path) == ""


class Terminal:
    """Runs the command on a pseudo-terminal, under a shell that Ctrl-C would kill, like make."""

    def __init__(self, env, command=COMMAND):
        self._master, slave = pty.openpty()
        self._unread = b""
        # A session leader that opens a terminal is controlled by it.
        script = 'exec <>"$0" >&0 2>&0; "$@"; echo "exit $?"'
        arguments = ["sh", "-c", script, os.ttyname(slave), *command]
        self.shell = subprocess.Popen(arguments, env=env, start_new_session=True)
        self._slave = slave

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, text):
        """Waits for the text, and returns what came before it."""
        while text.encode() not in self._unread:
            assert select.select([self._master], [], [], 120)[0], self._unread
            self._unread += os.read(self._master, 4096)
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode(errors="replace")

    def close(self):
        if self.shell.poll() is None:
            os.killpg(self.shell.pid, signal.SIGKILL)
        os.close(self._master)
        os.close(self._slave)


def test_ctrl_c_cancels_the_turn_and_nothing_else(settings):
    endless = [Reply("Thinking", hold=threading.Event()) for _ in range(2)]
    with ScriptedModel([*endless, "Still here."]) as model:
        terminal = Terminal(environment(**settings, **model.settings, TERM="xterm"))
        try:
            for number in range(2):
                terminal.expect("you>")
                terminal.type("Think\n")
                terminal.expect("Thinking")
                terminal.type("\x03")
                terminal.expect("Cancelled")
                eventually(lambda number=number: model.requests[number].abandoned)
            terminal.expect("you>")
            terminal.type("Hello?\n")
            terminal.expect("Still here.")
            terminal.expect("you>")
            terminal.type("\x04")
            terminal.expect("exit 0")
        finally:
            terminal.close()


def test_line_typed_during_a_turn_in_a_repository_steers_it(settings, tmp_path):
    release, origin = threading.Event(), Origin(tmp_path / "origins", {"a": "a"})
    settings |= {"port": free_port(), "shell": "unsandboxed"}
    with (
        ScriptedModel([Reply("Working", hold=release), "Using tabs."]) as model,
        Stubs(f"127.0.0.1:{settings['port']}") as hive,
    ):
        terminal = Terminal(environment(**settings, **model.settings, TERM="xterm"))
        try:
            terminal.expect("you>")
            repository = {"id": "shop", "url": origin.url}
            hive.tools.CreateRepository(CreateRepositoryRequest(repository=repository))
            terminal.type("/repo shop\n")
            terminal.expect("Working in shop")
            terminal.expect("you>")
            terminal.type("Format it\n")
            terminal.expect("Working")
            terminal.type("탭으로요\n")
            said = memory_pb2.ListMessagesRequest(room_id="demo")
            eventually(lambda: len(hive.memory.ListMessages(said).messages) == 2)
            release.set()
            terminal.expect("reads from local: 탭으로요")
            terminal.expect("Using tabs.")
            terminal.expect("you>")
            terminal.type("\x04")
            terminal.expect("exit 0")
        finally:
            terminal.close()


def ask_once(request):
    if "task_review" in request.tool_names and request.step == 1:
        return call("task_review", approve=True, comment="Right")
    if request.step == 1 and "ask_person" in request.tool_names and "쉼표" not in request.asked:
        return call("ask_person", question="Which separator?")
    return "Finished."


def start_sprint(hive, goal):
    plan = {"sprint": {"room_id": "demo", "goal": goal}, "tasks": [{"title": "내보내기"}]}
    sprint = hive.work.StartSprint(work_pb2.StartSprintRequest(**plan))
    asking = work_pb2.ListTasksRequest(sprint_id=sprint.id, state="NEEDS_PERSON")
    (task,) = eventually(lambda: hive.work.ListTasks(asking).tasks)
    return task


def test_chat_shows_news_once_and_holds_it_back_while_a_line_is_typed(model, tmp_path):
    model.script = ask_once
    with stack(data_dir=tmp_path / "data", **model.settings) as hive:
        env = environment(address=hive.address, TERM="xterm", XDG_STATE_HOME=tmp_path / "state")
        command = [BIN / "hive", "chat"]
        task = start_sprint(hive, "goal-first")
        script = subprocess.run(command, input="hi\n", env=env, capture_output=True, text=True)
        assert "separator" not in script.stdout + script.stderr

        with closing(Terminal(env, command)) as terminal:
            terminal.expect("Which separator?")
            terminal.expect(f"/answer {task.id} TEXT")
            terminal.expect("you>")
            terminal.type(f"/answer {task.id} 쉼표\n")
            terminal.expect("Answered")
            terminal.expect("goal-first")  # the report, with no key pressed
            terminal.expect("you>")
            terminal.type("half a")
            terminal.expect("half a")
            start_sprint(hive, "goal-second")
            terminal.type(" line\n")
            assert "goal-second" not in terminal.expect("Finished.")
            assert any("half a line" in request.asked for request in model.requests)
            terminal.expect("Which separator?")
            terminal.expect("you>")
            terminal.type("\x04")
            terminal.expect("exit 0")

        start_sprint(hive, "goal-third")
        with closing(Terminal(env, command)) as terminal:
            missed = terminal.expect("Which separator?")
        assert re.findall(r"goal-\w+", missed) == ["goal-third"]


def test_board_redraws_on_a_terminal_and_leaves_the_report(model, tmp_path):
    model.script = ask_once
    with stack(data_dir=tmp_path, **model.settings) as hive:
        task = start_sprint(hive, "청구서")
        env = environment(address=hive.address, TERM="xterm")
        with closing(Terminal(env, [BIN / "hive", "sprints", "watch"])) as terminal:
            terminal.expect("\x1b[?1049h")
            terminal.expect("needs person  내보내기")
            answer = work_pb2.ResolveTaskRequest(id=task.id, decision="RETRY", comment="쉼표")
            hive.work.ResolveTask(answer)
            terminal.expect("\x1b[?1049l")
            assert "done, unchecked  내보내기" in terminal.expect("exit 0")
