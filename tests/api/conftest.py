"""One authenticated stack, and for each test a company with one of everything."""

import json
import shutil
import uuid
from contextlib import ExitStack
from dataclasses import dataclass

import grpc
import pytest

from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.rpcs import Reflected
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, bearer


def script(request):
    if request.step == 1 and request.asked.endswith("make a rule"):
        return call("store_knowledge", content="A rule to approve", type="RULE")
    if request.step == 1 and "ask_person" in request.tool_names:
        return call("ask_person", question="Which month?")
    return "Noted."


@pytest.fixture(scope="package")
def origins(tmp_path_factory):
    """Each company's origin is a copy of this one, beside it."""
    return Origin(tmp_path_factory.mktemp("origins"), {"README": "A shop"}).path


@pytest.fixture(
    scope="package", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.integration)]
)
def api(request, tmp_path_factory, origins):
    with ExitStack() as opened:
        settings = {"auth_secret": SECRET, "rate_limit": 0, "shell": "unsandboxed"}
        settings["repository_paths"] = str(origins.parent)
        settings |= opened.enter_context(ScriptedModel(script, record=False)).settings
        if request.param == "postgresql":
            database = request.getfixturevalue("postgres").database()
            settings["database_url"] = opened.enter_context(database)
        hive = opened.enter_context(stack(data_dir=tmp_path_factory.mktemp("data"), **settings))
        yield Reflected(opened.enter_context(grpc.insecure_channel(hive.address)))


@dataclass(frozen=True)
class Example:
    """A request that the company's admin may make."""

    fields: dict
    needs: str = ""
    """What a caller is refused without: company (owning the ids), room, role, admin, approve."""
    status: str = "OK"


