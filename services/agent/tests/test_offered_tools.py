from hive.tools.v1.tools_pb2 import RetrieveForTaskResponse
from hivecorp_agent.prompt import tools

KEPT = ["knowledge_search", "new", "newer", "old"]


def choose(scores, limit):
    def tool(name):
        return {"name": name, "input_schema_json": '{"type": "object"}'}

    retrieved = RetrieveForTaskResponse(
        results=[{"tool": tool(name), "score": score} for name, score in scores.items()],
        named_tools=map(tool, KEPT),
    )
    offered = tools.choose(tools.own_tools({}), retrieved, limit)
    return {each["name"] for each in offered}, tools.not_offered(offered, retrieved)


def test_every_result_is_offered_while_there_is_room():
    assert choose({"a": 0.2, "b": 0.2}, limit=7) == ({"find_tools", *KEPT, "a", "b"}, [])


def test_full_list_stays_as_it_is_for_weak_results_and_names_them():
    assert choose({"a": 0.3, "old": 0.2, "b": 0.1}, limit=5) == ({"find_tools", *KEPT}, ["a", "b"])


def test_clear_result_takes_the_place_of_the_longest_unneeded_tool():
    offered, named = choose({"a": 0.9, "newer": 0.01}, limit=5)
    assert offered == {"find_tools", "knowledge_search", "a", "newer", "new"}
    assert named == []
