"""Every RPC that reflection lists is walked, so a new one fails here until it has an example."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hivecorp_testing.tokens import bearer

REFUSALS = ("PERMISSION_DENIED", "NOT_FOUND")
# An agent is for all who have its role, and a board or a proposed lesson for all in its room.
READABLE_WITHOUT = {
    "room": ("GetAgent", "ListAgents"),
    "role": (
        "ListTasks",
        "ListSprints",
        "ListSchedules",
        "ListWorkEvents",
        "WatchWork",
        "ListProposals",
    ),
}


def test_every_rpc_needs_a_valid_token(api):
    for name in api.methods:
        for metadata in (None, bearer(exp=1, admin=True)):
            assert api.outcome(name, {}, metadata)[0] == "UNAUTHENTICATED", name


@pytest.mark.timeout(1800)  # it fills a company for each RPC that changes one
def test_every_example_works_for_the_companys_admin(api, new_company):
    unchanged = new_company()
    assert set(unchanged.examples) == set(api.methods)
    for name in api.methods:
        company = unchanged if name.startswith(("Get", "List", "Search")) else new_company(name)
        if "Workspace" in name:
            company.start_work()
        code, said = api.outcome(name, company.examples[name].fields, company.admin)
        assert code == company.examples[name].status, f"{name}: {said}"


def test_no_rpc_shows_or_changes_anything_for_a_caller_who_lacks_something(api, new_company):
    company = new_company()
    company.start_work()
    before = company.everything()
    assert company.secret in str(before)
    callers = {
        "company": company.token(sub="owner", company=f"not-{company.name}", admin=True),
        "room": company.token(rooms=["eng", "hr-*"], approve=True),
        "role": company.token(roles=["PM"], approve=True),
        "admin": company.token(approve=True),
        "approve": company.token(),
    }
    for lacking, metadata in callers.items():
        for name in api.methods:
            example = company.examples[name]
            needed = lacking in example.needs.split()
            # What a member may rightly do would change the company, so it is not tried.
            needs_only_room = example.needs in ("room", "company room") and name != "ListThreads"
            rightful = lacking in ("admin", "approve") or (lacking == "role" and needs_only_room)
            if rightful and not needed:
                continue
            code, said = api.outcome(name, example.fields, metadata)
            is_allowed = code == example.status and not needed
            assert code in REFUSALS or is_allowed, (name, lacking, code, said)
            if name not in READABLE_WITHOUT.get(lacking, ()):
                assert company.secret not in said, (name, lacking)
            if lacking != "company":
                for private in (company.turn, company.paused, company.execution, company.message):
                    assert code != "OK" or private not in said, (name, lacking)
        assert company.everything() == before, lacking


def test_companies_that_write_at_once_with_the_same_ids_see_only_their_own(api, new_company):
    with ThreadPoolExecutor() as pool:
        own, other = pool.map(lambda _: new_company(), range(2))
    before = other.everything()
    assert own.secret in str(own.everything())
    assert other.secret in str(before)
    assert own.secret not in str(before)

    theirs = [other.secret, other.memory, other.message, other.turn, other.execution]
    for name in sorted(api.methods, key=lambda name: name.startswith(("Delete", "Purge"))):
        _, said = api.outcome(name, own.examples[name].fields, own.admin)
        assert not [value for value in theirs if value in said], name
    assert other.everything() == before
