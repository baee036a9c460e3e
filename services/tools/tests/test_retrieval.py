import json

import pytest

from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.embeddings import EmbeddingServer
from hivecorp_testing.registry import state, tools_service

CANCELLING = {"shop__listOrders", "shop__getOrder", "shop__cancelOrder", "shop__processRefund"}


def tool(name, description="", needs=(), risk="READ"):
    schema = {"properties": {each: {"type": "string"} for each in needs}, "required": list(needs)}
    return {
        "name": name,
        "description": description,
        "input_schema_json": json.dumps(schema),
        "risk": risk,
    }


def results(registry, task, role="ops", **fields):
    found = registry.RetrieveForTask(task=task, role=role, **fields).results
    return {result.tool.name: result for result in found}


SLOW = [pytest.mark.integration, pytest.mark.xdist_group("retrieval")]


@pytest.fixture(scope="module", params=["words", pytest.param("model", marks=SLOW)])
def shop(request, tmp_path_factory, documents):
    """By words alone, and with the default model."""
    from hivecorp_search.settings import DEFAULT_MODEL

    embedder = DEFAULT_MODEL if request.param == "model" else "none"
    with tools_service(data_dir=tmp_path_factory.mktemp("data"), embedder=embedder) as registry:
        registry.add_api("shop", documents["shop"], "https://shop.example")
        registry.wait_for_vectors()
        # Only meaning links these words to the tool, so this shows whether the model is at work.
        found = registry.find("Añadir una dirección")
        assert ("shop__addAddress" in found) == (request.param == "model")
        yield registry


@pytest.mark.parametrize("task", ["cancel my order", "주문 취소해줘"])
def test_cancelling_brings_what_comes_before_and_after_but_not_a_new_order(shop, task):
    found = results(shop, task)
    assert len(found) == 5
    assert next(iter(found)) == "shop__cancelOrder"
    assert found.keys() >= CANCELLING
    assert "shop__createOrder" not in found
    assert found["shop__cancelOrder"].needs == ["shop__listOrders"]
    assert found["shop__processRefund"].needs == ["shop__cancelOrder"]
    assert found["shop__cancelOrder"].reason == "matches the task"
    assert found["shop__listOrders"].reason == "gives the orderId that shop__cancelOrder needs"
    assert "cancellationId that shop__cancelOrder returns" in found["shop__processRefund"].reason
    scores = [result.score for result in found.values()]
    assert scores == sorted(scores, reverse=True)


def test_task_that_asks_for_two_things_gets_both(shop):
    assert {"shop__pauseSubscription", "shop__redeemCoupon"} <= set(
        shop.find("pause my subscription and apply a coupon")
    )
    assert "shop__createOrder" in shop.find(
        "create an order, place it from the cart, then cancel it"
    )


def test_vague_task_is_read_with_the_last_exchange_and_a_clear_one_outweighs_it(shop):
    context = "Your order 7 has not shipped yet. Shall I cancel the order?"
    for task in ("yes, do it", "아까 그 건 어떻게 됐어?"):
        assert "shop__cancelOrder" in shop.find(task, context=context)
    assert shop.find("pause my subscription", context=context * 20)[0] == "shop__pauseSubscription"


def test_no_destructive_tool_is_ever_a_prerequisite(shop):
    tools = shop.tools(role="ops")
    for each in tools.values():
        for result in results(shop, each.description, top_k=30).values():
            assert not any(tools[name].risk == each.DANGEROUS for name in result.needs)
            assert not (
                result.tool.risk == each.DANGEROUS and result.reason.startswith(("gives", "shows"))
            )


@pytest.mark.parametrize(
    "task", ['C++ "blue-green (v2', "*", "a OR", "%", "\0", "cancel " * 100_000], ids=range(6)
)
def test_any_text_is_a_task(shop, task):
    assert len(shop.find(task, top_k=2)) == 2


def test_empty_task_is_refused_unless_tools_are_named(shop):
    with refused("INVALID_ARGUMENT", "task"):
        shop.find(" ")
    named = shop.RetrieveForTask(
        role="ops", tool_names=["shop__getCart", "gone", "file_read", "web_fetch"]
    )
    assert [each.name for each in named.named_tools] == ["shop__getCart", "web_fetch"]


def test_prerequisite_that_the_role_lacks_is_neither_added_nor_named(registry, documents):
    registry.add_api("shop", documents["shop"])
    registry.grant("narrow", "shop__cancelOrder")
    found = results(registry, "cancel my order", "narrow")
    assert [name for name in found if "__" in name] == ["shop__cancelOrder"]
    assert not found["shop__cancelOrder"].needs


def test_role_with_20_of_2000_tools_gets_its_best_five(stored):
    others = [tool(f"report_{n}", "Export the sales report") for n in range(1980)]
    own = [tool(f"own_{n}", "Mail a report" if n < 5 else "Water the plants") for n in range(20)]
    assert (
        stored.CreateSource(source={"id": "x", "inline": {"tools": others + own}}).tool_count
        == 2000
    )
    stored.grant("clerk", "x__own_*")
    assert set(stored.find("export the sales report", "clerk")) == {f"x__own_{n}" for n in range(5)}
    assert stored.find("report 1979", "")[0] == "x__report_1979"
    assert len(stored.tools(source_id="x")) == 2000


