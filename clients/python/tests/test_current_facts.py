"""Finding memories by date, and replacing an old one, with the hive command."""

import re
import shlex
from datetime import datetime

from hive.memory.v1 import memory_pb2 as pb


def remember(services, content, **fields):
    request = pb.CreateMemoryRequest(memory={"content": content} | fields, report_older=True)
    return services.memory.CreateMemory(request)


def test_since_and_until_are_whole_days_in_the_companys_zone(hive, services):
    hive("memories", "time-zone", "America/New_York")
    # The clocks go back on 2 November, so that day has 25 hours.
    times = ["01T23:59-04:00", "02T00:00-04:00", "02T23:59-05:00", "03T00:00-05:00"]
    for number, time in enumerate(times):
        then = {"create_time": datetime.fromisoformat(f"2025-11-{time}")}
        remember(services, f"plan {number}", **then)
        said = pb.AppendMessagesRequest(room_id="eng", messages=[{"text": f"plan {number}"} | then])
        services.memory.AppendMessages(said)

    for command in ("memories list", "memories search", "rooms search eng"):
        out = hive(*command.split(), "--since", "2025-11-02", "--until", "2025-11-02").out
        assert sorted(re.findall(r"plan (\d)", out)) == ["1", "2"]
        assert re.findall(r"2025-\S+", out) == ["2025-11-02"] * 2
    assert len(hive("memories", "search", "plan", "--since", "2025-11-02", "--json").json) == 3
    assert len(hive("rooms", "search", "eng", "plan", "--until", "2025-11-01", "--json").json) == 1
    assert "between those dates" in hive("memories", "list", "--until", "2025-10").err


def test_wrong_dates_are_refused_before_any_call(hive):
    for command, cure in [
        ("memories list --since yesterday", "as in 2026-06-30"),
        ("memories search x --until 2025-02-30", "'2025-02-30' is not a date"),
        ("rooms search eng --since 2025-07 --until 2025-06-30", "swap them"),
        ("memories search", "give words to search for, or a date"),
    ]:
        assert cure in hive(*command.split(), code=2).err


def test_search_shows_the_source_and_each_passage_that_matched(hive, services):
    filler = "Then a step follows, as in any other week. " * 100
    page = f"Welcome. {filler}Parking is free.\n\n{filler}Badges\x1b[2J are blue.\n\n{filler}"
    stored = remember(services, page, title="Office", source="총무/office.md\nmem_2")
    heading, title, *passages = hive("memories", "search", "parking", "badges").out.splitlines()
    assert heading.startswith(stored.id)
    assert heading.endswith(f"{stored.create_time.ToDatetime().date()}  총무/office.md mem_2")
    assert title == "  Office"
    assert all(line.startswith("  ") and "Welcome" not in line for line in passages)
    assert "Parking is free" in "".join(passages)
    assert r"Badges\u001b[2J are blue" in "".join(passages)


def test_add_names_what_it_may_replace_and_a_command_that_archives_it(hive, services):
    old = {"id": "-meals; 2024", "content": "The meal allowance is 40 euros"}
    services.memory.ImportRecords(pb.ImportRecordsRequest(records=[{"memory": old}]))
    added = hive("memories", "add", "The meal allowance was raised to 55 euros")
    assert re.fullmatch(r"Stored knowledge \w+\n", added.out)
    assert old["content"] in added.err
    hive(*shlex.split(re.search("out of date: hive (.*)", added.err)[1]))
    assert [each["content"][-8:] for each in hive("memories", "list", "--json").json] == [
        "55 euros"
    ]
    assert hive("memories", "add", "The office plants are watered on Mondays").err == ""


def test_may_replace_is_not_kept_when_a_memory_is_sent_back(hive, services):
    remember(services, "The meal allowance is 40 euros")
    new = remember(services, "The meal allowance was raised to 55 euros")
    assert new.may_replace
    assert not services.memory.UpdateMemory(pb.UpdateMemoryRequest(memory=new)).may_replace
    new.id = "imported"
    services.memory.ImportRecords(pb.ImportRecordsRequest(records=[{"memory": new}]))
    exported = hive("export").out
    assert "imported" in exported
    assert "may_replace" not in exported
