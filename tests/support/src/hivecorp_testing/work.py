"""A scripted team of agents, and stubs with shortcuts for a board."""

import json
import re

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import growth_pb2
from hive.work.v1 import work_pb2 as pb
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import Request, call
from hivecorp_testing.stack import Stubs

_PROPOSE = ("propose_first_change", "propose_second_change", "propose_third_change")
_TIME_OR_HISTORY = re.compile(r'It is \w+day|- \d{4}-\d\d-\d\d "|</?recalled>')


def propose(*changes):
    """A retrospective's calls. A change is a lesson's text, or a dict of the tool's arguments."""
    blank = {"reason": "It went wrong.", "title": "", "agent_id": ""}
    given = [{"text": each} if isinstance(each, str) else each for each in changes]
    return [call(_PROPOSE[place], **blank | each) for place, each in enumerate(given)]


class Team:
    """The model's script. A turn goes through a list of answers, and then says "Done."

    `attempts[title]` and `reviews[title]` have such a list for each turn, the last one repeating.
    `retrospective` is one list. By default an attempt only reports, a review approves, and a
    retrospective proposes nothing.
    """

    def __init__(self, model):
        self.attempts, self.reviews, self.chat, self.retrospective = {}, {}, [], []
        self._turns = {}
        self._requests = model.requests
        model.script = self._answer

    def told(self, title, tool="ask_person"):
        """The message of each of the task's attempts or, with `task_review`, reviews."""
        firsts = [each for each in self._requests if each.step == 1 and tool in each.tool_names]
        return [each.asked for each in firsts if self._title(each) == title]

    def looked_back(self):
        """The first request of each retrospective."""
        return [r for r in self._requests if r.step == 1 and _PROPOSE[0] in r.tool_names]

    @staticmethod
    def _title(request):
        return request.asked.partition("\n")[0].partition(": ")[2]

    def _answer(self, request):
        answers = self.retrospective if _PROPOSE[0] in request.tool_names else self.chat
        for tool, scripts, default in (
            ("ask_person", self.attempts, []),
            ("task_review", self.reviews, [call("task_review", approve=True, comment="Good.")]),
        ):
            if tool in request.tool_names:
                title = self._title(request)
                turns = scripts.get(title, [default])
                answers = turns[min(len(self.told(title, tool)), len(turns)) - 1]
        answer = answers[request.step - 1] if request.step <= len(answers) else "Done."
        return answer(request) if callable(answer) else answer


class Work(Stubs):
    metadata = None

    def call(self, name, /, metadata=None, **fields):
        for stub, module in (
            (self.work, pb),
            (self.growth, growth_pb2),
            (self.agent, agent_pb2),
            (self.tools, tools_pb2),
            (self.memory, memory_pb2),
        ):
            if hasattr(stub, name):
                request = getattr(module, f"{name}Request")(**fields)
                return getattr(stub, name)(request, metadata=metadata or self.metadata)
        raise AttributeError(name)

    def add(self, title, metadata=None, **fields):
        """A task in the room `eng`, started unless it is given another state."""
        task = {"room_id": "eng", "title": title, "state": "TODO"} | fields
        return self.call("CreateTask", metadata, task=task)

    def plan(self, *tasks, repository_id="", metadata=None, **sprint):
        """A started sprint, and its tasks in order. A task is a title or a dict."""
        planned = [{"title": each} if isinstance(each, str) else each for each in tasks]
        sprint = {"room_id": "eng", "goal": "Ship it"} | sprint
        sprint = self.call(
            "StartSprint", metadata, sprint=sprint, tasks=planned, repository_id=repository_id
        )
        return sprint, *reversed(self.call("ListTasks", sprint_id=sprint.id).tasks)

    def get(self, task):
        return self.call("GetTask", id=task.id)

    def state(self, task):
        return pb.Task.State.Name(self.get(task).state)

    def reaches(self, task, state):
        """The task, once it is in that state. It fails at once if the task stops in another."""
        stops = {state, "NEEDS_PERSON", "DONE", "CANCELLED"}
        eventually(lambda: self.state(task) in stops, seconds=120)
        task = self.get(task)
        assert pb.Task.State.Name(task.state) == state, task
        return task

    def closed(self, sprint):
        eventually(lambda: self.call("GetSprint", id=sprint.id).report, seconds=120)
        return self.call("GetSprint", id=sprint.id)

    def retrospective(self, sprint):
        """What the sprint's retrospective proposed, in order, once it has ended."""
        eventually(lambda: "Its retrospective" in self.closed(sprint).report, seconds=120)
        listed = self.call("ListProposals").proposals
        return [each for each in reversed(listed) if each.sprint_id == sprint.id]

    def resolve(self, task, decision, comment="", metadata=None, **fields):
        fields |= {"id": task.id, "decision": decision, "comment": comment}
        return self.call("ResolveTask", metadata, **fields)

    def edit(self, task, metadata=None, **fields):
        mask = {"paths": list(fields)}
        return self.call("UpdateTask", metadata, task={"id": task.id} | fields, update_mask=mask)

    def events(self, kind, room_id="eng"):
        """Oldest first."""
        events = self.call("ListWorkEvents", room_id=room_id, page_size=1000).events
        return [each for each in reversed(events) if each.kind == pb.WorkEvent.Kind.Value(kind)]

    def said(self, room_id="eng"):
        return [each.text for each in self.call("ListMessages", room_id=room_id).messages]

    def preview(self, text, agent_id="developer", room_id="eng"):
        """What a new thread's turn would read, without the time and the room's past messages."""
        asked = {"room_id": room_id, "thread_id": "new", "agent_id": agent_id, "text": text}
        lines = Request(json.loads(self.call("PreviewTurn", **asked).request_json)).text.split("\n")
        return "\n".join(line for line in lines if not _TIME_OR_HISTORY.match(line))

    def decide(self, turn_id, decision="APPROVE", reason="", metadata=None):
        """Gives one answer to all that the turn waits for, and returns its next last event."""
        decisions = [
            {"execution_id": each.execution_id, "decision": decision, "reason": reason}
            for each in self.call("GetTurn", id=turn_id).pending_approvals
        ]
        return list(self.call("ResumeTurn", metadata, turn_id=turn_id, decisions=decisions))[-1]

    def add_shop(self, origin, **fields):
        self.call("CreateRepository", repository={"id": "shop", "url": origin.url} | fields)
        grant = {"role": "*", "tool_pattern": "shell_exec", "approval": "ALLOW"}
        for old in self.call("ListGrants").grants:
            if old.tool_pattern == "shell_exec":
                self.call("DeleteGrant", id=old.id)
        self.call("CreateGrant", grant=grant)

    @staticmethod
    def outcomes(task):
        return [pb.Attempt.Outcome.Name(each.outcome) for each in task.attempts]
