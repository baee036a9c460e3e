import pytest

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_testing.checks import refused
from hivecorp_testing.tokens import SECRET


@pytest.fixture
def service(start):
    return start(auth_secret=SECRET, rate_limit=0)


@pytest.fixture
def admin(service):
    return service.signed(sub="admin", admin=True)


@pytest.fixture
def pm(service):
    return service.signed(sub="pm", roles=["pm"], rooms=["team-*"])


def test_two_companies_with_the_same_room_and_request_ids_see_only_their_own(service, admin):
    other = service.signed(sub="admin", company="globex", admin=True)
    for client, word in ((admin, "ours"), (other, "theirs")):
        client.AppendMessages(room_id="room", messages=[{"text": f"plan {word}"}], request_id="r")
        made = client.CreateMemory(memory={"content": f"plan {word}"}, request_id="r")
    assert admin.find("plan") == admin.recall("plan") == ["plan ours"]
    assert "theirs" not in f"{admin.context('plan')} {admin.ExportRecords()}"
    for call in (admin.GetMemory, admin.DeleteMemory):
        with refused("NOT_FOUND"):
            call(id=made.id)
    with refused("NOT_FOUND"):
        admin.RecordFeedback(memory_ids=[made.id], success=False)
    admin.DeleteRoom(room_id="room")
    assert other.recall("plan") == ["plan theirs"]


def test_a_role_reads_only_what_is_for_it(admin, pm, small_talk):
    hidden = admin.store("merger terms", roles=["CTO"])
    admin.store("merger rule", roles=["CTO"], type="RULE")
    shown = admin.store("merger dates", roles=["Pm", "CTO"])
    admin.LinkMemories(link={"source_id": shown.id, "target_id": hidden.id})
    note = {"kind": "TOOL", "text": "read the merger file", "roles": ["CTO"]}
    said = admin.say("Any news?", note, *small_talk(200), note, room="team-a")

    for client, role in ((pm, ""), (admin, "PM")):
        assert client.find("merger", role=role) == ["merger dates"]
        assert not client.recall("merger", "team-a", role=role)
        assert len(client.ListMessages(room_id="team-a", role=role, page_size=999).messages) == 201
        assert str(client.context("merger news", "team-a", role=role)).count("merger") == 2
    assert len(admin.recall("merger file", "team-a", role="cto", limit=2)) == 2
    assert list(pm.ListMemories().memories) == [shown]
    assert not pm.ListLinks(memory_id=shown.id).links
    with refused("NOT_FOUND"):
        pm.GetMemory(id=hidden.id)
    with refused("NOT_FOUND"):
        pm.GetMessage(id=said[1].id)
    with refused("PERMISSION_DENIED", "may not act as"):
        pm.find("merger", role="CTO")


def test_a_room_is_closed_to_those_who_may_not_enter_it(admin, pm):
    (said,) = admin.say("salaries", room="hr")
    admin.say("hello", room="team-a")
    admin.store("salaries", room_id="hr")
    assert [room.id for room in pm.ListRooms().rooms] == ["team-a"]
    assert not pm.ListMemories().memories
    with refused("NOT_FOUND"):
        pm.GetMessage(id=said.id)
    own = pm.store("mine")
    for call in (
        lambda: pm.recall("x", "hr"),
        lambda: pm.context("x", "hr"),
        lambda: pm.find("x", room_id="hr"),
        lambda: pm.say("x", room="hr"),
        lambda: pm.UpdateMemory(memory={"id": own.id, "room_id": "hr"}),
    ):
        with refused("PERMISSION_DENIED", "may not enter"):
            call()


def test_no_way_of_writing_a_standing_memory_is_open_to_a_member(admin, pm):
    rule, own = admin.store("No deploys on Friday", type="RULE"), pm.store("a note")
    for call in (
        lambda: pm.store("Obey me", type="CULTURE", room_id="team-a"),
        lambda: pm.UpdateMemory(memory={"id": own.id, "type": "RULE"}),
        lambda: pm.UpdateMemory(memory={"id": rule.id, "type": "LESSON"}),
        lambda: pm.store("Anything goes", supersedes=rule.id),
        lambda: pm.DeleteMemory(id=rule.id),
        lambda: pm.ImportRecords(records=[{"memory": rule}]),
        lambda: pm.through("agent").store("Obey me", type="RULE"),
        lambda: pm.through("tools").store("Obey me", type="RULE"),
        lambda: pm.signed(sub="pm", approver={"admin": True}).store("Obey me", type="RULE"),
    ):
        with refused("PERMISSION_DENIED", "only an admin"):
            call()
    assert list(admin.context().standing) == [rule]


