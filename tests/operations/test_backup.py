"""The manual's backup and restore commands, run as they are written."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from hive.agent.v1 import agent_pb2 as agent
from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually
from hivecorp_testing.load import load
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.processes import environment
from hivecorp_testing.programs import program
from hivecorp_testing.stack import stack

pytestmark = pytest.mark.integration


def run(containing, folder, path="", **settings):
    [commands] = code_blocks("docs/operations.md", "sh", containing)
    variables = environment(**settings)
    variables["PATH"] = f"{path}:{variables['PATH']}".lstrip(":")
    subprocess.run(["bash", "-euc", commands], cwd=folder, env=variables, check=True)


def contents(address):
    requests = [
        memory.ListMemoriesRequest(),
        memory.ListMessagesRequest(room_id="demo"),
        tools.ListGrantsRequest(),
        tools.ListExecutionsRequest(),
        agent.ListTurnsRequest(),
    ]
    with Hive(address) as hive:
        return [list(hive.items(request)) for request in requests]


def back_up_a_busy_stack(back_up, **settings):
    script = [call("store_knowledge", content="Standup is at 11", type="DECISION"), "Stored."]
    with ScriptedModel(script) as model, stack(**settings, **model.settings) as hive:
        hive.turn("note the standup")
        busy = memory.AppendMessagesRequest(room_id="busy", messages=[{"text": "more"}])
        with load(lambda *_: hive.memory.AppendMessages(busy), threads=2, pause=0.01):
            back_up()
        return contents(hive.address)


def assert_restored(expected, **settings):
    assert all(expected)
    with ScriptedModel() as model, stack(**settings, **model.settings) as hive:
        assert contents(hive.address) == expected
        assert hive.turn("when is standup?").memory_ids == [expected[0][0].id]


def test_sqlite_backup_of_a_running_stack_restores(tmp_path):
    data = tmp_path / ".hive"
    expected = back_up_a_busy_stack(lambda: run("VACUUM INTO", tmp_path), data_dir=data)
    for path in data.glob("*.db*"):
        path.write_text("damaged")
    run("cp -R backup", tmp_path)
    shutil.rmtree(tmp_path / "backup")
    assert_restored(expected, data_dir=data)


def test_postgresql_backup_of_a_running_stack_restores(tmp_path, postgres):
    with postgres.database() as url:
        expected = back_up_a_busy_stack(
            lambda: run("pg_dump", tmp_path, postgres.bin, database_url=url),
            data_dir=tmp_path,
            database_url=url,
        )
    with postgres.database() as url:
        run("pg_restore", tmp_path, postgres.bin, database_url=url)
        assert_restored(expected, data_dir=tmp_path, database_url=url)


def assert_finishes_again(held_sprint, **settings):
    """The origins are not restored, so they have every task's work already."""
    with stack(**settings, **held_sprint.settings) as hive:
        assert held_sprint.states(hive)["asking"] == "NEEDS_PERSON"
        held_sprint.finish(hive)
        held_sprint.assert_merged_once(hive)


def test_sprint_that_ends_between_two_of_sqlites_copies_is_merged_once(tmp_path, held_sprint):
    data, slow = tmp_path / ".hive", tmp_path / "bin/sqlite3"
    slow.parent.mkdir()
    slow.write_text(
        f'#!/bin/sh -e\n{program("sqlite3")} "$@"\n'
        "[ -e copied ] || { touch waiting copied; while [ -e waiting ]; do sleep 0.1; done; }\n"
    )
    slow.chmod(0o755)
    with stack(data_dir=data, **held_sprint.settings) as hive, ThreadPoolExecutor() as pool:
        held_sprint.start(hive)
        backup = pool.submit(run, "VACUUM INTO", tmp_path, slow.parent)
        try:
            eventually((tmp_path / "copied").exists)
            held_sprint.release()
            held_sprint.finish(hive)
        finally:
            (tmp_path / "waiting").unlink(missing_ok=True)
        backup.result()
    run("cp -R backup", tmp_path)
    assert_finishes_again(held_sprint, data_dir=data)


def test_sprint_restored_from_a_dump_in_mid_flight_is_merged_once(tmp_path, postgres, held_sprint):
    data = tmp_path / "data"
    with (
        postgres.database() as url,
        stack(data_dir=data, database_url=url, **held_sprint.settings) as hive,
    ):
        held_sprint.start(hive)
        run("pg_dump", tmp_path, postgres.bin, database_url=url)
        shutil.copytree(data, tmp_path / "backup", symlinks=True)
        held_sprint.release()
        held_sprint.finish(hive)
    shutil.rmtree(data)
    (tmp_path / "backup").rename(data)
    with postgres.database() as url:
        run("pg_restore", tmp_path, postgres.bin, database_url=url)
        assert_finishes_again(held_sprint, data_dir=data, database_url=url)
