"""The Memory screen: finding, correcting, linking and adding what the company knows."""

import unicodedata

import pytest
from playwright.sync_api import expect

from hive.memory.v1.memory_pb2 import Link, Memory
from hivecorp_testing.tokens import SECRET, bearer, token

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-memory")]

PAGE = """---
type: 결정
roles:
  - CTO
room_id: "!ops:example.org"
tags: [money, 정책]
updated: 2025-01-15T09:00:00Z
owner: Finance
---
# 경비

똠방각하의 경비는 승인이 필요하다.
"""


def store(hive, title, content, metadata=None, **fields):
    return hive.call("CreateMemory", metadata, memory={"title": title, "content": content} | fields)


def stored(hive, **filters):
    return list(hive.call("ListMemories", **filters).memories)


def rows(tab):
    return tab.locator("main [data-item]")


def choose(tab, files):
    chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    tab.locator("input[type=file]").set_input_files(chosen)


def file_row(tab, name):
    return tab.get_by_role("listitem", name=name, exact=True)


def test_search_gives_reasons_and_says_what_it_leaves_out(hive, visit):
    store(hive, "Deploys", "No deploys on Friday. <img src=x>", type="RULE", tags=["ops"])
    store(hive, "Staging", "Deploys go to staging first.", room_id="eng")
    store(hive, "Keys", "Deploys are signed with the key in the vault.", roles=["CTO"])
    store(hive, "Old deploys", "Deploys are by FTP.", archived=True)
    store(hive, "급여일", "급여일은 매월 25일이다.")
    tab = visit(hive, "/memory")
    expect(rows(tab)).to_contain_text(["급여일", "Keys", "Staging", "<img src=x>"])
    tab.field("Archived memories").select_option("With archived")
    expect(rows(tab)).to_have_count(5)
    tab.field("Tag").select_option("ops")
    expect(rows(tab)).to_have_count(1)
    tab.field("Type").select_option("Lesson")
    tab.button("Clear the filters").click()

    tab.field("Search memory").fill("deploys")
    expect(rows(tab)).to_have_count(2)
    expect(rows(tab).first).to_contain_text("Has your words")
    tab.shows("Rooms' own memories and archived ones are not searched")
    tab.shows("Search goes by words alone")
    tab.check()
    tab.field("Room").select_option("eng")
    expect(rows(tab)).to_have_count(3)
    tab.field("Search as a role").select_option("As PM")
    tab.reload()
    expect(rows(tab)).to_have_count(2)
    expect(rows(tab).filter(has_text="Keys")).to_have_count(0)


def test_a_new_memory_replaces_an_older_one_and_the_history_has_the_whole_chain(hive, visit):
    for number in range(12):
        store(hive, f"Office {number}", f"Room {number} has a window.")
    first = store(hive, "Email provider", "We send transactional email through SendGrid.")
    tab = visit(hive, "/memory")
    tab.button("New memory").click()
    tab.field("Title").fill("Email provider")
    tab.field("Content").fill("We switched transactional email to Postmark, not SendGrid.")
    tab.button("Add").click()
    tab.button("Replace this one").click()

    tab.button("Supersede").click()
    form = tab.dialog("Supersede the memory")
    form.get_by_label("Content").fill("We switched transactional email to SES, not SendGrid.")
    form.get_by_role("button", name="Supersede").click()
    expect(tab.locator("ins").first).to_have_text("SES")
    oldest, second, third = stored(hive, show_archived=True)[12:]
    assert (second.supersedes, third.supersedes) == (first.id, second.id)
    assert [each.archived for each in (oldest, second, third)] == [True, True, False]

    tab.goto(f"/memory?id={first.id}&view=history")
    versions = tab.get_by_role("list", name="Versions").get_by_role("listitem")
    expect(versions).to_contain_text(["In use", "Archived by local", "This one"])
    expect(versions.first.locator("del")).to_have_text("Postmark")
    tab.check()
    tab.link("Content").click()
    tab.link("Open what replaced it").click()
    expect(tab.get_by_role("dialog")).to_contain_text("Postmark")


def test_an_edit_catches_a_stale_version_and_deleting_asks_first(hive, visit):
    mark = "hive:0123abcd.0123abcd:handbook/pay.md"
    memory = store(hive, "Pay day", "The **25th**.", tags=["hr", mark])
    tab = visit(hive, f"/memory?id={memory.id}", failing_calls=["UpdateMemory"])
    tab.button("Edit").click()
    tab.field("Content").fill("The 20th.")
    tab.field("Tags").fill("hr, 급여")
    hive.call("UpdateMemory", memory={"id": memory.id, "title": "Pay"})
    tab.button("Save").click()
    tab.shows("Someone changed this")
    tab.check()
    tab.button("Keep my edits").click()
    tab.button("Save").click()
    expect(tab.link("급여")).to_be_visible()
    (now,) = stored(hive)
    assert (now.title, now.content, now.tags) == ("Pay", "The 20th.", ["hr", "급여", mark])

    tab.button("Archive").click()
    tab.shows("Agents and search no longer use it")
    assert stored(hive) == []
    tab.check()
    tab.button("Restore").click()
    expect(tab.button("Archive")).to_be_visible()
    tab.button("Delete").click()
    assert len(stored(hive)) == 1
    tab.button("Delete for good").click()
    tab.shows("No memories yet")
    assert stored(hive, show_archived=True) == []


