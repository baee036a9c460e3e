import json

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hive.tools.v1.tools_pb2 import Tool
from hivecorp_runtime.db.migrations import migrate
from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.store import MIGRATIONS
from hivecorp_tools.store.tables import metadata


def test_migrations_make_the_tables():
    with sa.create_engine("sqlite://").begin() as conn:
        migrate(conn, "hive_tools", MIGRATIONS)
        assert compare_metadata(MigrationContext.configure(conn), metadata) == []


def test_sync_reports_what_changed_and_keeps_overrides(stored, openapi, api):
    def operation(name, summary=""):
        return {"operationId": name, "summary": summary or name}

    first = {"GET /a": operation("a"), "GET /b": operation("b"), "POST /c": operation("c")}
    assert stored.add_api("x", openapi(first), api.url).last_sync.added == ["x__a", "x__b", "x__c"]
    stored.UpdateTool(tool={"name": "x__c", "description": "Feeds the zebra", "risk": "READ"})
    assert not stored.SyncSource(id="x").last_sync.ListFields()

    second = {"GET /a": operation("a"), "POST /c": operation("c", "New"), "GET /d": operation("d")}
    updated = stored.UpdateSource(
        source={"id": "x", "openapi": {"document": json.dumps(openapi(second))}}
    )
    report = updated.last_sync
    assert (report.added, report.changed, report.removed) == (["x__d"], ["x__c"], ["x__b"])
    assert updated.openapi.base_url == api.url
    tool = stored.GetTool(name="x__c")
    assert (tool.description, tool.risk) == ("Feeds the zebra", Tool.READ)
    assert stored.find("zebra")[0] == "x__c"
    assert "x__b" not in stored.find("b", top_k=20)

    restored = stored.UpdateTool(
        tool={"name": "x__c"}, update_mask={"paths": ["description", "risk"]}
    )
    assert (restored.description, restored.risk) == ("New", Tool.WRITE)
    with refused("ABORTED"):
        stored.UpdateTool(tool={"name": "x__c", "disabled": True, "etag": tool.etag})


def test_newcomer_never_takes_over_a_name(registry, openapi, api):
    old = {"GET /z": {"operationId": "a.b"}}
    registry.add_api("x", openapi(old), api.url)
    document = json.dumps(openapi({"DELETE /a": {"operationId": "a_b"}} | old))
    registry.UpdateSource(source={"id": "x", "openapi": {"document": document}})
    tools = registry.tools(source_id="x")
    assert (len(tools), tools["x__a_b"].operation) == (2, "GET /z")


def test_source_that_was_read_can_be_sent_back_whole_but_not_stale(stored, documents, api):
    created = stored.add_api("shop", documents["shop"], api.url)
    assert stored.GetSource(id="shop") == created
    assert not created.openapi.document
    assert stored.UpdateSource(source=created).tool_count == 24
    with refused("ABORTED"):
        stored.UpdateSource(source=created)
    with refused("INVALID_ARGUMENT", "kind"):
        stored.UpdateSource(source={"id": "shop", "mcp": {"url": api.url}})
    with refused("INVALID_ARGUMENT", "line 1"):
        stored.UpdateSource(source={"id": "shop", "openapi": {"document": '{"a" 1 [}'}})
    assert len(stored.tools(source_id="shop")) == 24


def test_deleted_source_takes_its_tools_along_but_the_builtins_stay(stored, documents, api):
    stored.add_api("shop", documents["shop"], api.url)
    assert [source.id for source in stored.ListSources().sources] == ["builtin", "shop"]
    assert stored.find("cancel my order")[0] == "shop__cancelOrder"
    stored.DeleteSource(id="shop")
    assert not any("__" in name for name in [*stored.find("cancel my order"), *stored.tools()])
    with refused("NOT_FOUND"):
        stored.run("shop__listOrders")
    with refused("FAILED_PRECONDITION"):
        stored.DeleteSource(id="builtin")
    stored.add_api("shop", documents["shop"], api.url)
    assert stored.find("cancel my order")[0] == "shop__cancelOrder"


def test_create_is_made_once(stored):
    source = {"id": "x", "inline": {"tools": [{"name": "a"}]}}
    assert stored.CreateSource(source=source, request_id="r") == stored.CreateSource(
        source=source, request_id="r"
    )
    for taken in ("x", "builtin"):
        with refused("ALREADY_EXISTS"):
            stored.CreateSource(source=source | {"id": taken})


