from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hive.memory.v1.memory_pb2 import Link, Memory
from hivecorp_memory.store import MIGRATIONS, tables
from hivecorp_runtime.db.migrations import migrate
from hivecorp_testing.checks import refused

TYPES = ["CULTURE", "RULE", "PREFERENCE", "LESSON", "KNOWLEDGE", "DECISION"]


def test_migrations_build_the_declared_tables():
    with sa.create_engine("sqlite://").begin() as conn:
        migrate(conn, "hive_memory", MIGRATIONS)
        assert compare_metadata(MigrationContext.configure(conn), tables.metadata) == []


def test_a_memory_comes_back_as_it_was_stored(memory):
    given = {
        "type": "LESSON",
        "title": "배포\x00",
        "content": "  Roll back first.\n'%_\\ 🙂\x01",
        "tags": ["ops", "a\x00b"],
        "source": "https://wiki.example/7",
        "roles": ["CTO"],
        "room_id": "!ops-7:example.org",
        "create_time": datetime(1969, 7, 20, 20, 17, 40, 123456, UTC),
    }
    stored = memory.CreateMemory(memory=given)
    assert memory.GetMemory(id=stored.id) == stored
    for field, value in Memory(**given).ListFields():
        assert getattr(stored, field.name) == value
    assert (stored.level, stored.vitality, stored.principal) == (Memory.L0, 1, "local")


def test_the_server_ignores_what_only_it_may_set(memory):
    stored = memory.store("x", id="mine", level="L3", success_count=9, principal="boss")
    assert stored.id != "mine"
    assert (stored.level, stored.success_count, stored.principal) == (Memory.L0, 0, "local")


def test_300_memories_list_in_pages_each_with_its_own_type(memory):
    given = [{"content": f"item {n}", "type": TYPES[n % 6]} for n in range(300)]
    memory.BatchCreateMemories(memories=given)
    assert len(memory.ListMemories().memories) == 100
    listed = memory.items("ListMemories", "memories", page_size=70)
    assert [{"content": m.content, "type": Memory.Type.Name(m.type)} for m in listed] == given


def test_list_keeps_to_its_times_from_page_to_page(memory):
    for second in (20, -10, 10, 0):
        memory.store(str(second), create_time={"seconds": second})

    def listed(**times):
        found = memory.items("ListMemories", "memories", page_size=1, **times)
        return [int(each.content) for each in found]

    assert listed(start_time={"seconds": 0}) == [20, 10, 0]
    assert listed(end_time={"seconds": 0}) == [-10]
    assert listed(start_time={"seconds": 0}, end_time={"seconds": 20}) == [10, 0]
    assert listed(start_time={"nanos": 1}, end_time={"seconds": 20, "nanos": 1}) == [20, 10]
    with refused("INVALID_ARGUMENT", "swap them"):
        listed(start_time={"seconds": 1}, end_time={"seconds": 0})


def test_lists_and_searches_filter_by_type_tag_and_room(memory):
    memory.store("note a", type="RULE", tags=["ops", "100%"])
    memory.store("note b", tags=["ops"])
    memory.store("note c", tags=["OPS"], room_id="eng")

    def listed(**filters):
        return [each.content for each in memory.ListMemories(**filters).memories]

    assert listed(types=["RULE"]) == listed(tags=["ops", "100%"]) == ["note a"]
    assert listed(tags=["ops"]) == ["note a", "note b"]
    assert listed(room_id="eng") == ["note c"]
    assert (
        memory.find("note", types=["RULE"])
        == memory.find("note", tags=["ops", "100%"])
        == ["note a"]
    )
    assert sorted(memory.find("note")) == ["note a", "note b"]
    assert len(memory.find("note", room_id="eng")) == 3


def test_an_update_changes_the_memory_in_place_and_search_follows(memory):
    old = memory.store("Invoices go out monthly", title="Billing", tags=["money"])
    new = memory.UpdateMemory(
        memory={"id": old.id, "content": "Receipts go out weekly", "etag": old.etag}
    )
    assert (new.id, new.title, new.tags) == (old.id, "Billing", ["money"])
    assert memory.find("receipts") == [new.content]
    assert memory.find("invoices") == []
    with refused("ABORTED"):
        memory.UpdateMemory(memory={"id": old.id, "title": "x", "etag": old.etag})
    assert not memory.UpdateMemory(memory={"id": old.id}, update_mask={"paths": ["tags"]}).tags


def test_an_excerpt_can_not_overwrite_the_whole(memory):
    stored = memory.store("Filler words. " * 3000 + "The vault code is plover.")
    hit = memory.SearchMemories(query="plover").results[0].memory
    with refused("INVALID_ARGUMENT", "excerpt"):
        memory.UpdateMemory(memory=hit)
    assert memory.GetMemory(id=stored.id) == stored


