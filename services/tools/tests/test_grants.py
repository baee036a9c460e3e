import pytest
from structlog.testing import capture_logs

from hive.tools.v1.tools_pb2 import Grant
from hivecorp_testing.checks import refused
from hivecorp_testing.registry import state, tools_service
from hivecorp_testing.tokens import SECRET, bearer

EVERYONE = {"web_search", "web_fetch", "knowledge_search", "store_knowledge"}
BOARD = {"schedule_create", "task_create", "task_list"}
PM = EVERYONE | BOARD | {"sprint_start"}


def test_first_grants_give_each_role_its_tools_and_only_commands_and_plans_ask(stored):
    assert set(stored.tools(role="nobody")) == EVERYONE
    assert set(stored.tools(role="PM")) == PM
    assert set(stored.tools(role="cto")) == PM | {"file_read", "file_search", "shell_exec"}
    developer = stored.tools(role="DEVELOPER")
    files, commands = (
        {"file_read", "file_search", "file_edit", "file_write"},
        {"shell_exec", "repository_setup"},
    )
    assert set(developer) == EVERYONE | BOARD | files | commands
    asking = {name for name, tool in developer.items() if tool.approval == Grant.ASK}
    assert asking == commands | {"schedule_create"}


def test_query_finds_a_roles_tools_by_a_part_of_their_names(stored):
    assert set(stored.tools(query="KNOWLEDGE")) == {"knowledge_search", "store_knowledge"}
    assert set(stored.tools(query="e_*arch", role="CTO")) == {"file_search", "knowledge_search"}
    assert set(stored.tools(query="e_*arch", role="PM")) == {"knowledge_search"}
    for text in ("file_rea_", "file_rea?", "[a-z]", "%", "/", "\\", "\0", "파일"):
        assert not stored.tools(query=text)
    first = stored.ListTools(query="web", page_size=1)
    second = stored.ListTools(query="web", page_size=1, page_token=first.next_page_token)
    assert [tool.name for tool in [*first.tools, *second.tools]] == ["web_fetch", "web_search"]
    assert not second.next_page_token


def test_overlapping_patterns_list_each_tool_once_and_in_order(stored):
    names = [f"{verb}{number}" for verb in ("get", "put") for number in range(600)]
    stored.CreateSource(source={"id": "api", "inline": {"tools": [{"name": n} for n in names]}})
    for pattern in ("api__get1*", "api__get*", "api__put7", "api__p*99", "zoo*"):
        stored.CreateGrant(grant={"role": "Reader", "tool_pattern": pattern})
    granted = [f"api__{n}" for n in names if "get" in n or n == "put7" or n.endswith("99")]
    for page_size in (7, 1000):
        listed, page_token = [], None
        while page_token != "":
            page = stored.ListTools(role="Reader", page_size=page_size, page_token=page_token)
            listed += [tool.name for tool in page.tools]
            page_token = page.next_page_token
        assert listed == sorted([*granted, *EVERYONE])


