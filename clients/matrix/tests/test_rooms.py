"""Talking to the bot through a real Synapse."""

import itertools
import threading

import pytest

from hive.agent.v1.agent_pb2 import Rating, Turn
from hive.memory.v1.memory_pb2 import ListRoomsRequest
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import Error, Reply, call
from hivecorp_testing.tokens import SECRET

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("matrix")]
with_and_without_authentication = pytest.mark.parametrize(
    "office", [SECRET, None], indirect=True, ids=["authenticated", "open"]
)


def texts(messages):
    return [message.text for message in messages]


def test_direct_chat_is_answered_with_typing_shown_meanwhile(office):
    release = threading.Event()
    office.model.script = [Reply("**Ship** it.", hold=release)]
    room = office.room()

    attempts = itertools.count()

    def typing():
        # Synapse answers the same request from its cache.
        joined = office.lead.call("GET", "sync", timeout=next(attempts))
        events = joined["rooms"]["join"][room]["ephemeral"]["events"]
        return any(office.bot.id in event["content"].get("user_ids", []) for event in events)

    question = office.lead.say(room, "Can we ship the Heron release?")
    eventually(typing)
    release.set()
    answer = office.reply(room, question)["content"]
    assert answer["formatted_body"] == "<p><strong>Ship</strong> it.</p>"
    assert (answer["msgtype"], answer["m.mentions"]) == ("m.notice", {})
    eventually(lambda: not typing())
    office.catch_up(room)
    assert "Heron" not in office.log
    assert b"Heron" not in b"".join(f.read_bytes() for f in (office.folder / "bot").iterdir())


def test_group_chat_is_history_until_the_bot_is_mentioned(office):
    room = office.group()
    office.pm.say(room, "The launch moves to May.")
    office.guest.say(room, "Our office is closed in May.")
    assert office.ask(room, "hive: when do we launch?") == "Noted."
    assert office.said(room) == ["Noted."]
    assert [(m.principal, m.text) for m in office.history(room)] == [
        ("product", "The launch moves to May."),
        (office.guest.id, "Our office is closed in May."),
        (office.lead.id, "when do we launch?"),
    ]
    assert "The launch moves to May." in office.model.requests[0].text


def test_guests_can_be_kept_out_of_the_history(office):
    office.stop_bot()
    office.start_bot(matrix_guest_history=False)
    room = office.group()
    office.guest.say(room, "from the guest")
    office.pm.say(room, "from the pm")
    office.catch_up(room)
    assert texts(office.history(room)) == ["from the pm"]


def test_only_a_listed_user_can_bring_the_bot_in(office):
    room = office.guest.create_room()
    office.guest.invite(room, office.bot)
    eventually(lambda: office.guest.membership(room, office.bot) == "leave")


@pytest.mark.parametrize("version", ["10", "12"])
def test_new_room_is_read_from_the_invite_on(office, version):
    office.stop_bot()
    room = office.lead.create_room(office.pm, room_version=version)
    office.lead.say(room, "an old mention", to=office.bot)
    office.lead.invite(room, office.bot)
    question = office.lead.say(room, "a new mention", to=office.bot)
    notes = [f"note {n}" for n in range(55)]
    for note in notes:
        office.pm.say(room, note)
    office.start_bot()
    office.reply(room, question)
    office.catch_up(room)
    assert texts(office.history(room)) == ["a new mention", *notes]


def test_missed_message_is_read_in_the_room_as_it_was_then(office):
    room = office.room()
    office.stop_bot()
    office.lead.say(room, "to the bot")
    office.lead.invite(room, office.pm)
    office.pm.call("POST", "join", room, body={})
    office.lead.say(room, "to the pm")
    office.pm.call("POST", "rooms", room, "leave", body={})
    office.start_bot()
    office.catch_up(room)
    assert texts(office.turns(room)) == ["to the bot"]


def test_coming_back_to_a_room_repeats_nothing_and_skips_the_time_away(office):
    room = office.group()
    office.ask(room, "first")
    office.lead.call("POST", "rooms", room, "kick", body={"user_id": office.bot.id})
    office.lead.say(room, "while it was out", to=office.bot)
    office.lead.invite(room, office.bot)
    office.ask(room, "second")
    assert texts(office.turns(room)) == ["first", "second"]


