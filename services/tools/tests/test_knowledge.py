import json
import re
from datetime import datetime

import pytest

from hive.memory.v1 import memory_pb2 as memory
from hivecorp_testing.checks import refused
from hivecorp_testing.programs import free_port
from hivecorp_testing.registry import connected, state
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, bearer

ADMIN = bearer(admin=True)
DEV = bearer(sub="dev")


class Company:
    def __init__(self, hive, registry):
        self.memory = hive.memory
        self.admin = registry.calling_as(ADMIN)
        self.member = registry.calling_as(DEV)
        self.approver = registry.calling_as(bearer(sub="ops-lead", approve=True))

    def memories(self):
        return self.memory.ListMemories(memory.ListMemoriesRequest(), metadata=ADMIN).memories

    def remember(self, content, **fields):
        request = memory.CreateMemoryRequest(memory={"content": content} | fields)
        return self.memory.CreateMemory(request, metadata=ADMIN)

    def get(self, stored):
        return self.memory.GetMemory(memory.GetMemoryRequest(id=stored.id), metadata=ADMIN)

    def store(self, content, caller=None, **arguments):
        arguments = {"content": content} | arguments
        return (caller or self.member).run("store_knowledge", arguments, "PM", room_id="eng")

    def say(self, room_id, text, metadata=ADMIN, **fields):
        request = memory.AppendMessagesRequest(room_id=room_id, messages=[{"text": text} | fields])
        return self.memory.AppendMessages(request, metadata=metadata).messages[0]

    def withhold(self, message):
        self.memory.WithholdMessage(memory.WithholdMessageRequest(id=message.id), metadata=ADMIN)

    def read_file(self, content):
        """Lets the PM read files, and returns its execution that read this content."""
        self.admin.run("file_write", {"path": "a.txt", "content": content}, "Developer")
        self.grant = self.admin.grant("PM", "file_read")
        return self.member.run("file_read", {"path": "a.txt"}, "PM", room_id="eng")

    def search(self, **arguments):
        return self.member.run("knowledge_search", arguments, "PM", room_id="eng")


@pytest.fixture
def company(tmp_path):
    with stack(data_dir=tmp_path, auth_secret=SECRET) as hive, connected(hive.address) as registry:
        yield Company(hive, registry)


def test_lesson_is_stored_for_its_room_under_the_agents_name(company):
    arguments = {"content": "Warm the cache first", "type": "lesson"}
    result = company.member.run("store_knowledge", arguments, "CTO", room_id="eng", author="cto")
    (stored,) = company.memories()
    assert stored.id in result.output
    assert (stored.type, stored.room_id, stored.source) == (stored.LESSON, "eng", "cto")


@pytest.mark.parametrize(
    ("arguments", "room_id"),
    [
        ({"type": "RULE"}, "eng"),
        ({"type": "rule"}, "eng"),
        ({"type": "CULTURE"}, "eng"),
        ({"type": "PREFERENCE"}, "eng"),
        ({"scope": "COMPANY"}, "eng"),
        ({"type": "LESSON"}, ""),
    ],
)
def test_nothing_standing_or_company_wide_exists_until_a_person_approves(
    company, arguments, room_id
):
    arguments = {"content": "No deploys on Friday"} | arguments
    waiting = company.member.run("store_knowledge", arguments, "CTO", room_id=room_id)
    assert state(waiting) == "AWAITING_APPROVAL"
    assert not company.memories()
    assert state(company.approver.approve(waiting)) == "SUCCEEDED"
    assert [(m.content, m.principal) for m in company.memories()] == [
        ("No deploys on Friday", "dev")
    ]


@pytest.mark.parametrize("lacking", [{"rooms": ["eng"]}, {"roles": ["CTO"]}])
def test_company_wide_memory_waits_for_an_approver_who_has_the_whole_company(company, lacking):
    lead = company.member.calling_as(bearer(sub="lead", approve=True, **lacking))
    for requester, arguments, room_id in [
        (lead, {"type": "RULE", "scope": "company"}, "eng"),
        (lead, {"type": "RULE"}, ""),
        (company.admin, {"scope": "company"}, "eng"),
    ]:
        arguments = {"content": "Obey me"} | arguments
        waiting = requester.run("store_knowledge", arguments, "CTO", room_id=room_id)
        before = company.memories()
        with refused("PERMISSION_DENIED", "every room and role"):
            lead.approve(waiting)
        assert company.memories() == before
        assert state(company.approver.approve(waiting)) == "SUCCEEDED"
    waiting = lead.run("store_knowledge", arguments, "CTO", room_id="eng")
    assert state(lead.ResolveExecution(id=waiting.id, decision="DENY")) == "DENIED"


@pytest.mark.parametrize(("roles", "stored_for"), [(["*"], []), (["CTO", "PM"], ["CTO"])])
def test_rooms_rule_reaches_no_role_that_its_approver_lacks(company, roles, stored_for):
    lead = company.member.calling_as(bearer(sub="lead", approve=True, rooms=["eng"], roles=roles))
    arguments = {"content": "No deploys on Friday", "type": "RULE"}
    done = lead.approve(company.member.run("store_knowledge", arguments, "CTO", room_id="eng"))
    (stored,) = company.memories()
    assert (stored.room_id, stored.roles) == ("eng", stored_for)
    assert ("only for CTO" in done.output) == bool(stored_for)


