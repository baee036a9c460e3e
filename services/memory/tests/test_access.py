import pytest

from hivecorp_memory import access
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import PermissionDenied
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
    ):
        with refused("PERMISSION_DENIED", "only an admin"):
            call()
    assert list(admin.context().standing) == [rule]

    access.require_type(Caller("pm", "acme", via="tools"), rule)
    with pytest.raises(PermissionDenied):
        access.require_type(Caller("pm", "acme", via="agent"), rule)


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
