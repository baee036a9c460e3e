from hive.agent.v1 import agent_pb2 as pb
from hive.memory.v1 import memory_pb2
from hivecorp_testing.checks import refused
from hivecorp_testing.model import KEY, Error, Reply, call

NO_MODEL = {"ANTHROPIC_API_KEY": None, "ANTHROPIC_BASE_URL": None}


def test_turn_streams_its_reply_and_leaves_it_in_the_room(stored, model):
    model.script = ["Hello there."]
    events = stored.chat("hi", author="ops-lead")

    turn = events[-1].finished.turn
    assert stored.kinds(events)[:3] == ["started", "recalled", "text_delta"]
    assert [event.sequence for event in events] == list(range(1, len(events) + 1))
    assert (turn.state, turn.stop_reason, turn.agent_id) == (pb.Turn.COMPLETED, "end_turn", "cto")
    assert turn.reply == stored.shown(events) == "Hello there."
    assert turn == stored.get(turn.id)
    assert (
        0 < turn.timings.context_seconds + turn.timings.model_seconds < turn.timings.total_seconds
    )
    asked, replied = stored.memory.ListMessages(
        memory_pb2.ListMessagesRequest(room_id="demo")
    ).messages
    assert (asked.author, asked.text) == ("ops-lead", "hi")
    assert (replied.author, replied.text, replied.caused_by) == ("cto", "Hello there.", asked.id)


def test_text_arrives_while_the_model_is_still_writing(hive, model, gate):
    model.script = [Reply("First words", hold=gate)]
    stream = hive.start("hi")
    event = next(event for event in stream if event.HasField("text_delta"))
    assert hive.get(event.turn_id).state == pb.Turn.RUNNING
    gate.set()
    assert list(stream)[-1].finished.turn.reply == "First words"


def test_reply_is_all_that_was_said_around_tool_calls(hive, model):
    model.script = [["Looking.", call("knowledge_search", query="x")], "Nothing there."]
    events = hive.chat("look")
    assert events[-1].finished.turn.reply == hive.shown(events) == "Looking.\n\nNothing there."


def test_preview_is_the_exact_request_and_stores_nothing(hive, model, clock):
    hive.remember("No deploys on Friday", "RULE")
    fact = hive.remember("The staging database is called heron")
    hive.turn("good morning")
    message = {"room_id": "demo", "text": "what is the staging database called?"}

    preview = hive.agent.PreviewTurn(pb.PreviewTurnRequest(**message))
    assert (len(model.requests), len(hive.said())) == (1, 2)
    assert [memory.id for memory in preview.recalled.knowledge] == [fact.id]
    hive.turn(**message)
    assert preview.request_json.encode() == model.requests[-1].raw


def test_without_a_model_chat_is_refused_and_preview_works(start):
    hive = start(**NO_MODEL)
    hive.remember("No deploys on Friday", "RULE")
    with refused("FAILED_PRECONDITION", "ANTHROPIC_API_KEY"):
        hive.chat("hi")
    assert not hive.said()
    assert not hive.agent.ListTurns(pb.ListTurnsRequest()).turns

    preview = hive.agent.PreviewTurn(pb.PreviewTurnRequest(room_id="demo", text="read a file"))
    assert preview.recalled.standing[0].excerpt == "No deploys on Friday"
    assert "file_read" in [tool.name for tool in preview.recalled.tools]
    status = hive.agent.CheckModel(pb.CheckModelRequest(probe=True))
    assert not status.configured
    assert "ANTHROPIC_API_KEY" in status.problem


def test_base_url_alone_is_a_model_and_gets_no_ambient_credential(start, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "ambient-token")
    assert start(ANTHROPIC_API_KEY=None).turn("hi").reply == "Noted."
    assert "ambient-token" not in str(model.requests[0].headers)


def test_check_model_says_whether_it_answers(hive, model):
    model.script = ["Hi", Error(401, "invalid key")]
    assert hive.agent.CheckModel(pb.CheckModelRequest()).configured
    assert not model.requests
    assert hive.agent.CheckModel(pb.CheckModelRequest(probe=True)).reachable
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    status = hive.agent.CheckModel(pb.CheckModelRequest(probe=True))
    assert not status.reachable
    assert "ANTHROPIC_API_KEY" in status.problem


def test_bad_messages_are_refused_and_store_nothing(hive):
    for fields, code, saying in [
        ({"text": " \n"}, "INVALID_ARGUMENT", "text"),
        ({"text": "hi", "room_id": ""}, "INVALID_ARGUMENT", "room_id"),
        ({"text": "x" * (2**20 + 1)}, "INVALID_ARGUMENT", "limit"),
        ({"text": "hi", "agent_id": "ceo"}, "NOT_FOUND", "hive agents list"),
    ]:
        with refused(code, saying):
            hive.chat(**fields)
    assert not hive.agent.ListTurns(pb.ListTurnsRequest()).turns
    assert not hive.said()


def test_any_text_and_room_id_are_plain_text(stored, model):
    room = "!ops-7:example.org\x00"
    for text in ['C++ "blue-green (v2', "*", "a OR", "%", "{0} \x00 🐝"]:
        assert stored.turn(text, room_id=room).state == pb.Turn.COMPLETED
        assert model.requests[-1].asked == text


def test_longest_message_is_answered(hive, model):
    size = 2**20
    assert hive.turn("word " * (size // 5)).state == pb.Turn.COMPLETED
    assert hive.turn("and now?").state == pb.Turn.COMPLETED
    assert len(model.requests[-1].raw) < size / 4


def test_turns_are_listed_newest_first_in_pages(stored):
    ids = [stored.turn(f"message {n}", room_id="ab"[n % 2]).id for n in range(5)]

    first = stored.agent.ListTurns(pb.ListTurnsRequest(page_size=3))
    rest = stored.agent.ListTurns(pb.ListTurnsRequest(page_token=first.next_page_token))
    assert [turn.id for turn in [*first.turns, *rest.turns]] == ids[::-1]
    assert not rest.next_page_token
    in_b = stored.agent.ListTurns(pb.ListTurnsRequest(room_id="b", state="COMPLETED")).turns
    assert [turn.id for turn in in_b] == [ids[3], ids[1]]
    assert not stored.agent.ListTurns(pb.ListTurnsRequest(state="FAILED")).turns
