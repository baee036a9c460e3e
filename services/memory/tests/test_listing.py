"""What a console opens with: who is calling, the newest memories, and a room's threads."""

import random

from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET


def threads(memory, **fields):
    found = memory.items("ListThreads", "threads", room_id="room", **fields)
    return [(each.id, each.excerpt, each.update_time) for each in found]


def threads_by_their_messages(memory):
    first, last = {}, {}
    for message in memory.items("ListMessages", "messages", room_id="room", all_threads=True):
        first.setdefault(message.thread_id, message)
        last[message.thread_id] = message
    latest = sorted(last.values(), key=lambda message: -message.sequence)
    return [
        (each.thread_id, first[each.thread_id].text[:200], each.create_time)
        for each in latest
        if each.thread_id
    ]


def test_caller_is_told_what_their_token_allows(start):
    local = start().GetCaller()
    assert (local.user, local.admin, local.authenticated) == ("local", True, False)
    member = start(auth_secret=SECRET).signed(roles=["PM"], rooms=["eng-*"], approve=True)
    caller = member.GetCaller()
    assert (caller.user, caller.company) == ("member", "acme")
    assert (caller.roles, caller.rooms) == (["pm"], ["eng-*"])
    assert (caller.approve, caller.admin, caller.authenticated) == (True, False, True)


def test_memories_list_from_the_newest_in_pages(memory):
    stored = [each.id for each in memory.store_all(*(f"fact {n}" for n in range(300)))]
    listed = memory.items("ListMemories", "memories", newest_first=True, page_size=140)
    assert [each.id for each in listed] == stored[::-1]
    token = memory.ListMemories(newest_first=True).next_page_token
    with refused("INVALID_ARGUMENT", "page_token"):
        memory.ListMemories(page_token=token)


def test_memories_list_by_what_they_replaced_and_by_their_source(memory):
    def store(**fields):
        return memory.CreateMemory(memory={"content": "Pay day"} | fields).id

    def listed(**filters):
        return [each.id for each in memory.ListMemories(**filters).memories]

    first = store(source="급여.md")
    second = store(source="급여.md", supersedes=first)
    third = store(source="hr/급여.md", supersedes=second)
    assert listed(supersedes=first) == []
    assert listed(supersedes=first, show_archived=True) == [second]
    assert listed(supersedes=second) == [third]
    assert listed(source="급여.md", show_archived=True) == [first, second]


def test_threads_show_each_caller_only_the_messages_that_they_may_read(start):
    memory = start(auth_secret=SECRET, rate_limit=0)
    admin, chance = memory.signed(admin=True), random.Random(1)
    stored = []
    for batch in range(4):
        said = [
            {
                "text": f"{batch}.{n} " + "배포 " * chance.choice([1, 100]),
                "thread_id": chance.choice(["", "busy", f"t{chance.randrange(150)}"]),
                "roles": chance.choice([[], ["CTO"], ["pm", "CTO"], ["*"]]),
                "create_time": {"seconds": 1_700_000_000 + 150 * batch + n},
            }
            for n in range(150)
        ]
        stored += admin.say(*said)
    for message in stored[:5] + stored[-5:]:
        admin.DeleteMessage(id=message.id)

    readers = [admin, memory.signed(roles=["PM"]), memory.signed(roles=["Designer"])]
    for reader in readers:
        assert threads(reader, page_size=40) == threads_by_their_messages(reader)
    assert len({len(threads(reader)) for reader in readers}) == 3
    with refused("PERMISSION_DENIED", "room"):
        threads(memory.signed(rooms=["other"]))


def test_threads_go_with_their_last_message_or_room_and_come_with_an_import(memory):
    _, only = memory.say({"text": "first", "thread_id": "a"}, {"text": "other", "thread_id": "b"})
    memory.DeleteMessage(id=only.id)
    before = threads(memory)
    assert [each[:2] for each in before] == [("a", "first")]
    records = memory.ExportRecords().records
    memory.DeleteRoom(room_id="room")
    assert threads(memory) == []
    memory.ImportRecords(records=records)
    assert threads(memory) == before