def test_first_grants_are_listed_role_by_role(stored):
    assert [(grant.role, grant.tool_pattern) for grant in stored.ListGrants().grants] == [
        ("*", "web_search"),
        ("*", "web_fetch"),
        ("*", "knowledge_search"),
        ("*", "store_knowledge"),
        ("CTO", "file_read"),
        ("CTO", "shell_exec"),
        ("CTO", "file_search"),
        ("CTO", "sprint_start"),
        ("CTO", "schedule_create"),
        ("CTO", "task_create"),
        ("CTO", "task_list"),
        ("Developer", "file_read"),
        ("Developer", "file_write"),
        ("Developer", "shell_exec"),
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


def test_deleted_first_grants_stay_deleted_after_a_restart(storage):
    with tools_service(**storage) as registry:
        for grant in registry.ListGrants().grants:
            registry.DeleteGrant(id=grant.id)
    with tools_service(**storage) as registry:
        assert not registry.ListGrants().grants
        assert not registry.tools(role="CTO")
        assert len(registry.tools()) == 14


@pytest.mark.parametrize("role", ["PM", "intern"])
def test_role_without_the_shell_is_denied_and_logged_and_never_offered_it(stored, role):
    with capture_logs() as logs:
        for _ in range(2):
            with refused("PERMISSION_DENIED", f"hive grants add {role} shell_exec"):
                stored.run("shell_exec", {"command": "ls"}, role, request_id="once")
    assert [log["role"] for log in logs if log["event"] == "tool denied"] == [role]
    assert [state(each) for each in stored.ListExecutions(role=role).executions] == ["DENIED"]
    found = stored.RetrieveForTask(
        task="run a shell command", role=role, top_k=50, tool_names=["shell_exec", "web_fetch"]
    )
    assert "shell_exec" not in [result.tool.name for result in found.results]
    assert [tool.name for tool in found.named_tools] == ["web_fetch"]


def test_pattern_covers_later_tools_up_to_its_risk_and_asking_wins(stored, documents, api):
    stored.CreateGrant(grant={"role": "Support", "tool_pattern": "shop__*", "max_risk": "WRITE"})
    stored.add_api("shop", documents["shop"], api.url)
    tools = stored.tools(role="support", source_id="shop")
    assert tools["shop__getOrder"].approval == Grant.ALLOW
    assert tools["shop__cancelOrder"].approval == Grant.ASK
    assert "shop__deleteProduct" not in tools

    stored.grant("support", "*Order", "ALLOW")
    asking = stored.grant("*", "shop__get*", "ASK")
    assert (
        state(stored.run("shop__cancelOrder", {"orderId": "1", "reason": "x"}, "support"))
        == "AWAITING_APPROVAL"
    )
    assert state(stored.run("shop__getOrder", {"orderId": "1"}, "support")) == "AWAITING_APPROVAL"
    stored.DeleteGrant(id=asking.id)
    assert state(stored.run("shop__getOrder", {"orderId": "1"}, "support")) == "SUCCEEDED"


def test_imported_tool_is_allowed_to_no_one_until_it_is_granted(registry, documents, api):
    source = {"id": "shop", "openapi": {"document": documents["shop"], "base_url": api.url}}
    registry.CreateSource(source=source)
    for role in ("CTO", ""):
        with refused("PERMISSION_DENIED"):
            registry.run("shop__listOrders", role=role)
    assert not api.requests
    assert "shop__listOrders" in registry.find("list orders", role="")
    assert "shop__listOrders" not in registry.find("list orders", role="", runnable_only=True)


def test_equal_grant_is_made_once_and_a_bad_one_is_refused(stored):
    before = len(stored.ListGrants().grants)
    assert stored.grant("qa", "file_*").id == stored.grant("QA", "file_*").id
    for grant in ({"role": "qa"}, {"tool_pattern": "a"}, {"role": "qa", "tool_pattern": "shop.*"}):
        with refused("INVALID_ARGUMENT", "grant."):
            stored.CreateGrant(grant=grant)
    with refused("NOT_FOUND"):
        stored.DeleteGrant(id="grant_0")
    assert len(stored.ListGrants().grants) == before + 1


def test_empty_role_means_the_callers_own(start):
    registry = start(auth_secret=SECRET)
    pm, cto = (registry.calling_as(bearer(roles=[role])) for role in ("pm", "cto"))
    assert set(pm.tools()) == PM
    assert {grant.role for grant in pm.ListGrants().grants} == {"*", "PM"}
    assert state(cto.run("file_read", {"path": "."}, role="")) == "SUCCEEDED"
    for attempt in (
        lambda: pm.run("file_read", {"path": "."}, role=""),
        lambda: pm.run("file_read", {"path": "."}, role="cto"),
        lambda: pm.GetTool(name="file_read"),
        lambda: pm.find("read", role="cto"),
        lambda: pm.grant("pm", "*"),
    ):
        with refused("PERMISSION_DENIED"):
            attempt()
