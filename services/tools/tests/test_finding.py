"""Requests as colleagues type them, on an API in which many operations share their words."""

import pytest

from hivecorp_search.settings import DEFAULT_MODEL
from hivecorp_testing.registry import tools_service
from hivecorp_tools.retrieval.glossary import english_words

REPO = "/repos/{owner}/{repo}"
ISSUE, PULL = f"{REPO}/issues/{{index}}", f"{REPO}/pulls/{{index}}"


def collection(path, item, noun, *fields):
    """The five usual operations on one kind of thing."""
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    body = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    return {
        f"GET {path}": {"summary": f"List each {noun}"},
        f"POST {path}": {"summary": f"Create one {noun}"} | body,
        f"GET {path}/{item}": {"summary": f"Get one {noun}"},
        f"PATCH {path}/{item}": {"summary": f"Edit one {noun}"} | body,
        f"DELETE {path}/{item}": {"summary": f"Delete one {noun}"},
    }


FORGE = {
    **collection("/repos", "{owner}/{repo}", "repository", "name", "private", "archived"),
    **collection(f"{REPO}/issues", "{index}", "issue", "title", "state", "assignees"),
    **collection(f"{ISSUE}/comments", "{id}", "comment of an issue", "text"),
    **collection(f"{ISSUE}/labels", "{id}", "label of an issue", "color"),
    **collection(f"{ISSUE}/assets", "{id}", "issue attachment", "name"),
    **collection(f"{ISSUE}/times", "{id}", "tracked time of an issue", "seconds"),
    **collection(f"{REPO}/pulls", "{index}", "pull request", "title", "state", "head"),
    **collection(f"{PULL}/reviews", "{id}", "review of a pull request", "text"),
    **collection(f"{REPO}/branches", "{branch}", "branch", "name"),
    **collection(f"{REPO}/milestones", "{id}", "milestone", "title", "state", "due_date"),
    **collection("/shops", "{id}", "shop", "name"),
    f"POST {REPO}/statuses/{{id}}": {"summary": "Create a commit status, with its state"},
    f"POST {PULL}/merge": {"summary": "Merge a pull request"},
    f"GET {PULL}/merge": {"summary": "Check whether a pull request was merged"},
    f"POST /v2{ISSUE}/comments": {"summary": "Create one comment of an issue", "deprecated": True},
}


# The group keeps these on one worker, so that the tools are embedded once.
SLOW = [pytest.mark.integration, pytest.mark.xdist_group("finding")]


@pytest.fixture(scope="module", params=["none", pytest.param(DEFAULT_MODEL, marks=SLOW)])
def forge(request, tmp_path_factory, openapi):
    with tools_service(data_dir=tmp_path_factory.mktemp("data"), embedder=request.param) as found:
        info = {"title": "Forge", "description": "Times are in seconds."}
        found.add_api("forge", openapi(FORGE, info=info), "https://forge.example")
        found.wait_for_vectors()
        yield found


def operations(registry, task, **fields):
    found = registry.RetrieveForTask(task=task, role="ops", **fields)
    return [result.tool.operation for result in found.results]


@pytest.mark.parametrize(
    ("task", "operation"),
    [
        ("Create an issue in acme/shop", f"POST {REPO}/issues"),
        ("Merge PR 42", f"POST {PULL}/merge"),
        ("Close issue 17", f"PATCH {ISSUE}"),
        ("assign ticket 9 to Bo", f"PATCH {ISSUE}"),
        ("archive the repository acme/old", f"PATCH {REPO}"),
        ('file an issue: "Delete branch breaks the milestone list"', f"POST {REPO}/issues"),
        ("which issues do we have?", f"GET {REPO}/issues"),
        ("read https://example.com/issues", "web_fetch"),
        ('do this: "create a milestone"', f"POST {REPO}/milestones"),
        ("add a comment to issue 3", f"POST {ISSUE}/comments"),
        ("get rid of the fix/login branch", f"DELETE {REPO}/branches/{{branch}}"),
        ("17번 이슈 닫아줘", f"PATCH {ISSUE}"),
        ("acme/shop 브랜치 목록 보여줘", f"GET {REPO}/branches"),
    ],
)
def test_everyday_request_finds_its_operation_first(forge, task, operation):
    assert operations(forge, task)[0] == operation


@pytest.mark.parametrize("task", ["close issue 7 and merge the PR 8", "이슈 7 닫고 PR 8 머지해줘"])
def test_each_of_two_requests_gets_its_operation(forge, task):
    assert {f"PATCH {ISSUE}", f"POST {PULL}/merge"} <= set(operations(forge, task))


def test_helpers_of_the_best_match_leave_room_for_other_good_ones(forge):
    task = "create one comment of an issue"
    best, good, helper = f"POST {ISSUE}/comments", f"POST /v2{ISSUE}/comments", f"GET {REPO}/issues"
    with_room = operations(forge, task, top_k=10)
    assert with_room.index(helper) < with_room.index(good)
    assert operations(forge, task, top_k=2) == [best, good]


@pytest.mark.parametrize(
    ("task", "is_poor"),
    [("bake a chocolate cake", True), ("translate my poem", True), ("close issue 17", False)],
)
def test_task_that_no_tool_does_is_a_poor_match(forge, task, is_poor):
    assert forge.RetrieveForTask(task=task, role="ops").poor_match == is_poor


def test_summary_of_a_source_has_only_what_the_role_may_use(forge):
    def sources(role):
        return forge.RetrieveForTask(task="a", role=role, describe_sources=True).sources

    [whole] = sources("ops")
    assert (whole.id, whole.tool_count) == ("forge", len(FORGE))
    assert whole.resources[:3] == ["repos", "issues", "pulls"]
    assert not sources("stranger")
    forge.grant("clerk", "forge__get_shops*")
    assert [(each.resources, each.tool_count) for each in sources("clerk")] == [(["shops"], 2)]


def test_tools_with_no_path_are_summarised_by_their_names(registry):
    names = ["create_pull_request", "merge_pull_request", "list_pull_request", "search_code"]
    registry.add("x", inline={"tools": [{"name": name} for name in names]})
    [source] = registry.RetrieveForTask(task="a", role="ops", describe_sources=True).sources
    assert (source.resources[0], source.resources[-1]) == ("pull request", "code")


@pytest.mark.parametrize(
    ("korean", "english"),
    [
        ("프로그램 캔버스 블로그", []),
        ("의사결정", ["decision"]),
        ("로그를 주문취소해줘", ["log", "order", "cancel"]),
        ("로그인", ["login"]),
    ],
)
def test_glossary_reads_no_word_inside_another(korean, english):
    assert english_words(korean) == english