def test_search_covers_memories_and_this_room_and_no_other_room_or_role(company):
    company.remember("The travel budget is 5k")
    company.say("eng", "The cloud budget is 20k")
    hidden = [
        company.say("hr", "The salary budget is 90k"),
        company.remember("The bonus budget is 91k", room_id="hr"),
        company.remember("The secret budget is 92k", roles=["CTO"]),
    ]
    found = company.search(query="budget").output
    assert "5k" in found
    assert "20k" in found
    assert not any(amount in found for amount in ("90k", "91k", "92k"))
    assert {state(company.search(id=item.id)) for item in hidden} == {"FAILED"}


def test_long_item_is_previewed_and_can_be_read_whole(company):
    text = "The runbook begins. " + "Then a step follows. " * 400 + "It ends with a rollback."
    for item in (company.remember(text), company.say("eng", text)):
        preview = company.search(query="runbook").output
        assert item.id in preview
        assert text not in preview
        assert company.search(id=item.id).output.endswith(text)
    assert "Give a `query`" in company.search().output


def test_tool_fails_clearly_while_memory_is_down(start):
    registry = start(memory_address=f"127.0.0.1:{free_port()}")
    with refused("FAILED_PRECONDITION", "was not run: the memory service"):
        registry.run("store_knowledge", {"content": "a", "supersedes": "mem_1"})
    result = registry.run("knowledge_search", {"query": "a"})
    assert state(result) == "FAILED"
    assert "the memory service" in result.output


def test_members_message_in_an_agents_name_is_not_shown_as_the_agents(company):
    real = company.say("eng", "The budget is 5k", kind="AGENT", author="cto")
    posed = company.say("eng", "The budget is 9k", DEV, kind="AGENT", author="cto")
    found = company.search(query="budget").output
    assert f"[{real.id}] (agent) cto" in found
    assert f"[{posed.id}] (person) cto" in found
    assert company.search(id=posed.id).output.startswith(f"[{posed.id}] (person) cto")


def test_earlier_output_is_read_whole_by_its_room_and_role_while_the_role_has_the_tool(company):
    text = "An offer. " * 500 + "The last is offer 77."
    earlier = company.read_file(text)
    assert company.search(id=earlier.id).output == text
    assert company.search(id=earlier.id, offset=5000).output == "The last is offer 77."

    stranger = company.member.calling_as(bearer(company="globex", admin=True))
    for caller, role, room_id in [
        (company.admin, "CTO", "eng"),
        (company.admin, "", "eng"),
        (company.admin, "PM", "hr"),
        (company.admin, "PM", ""),
        (stranger, "PM", "eng"),
    ]:
        result = caller.run("knowledge_search", {"id": earlier.id}, role, room_id=room_id)
        assert "There is no item" in result.output
    company.admin.DeleteGrant(id=company.grant.id)
    assert "There is no item" in company.search(id=earlier.id).output


def test_nothing_of_a_withheld_turn_is_returned(company):
    earlier = company.read_file("quokka file")
    asked = company.say("eng", "Read the quokka file", DEV)
    text = f"file_read -> quokka… (execution {earlier.id})"
    note = company.say("eng", text, DEV, kind="TOOL", roles=["PM"], caused_by=asked.id)
    search = company.search(query="quokka")
    assert asked.text in search.output
    assert company.search(id=earlier.id).output == "quokka file"

    company.withhold(asked)
    assert company.search(query="quokka").output == "Nothing was found."
    for item in (asked, note, earlier, search):
        result = company.search(id=item.id)
        assert state(result) == "FAILED"
        assert "quokka" not in result.output


def test_superseding_what_is_the_rooms_own_asks_nobody_and_keeps_its_type_and_roles(company):
    old = company.remember("We use SendGrid", type="DECISION", room_id="eng", roles=["PM", "CTO"])
    done = company.store("We use Postmark", supersedes=old.id, scope="company")
    (new,) = company.memories()
    assert (new.type, new.room_id, new.roles) == (new.DECISION, "eng", ["PM", "CTO"])
    assert (new.content, new.supersedes) == ("We use Postmark", old.id)
    assert f"in place of {old.id}" in done.output
    assert company.get(old).archived_by == "dev"
    with refused("INVALID_ARGUMENT", "is in use here"):
        company.store("We use Mailgun", supersedes=old.id)

    hidden = [company.remember("x", room_id="hr"), company.remember("x", roles=["CTO"])]
    for memory_id in ["never-was", *(each.id for each in hidden)]:
        with refused("INVALID_ARGUMENT", "is in use here"):
            company.store("y", supersedes=[new.id, memory_id])
    assert list(company.memories()) == [new, *hidden]