def test_relations_are_read_from_names_and_descriptions_where_there_are_no_paths(registry):
    tools = [
        tool("close_ticket", "Close a ticket", ["ticket_id"], "WRITE"),
        tool("search_tickets", "Look through them", ["text"]),
        tool("purge_tickets", "Wipe them all", risk="DANGEROUS"),
        tool("read_docs", "Read a manual. Call pick_library first."),
        tool("pick_library", "Choose one"),
    ]
    registry.add("x", inline={"tools": tools})
    assert results(registry, "close it")["x__close_ticket"].needs == ["x__search_tickets"]
    assert registry.find("manual")[:2] == ["x__read_docs", "x__pick_library"]


def test_task_that_names_something_gets_the_search_rather_than_a_list(registry, openapi):
    operations = {
        "GET /authors/{author_id}/books": {"operationId": "books", "summary": "Books written by"},
        "GET /authors/featured": {"operationId": "featured"},
        "GET /search/author": {"operationId": "search"},
    }
    registry.add_api("x", openapi(operations))
    assert results(registry, "books written by Homer")["x__books"].needs == ["x__search"]
    assert registry.find("books by the author Homer")[:2] == ["x__books", "x__search"]
    assert "x__featured" in registry.find("books written by the featured one", top_k=3)


@pytest.mark.parametrize(
    "marked", [{"deprecated": True}, {"description": "Finds them. deprecated: use the list."}]
)
def test_deprecated_operation_is_a_prerequisite_only_if_nothing_else_is(registry, openapi, marked):
    operations = {
        "GET /authors/{author_id}/books": {"operationId": "books", "summary": "Books written by"},
        "GET /search/authors": {"operationId": "old"} | marked,
    }
    registry.add_api("x", openapi(operations))
    assert results(registry, "books written")["x__books"].needs == ["x__old"]
    registry.add_api("y", openapi(operations | {"GET /authors": {"operationId": "list"}}))
    assert results(registry, "books written")["y__books"].needs == ["y__list"]


def test_meaning_finds_a_tool_and_another_source_embeds_only_itself(start, storage):
    with EmbeddingServer(synonyms={"automobile": "car"}) as server:
        registry = start(**storage, embedder=server.url)
        registry.add(
            "a", inline={"tools": [tool("rent", "Hire a car"), tool("cook", "Bake bread")]}
        )
        registry.wait_for_vectors()
        assert registry.find("automobile")[0] == "a__rent"

        server.texts.clear()
        registry.SyncSource(id="a")
        registry.add("b", inline={"tools": [tool("sail", "Charter a boat")]})
        assert registry.find("boat")[0] == "b__sail"
        registry.wait_for_vectors()
        assert "Charter a boat" in server.texts
        assert not any("bread" in text for text in server.texts)


def test_tool_that_has_no_vector_yet_is_found_by_its_words(start):
    with EmbeddingServer() as server:
        registry = start(embedder=server.url)
        registry.add("a", inline={"tools": [tool("float", "Anything about a boat or a raft")]})
        registry.wait_for_vectors()
        server.held_word = "Charter"  # in the tool's text, and not in the task
        server.open.clear()
        registry.add("b", inline={"tools": [tool("charter", "Charter a boat")]})
        found = registry.RetrieveForTask(task="charter a boat", role="ops")
        server.open.set()
        assert (found.results[0].tool.name, found.pending_embeddings) == ("b__charter", 1)


def test_question_prefers_a_tool_that_reads(registry, openapi):
    operations = {f"{method} /nodes": {"summary": "Nodes"} for method in ("DELETE", "GET", "POST")}
    registry.add_api("x", openapi(operations))
    assert registry.find("which nodes are there?")[0] == "x__get_nodes"


def test_indexing_that_was_cut_short_is_finished_after_a_restart(storage, monkeypatch):
    from hivecorp_tools.catalog import registry as catalog_registry

    async def nothing(*_):
        pass

    tools = [tool(f"t{n:03}", f"word{n}") for n in range(200)]
    with monkeypatch.context() as patch:
        patch.setattr(catalog_registry, "finish_indexing", nothing)
        with tools_service(**storage) as registry:
            registry.add("x", inline={"tools": tools})
            assert "x__t199" not in registry.find("word199")
    with tools_service(**storage) as registry:
        eventually(lambda: registry.find("word199")[0] == "x__t199")


def test_agent_lists_gets_cancels_and_refunds_against_a_shop(tmp_path, documents, api):
    from hivecorp_testing.model import ScriptedModel, call
    from hivecorp_testing.registry import connected
    from hivecorp_testing.stack import stack

    api.answer = lambda request: {
        "GET /orders": [{"id": "o7"}],
        "GET /orders/o7": {"id": "o7", "status": "placed"},
        "POST /orders/o7/cancel": {"id": "c1", "orderId": "o7"},
        "POST /refunds": {"id": "r1", "state": "paid"},
    }[f"{request.method} {request.target}"]
    script = [
        call("shop__listOrders"),
        call("shop__getOrder", orderId="o7"),
        call("shop__cancelOrder", orderId="o7", reason="late"),
        call("shop__processRefund", cancellationId="c1"),
        "Refunded.",
    ]
    with (
        ScriptedModel(script) as model,
        stack(data_dir=tmp_path, **model.settings) as hive,
        connected(hive.address) as registry,
    ):
        registry.add_api("shop", documents["shop"], api.url)
        registry.grant("CTO", "shop__*")
        assert hive.turn("cancel my order").reply == "Refunded."
        assert [state(each) for each in registry.ListExecutions().executions] == ["SUCCEEDED"] * 4
    assert set(model.requests[0].tool_names) >= CANCELLING
    assert (len(api.requests), api.last.body) == (4, b'{"cancellationId":"c1"}')