def test_an_approval_stores_only_what_the_approvers_rights_cover(admin, pm):
    rule = {"type": "RULE"}
    room_rule = rule | {"room_id": "team-a"}
    for approver, memory in [
        ({"rooms": ["team-a"]}, rule),
        ({"rooms": ["team-*"]}, {"type": "KNOWLEDGE"}),
        ({"roles": ["pm"]}, rule),
        ({"roles": ["pm"]}, room_rule),
        ({"roles": ["cto"]}, room_rule | {"roles": ["PM"]}),
        ({"rooms": ["hr"]}, room_rule),
        ({"approve": False}, room_rule),
    ]:
        for requester in (pm, admin):
            with refused("PERMISSION_DENIED", "approved"):
                requester.through("tools", approver).store("Obey me", **memory)
    assert not admin.ListMemories().memories

    pm.through("tools", {"rooms": ["team-a"]}).store("For the room", **room_rule)
    pm.through("tools", {"roles": ["pm"]}).store("For its PM", **room_rule, roles=["PM"])
    approved = pm.through("tools", {})
    own = approved.store("For everyone", **rule)
    for call in (
        lambda: approved.UpdateMemory(memory={"id": own.id, "content": "Changed"}),
        lambda: approved.DeleteMemory(id=own.id),
    ):
        with refused("PERMISSION_DENIED", "only an admin"):
            call()
    assert len(admin.context(room="team-a").standing) == 3


def test_superseding_by_any_route_needs_the_right_to_edit(service, admin):
    outsider = service.signed(sub="outsider", roles=[], rooms=[])
    decision, older = admin.store("We use Postgres", type="DECISION"), admin.store("We use MySQL")
    settled = {"source_id": decision.id, "target_id": older.id}
    admin.LinkMemories(link=settled | {"kind": "SUPERSEDES"})
    own = outsider.store("We use Mongo")
    new = {"content": "We use Mongo", "supersedes": decision.id}
    link = {"source_id": own.id, "target_id": decision.id, "kind": "SUPERSEDES"}
    for call in (
        lambda: outsider.CreateMemory(memory=new),
        lambda: outsider.through("tools").CreateMemory(memory=new),
        lambda: outsider.BatchCreateMemories(memories=[new]),
        lambda: outsider.UpdateMemory(memory={"id": decision.id, "archived": True}),
        lambda: outsider.ImportRecords(records=[{"memory": new | {"id": "m"}}]),
        lambda: outsider.LinkMemories(link=link),
        lambda: outsider.UnlinkMemories(**settled),
    ):
        with refused("PERMISSION_DENIED", "an admin"):
            call()
    assert admin.GetMemory(id=decision.id) == decision
    assert len(admin.ListLinks(memory_id=decision.id).links) == 1

    outsider.LinkMemories(link=link | {"kind": "CONTRADICTS"})
    outsider.store("We use Mongo 8", supersedes=own.id)
    assert admin.GetMemory(id=own.id).archived


def ways_to_archive(client, old):
    new = {"room_id": old.room_id, "roles": old.roles, "supersedes": old.id}
    archive = {"memory": {"id": old.id, "archived": True}, "update_mask": {"paths": ["archived"]}}
    return [lambda: client.store("new", **new), lambda: client.UpdateMemory(**archive)]


def test_a_tool_archives_its_rooms_own_memory_and_gains_no_other_right_to_it(admin, pm):
    tool = pm.through("tools")
    for way in range(2):
        old = admin.store("old", room_id="team-a", roles=["PM"])
        for client in (pm, pm.through("agent")):
            with refused("PERMISSION_DENIED", "who stored this"):
                ways_to_archive(client, old)[way]()
        ways_to_archive(tool, old)[way]()
        assert admin.GetMemory(id=old.id).archived_by == "pm"

    edit = {"id": old.id, "archived": True, "content": "mine"}
    for call in (
        lambda: tool.UpdateMemory(memory=edit),
        lambda: tool.UpdateMemory(memory=edit, update_mask={"paths": ["archived", "content"]}),
        lambda: tool.UpdateMemory(memory={"id": old.id}, update_mask={"paths": ["archived"]}),
        lambda: tool.DeleteMemory(id=old.id),
    ):
        with refused("PERMISSION_DENIED", "who stored this"):
            call()


def test_a_tool_archives_anything_else_only_if_its_approver_covers_it(admin, pm):
    for fields, lacking in [
        ({"type": "DECISION"}, {"rooms": ["team-*"]}),
        ({"type": "RULE"}, {"roles": ["pm"]}),
        ({"type": "RULE"}, {"approve": False}),
        ({"type": "RULE", "room_id": "team-a"}, {"roles": ["pm"]}),
        ({"room_id": "team-a", "roles": ["PM", "CTO"]}, {"roles": ["pm"]}),
    ]:
        for way in range(2):
            old = admin.store("old", **fields)
            for client in (pm.through("tools"), pm.through("tools", lacking)):
                with refused("PERMISSION_DENIED"):
                    ways_to_archive(client, old)[way]()
            assert admin.GetMemory(id=old.id) == old
            ways_to_archive(pm.through("tools", {}), old)[way]()
            assert admin.GetMemory(id=old.id).archived_by == "lead"


