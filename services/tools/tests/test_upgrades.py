"""What a company keeps and what it gains when the service moves to a new release."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_runtime.db.database import open_database
from hivecorp_testing.checks import refused
from hivecorp_testing.programs import ROOT
from hivecorp_testing.registry import connected, state, tools_service
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.builtin.source import BUILTINS
from hivecorp_tools.sources.builtin.tool import BuiltinTool
from hivecorp_tools.store import MIGRATIONS


async def tell_the_time(deps, call):
    return "noon"


CLOCK = BuiltinTool(
    name="clock",
    description="Tell the time.",
    risk="READ",
    arguments={},
    required=[],
    first_grants={"PM": Grant.ALLOW, "CTO": Grant.ASK},
    run=tell_the_time,
)


@pytest.fixture
def restore_release(storage, tmp_path):
    """Fills the empty store with what 0.1.0 wrote, after running some SQL on that."""

    def restore(*statements):
        first_migration = tmp_path / "migrations"
        first_migration.mkdir()
        shutil.copy(MIGRATIONS / "0001_first_tables.py", first_migration)
        tables = sa.MetaData()
        with sa.create_engine("sqlite://").connect() as conn:
            dump = (ROOT / "tests/releases/0.1.0/tools.sql").read_text()
            conn.connection.executescript(";".join([dump, *statements]))
            tables.reflect(conn, only=lambda name, _: name != "alembic_version")
            rows = {
                table: conn.execute(table.select()).mappings().all()
                for table in tables.sorted_tables
            }

        def copy(conn):
            for table, its_rows in rows.items():
                conn.execute(table.insert(), its_rows)

        async def open_and_copy():
            async with open_database(ToolsSettings(**storage), "tools", first_migration) as store:
                await store.write(copy)

        asyncio.run(open_and_copy())

    return restore


def grants_of(registry):
    return [(grant.role, grant.tool_pattern) for grant in registry.ListGrants().grants]


def test_first_grant_that_was_deleted_before_the_upgrade_stays_deleted(storage, restore_release):
    restore_release("DELETE FROM grants WHERE role != 'Support'")
    with tools_service(**storage) as registry:
        assert grants_of(registry) == [
            ("Support", "shop__*"),
            ("CTO", "file_search"),
            ("CTO", "sprint_start"),
            ("CTO", "schedule_create"),
            ("CTO", "task_create"),
            ("CTO", "task_list"),
            ("Developer", "file_edit"),
            ("Developer", "file_search"),
            ("Developer", "repository_setup"),
            ("Developer", "schedule_create"),
            ("Developer", "task_create"),
            ("Developer", "task_list"),
            ("PM", "sprint_start"),
            ("PM", "schedule_create"),
            ("PM", "task_create"),
            ("PM", "task_list"),
        ]


def test_new_builtin_brings_its_grants_once_though_two_replicas_start(storage, monkeypatch):
    with tools_service(**storage) as registry:
        before = grants_of(registry)
    monkeypatch.setitem(BUILTINS, "clock", CLOCK)
    with (
        tools_service(**storage) as one,
        tools_service(**storage) as two,
        ThreadPoolExecutor(2) as threads,
    ):
        for grants in threads.map(grants_of, [one, two]):
            assert grants == [*before, ("CTO", "clock"), ("PM", "clock")]
        assert one.run("clock", role="PM").output == "noon"
        assert state(two.run("clock", role="CTO")) == "AWAITING_APPROVAL"


def test_deleted_grant_of_a_new_builtin_stays_deleted(storage, monkeypatch):
    with tools_service(**storage) as registry:
        before = grants_of(registry)
    with monkeypatch.context() as new_release:
        new_release.setitem(BUILTINS, "clock", CLOCK)
        with tools_service(**storage) as registry:
            registry.DeleteGrant(id=registry.ListGrants().grants[-1].id)
    # During a rolling upgrade, an older replica may take the new tool away for a while.
    with tools_service(**storage) as registry:
        assert "clock" not in registry.tools()
    monkeypatch.setitem(BUILTINS, "clock", CLOCK)
    for _ in range(2):
        with tools_service(**storage) as registry:
            assert "clock" in registry.tools()
            assert grants_of(registry) == [*before, ("CTO", "clock")]


def test_call_that_waited_in_the_release_runs_though_its_builtin_was_reworded(
    storage, restore_release
):
    restore_release(
        "UPDATE executions SET state = 1, arguments_json = '{}' "
        "WHERE tool_name = 'knowledge_search'"
    )
    with tools_service(**storage) as registry:
        reworded = registry.GetSource(id="builtin").last_sync.changed
        assert reworded == [
            "file_read",
            "file_write",
            "knowledge_search",
            "shell_exec",
            "store_knowledge",
        ]
        dump = (ROOT / "tests/releases/0.1.0/tools.sql").read_text()
        for name in reworded:
            assert any(digest in dump for digest in BUILTINS[name].earlier_digests), name
        (waiting,) = registry.ListExecutions(tool_name="knowledge_search").executions
        assert "Give a `query`" in registry.approve(waiting).output


def test_members_rule_that_waited_in_the_release_is_stored_once_approved(storage, restore_release):
    member = {"sub": "dev", "company": "default", "roles": ["cto"], "rooms": ["!ops-*"]}
    restore_release(f"UPDATE executions SET claims_json = '{json.dumps(member)}'")
    with stack(**storage, auth_secret=SECRET) as hive, connected(hive.address) as registry:
        lead = registry.calling_as(bearer(company="default", approve=True))
        (waiting,) = lead.ListExecutions(state="AWAITING_APPROVAL").executions
        assert " as RULE " in lead.approve(waiting).output


def test_repeat_of_a_call_that_the_release_refused_is_refused_again(storage, restore_release):
    # The release stored a call that no grant covered as DENIED, with no tool version.
    restore_release(
        "UPDATE executions SET state = 5, tool_version = '', output = 'not granted' "
        "WHERE tool_name = 'knowledge_search'"
    )
    with tools_service(**storage, request_id_days=36500) as registry:
        waiting, denied = registry.ListExecutions().executions

        def repeat(execution):
            fields = ["arguments_json", "role", "room_id", "turn_id", "author"]
            return registry.ExecuteTool(
                name=execution.tool_name,
                request_id=f"{execution.turn_id}/1/0",
                **{field: getattr(execution, field) for field in fields},
            )

        assert repeat(waiting) == waiting
        with refused("PERMISSION_DENIED", "not granted"):
            repeat(denied)