@with_and_without_authentication
def test_each_person_reaches_the_agents_of_their_own_roles(office):
    room = office.group()
    assert "don't take requests" in office.ask(room, "hello", by=office.guest)
    office.guest.say(room, "hello again", to=office.bot)
    assert "don't let you ask cto" in office.ask(room, "cto: hello", by=office.pm)
    assert office.ask(room, "hello", by=office.pm) == "**pm:**\n\nNoted."
    office.ask(room, "hive: Developer, fix the build")
    assert len(office.said(room)) == 4
    turns = [(turn.agent_id, turn.text) for turn in office.turns(room)]
    assert turns == [("pm", "hello"), ("developer", "fix the build")]


def test_member_of_another_company_is_a_guest(office):
    office.users[office.guest.id] = {"roles": ["*"], "company": "other"}
    office.stop_bot()
    office.start_bot()
    assert "don't take requests" in office.ask(office.group(), "hello", by=office.guest)
    assert not office.model.requests


def test_replies_keep_their_agent_and_answers_stay_in_their_thread(office):
    room = office.group()
    root = office.pm.say(room, "The build is red.")
    thread = {"rel_type": "m.thread", "event_id": root}
    relation = thread | {"m.in_reply_to": {"event_id": root}}
    answer = office.reply(room, office.lead.say(room, "@developer why?", office.bot, relation))
    assert answer["content"]["m.relates_to"].items() >= thread.items()

    relation = thread | {"m.in_reply_to": {"event_id": answer["event_id"]}}
    office.lead.say(room, "just talking", relation=relation | {"is_falling_back": True})
    office.reply(room, office.lead.say(room, "go on", relation=relation))
    first, second = office.turns(room)
    assert first.text == f"> {office.pm.id} wrote: The build is red.\n\nwhy?"
    assert (second.agent_id, second.text.splitlines()[-1]) == ("developer", "go on")


def test_matrix_threads_are_hives_and_run_side_by_side(office):
    release, room = threading.Event(), office.group()
    office.model.script = lambda request: Reply(
        "Noted.", hold=release if "slow" in request.asked else None
    )
    roots = [office.pm.say(room, text) for text in ("The build is red.", "The shop is down.")]
    build, shop = ({"rel_type": "m.thread", "event_id": root} for root in roots)
    slow = office.lead.say(room, "a slow one", office.bot, build)
    eventually(lambda: office.model.requests)
    office.pm.edit(room, office.pm.say(room, "since 9", relation=shop), "since 10")
    office.reply(room, office.lead.say(room, "why?", office.bot, shop))
    release.set()
    office.reply(room, slow)

    assert {turn.thread_id for turn in office.turns(room)} == set(roots)
    in_shop = office.model.requests[1]
    assert in_shop.asked == f"> {office.pm.id} wrote: The shop is down.\n\nwhy?"
    assert "[edited] since 10</message>" in in_shop.text
    eventually(lambda: texts(office.history(room)) == ["The build is red.", "The shop is down."])


def test_edits_and_redactions_reach_the_history_and_start_no_turn(office):
    room = office.group()
    standup, secret = office.pm.say(room, "Standup is at 9"), office.guest.say(room, "pw hunter2")
    question = office.lead.say(room, "is hunter3 a good password?", to=office.bot)
    office.reply(room, question)
    office.pm.edit(room, standup, "Standup is at 10")
    office.pm.edit(room, standup, "Standup is at 11", to=office.bot)
    edit = office.pm.edit(room, office.pm.say(room, "pw"), "pw hunter4")
    office.catch_up(room)
    office.pm.redact(room, edit)
    office.guest.edit(room, standup, "Standup is cancelled")
    office.lead.redact(room, secret)
    office.lead.redact(room, question)
    office.catch_up(room)
    assert texts(office.history(room)) == ["[edited] Standup is at 11"]
    assert len(office.turns(room)) == 1