def test_bad_source_is_refused_with_its_cause_and_stores_nothing(registry, documents):
    inline, shop = {"tools": [{"name": "a"}]}, {"document": documents["shop"]}
    served = shop | {"base_url": "https://shop.example"}
    for source, saying in [
        *(
            ({"id": bad, "inline": inline}, "source.id")
            for bad in ("", "a__b", "a_", "a b", "x" * 33)
        ),
        ({}, "one of openapi"),
        ({"inline": {}}, "at least one tool"),
        ({"openapi": {}}, "document is empty"),
        ({"openapi": {"document": "https://shop.example/openapi.json"}}, "not its address"),
        ({"openapi": shop | {"base_url": "shop.example"}}, "http://"),
        ({"openapi": shop | {"base_url": "https://me:pw@shop.example"}}, "password"),
        ({"openapi": shop, "credential": {"secret": "a"}}, "needs a URL"),
        ({"openapi": served, "credential": {"secret": "../a"}}, "credential.secret"),
        (
            {"openapi": served, "credential": {"secret": "a", "kind": "API_KEY"}},
            "`header` or `query`",
        ),
        ({"mcp": {}}, "`url`"),
        ({"inline": inline, "fixed_arguments": {"a": "b"}}, "only for an OpenAPI source"),
        ({"mcp": {"server": "bash"}}, "HIVE_MCP_SERVERS"),
    ]:
        with refused("INVALID_ARGUMENT", saying):
            registry.CreateSource(source={"id": "x"} | source)
    assert [source.id for source in registry.ListSources().sources] == ["builtin"]


def test_source_with_no_tools_is_stored_unless_the_request_requires_some(registry, openapi, api):
    broken = openapi({"GET /a": {"parameters": [{"$ref": "common.yaml#/page"}]}})
    with refused("INVALID_ARGUMENT", "skipped GET /a: its $ref common.yaml#/page"):
        registry.add_api("x", broken, api.url, require_tools=True)
    assert registry.add_api("x", broken, api.url).tool_count == 0

    files = {"common.yaml": "page: {name: page, in: query}"}
    whole = {"id": "x", "openapi": {"document": json.dumps(broken), "files": files}}
    assert registry.UpdateSource(source=whole).tool_count == 1
    assert registry.UpdateSource(source=registry.GetSource(id="x")).tool_count == 1
    alone = {"id": "x", "openapi": {"document": json.dumps(broken)}, "require_tools": True}
    with refused("INVALID_ARGUMENT", "no tool"):
        registry.UpdateSource(source=alone, update_mask={"paths": ["openapi.document"]})
    assert registry.SyncSource(id="x").tool_count == 1


def test_inline_tools_are_found_but_never_offered_to_an_agent_or_run(registry):
    schema = {"type": "object", "properties": {"$n": {"type": "integer"}}, "required": ["$n"]}
    tools = [
        {"name": "math.factorial", "input_schema_json": json.dumps(schema)},
        {"name": "math.factorial"},
        {"name": "broken", "input_schema_json": '{"type": "string"}'},
        {"description": "has no name"},
    ]
    assert len(registry.add("lib", inline={"tools": tools}).warnings) == 3
    tool = registry.GetTool(name="lib__math_factorial")
    assert (tool.operation, tool.risk) == ("math.factorial", Tool.DANGEROUS)
    assert json.loads(tool.input_schema_json) == schema
    assert registry.find("factorial")[0] == tool.name
    assert tool.name not in registry.find("factorial", runnable_only=True)
    with refused("FAILED_PRECONDITION", "inline"):
        registry.run(tool.name, {"$n": 3})


@pytest.mark.parametrize(
    ("settings", "saying"),
    [
        ({"max_source_tools": 23}, "HIVE_MAX_SOURCE_TOOLS"),
        ({"max_document_bytes": 50_000}, "HIVE_MAX_DOCUMENT_BYTES"),
        ({"import_seconds": 0.001}, "HIVE_IMPORT_SECONDS"),
    ],
)
def test_source_past_a_limit_is_refused(start, documents, settings, saying):
    with refused("INVALID_ARGUMENT", saying):
        start(**settings).add_api("shop", documents["shop"] + " " * 100_000)


def test_companies_with_the_same_ids_see_only_their_own(storage, start):
    registry = start(**storage, auth_secret=SECRET)
    admins = {
        name: registry.calling_as(bearer(company=name, admin=True)) for name in ("acme", "rival")
    }
    for name, admin in admins.items():
        source = {"id": "x", "inline": {"tools": [{"name": "plan", "description": name}]}}
        admin.CreateSource(source=source, request_id="r")
    grant = admins["acme"].grant("ops", "x__*")
    for name, admin in admins.items():
        assert admin.RetrieveForTask(task="plan").results[0].tool.description == name
    assert "x__plan" not in admins["rival"].find("plan")
    with refused("NOT_FOUND"):
        admins["rival"].DeleteGrant(id=grant.id)
    admins["rival"].DeleteSource(id="x")
    assert admins["acme"].find("plan")[0] == "x__plan"