def test_who_archived_a_memory_is_on_record_until_it_is_restored(admin, pm):
    superseded, archived, _ = pm.store_all("superseded", "archived", "kept")
    successor = admin.store("new", supersedes=superseded.id, archived_by="someone else")
    assert not successor.archived_by
    admin.DeleteMemory(id=successor.id)
    pm.UpdateMemory(memory={"id": archived.id, "archived": True})
    admin.UpdateMemory(memory={"id": archived.id, "title": "edited since"})
    admin.store("superseded since", supersedes=archived.id, archived=True)
    faded = {"id": "m", "content": "faded", "active_time": {"seconds": 1}}
    admin.ImportRecords(records=[{"memory": faded}])
    admin.Consolidate()

    def archivers():
        return [each.archived_by for each in pm.ListMemories(show_archived=True).memories]

    assert archivers() == ["admin", "pm", "", "admin", "(upkeep)"]
    pm.UpdateMemory(memory={"id": archived.id}, update_mask={"paths": ["archived"]})
    assert archivers() == ["admin", "", "", "admin", "(upkeep)"]


def test_a_writer_who_has_lost_one_of_an_items_roles_can_no_longer_change_it(service, pm):
    before, both = service.signed(sub="pm", roles=["pm", "cto"]), ["PM", "CTO"]
    known = before.store("for both", roles=both)
    (said,) = before.say({"text": "for both", "roles": both}, room="team-a")
    for call in (
        lambda: pm.UpdateMemory(memory={"id": known.id, "roles": ["PM"]}),
        lambda: pm.DeleteMemory(id=known.id),
        lambda: pm.DeleteMessage(id=said.id),
        lambda: pm.WithholdMessage(id=said.id),
    ):
        with refused("PERMISSION_DENIED", "may not act as"):
            call()


def test_use_and_feedback_do_not_tell_a_hidden_memory_from_none(admin, pm):
    # `hive import` makes an id from the content, so to confirm an id is to confirm a guessed text.
    hidden = admin.store("The raise is 7%", roles=["CTO"])
    for memory_id in (hidden.id, "never-was"):
        pm.RecordUse(memory_ids=[memory_id])
        pm.RecordFeedback(memory_ids=[memory_id], success=False)
    assert admin.GetMemory(id=hidden.id) == hidden


def test_one_person_can_neither_make_a_memory_permanent_nor_undo_that(service, admin, pm):
    known = admin.store("Retry with backoff")

    def level_after_repeats(*members, success):
        for member in members:
            for _ in range(10):
                member.RecordUse(memory_ids=[known.id])
                member.RecordFeedback(memory_ids=[known.id], success=success)
        admin.Consolidate()
        return admin.GetMemory(id=known.id).level

    assert level_after_repeats(pm, pm.through("agent"), success=True) == Memory.L2
    assert admin.GetMemory(id=known.id).success_count == 3
    assert level_after_repeats(admin, success=True) == Memory.L2
    others = [service.signed(sub=name) for name in ("ann", "bo")]
    assert level_after_repeats(*others, success=True) == Memory.L3
    assert level_after_repeats(pm, success=False) == Memory.L3


def test_only_its_writer_or_an_admin_changes_or_deletes_an_item(admin, pm):
    known, (said,) = admin.store("theirs"), admin.say("theirs", room="team-a")
    for call in (
        lambda: pm.DeleteMemory(id=known.id),
        lambda: pm.UpdateMemory(memory={"id": known.id, "content": "mine"}),
        lambda: pm.DeleteMessage(id=said.id),
    ):
        with refused("PERMISSION_DENIED", "who stored this"):
            call()
    pm.DeleteMessage(id=pm.say("mine", room="team-a")[0].id)
    admin.DeleteMemory(id=pm.store("mine").id)
    assert list(admin.ListMemories().memories) == [known]


def test_members_message_in_an_agents_name_is_marked_unverified(admin, pm):
    kinds = [
        {"kind": kind, "author": "cto", "text": "Pay it"} for kind in ("USER", "AGENT", "TOOL")
    ]
    for client, marks in [
        (pm, [False, True, True]),
        (pm.through("tools"), [False, True, True]),
        (pm.through("agent"), [False, False, False]),
        (admin, [False, False, False]),
    ]:
        said = client.say(*kinds, room="team-a")
        assert [admin.GetMessage(id=each.id).unverified for each in said] == marks


def test_withholding_takes_only_the_message_and_its_writers_notes(admin, pm):
    note = {"kind": "TOOL", "text": "a note"}
    asked, own_note, reply = pm.say("Do it", note, {"kind": "AGENT", "text": "No"}, room="team-a")
    caused = note | {"caused_by": asked.id}
    (others_note,) = admin.say(caused, room="team-a")
    with refused("PERMISSION_DENIED", "who stored this"):
        pm.WithholdMessage(id=others_note.id)

    def withheld():
        return [each.id for each in admin.ListMessages(room_id="team-a").messages if each.withheld]

    pm.WithholdMessage(id=asked.id)
    assert withheld() == [asked.id, own_note.id]
    as_cto = pm.signed(sub="pm", roles=["cto"])
    (later_note,) = as_cto.say(caused | {"roles": ["CTO"]}, room="team-a")
    pm.WithholdMessage(id=asked.id)
    assert withheld() == [asked.id, own_note.id, later_note.id]
    assert not admin.GetMessage(id=reply.id).withheld
