from datetime import UTC, datetime

import pytest

from hivecorp_testing.checks import refused


def export(memory, page_size=2):
    return list(memory.items("ExportRecords", "records", page_size=page_size))


def test_the_round_trip_from_sqlite_loses_nothing_and_a_second_adds_nothing(
    serve, memory, tmp_path
):
    with serve(data_dir=tmp_path / "source") as source:
        source.UpdateCompanySettings(settings={"time_zone": "Asia/Seoul"})
        old = source.store(
            "Standup at 9\x00", tags=["a"], create_time=datetime(1999, 1, 1, tzinfo=UTC)
        )
        new = source.store("Standup at 11", supersedes=old.id, title="t", source="s")
        local = source.store("Standup room", roles=["CTO"], room_id="b", type="LESSON")
        source.LinkMemories(link={"source_id": new.id, "target_id": old.id, "weight": 0})
        for _ in range(3):
            source.RecordFeedback(memory_ids=[new.id, local.id], success=True)
        source.Consolidate()
        said = source.say("gap", "Standup?", {"kind": "AGENT", "text": "At 11"}, "end", room="b")
        for deleted in (said[0], said[3]):
            source.DeleteMessage(id=deleted.id)
        source.DeleteMessage(id=source.say("emptied", room="a")[0].id)
        records, context = export(source), source.context("standup", "b")
    assert len(records) == 10

    for at in range(0, len(records), 3):
        batch = records[at : at + 3]
        assert memory.ImportRecords(records=batch, validate_only=True) == memory.ImportRecords(
            records=batch
        )
    assert export(memory, 1) == records
    assert memory.context("standup", "b") == context

    again = memory.ImportRecords(records=records)
    assert not again.added.ListFields()
    assert sum(count for _, count in again.existing.ListFields()) == 10
    assert memory.say("next", room="b")[0].sequence == 5


def test_sparse_records_get_the_usual_values_and_messages_go_to_the_end(memory):
    memory.say("already here")
    records = [
        {"memory": {"id": "m", "content": "imported"}},
        {"memory": {"id": "m", "content": "a repeat"}},
        {"link": {"source_id": "m", "target_id": "absent"}},
        {"message": {"id": "a", "room_id": "room", "text": "imported", "sequence": 1}},
        {"message": {"id": "b", "room_id": "room", "text": "later"}},
    ]
    memory.ImportRecords(records=records, validate_only=True)
    assert not memory.find("imported")
    report = memory.ImportRecords(records=records)
    assert (report.added.memories, report.existing.memories, report.skipped_links) == (1, 1, 1)
    assert memory.GetMemory(id="m").vitality == 1
    assert memory.find("imported") == memory.recall("imported", limit=1) == ["imported"]
    assert [each.sequence for each in memory.ListMessages(room_id="room").messages] == [1, 2, 3]


@pytest.mark.parametrize(
    "bad",
    [
        {},
        {"memory": {"content": "no id"}},
        {"memory": {"id": "x", "content": "x", "vitality": 2}},
        {"message": {"id": "x", "text": "no room"}},
        {"message": {"id": "x", "room_id": "r", "text": "x", "sequence": 2**63 - 1}},
        {"link": {"source_id": "a", "target_id": "b", "weight": 9}},
        {"settings": {"time_zone": "Mars"}},
    ],
)
def test_a_bad_record_is_named_and_nothing_is_imported(memory, bad):
    with refused("INVALID_ARGUMENT", "records[1]"):
        memory.ImportRecords(records=[{"memory": {"id": "m", "content": "fine"}}, bad])
    assert not export(memory)


def test_a_messages_marks_are_kept_by_import_and_export_and_ignored_by_append(memory):
    marked = {"kind": "AGENT", "text": "x", "unverified": True, "withheld": True}
    memory.ImportRecords(records=[{"message": marked | {"id": "m", "room_id": "room"}}])
    memory.say(marked)
    messages = [record.message for record in export(memory) if record.HasField("message")]
    assert [(each.unverified, each.withheld) for each in messages] == [(True, True), (False, False)]