def test_attached_document_reaches_the_model_whole(office):
    room = office.group()
    document = "\n".join(f"{n}번째 줄: 금요일에는 배포하지 않는다" for n in range(200))
    office.pm.attach(room, "회의록.txt", document.replace("\n", "\r\n").encode("cp949"))
    office.ask(room, "summarise the document I just sent")
    assert office.model.requests[0].text.count(document) == 1

    direct = office.room()
    office.reply(direct, office.lead.attach(direct, "a.txt", b"alpha"), "I've read a.txt")
    office.reply(direct, office.lead.attach(direct, "b.txt", "βήτα".encode("utf-16"), "compare"))
    asked = office.model.requests[1]
    assert "alpha" in asked.text and "βήτα" in asked.text and "compare" in asked.asked


def test_file_that_cannot_be_read_gets_the_reason(office):
    direct, group = office.room(), office.group()
    office.reply(direct, office.lead.attach(direct, "big.txt", b"a" * 600_000), "524,288 bytes")
    office.reply(direct, office.lead.attach(direct, "a.pdf", b"%PDF-1.7", "read it"), "is a PDF")
    gone = office.lead.say(direct, "a.txt", msgtype="m.file", url="mxc://hive.test/gone")
    office.reply(direct, gone, "could not be downloaded")
    assert not office.model.requests

    office.pm.attach(group, "plan.pdf", b"%PDF-1.7")
    office.ask(group, "summarise it")
    assert "plan.pdf, which can't be read: it is a PDF" in office.model.requests[0].text
    assert office.said(group) == ["Noted."]


def test_answer_past_the_event_size_arrives_whole(office):
    lines = [f"{n} 배포 <계획> & 일정" for n in range(3000)]
    office.model.script = ["\n".join(lines)]
    room = office.room()
    office.reply(room, office.lead.say(room, "go"), lines[-1])
    assert len(office.said(room)) > 1
    assert "".join(office.said(room)).splitlines() == lines


@with_and_without_authentication
def test_tool_runs_only_on_the_reaction_of_an_approver(office):
    office.users[office.pm.id]["roles"] = ["*"]
    office.stop_bot()
    office.start_bot()
    office.model.script = [call("shell_exec", command="echo $((6*7))"), "Done."]
    room = office.group()
    question = office.pm.say(room, "run a shell command", to=office.bot)
    prompt = office.reply(room, question, "echo $((6*7))")["event_id"]
    for person in (office.guest, office.pm):
        person.react(room, prompt, "✅")
        office.reply(room, question, f"{person.id} may not decide")
    assert office.turns(room)[0].state == Turn.AWAITING_APPROVAL
    offered = office.lead.events(room, office.bot, "m.reaction")
    assert [event["content"]["m.relates_to"]["key"] for event in offered] == ["✅", "❌"]

    office.lead.react(room, prompt, "👍🏽")
    office.reply(room, question, "Done.")
    assert "42" in office.model.requests[1].results[0]
    office.lead.react(room, prompt, "❌")
    office.reply(room, question, "changed nothing")


def test_denial_and_a_decision_made_elsewhere_both_end_in_an_answer(office):
    shell = call("shell_exec", command="echo $((6*7))")
    office.model.script = [shell, "Then not.", shell, "Done."]
    room = office.room()
    question = office.lead.say(room, "run a shell command")
    office.lead.react(room, office.reply(room, question)["event_id"], "❌")
    office.reply(room, question, "Then not.")
    assert "denied" in office.model.requests[1].results[0].lower()

    question = office.lead.say(room, "run the shell command after all")
    office.reply(room, question, "React with")
    turn = office.turns(room)[-1]
    list(office.hive.resume(turn.id, {turn.pending_approvals[0].execution_id: True}))
    office.reply(room, question, "Done.")


def test_deleting_a_question_cancels_the_turn_that_waits_for_approval(office):
    office.model.script = [call("shell_exec", command="true")]
    room = office.room()
    question = office.lead.say(room, "run a shell command")
    office.reply(room, question, "React with")
    office.lead.redact(room, question)
    office.reply(room, question, "I have no answer")
    assert office.turns(room)[0].state == Turn.CANCELLED