@pytest.mark.parametrize(
    ("bad", "saying"),
    [
        ({"content": " "}, "memories[1].content is empty"),
        ({"content": "x", "title": "t" * 5000}, "memories[1].title is 5000 bytes"),
        ({"content": "x", "roles": [""]}, "memories[1].roles[0]"),
        ({"content": "x", "type": 99}, "memories[1].type"),
    ],
)
def test_a_batch_with_one_bad_memory_stores_nothing(memory, bad, saying):
    with refused("INVALID_ARGUMENT", saying):
        memory.BatchCreateMemories(memories=[{"content": "fine"}, bad])
    assert not memory.ListMemories().memories


def test_a_batch_too_large_to_echo_still_answers_with_every_id(memory):
    contents = ["small", *(f"{n} " + "x" * 1_000_000 for n in range(5))]
    echoed = memory.store_all(*contents)
    assert sum(each.ByteSize() for each in echoed) < 3 * 2**20
    assert echoed[0].content == "small"
    assert all(each.excerpt == (not each.content) for each in echoed)
    assert [memory.GetMemory(id=each.id).content for each in echoed] == contents
    assert len(list(memory.items("ListMemories", "memories"))) == 6


def test_one_request_id_twice_at_once_and_after_a_restart_is_one_record(serve, storage):
    request = {"memory": {"content": "once"}, "request_id": "r1"}
    with serve(**storage) as memory, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: memory.CreateMemory(**request), range(4)))
    with serve(**storage) as memory:
        results.append(memory.CreateMemory(**request))
        assert list(memory.ListMemories().memories) * 5 == results
        with refused("INVALID_ARGUMENT", "other content"):
            memory.CreateMemory(memory={"content": "twice"}, request_id="r1")


def test_a_superseded_memory_leaves_the_context_and_can_still_be_read(memory):
    old = memory.store("Standup is at 9")
    memory.store("Standup is at 11", supersedes=old.id)
    assert [each.content for each in memory.context("when is standup").knowledge] == [
        "Standup is at 11"
    ]
    assert memory.GetMemory(id=old.id).archived
    assert len(memory.ListMemories().memories) == 1
    assert len(memory.ListMemories(show_archived=True).memories) == 2


def test_a_memory_supersedes_only_one_of_the_same_scope(memory):
    old = memory.store("Standup is at 9")
    with refused("INVALID_ARGUMENT", "room_id"):
        memory.store("Standup is at 11", supersedes=old.id, room_id="eng")
    with refused("NOT_FOUND"):
        memory.BatchCreateMemories(
            memories=[{"content": "a", "supersedes": old.id}, {"content": "b", "supersedes": "no"}]
        )
    assert list(memory.ListMemories().memories) == [old]


def test_a_deleted_memory_leaves_no_copy(serve, storage):
    request = {"memory": {"content": "Project Heron ships in May"}, "request_id": "r1"}
    with serve(**storage) as memory:
        heron, other = memory.CreateMemory(**request), memory.store("Budgets are yearly")
        memory.LinkMemories(link={"source_id": other.id, "target_id": heron.id})
        assert memory.find("Heron")
        memory.DeleteMemory(id=heron.id)
        assert not memory.find("Heron")
        assert not any(b"Heron" in file.read_bytes() for file in storage["data_dir"].glob("*"))
    with serve(**storage) as memory:
        assert not memory.find("Heron")
        assert "Heron" not in str(memory.context("Heron budgets"))
        assert not memory.ListLinks(memory_id=other.id).links
        with refused("NOT_FOUND", "deleted"):
            memory.CreateMemory(**request)
        assert len(memory.ListMemories(show_archived=True).memories) == 1


def test_links_are_made_reweighted_listed_and_removed(memory):
    hub, *spokes = memory.store_all(*(f"memory {n}" for n in range(6)))
    for spoke in spokes:
        memory.LinkMemories(link={"source_id": hub.id, "target_id": spoke.id})
    ends = {"source_id": spokes[0].id, "target_id": hub.id}
    memory.LinkMemories(link=ends | {"kind": "CAUSED"})
    memory.LinkMemories(link=ends | {"kind": "CAUSED", "weight": 3})
    links = list(memory.items("ListLinks", "links", memory_id=hub.id, page_size=2))
    assert sorted((link.kind, link.weight) for link in links) == [(Link.RELATED, 1)] * 5 + [
        (Link.CAUSED, 3)
    ]

    memory.UnlinkMemories(**ends, kind="CAUSED")
    assert len(memory.ListLinks(memory_id=spokes[0].id).links) == 1
    memory.UnlinkMemories(**ends)
    with refused("NOT_FOUND", "no such link"):
        memory.UnlinkMemories(**ends)
    with refused("INVALID_ARGUMENT", "itself"):
        memory.LinkMemories(link={"source_id": hub.id, "target_id": hub.id})