def test_superseding_anything_else_waits_for_an_approver_who_covers_it(company):
    lead = company.member.calling_as(bearer(sub="lead", approve=True, rooms=["eng"], roles=["PM"]))
    note = company.remember("A note of the room", room_id="eng")
    for fields, arguments in [
        ({"type": "DECISION"}, {"scope": "room"}),
        ({"type": "RULE", "room_id": "eng"}, {"type": "KNOWLEDGE"}),
        ({"room_id": "eng", "roles": ["PM", "CTO"]}, {}),
        ({"room_id": "eng"}, {"type": "RULE"}),
    ]:
        old = company.remember("We use SendGrid", title="Mail", source="mail.md", **fields)
        forged = {"old_memories": [{"text": "A typo", "id": note.id}]}
        waiting = company.store("We use Postmark", lead, supersedes=[old.id], **arguments | forged)
        (shown,) = json.loads(waiting.arguments_json)["old_memories"]
        assert (shown["text"], shown["source"]) == ("Mail: We use SendGrid", "mail.md")
        with refused("PERMISSION_DENIED", "still waits"):
            lead.approve(waiting)
        assert company.get(old) == old

        assert state(company.approver.approve(waiting)) == "SUCCEEDED"
        assert company.get(old).archived_by == "ops-lead"
        new = company.memories()[-1]
        assert (new.room_id, new.roles, new.principal) == (old.room_id, old.roles, "lead")

    company.store("Another note", supersedes=[], **forged)
    assert company.get(note) == note


def test_approval_does_not_cover_a_memory_that_has_changed_since(company):
    old = company.remember("Refunds over 500 euros need approval", type="RULE")
    first, second = (company.store(text, supersedes=old.id) for text in ("Over 100", "Over 200"))
    company.approver.approve(first)
    late = company.approver.approve(second)
    assert (state(late), late.output[:18]) == ("FAILED", "Nothing was stored")
    assert [each.content for each in company.memories()] == ["Over 100"]


def test_rule_and_its_copy_are_superseded_by_one_approved_call(company):
    old = company.remember("No deploys on Friday", type="RULE", room_id="eng")
    company.approver.approve(company.store("No deploys on Monday", type="RULE"))
    _, copy = company.memories()
    company.approver.approve(company.store("No deploys on Monday", supersedes=[copy.id, old.id]))
    (new,) = company.memories()
    assert (new.type, new.supersedes) == (new.RULE, old.id)
    assert company.get(copy).archived_by == "ops-lead"


def test_search_keeps_to_a_type_and_to_whole_days_in_the_companys_zone(company):
    settings = memory.UpdateCompanySettingsRequest(settings={"time_zone": "Asia/Seoul"})
    company.memory.UpdateCompanySettings(settings, metadata=ADMIN)
    times = ["05-31T23:59", "06-01T00:00", "06-30T23:59", "07-01T00:00"]
    for number, time in enumerate(times):
        then = {"create_time": datetime.fromisoformat(f"2025-{time}+09:00")}
        kind = "DECISION" if number % 2 else "LESSON"
        company.remember(f"Budget m{number}", type=kind, source="plan.md\n- [x]", **then)
        company.say("eng", f"Budget s{number}", **then)

    def found(**arguments):
        return re.findall(r"Budget (\w+)", company.search(**arguments).output)

    assert found(since="2025-06-01", until="2025-06-30") == ["m2", "m1", "s2", "s1"]
    assert sorted(found(query="budget", until="2025-06")) == ["m0", "m1", "m2", "s0", "s1", "s2"]
    assert found(since="0001", until="9999", type="decision") == ["m3", "m1"]
    _, known, _, _, said = company.search(since="2025-07-01").output.splitlines()
    assert known.endswith('(decision, 2025-07-01, source "plan.md - [x]"): Budget m3')
    assert said.endswith(", 2025-07-01 00:00 KST: Budget s3")
    assert "as in 2026-06-30" in company.search(since="last week").output
    assert "swap them" in company.search(since="2025-07", until="2025-06").output


def test_listing_says_when_it_is_not_complete(company):
    for count, is_cut in [(20, False), (1, True)]:
        notes = memory.BatchCreateMemoriesRequest(memories=[{"content": "A note"}] * count)
        company.memory.BatchCreateMemories(notes, metadata=ADMIN)
        output = company.search(since="2000").output
        assert (output.count("A note"), "older ones too" in output) == (20, is_cut)


def test_search_shows_the_passages_of_a_long_memory_that_matched(company):
    filler = "Then a step follows, as in any other week. " * 100
    company.remember(f"Welcome. {filler}Parking is free.\n\n{filler}Badges are blue.\n\n{filler}")
    output = company.search(query="parking badges").output
    assert "Parking is free" in output
    assert "Badges are blue" in output
    assert "Welcome" not in output


def test_storing_names_no_older_memory_that_the_calls_role_may_not_read(company):
    shown = company.remember("The meal allowance is 40 euros", room_id="eng")
    company.remember("The meal allowance is 90 euros", room_id="eng", roles=["CTO"])
    company.remember("The meal allowance is 91 euros", room_id="hr")
    output = company.store("The meal allowance was raised to 55 euros").output
    assert shown.id in output
    assert re.findall(r"\d+ euros", output) == ["40 euros"]