@with_and_without_authentication
def test_thumbs_rate_the_turn_unless_they_are_an_outsiders(office):
    room = office.group()
    good, bad, unrated = (
        office.reply(room, office.lead.say(room, "hi", to=office.bot))["event_id"] for _ in range(3)
    )
    office.lead.react(room, good, "👍️")
    office.lead.react(room, good, "👎")
    office.lead.react(room, bad, "👎")
    office.lead.react(room, unrated, "🎉")
    office.guest.react(room, unrated, "👎")
    office.pm.react(room, unrated, "👎")
    office.catch_up(room)
    assert [turn.rating.verdict for turn in office.turns(room)] == [Rating.GOOD, Rating.BAD, 0]


def test_bot_that_answers_every_message_is_left_with_the_last_word(office):
    office.stop_bot()
    office.start_bot(matrix_max_exchanges=3)
    direct = office.room()
    office.lead.say(direct, "a polite bot sends notices", msgtype="m.notice")
    answers = [office.ask(direct, "and you?") for _ in range(4)]
    assert answers[:3] == ["Noted."] * 3
    assert "rest for a minute" in answers[3]
    office.lead.say(direct, "and you?")
    office.lead.say(direct, "last", msgtype="m.notice")
    eventually(lambda: texts(office.history(direct))[-1] == "last")
    assert len(office.said(direct)) == 4


def test_encrypted_room_is_told_why_nothing_happens(office):
    encryption = {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}
    room = office.room(initial_state=[encryption])
    assert "This room is encrypted" in eventually(lambda: office.said(room))[0]
    office.lead.say(room, "in the clear")
    office.lead.say(room, "last", msgtype="m.notice")
    eventually(lambda: office.hive.memory.ListRooms(ListRoomsRequest()).rooms)

    later = office.room()
    office.lead.call("PUT", "rooms", later, "state", encryption["type"], body=encryption["content"])
    assert "This room is encrypted" in eventually(lambda: office.said(later))[0]
    assert texts(office.history(room)) == ["last"]
    assert not office.model.requests


def test_failed_turn_and_missing_model_are_explained(office):
    office.model.script = [Error(401, "bad key")]
    room = office.room()
    assert "I have no answer" in office.ask(room, "first")
    office.stop_hive()
    office.start_hive(ANTHROPIC_BASE_URL=None, ANTHROPIC_API_KEY=None)
    office.reply(room, office.lead.say(room, "second"), "ANTHROPIC_API_KEY")
    eventually(lambda: texts(office.history(room)) == ["first", "second"])


def test_misshapen_events_do_not_hold_up_the_room(office):
    room = office.group()
    for content in (
        {"msgtype": "m.file", "body": "a", "url": 7, "filename": []},
        {"msgtype": "m.file", "body": "a", "url": "mxc://hive.test/../../config"},
        {"msgtype": "m.text", "body": " ", "format": 1, "formatted_body": {}},
        {"msgtype": "m.text", "body": "a", "m.relates_to": {"m.in_reply_to": 3}},
        {"msgtype": "m.text", "body": "a", "m.relates_to": "x", "hivecorp.mark": 1},
        {"msgtype": "m.image", "body": "a", "file": 1, "info": 2},
    ):
        office.guest.send(room, content)
    office.guest.send(room, {}, "m.reaction")
    office.guest.send(room, {"algorithm": []}, "m.room.encrypted")
    member = {"membership": "join", "displayname": None}
    office.guest.call("PUT", "rooms", room, "state", "m.room.member", office.guest.id, body=member)
    assert office.ask(room, "still there?") == "Noted."


def test_report_at_the_step_limit_is_posted_with_its_cause(office):
    office.model.script = lambda r: (
        "Half is done." if "step limit" in r.asked else call("knowledge_search", query="more")
    )
    room = office.room()
    body = office.reply(room, office.lead.say(room, "Do it all."))["content"]["body"]
    assert body.startswith("Half is done.")
    assert "limit of 25 steps" in body
