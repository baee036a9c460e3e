"""A sprint with a task held in each state, for tests that then kill or restore the services."""

import re
import shlex
import threading
import time

import pytest

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hive.work.v1 import work_pb2 as work
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import Reply, call

ROOM = "eng"
# Each task has a repository of the same name, since merges into one take turns.
HELD_IN = {
    "running": "RUNNING",
    "todo": "TODO",
    "checking": "CHECKING",
    "review": "IN_REVIEW",
    "merging": "IN_REVIEW",
    "pushed": "IN_REVIEW",
    "asking": "NEEDS_PERSON",
}
GATED = {"running", "checking", "review", "merging", "pushed"}
ANSWER = "Paint it vermilion"


class HeldSprint:
    """`start`, do harm, `release`, `finish`, and assert. `hive` is a `Stubs`."""

    def __init__(self, folder, model):
        self.settings = model.settings | {
            "shell": "unsandboxed",  # so that a check can see its gate
            "turn_lease_seconds": 3,
            "work_lease_seconds": 3,
            "task_retry_seconds": 0,
        }
        self._gates = folder / "gates"
        self._gates.mkdir()
        self._gate("closed").touch()
        self._released = threading.Event()
        self._origins = {name: Origin(folder / name, {"README.md": name}) for name in HELD_IN}
        for name, origin in self._origins.items():
            wait = self._wait(name) if name == "pushed" else ""
            origin.hook("post-receive", f"cat >>{self._quoted(f'{name}.pushes')}\n{wait}")
        model.script = self._answer

    def start(self, hive):
        """Returns once every task is in its state."""
        self._ids = {}
        for name, origin in self._origins.items():
            repository = {"id": name, "url": origin.url, "check_command": self._check(name)}
            hive.tools.CreateRepository(tools.CreateRepositoryRequest(repository=repository))
            task = {"room_id": ROOM, "title": name, "repository_id": name}
            task["description"] = f"Write the file for case-{name}."
            task["blocked_by"] = [self._ids["running"]] if name == "todo" else []
            self._ids[name] = hive.work.CreateTask(work.CreateTaskRequest(task=task)).id
        sprint = {"room_id": ROOM, "goal": "Outlast it", "max_parallel": len(HELD_IN)}
        request = work.StartSprintRequest(sprint=sprint, task_ids=self._ids.values())
        self._sprint_id = hive.work.StartSprint(request).id
        self._wait_until(hive, lambda: all(self._gate(name).exists() for name in GATED))
        self._wait_until(hive, lambda: self.states(hive) == HELD_IN)

    def release(self):
        self._released.set()
        self._gate("closed").unlink(missing_ok=True)

    def finish(self, hive):
        """Answers the question, and waits for the sprint's report to reach the room."""
        answer = work.ResolveTaskRequest(id=self._ids["asking"], decision="RETRY", comment=ANSWER)
        hive.work.ResolveTask(answer, wait_for_ready=True, timeout=60)
        request = work.GetSprintRequest(id=self._sprint_id)
        self._wait_until(hive, lambda: hive.work.GetSprint(request).report)
        self._wait_until(hive, lambda: hive.work.GetSprint(request).report in self._posts(hive))

    def assert_merged_once(self, hive):
        for name, task in self.tasks(hive).items():
            assert (task.state, task.checked) == (task.DONE, True), task
            assert self._origins[name].read("work.txt") == name
            assert len(self._gate(f"{name}.pushes").read_text().splitlines()) == 1, name
        assert self._origins["running"].read("more.txt") == "after the wait"
        assert self._origins["asking"].read("more.txt") == ANSWER

    def assert_all_done_once(self, hive):
        """Each merge, each turn, and each post in the room."""
        self.assert_merged_once(hive)
        turns = hive.agent.ListTurns(agent.ListTurnsRequest(), wait_for_ready=True).turns
        assert {turn.state for turn in turns} == {agent.Turn.COMPLETED}
        for name, task in self.tasks(hive).items():
            outcomes = [work.Attempt.Outcome.Name(each.outcome) for each in task.attempts]
            assert outcomes == ["ASKED"] * (name == "asking") + ["SUCCEEDED"], task
            (review,) = task.attempts[-1].reviews
            expected = {review.turn_id, *(each.turn_id for each in task.attempts)}
            assert {turn.id for turn in turns if turn.thread_id == task.id} == expected, name
            assert task.merged_commit == self._origins[name].git("rev-parse", "hive"), name
        request = work.ListWorkEventsRequest(news_only=True, page_size=1000)
        news = [event.text for event in hive.work.ListWorkEvents(request).events]
        assert sorted(self._posts(hive)) == sorted(news) == sorted(set(news))

    def tasks(self, hive):
        return {
            name: hive.work.GetTask(work.GetTaskRequest(id=id_), wait_for_ready=True, timeout=60)
            for name, id_ in self._ids.items()
        }

    def states(self, hive):
        return {name: task.State.Name(task.state) for name, task in self.tasks(hive).items()}

    def _posts(self, hive):
        request = memory.ListMessagesRequest(room_id=ROOM, page_size=1000)
        messages = hive.memory.ListMessages(request, wait_for_ready=True, timeout=60).messages
        return [each.text for each in messages if each.author == "Hive board"]

    def _wait_until(self, hive, probe):
        def unless_stuck():
            if probe():
                return True
            time.sleep(0.2)  # the services need the cores more
            for task in self.tasks(hive).values():
                assert task.cause in (task.CAUSE_UNSPECIFIED, task.QUESTION), task.reason
            return False

        eventually(unless_stuck, seconds=180)

    def _answer(self, request):
        """It goes by the request alone, so a step that is asked for again gets the same answer."""
        name = re.search(r"case-(\w+)", request.asked)[1]
        if "task_review" in request.tool_names:
            self._gate(f"{name}.reviewed").touch()
            if request.step > 1:
                return "Reviewed."
            verdict = call("task_review", approve=True, comment="Good")
            return self._hold(name, verdict) if name == "review" else verdict
        if name == "asking" and ANSWER in request.asked:
            steps = [call("file_write", path="more.txt", content=ANSWER)]
        else:
            steps = [call("file_write", path="work.txt", content=name)]
            if name == "asking":
                steps.append(call("ask_person", question="Which colour?"))
        if (name, request.step) == ("running", 2):
            return self._hold(name, call("file_write", path="more.txt", content="after the wait"))
        return steps[request.step - 1] if request.step <= len(steps) else "Written."

    def _hold(self, name, content):
        self._gate(name).touch()
        return Reply(content, hold=self._released)

    def _check(self, name):
        waits = {
            "checking": self._wait(name),
            "merging": f"if [ -e {self._quoted('merging.reviewed')} ]; then {self._wait(name)}; fi",
        }
        return f"{waits.get(name, 'true')}; grep -q {name} work.txt"

    def _wait(self, name):
        """A command that tells of its arrival, and waits for `release`."""
        closed = self._quoted("closed")
        return f"touch {self._quoted(name)}; while [ -e {closed} ]; do sleep 0.2; done"

    def _gate(self, name):
        return self._gates / name

    def _quoted(self, name):
        return shlex.quote(str(self._gate(name)))


@pytest.fixture
def held_sprint(tmp_path, model):
    sprint = HeldSprint(tmp_path, model)
    yield sprint
    sprint.release()  # a killed service leaves its checks and hooks behind