class Company:
    """All that it stores is in the room `hr`, for the role CTO, and quotes `self.secret`."""

    def __init__(self, api, origin, with_repositories):
        self.api, self.name = api, uuid.uuid4().hex
        self.admin = self.token(sub="owner", admin=True)
        secret = self.secret = f"tangerine{uuid.uuid4().hex[:8]}"

        def make(name, request_id, **fields):
            return api.call(name, fields | {"request_id": request_id}, self.admin)

        def remember(key):
            memory = {"content": f"salary {key} {secret}", "room_id": "hr", "roles": ["CTO"]}
            return make("CreateMemory", key, memory=memory).id

        self.memory, self.linked = remember("first"), remember("second")
        link = {"source_id": self.memory, "target_id": self.linked}
        api.call("LinkMemories", {"link": link}, self.admin)
        said = [{"text": f"salary {secret}", "roles": ["CTO"]}]
        said += [said[0] | {"thread_id": thread} for thread in ("pay", "bonus")]
        self.message = make("AppendMessages", "r", room_id="hr", messages=said).messages[0].id
        tools = [{"name": "pay", "description": "Pays a salary"}]
        make("CreateSource", "r", source={"id": "payroll", "inline": {"tools": tools}})
        self.grant = make(
            "CreateGrant", "r", grant={"role": "CTO", "tool_pattern": "payroll__*"}
        ).id
        make("CreateAgent", "r", agent={"id": "chief", "role": "CTO", "instructions": secret})
        self.origin = str(shutil.copytree(origin, origin.with_name(self.name)))
        # Arbitrary commands are only ever given to `spare`, in which nothing runs.
        for name in ("shop", "spare") if with_repositories else ():
            make("CreateRepository", name, repository={"id": name, "url": self.origin})
        self.turn = make("Chat", "done", room_id="hr", text="salary?").turn_id
        paused = make("Chat", "paused", room_id="hr", text="make a rule")
        self.paused, self.execution = paused.turn_id, paused.paused.approvals[0].execution_id
        task = {"room_id": "hr", "title": secret, "agent_id": "chief"}
        self.task = make("CreateTask", "r", task=task).id
        schedule = {"room_id": "hr", "cron": "0 0 29 2 *", "text": secret}
        self.schedule = make("CreateSchedule", "r", schedule=schedule).id
        # Its task waits for one in the backlog, so nothing changes by itself.
        waiting = make("CreateTask", "w", task=task | {"blocked_by": [self.task]}).id
        sprint = {"room_id": "hr", "goal": secret}
        self.sprint = make("StartSprint", "r", sprint=sprint, task_ids=[waiting]).id

        def propose(key, **change):
            return make("CreateProposal", key, proposal={"change": change}).id

        propose("lesson", lesson={"room_id": "hr", "content": secret})
        self.proposal = propose("open", instruction={"agent_id": "chief", "text": "Be exact"})
        self.applied = propose("applied", instruction={"agent_id": "cto", "text": "Be brief"})
        api.call("ApplyProposal", {"id": self.applied}, self.admin)
        self.spare_task = make("CreateTask", "s", task=task | {"blocked_by": [self.task]}).id

    def start_work(self):
        """Leaves a change in the room's clone. It takes long, and only a few calls need it."""
        thread = {"repository_id": "shop", "room_id": "hr"}
        arguments = json.dumps({"path": "pay.txt", "content": self.secret})
        write = {"name": "file_write", "arguments_json": arguments, "role": "Developer"}
        self.api.call("ExecuteTool", thread | write, self.admin)

    def token(self, **claims):
        return bearer(**{"company": self.name} | claims)

    def everything(self):
        """All that is stored, once the board's news has reached the room."""
        eventually(self._has_posted_its_news)
        return self.read_back()

    def read_back(self):
        lists = ["ExportRecords", "ListSources", "ListTools", "ListGrants", "ListExecutions"]
        lists += ["ListRepositories", "ListAgents", "ListTurns"]
        lists += ["ListTasks", "ListSprints", "ListSchedules", "ListWorkEvents", "ListProposals"]
        return [self.api.call(name, {}, self.admin) for name in lists]

    def _has_posted_its_news(self):
        news = self.api.call("ListWorkEvents", {"news_only": True, "page_size": 1}, self.admin)
        return all(
            event.text
            in [
                each.text
                for each in self.api.call(
                    "ListMessages", {"room_id": event.room_id}, self.admin
                ).messages
            ]
            for event in news.events
        )

    @property
    def examples(self):
        room, as_cto = {"room_id": "hr"}, {"room_id": "hr", "role": "CTO"}
        new = room | {"content": "new"}
        link = {"source_id": self.memory, "target_id": self.linked}
        used = {"memory_ids": [self.memory]}
        inline = {"inline": {"tools": [{"name": "other"}]}}
        search = {"name": "knowledge_search", "arguments_json": '{"query": "salary"}'}
        approve = {"decision": "APPROVE"}
        thread = {"repository_id": "shop", "room_id": "hr"}
        owned = "company room role"
        return {
            "CreateMemory": Example({"memory": new}, "room"),
            "BatchCreateMemories": Example({"memories": [new | {"type": "RULE"}]}, "room admin"),
            "GetMemory": Example({"id": self.memory}, owned),
            "UpdateMemory": Example(
                {"memory": {"id": self.memory, "title": "t"}}, f"{owned} admin"
            ),
            "DeleteMemory": Example({"id": self.memory}, f"{owned} admin"),
            "ListMemories": Example({}),
            "SearchMemories": Example(as_cto | {"query": "salary"}, "room role"),
            "LinkMemories": Example({"link": link | {"kind": "CAUSED"}}, owned),
            "ListLinks": Example({"memory_id": self.memory}, owned),
            "UnlinkMemories": Example(link, owned),
            "RecordUse": Example(used),
            "RecordFeedback": Example(used | {"success": True}),
            "Consolidate": Example({}, "admin"),
            "AppendMessages": Example(room | {"messages": [{"text": "new"}]}, "room"),
            "GetMessage": Example({"id": self.message}, owned),
            "DeleteMessage": Example({"id": self.message}, f"{owned} admin"),
            "WithholdMessage": Example({"id": self.message}, f"{owned} admin"),
            "ListMessages": Example(as_cto, "room role"),
            "SearchMessages": Example(as_cto | {"query": "salary"}, "room role"),
            "ListRooms": Example({}),
            "ListThreads": Example(room, "room"),
            "FindContradictions": Example({}),
            "GroupTexts": Example({"texts": ["Use won", "use won."]}),
            "DeleteRoom": Example(room, "admin"),
            "AssembleContext": Example(as_cto | {"query": "salary"}, "room role"),
            "GetCaller": Example({}),
            "GetEmbedder": Example({}),
            "GetCompanySettings": Example({}),
            "UpdateCompanySettings": Example({"settings": {"time_zone": "Asia/Seoul"}}, "admin"),
            "ExportRecords": Example({}, "admin"),
            "ImportRecords": Example({"records": [{"memory": new | {"id": "m1"}}]}, "admin"),
            "CreateSource": Example({"source": inline | {"id": "other"}}, "admin"),
            "GetSource": Example({"id": "payroll"}, "company admin"),
            "ListSources": Example({}, "admin"),
            "UpdateSource": Example({"source": inline | {"id": "payroll"}}, "company admin"),
            "SyncSource": Example({"id": "payroll"}, "company admin"),
            "DeleteSource": Example({"id": "payroll"}, "company admin"),
            "ListTools": Example({"role": "CTO"}, "role"),
            "GetTool": Example({"name": "payroll__pay"}, "company role"),
            "UpdateTool": Example(
                {"tool": {"name": "payroll__pay", "risk": "READ"}}, "company admin"
            ),
            "CreateGrant": Example({"grant": {"role": "PM", "tool_pattern": "*"}}, "admin"),
            "ListGrants": Example({}),
            "DeleteGrant": Example({"id": self.grant}, "company admin"),
            "RetrieveForTask": Example({"task": "pay a salary", "role": "CTO"}, "role"),
            "RecordToolUse": Example(
                as_cto | {"task": "pay Bo", "tool_names": ["payroll__pay"]}, owned
            ),
            "ForgetToolUse": Example(room | {"turn_id": self.turn}, "room"),
            "ExecuteTool": Example(as_cto | search, "room role"),
            "ResolveExecution": Example(approve | {"id": self.execution}, f"{owned} approve"),
            "CancelExecution": Example({"id": self.execution}, owned),
            "GetExecution": Example({"id": self.execution}, owned),
            "ListExecutions": Example({}),
            "PurgeExecutions": Example(room, "admin"),
            "CreateRepository": Example(
                {"repository": {"id": "other", "url": self.origin}}, "admin"
            ),
            "GetRepository": Example({"id": "shop"}, "company admin"),
            "ListRepositories": Example({}, "admin"),
            "UpdateRepository": Example(
                {"repository": {"id": "spare", "rooms": ["hr"]}}, "company admin"
            ),
            "DeleteRepository": Example({"id": "spare"}, "company admin"),
            "GetWorkspace": Example(thread | as_cto, owned),
            "OpenWorkspace": Example(thread | as_cto, owned),
            "GetWorkspaceDiff": Example(thread, owned),
            "SubmitWorkspace": Example(thread, f"{owned} admin"),
            "RestoreWorkspace": Example(thread, f"{owned} admin"),
            "DeleteWorkspace": Example(thread, f"{owned} admin"),
            "MergeWorkspace": Example(thread, f"{owned} approve"),
            "SteerTurn": Example({"turn_id": self.paused, "text": "be brief"}, owned),
            "Chat": Example(room | {"text": "salary?"}, "room role"),
            "PreviewTurn": Example(room | {"text": "salary?"}, "room role"),
            "WatchTurn": Example({"turn_id": self.turn}, owned),
            "ResumeTurn": Example(
                {"turn_id": self.paused, "decisions": [approve | {"execution_id": self.execution}]},
                f"{owned} approve",
            ),
            "GetTurn": Example({"id": self.turn}, owned),
            "ListTurns": Example({}),
            "CancelTurn": Example({"id": self.paused}, owned),
            "RateTurn": Example({"turn_id": self.turn, "verdict": "GOOD"}, owned),
            "PurgeRoom": Example(room, "admin"),
            "ListUsage": Example({}),
            "ListOutcomes": Example({}),
            "CheckModel": Example({"probe": True}, "admin"),
            "CreateAgent": Example({"agent": {"id": "other", "role": "PM"}}, "admin"),
            "GetAgent": Example({"id": "chief"}, "company role"),
            "ListAgents": Example({}),
            "UpdateAgent": Example({"agent": {"id": "chief", "description": "d"}}, "company admin"),
            "DeleteAgent": Example({"id": "chief"}, "company admin"),
            "CreateTask": Example({"task": room | {"title": "new"}}, "room"),
            "GetTask": Example({"id": self.task}, "company room"),
            "ListTasks": Example({}),
            "UpdateTask": Example({"task": {"id": self.task, "title": "t"}}, "company room"),
            "ResolveTask": Example(
                {"id": self.spare_task, "decision": "ACCEPT"}, f"{owned} approve"
            ),
            "StartSprint": Example(
                {"sprint": room | {"goal": "g"}, "task_ids": [self.spare_task]}, f"{owned} approve"
            ),
            "GetSprint": Example({"id": self.sprint}, "company room"),
            "ListSprints": Example({}),
            "UpdateSprint": Example(
                {"sprint": {"id": self.sprint, "max_parallel": 2}}, f"{owned} approve"
            ),
            "PauseSprint": Example({"id": self.sprint}, owned),
            "ResumeSprint": Example({"id": self.sprint}, f"{owned} approve"),
            "CloseSprint": Example({"id": self.sprint}, owned),
            "CreateSchedule": Example(
                {"schedule": room | {"cron": "0 0 29 2 *", "text": "new"}}, "room role"
            ),
            "GetSchedule": Example({"id": self.schedule}, "company room"),
            "ListSchedules": Example({}),
            "UpdateSchedule": Example({"schedule": {"id": self.schedule, "text": "t"}}, owned),
            "DeleteSchedule": Example({"id": self.schedule}, owned),
            "WatchWork": Example({"after_sequence": 0, "max_seconds": 0.05}),
            "ListWorkEvents": Example({}),
            "PauseWork": Example({"principal": "owner"}, "admin"),
            "PurgeWork": Example(room, "admin"),
            "FindProposals": Example({}),
            "CreateProposal": Example({"proposal": {"change": {"lesson": new}}}, "room"),
            "GetProposal": Example({"id": self.proposal}, "company role"),
            "ListProposals": Example({}),
            "ApplyProposal": Example({"id": self.proposal}, "company role admin"),
            "RejectProposal": Example({"id": self.proposal}, "company role admin"),
            "RevertProposal": Example({"id": self.applied}, "company role admin"),
            # It has no finished tasks to run again.
            "StartTrial": Example(
                {"id": self.proposal}, "company role approve", "FAILED_PRECONDITION"
            ),
            "CancelTrial": Example({"id": self.proposal}, "company role approve"),
            "GetMetrics": Example(room, "room"),
        }


@pytest.fixture
def new_company(api, origins):
    def new_company(only_for=None):
        """Fetching the repositories takes long, so a company for one other RPC has none."""
        needs_them = not only_for or "Repositor" in only_for or "Workspace" in only_for
        return Company(api, origins, needs_them)

    return new_company