def test_links_are_made_followed_by_keyboard_and_removed(hive, visit):
    rule = store(hive, "Freeze", "No migrations in December.")
    outage = store(hive, "Outage", "An index build locked the orders table.")
    tab = visit(hive, f"/memory?id={rule.id}&view=links")
    tab.button("Link a memory").click()
    tab.field("Relation").select_option("Caused by")
    tab.field("Find a memory").fill("orders")
    tab.get_by_role("radio", name="Outage").check()
    tab.button("Link").click()
    graph = tab.get_by_role("figure", name="Graph of links")
    graph.get_by_role("link", name="Caused by: Outage").press("Enter")
    expect(graph.get_by_role("link", name="Led to: Freeze")).to_be_visible()
    (link,) = hive.call("ListLinks", memory_id=rule.id).links
    assert (link.source_id, link.kind, link.target_id) == (outage.id, Link.CAUSED, rule.id)

    for number in range(20):
        other = store(hive, f"Note {number}", "Seen that night.")
        hive.call("LinkMemories", link={"source_id": other.id, "target_id": outage.id, "weight": 0})
    tab.reload()
    expect(graph.get_by_role("link")).to_have_count(12)
    tab.check()
    tab.button("Unlink Freeze").click()
    tab.button("Unlink").click()
    tab.shows("20 links")
    assert not hive.call("ListLinks", memory_id=rule.id).links


def test_a_page_is_the_same_however_it_was_saved_and_is_stored_once(hive, visit):
    tab = visit(hive, "/memory?edit=files")
    windows = PAGE.replace("\n", "\r\n")
    on_a_mac = unicodedata.normalize("NFD", "경비 규정.md")
    copies = {
        "marked.md": windows.encode("utf-8-sig"),
        "notepad.MD": windows.encode("utf-16"),
        "ansi.md": windows.encode("cp949"),
        "plain.txt": PAGE.encode(),
    }
    choose(tab, {on_a_mac: unicodedata.normalize("NFD", PAGE).encode()} | copies)
    expect(tab.button("Add 4 files")).to_be_visible()
    tab.get_by_role("radio", name="결정").check()
    tab.button("Add 5 files").click()
    for name in copies:
        expect(file_row(tab, name)).to_contain_text("Already there")
    (page,) = stored(hive)
    assert (page.type, page.title, page.source) == (Memory.DECISION, "경비", "경비 규정.md")
    assert page.content == "owner: Finance\n\n똠방각하의 경비는 승인이 필요하다."
    assert (page.roles, page.room_id, page.tags) == (["CTO"], "!ops:example.org", ["money", "정책"])
    assert page.create_time.ToJsonString() == "2025-01-15T09:00:00Z"

    tab.button("Done").click()
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    tab.evaluate(drop, ["경비 규정.md", PAGE.replace("승인이", "영수증이")])
    tab.button("Add 1 file").click()
    tab.button("Replace it").click()
    tab.shows("Replaced the old version")
    assert [each.supersedes for each in stored(hive)] == [page.id]


def test_a_faulty_file_is_named_with_its_cause_and_stops_no_other(hive, visit):
    unclear = "unclear who may read it"
    faulty = {
        "empty.md": (b"\xef\xbb\xbf \r\n", "empty"),
        "picture.txt": (b"\x89PNG\r\n\x1a\n\0\0", "not a plain text file"),
        "long.txt": (b"word " * 60_000, "too long for one memory"),
        "deck.pdf": (b"%PDF-1.7", "hive import"),
        "unclosed.md": (b"---\ntitle: Pay\n\nroles: [CTO]\nSalaries", unclear),
        "bracket.md": (b"---\nroles: [CTO\n---\nSalaries", unclear),
        "twice.md": (b"---\nroles: [CTO]\nroles: [PM]\n---\nSalaries", unclear),
        "comment.md": (b"---\nroom_id: #hr\n---\nSalaries", unclear),
        "indented.md": (b"---\ntitle: Pay\n  roles: CTO\n---\nSalaries", unclear),
    }
    tab = visit(hive, "/memory?edit=files")
    choose(tab, {name: data for name, (data, _) in faulty.items()} | {"hours.txt": b"# 9 to 6\nok"})
    tab.dialog("Add files").get_by_label("Room").fill("eng")
    for name, (_, cause) in faulty.items():
        expect(file_row(tab, name).get_by_role("alert")).to_contain_text(cause)
    tab.button("Add 1 file").click()
    expect(file_row(tab, "hours.txt")).to_contain_text("Added")
    tab.check()
    (note,) = stored(hive)
    assert (note.title, note.content, note.room_id) == ("hours", "# 9 to 6\nok", "eng")


def test_a_member_is_offered_only_what_their_token_may_do(start, visit):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(sub="founder", admin=True)
    claims = {"rooms": ["eng"], "roles": ["PM"]}
    store(hive, "Roadmap", "Billing comes first.")
    store(hive, "Salaries", "Not for everyone.", room_id="hr")
    store(hive, "Standup", "At eleven.", bearer(**claims), room_id="eng")
    tab = visit(hive, "/memory", token=token(**claims))
    expect(rows(tab)).to_contain_text(["Standup", "Roadmap"])
    expect(rows(tab)).to_have_count(2)
    rows(tab).last.click()
    tab.shows("but not change it")
    expect(tab.button("Edit")).to_have_count(0)
    tab.go_back()
    rows(tab).first.click()
    tab.button("Edit").click()
    form = tab.dialog("Edit the memory")
    types = form.get_by_label("Type").get_by_role("option")
    expect(types).to_have_text(["Knowledge", "Decision", "Lesson"])
    form.get_by_label("Roles").fill("CTO")
    tab.button("Save").click()
    tab.shows("Your token lacks the role “CTO”")

    tab.goto("/memory?edit=files")
    choose(tab, {"rule.md": b"---\ntype: rule\n---\nObey me."})
    tab.shows("Only an admin may write rules")
