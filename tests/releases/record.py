"""Usage: record.py VERSION

Records a release's API, a sample of all that it stores, and what it answers about that sample.
Every later release is tested against these files.
"""

import json
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import grpc
from google.protobuf.json_format import MessageToDict

from hivecorp_matrix.events import Event, Mark
from hivecorp_matrix.store import Store, WorkCursor
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import GitServer, Origin
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.programs import ROOT
from hivecorp_testing.rpcs import Reflected
from hivecorp_testing.stack import stack

ROOM = {"room_id": "!ops-7:example.org"}
PING = {"get": {"operationId": "ping", "summary": "Check that the shop is up"}}
DOCUMENT = {"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": {"/ping": PING}}
SCRIPT = [
    call("knowledge_search", query="standup"),
    "At 11.",
    call("store_knowledge", content="Reviews need two approvals", type="RULE"),
    call("ask_person", question="Which month?"),
    "I have asked.",
]
THREAD = ROOM | {"repository_id": "shop", "thread_id": "vat"}


def fill_chat(api):
    """Stores memories, tools and turns, one of them paused. Returns the calls that read them."""

    def remember(**memory):
        return api.call("CreateMemory", {"memory": memory}).id

    rule = remember(
        type="RULE", title="배포", content="금요일에는 배포를 하지 않는다", tags=["ops"]
    )
    old = remember(type="DECISION", content="Standup is at 9")
    new = remember(type="DECISION", content="Standup is at 11", supersedes=old)
    remember(type="LESSON", content="Any text: \x00\x01 😀", roles=["CTO"], **ROOM)
    api.call("LinkMemories", {"link": {"source_id": new, "target_id": rule}})
    aside = {"author": "ops-lead", "text": "Round half up?", "thread_id": "vat"}
    api.call("AppendMessages", ROOM | {"messages": [aside]})
    api.call("UpdateCompanySettings", {"settings": {"time_zone": "Asia/Seoul"}})
    openapi = {"document": json.dumps(DOCUMENT), "base_url": "https://shop.example"}
    api.call("CreateSource", {"source": {"id": "shop", "openapi": openapi}})
    api.call("UpdateTool", {"tool": {"name": "shop__ping", "risk": "WRITE"}})
    api.call("CreateGrant", {"grant": {"role": "Support", "tool_pattern": "shop__*"}})
    api.call("CreateAgent", {"agent": {"id": "support", "role": "Support"}})
    question = ROOM | {"text": "When is standup?", "request_id": "first"}
    turn = api.call("Chat", question).turn_id
    api.call("RateTurn", {"turn_id": turn, "verdict": "GOOD"})
    api.call("Chat", ROOM | {"text": "Make that a rule"})
    lists = ["ExportRecords", "ListGrants", "ListExecutions", "ListAgents", "ListTurns"]
    return [
        *((name, {}) for name in lists),
        ("GetSource", {"id": "shop"}),
        ("ListTools", {"source_id": "shop"}),
        ("WatchTurn", {"turn_id": turn}),
        ("Chat", question),
    ]


def fill_work(api, origin_url):
    """Stores a board with a question left open, proposals, and a thread's unmerged work."""
    api.call("CreateRepository", {"repository": {"id": "shop", "url": origin_url}})
    change = json.dumps({"path": "vat.py", "content": "RATE = 11  # 부가세\n"})
    write = {"name": "file_write", "arguments_json": change, "role": "Developer"}
    api.call("ExecuteTool", THREAD | write)

    started = ROOM | {"title": "Export the invoices", "state": "TODO"}
    task = api.call("CreateTask", {"task": started}).id
    eventually(lambda: api.call("GetTask", {"id": task}).cause)
    waiting = api.call(
        "CreateTask", {"task": ROOM | {"title": "Announce it", "blocked_by": [task]}}
    )
    plan = {"sprint": ROOM | {"goal": "Ship it"}, "task_ids": [waiting.id]}
    api.call("CloseSprint", {"id": api.call("StartSprint", plan).id})
    schedule = ROOM | {"cron": "0 9 * * MON", "text": "Write the standup", "paused": True}
    api.call("CreateSchedule", {"schedule": schedule})

    def propose(**change):
        return api.call("CreateProposal", {"proposal": {"change": change}}).id

    api.call("ApplyProposal", {"id": propose(lesson={"content": "Give prices in won"})})
    propose(instruction={"agent_id": "support", "text": "Never promise a date."})

    report = api.call("ListWorkEvents", ROOM | {"news_only": True}).events[0].text
    eventually(lambda: report in [each.text for each in api.call("ListMessages", ROOM).messages])
    lists = ["ListRepositories", "ListTasks", "ListSprints", "ListSchedules", "ListWorkEvents"]
    return [*((name, {}) for name in (*lists, "ListProposals")), ("GetWorkspaceDiff", THREAD)]


def fill_matrix(data):
    """Stores a row in each of the bot's tables, with every field of an event set."""
    values = {each.name: {bool: True, int: 7}.get(each.type, each.name) for each in fields(Event)}
    with closing(Store(data)) as store:
        store.add_sync("@hive:example.org", "s7", [])
        store.set_company("room_id", "acme")
        store.add_work("acme", WorkCursor(9, 7), Event(**values | {"kind": "work"}))
        store.add_sent("$prompt", Mark("key", "id", "execution_id"))


def record(folder):
    folder.mkdir()
    image = folder / "api.binpb"
    subprocess.run(
        [BIN / "buf", "build", "--exclude-source-info", "-o", image], cwd=ROOT, check=True
    )
    # Nothing in the sample may expire, fade or fall due while it waits for later releases.
    lasting = {"approval_seconds": 10**9, "fade_days": 0, "growth_search_hours": 0}
    # An idle clone becomes a bundle, which unlike the clone names no folder of this machine.
    clones = {"shell": "unsandboxed", "clone_idle_seconds": 1}
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as origins:
        with (
            GitServer(Origin(origins, {"vat.py": "RATE = 10\n"})) as origin,
            ScriptedModel(SCRIPT) as model,
            stack(data_dir=data, **lasting, **clones, **model.settings) as hive,
            grpc.insecure_channel(hive.address) as channel,
        ):
            api = Reflected(channel)
            calls = fill_chat(api) + fill_work(api, origin.url)
            answers = [
                {"rpc": name, "request": given, "response": MessageToDict(api.call(name, given))}
                for name, given in calls
            ]
            export = [BIN / "hive", "export", folder / "export.jsonl"]
            subprocess.run(export, env=environment(address=hive.address), check=True)
            eventually(lambda: not any(Path(data).rglob("vat.py")))
        fill_matrix(Path(data))
        (folder / "answers.json").write_text(
            json.dumps(answers, indent=1, ensure_ascii=False) + "\n"
        )
        for path in Path(data).glob("*.db"):
            with closing(sqlite3.connect(path)) as database:
                dump = "\n".join(database.iterdump())
            (folder / f"{path.stem}.sql").write_text(dump + "\n")
        with tarfile.open(folder / "workspaces.tar.gz", "w:gz") as archive:
            archive.add(Path(data) / "workspaces", "workspaces")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    record(Path(__file__).parent / sys.argv[1])
