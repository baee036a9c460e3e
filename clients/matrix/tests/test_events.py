"""Who gets an answer, and from which agent."""

import pytest

from hive.agent.v1.agent_pb2 import Agent
from hivecorp_matrix.agents import choose_agent
from hivecorp_matrix.attachments import UnreadableFile, decode
from hivecorp_matrix.events import Event, LoopGuard, RoomState, read_event
from hivecorp_matrix.settings import Member

BOT, LEAD = "@hive:example.org", "@lead:example.org"
DIRECT = RoomState("!r", BOT, {BOT: "Hive Bot", LEAD: "Ops Lead"})
GROUP = RoomState("!r", BOT, {**DIRECT.names, "@pm:example.org": "pm"})
PILL = f'<a href="https://matrix.to/#/{BOT}">Hive Bot</a>'


def read(body, room=GROUP, sender=LEAD, **content):
    content = {"msgtype": "m.text", "body": body} | content
    source = {"type": "m.room.message", "event_id": "$e", "origin_server_ts": 1}
    return read_event(source | {"sender": sender, "content": content}, room)


@pytest.mark.parametrize(
    ("body", "content", "text"),
    [
        ("Hive Bot: hello", {}, "hello"),
        ("hive, hello", {"m.mentions": {}}, "hello"),
        ("@HIVE hello", {}, "hello"),
        (f"{BOT}: hello", {}, "hello"),
        ("@hive", {}, "@hive"),
        ("Hive Bot pm: hello", {"m.mentions": {"user_ids": [BOT]}}, "pm: hello"),
        (f"[{BOT}](https://matrix.to/#/{BOT}) pm: hello", {}, "pm: hello"),
        ("ask Hive Bot", {"formatted_body": f"ask {PILL}"}, "ask Hive Bot"),
        (f"what do you say, {BOT}.", {}, f"what do you say, {BOT}."),
    ],
)
def test_mention_addresses_the_bot_and_is_left_out_of_the_question(body, content, text):
    event = read(body, **content)
    assert (event.addressed, event.text) == (True, text)


@pytest.mark.parametrize(
    ("body", "content"),
    [
        ("hive is slow today", {}),
        ("@hivemind hello", {}),
        ("@hive:example.org.uk hello", {}),
        ("@hive:other.org hello", {}),
        ("@room lunch", {"m.mentions": {"room": True}}),
        ("hello", {"m.mentions": {"user_ids": BOT}}),
        (f"{BOT} hello", {"msgtype": "m.notice"}),
        (f"{BOT} hello", {"hivecorp.mark": {"key": "another Hive bot's"}}),
        (
            f"> <@pm:example.org> {BOT} hello\n\nI agree",
            {
                "m.relates_to": {"m.in_reply_to": {"event_id": "$q"}},
                "formatted_body": f"<mx-reply>{PILL}</mx-reply>I agree",
            },
        ),
    ],
)
def test_other_messages_are_only_history(body, content):
    event = read(body, **content)
    assert (event.kind, event.addressed) == ("message", False)


def test_direct_chat_needs_no_mention_and_the_bot_ignores_itself():
    assert read("hello", DIRECT).addressed
    assert read("hello", DIRECT, sender=BOT) is None


def test_display_name_cannot_pass_for_another_user():
    room = RoomState("!r", BOT, {"@guest:example.org": "Ops Lead"})
    assert read("hi", room, "@guest:example.org").author == "Ops Lead (@guest:example.org)"


def test_text_that_no_database_takes_is_mended():
    assert read("a\0b\ud800").text == "ab?"


def exchange(guard, seconds, answered_after=1):
    event = guard.admit(Event("message", "$e", "!r", LEAD, seconds * 1000, addressed=True))
    if event.addressed or event.kind == "loop":
        guard.answered_ms = (seconds + answered_after) * 1000
    return "answer" if event.addressed else event.kind


def test_endless_exchange_is_cut_however_slow_the_turns_and_a_pause_ends_the_silence():
    guard = LoopGuard(limit=3)
    outcomes = [exchange(guard, n * 300, answered_after=299) for n in range(4)]
    assert outcomes == ["answer", "answer", "answer", "loop"]
    assert [exchange(guard, at) for at in (1200, 1210, 1260)] == ["message"] * 2 + ["answer"]


def test_many_questions_before_one_answer_are_no_loop():
    guard = LoopGuard(limit=3, answered_ms=0)
    event = Event("message", "$e", "!r", LEAD, 1000, addressed=True)
    assert all(guard.admit(event).addressed for _ in range(10))


@pytest.mark.parametrize(
    ("text", "roles", "agent_id", "rest"),
    [
        ("hello", ["*"], "cto", "hello"),
        ("PM: hello", ["*"], "pm", "hello"),
        ("@dev hello", ["*"], "dev", "hello"),
        ("Developer, hello", ["*"], "dev", "hello"),
        ("pm is away", ["*"], "cto", "pm is away"),
        ("note: hello", ["*"], "cto", "note: hello"),
        ("hello", ["pm"], "pm", "hello"),
        ("cto: hello", ["pm"], "cto", "hello"),
        ("hello", [], None, "hello"),
    ],
)
def test_message_goes_to_the_agent_it_names_or_to_one_within_reach(text, roles, agent_id, rest):
    roles_by_id = {"dev": "Developer", "cto": "CTO", "pm": "PM"}
    agents = [Agent(id=id, role=role) for id, role in roles_by_id.items()]
    agent, left = choose_agent(text, agents, Member(roles=roles), ["deleted", "cto"])
    assert (agent and agent.id, left) == (agent_id, rest)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp949"])
def test_file_reads_the_same_in_each_encoding(encoding):
    assert (
        decode("금요일 배포 금지\r\nv2 plan".encode(encoding), 100) == "금요일 배포 금지\nv2 plan"
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a" * 301, "over the limit of 300 bytes"),
        (b"PK\x03\x04abc", "Office file"),
        (bytes(range(256)), "not a text file"),
        (b"\0" * 64, "not a text file"),
        (b" \n", "empty"),
    ],
)
def test_unreadable_file_names_the_cause(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        decode(data, 300)
