"""Paging, masks, etags and request ids work the same on every call."""

import copy

from hivecorp_testing.checks import refused


def named(api, *prefixes):
    names = [name for name in api.methods if name.startswith(prefixes)]
    assert names
    return names


def test_every_list_gives_the_same_items_in_pages_of_one(api, new_company):
    company = new_company()
    for name in named(api, "List", "Export"):
        fields = company.examples[name].fields
        items = api.methods[name].output_type.fields_by_number[1].name
        whole = list(getattr(api.call(name, fields, company.admin), items))
        paged, token = [], ""
        while not paged or token:
            page = api.call(name, fields | {"page_size": 1, "page_token": token}, company.admin)
            assert len(getattr(page, items)) == 1, name
            paged += getattr(page, items)
            token = page.next_page_token
        assert paged == whole, name
        for bad in ({"page_token": "junk"}, {"page_size": -1}):
            with refused("INVALID_ARGUMENT", next(iter(bad))):
                api.call(name, fields | bad, company.admin)


def test_every_update_checks_its_mask_and_its_etag(api, new_company):
    for name in named(api, "Update"):
        company = new_company()
        [(key, resource)] = company.examples[name].fields.items()
        with refused("INVALID_ARGUMENT", "update_mask"):
            api.call(name, {key: resource, "update_mask": "etag"}, company.admin)
        with refused("ABORTED", "etag"):
            api.call(name, {key: resource | {"etag": "stale"}}, company.admin)
        etag = api.call(name, {key: resource}, company.admin).etag
        assert etag, name
        api.call(name, {key: resource | {"etag": etag}}, company.admin)


def test_every_request_id_returns_the_first_result_and_refuses_other_content(api, new_company):
    company = new_company()
    other_content = {
        "CreateMemory": ["memory", "title"],
        "BatchCreateMemories": ["memories", 0, "title"],
        "AppendMessages": ["messages", 0, "text"],
        "RecordUse": ["memory_ids", 0],
        "RecordFeedback": ["memory_ids", 0],
        "RecordToolUse": ["task"],
        "CreateSource": ["source", "id"],
        "CreateGrant": ["grant", "role"],
        "CreateAgent": ["agent", "id"],
        "CreateRepository": ["repository", "id"],
        "CreateTask": ["task", "title"],
        "CreateSchedule": ["schedule", "text"],
        "CreateProposal": ["proposal", "change", "lesson", "content"],
        "StartSprint": ["sprint", "goal"],
        "SteerTurn": ["text"],
        "ExecuteTool": ["room_id"],
        "Chat": ["text"],
    }
    for name in named(
        api,
        "Create",
        "BatchCreate",
        "Append",
        "Record",
        "ExecuteTool",
        "Chat",
        "Steer",
        "StartSprint",
    ):
        fields = copy.deepcopy(company.examples[name].fields) | {"request_id": "again"}
        first = api.call(name, fields, company.admin)
        stored = company.everything()
        assert api.call(name, fields, company.admin) == first, name

        *path, last = other_content[name]
        parent = fields
        for step in path:
            parent = parent[step]
        parent[last] = "changed"
        with refused("INVALID_ARGUMENT", "request_id"):
            api.call(name, fields, company.admin)
        assert company.everything() == stored, name
