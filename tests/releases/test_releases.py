"""What each release stored opens, whole, in this one."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict

from hivecorp_matrix.store import Store
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.rpcs import Reflected
from hivecorp_testing.stack import stack
from hivecorp_tools.sources.builtin.source import BUILTINS


def releases_with(file_name):
    folders = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{file_name}"))
    return pytest.mark.parametrize("release", folders, ids=lambda folder: folder.name)


def restore(dump, folder):
    with closing(sqlite3.connect(folder / f"{dump.stem}.db")) as database:
        database.executescript(dump.read_text())


def as_far_as(actual, known):
    """`actual`, without the fields that were added after `known` was recorded."""
    if isinstance(actual, dict) and isinstance(known, dict):
        return {key: as_far_as(actual.get(key), value) for key, value in known.items()}
    if isinstance(actual, list) and isinstance(known, list) and len(actual) == len(known):
        return [as_far_as(*pair) for pair in zip(actual, known, strict=True)]
    return actual


def without_later_builtins(answer, release):
    """A builtin that the release didn't have brings its first grants."""
    dump = (release / "tools.sql").read_text()
    later = {name for name in BUILTINS if f"'{name}'" not in dump}
    return {"grants": [each for each in answer["grants"] if each["toolPattern"] not in later]}


def script(request):
    if "task_review" in request.tool_names and request.step == 1:
        return call("task_review", approve=True, comment="Good.")
    return "It is a rule now."


def go_on_with_work(api):
    [asking] = api.call("ListTasks", {"state": "NEEDS_PERSON"}).tasks
    api.call("ResolveTask", {"id": asking.id, "decision": "RETRY", "comment": "March"})
    eventually(lambda: api.call("ListTasks", {"state": "DONE"}).tasks)

    instruction, lesson = api.call("ListProposals", {}).proposals
    api.call("ApplyProposal", {"id": instruction.id})
    assert api.call("GetAgent", {"id": "support"}).instructions == "Never promise a date."
    api.call("RevertProposal", {"id": lesson.id})
    assert api.call("GetMemory", {"id": lesson.change.lesson.memory_id}).archived


@releases_with("answers.json")
def test_released_databases_give_the_same_answers_and_go_on_working(release, tmp_path):
    for dump in release.glob("*.sql"):
        restore(dump, tmp_path)
    for archive in release.glob("*.tar.gz"):
        shutil.unpack_archive(archive, tmp_path, filter="data")
    lasting = {"request_id_days": 36500, "fade_days": 0, "shell": "unsandboxed"}
    with (
        ScriptedModel(script) as model,
        stack(data_dir=tmp_path, **lasting, **model.settings) as hive,
        grpc.insecure_channel(hive.address) as channel,
    ):
        api = Reflected(channel)
        for known in json.loads((release / "answers.json").read_text()):
            answer = MessageToDict(api.call(known["rpc"], known["request"]))
            if known["rpc"] == "ListGrants":
                answer = without_later_builtins(answer, release)
            assert as_far_as(answer, known["response"]) == known["response"], known["rpc"]

        [paused] = api.call("ListTurns", {"state": "AWAITING_APPROVAL"}).turns
        yes = {"execution_id": paused.pending_approvals[0].execution_id, "decision": "APPROVE"}
        last = api.call("ResumeTurn", {"turn_id": paused.id, "decisions": [yes]})
        assert last.finished.turn.reply == "It is a rule now."
        found = api.call("SearchMemories", {"query": "금요일 배포"}).results
        assert found[0].memory.title == "배포"
        found = api.call("RetrieveForTask", {"task": "is the shop up", "role": "Support"}).results
        assert found[0].tool.name == "shop__ping"
        if (release / "work.sql").exists():
            go_on_with_work(api)


@releases_with("export.jsonl")
def test_released_export_is_imported_whole(release, tmp_path):
    then, now = release / "export.jsonl", tmp_path / "export.jsonl"
    with stack(data_dir=tmp_path / "data", fade_days=0) as hive:
        for command in (["import", then], ["export", now]):
            subprocess.run(
                [BIN / "hive", *command], env=environment(address=hive.address), check=True
            )
    known, actual = ([*map(json.loads, path.read_text().splitlines())] for path in (then, now))
    assert as_far_as(actual[1:], known[1:]) == known[1:]  # the first line has the format's version


@releases_with("matrix.sql")
def test_released_file_of_the_matrix_bot_opens_whole(release, tmp_path):
    restore(release / "matrix.sql", tmp_path)
    with closing(sqlite3.connect(tmp_path / "matrix.db")) as database:
        known = json.loads(database.execute("SELECT json FROM events").fetchone()[0])
    with closing(Store(tmp_path)) as store:
        [thread] = store.busy_threads()
        [event] = store.events(thread, "new")
        assert as_far_as(asdict(event), known) == known
        assert store.question_for(event.room_id, "$prompt") == event
        assert store.sync_token("@hive:example.org") == "s7"
        assert store.work_cursor(store.company(event.room_id)) == (9, 7)
