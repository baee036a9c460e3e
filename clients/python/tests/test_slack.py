"""A Slack export becomes rooms. The people in this one are fictional."""

import json
import zipfile

import pytest

from hive.memory.v1.memory_pb2 import ChatMessage
from hivecorp_client.files.memories import ImportOptions
from hivecorp_client.files.reading import read_records
from hivecorp_client.files.text import FileError

QUESTION = "1736933400.000200"
EXPORT = {
    "users.json": [
        {"id": "U1", "name": "lead", "profile": {"real_name": "Ops Lead", "display_name": "ol"}},
        {"id": "U2", "name": "dev", "real_name": "개발자"},
    ],
    "channels.json": [{"id": "C1", "name": "배포"}, {"id": "C2", "name": "quiet"}],
    "groups.json": [{"id": "G1", "name": "pay"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
    "배포/2025-01-15.json": [
        {"ts": "1736933300.0", "user": "U2", "subtype": "channel_join", "text": "<@U2> has joined"},
        {"ts": "1736933500.0", "subtype": "bot_message", "username": "CI", "text": "Passed"},
        {"ts": QUESTION, "thread_ts": QUESTION, "user": "U1", "text": "<@U2> 언제?"},
    ],
    "배포/2025-01-16.json": [
        {"ts": "1737000000.0", "thread_ts": QUESTION, "user": "U2", "text": "월요일"},
        {"ts": "1737000001.0", "user": "U9", "user_profile": {"real_name": "Guest"}, "text": "Hi"},
    ],
    "pay/2025-01-15.json": [{"ts": QUESTION, "user": "U1", "text": "Raises"}],
    "D1/2025-01-15.json": [{"ts": QUESTION, "user": "U1", "text": "Lunch?"}],
}


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(path=tmp_path / "export", files=EXPORT, **options):
        for name, items in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(json.dumps(items))
        entries = read_records([path], ImportOptions(**options), notes.append)
        return [record.message for _, record in entries]

    return read


def test_public_channel_becomes_a_room_with_authors_times_and_threads(read, notes):
    messages = read()
    assert [(each.author, each.text) for each in messages] == [
        ("Ops Lead", "@개발자 언제?"),
        ("CI", "Passed"),
        ("개발자", "월요일"),
        ("Guest", "Hi"),
    ]
    assert {(each.room_id, each.kind) for each in messages} == {("slack-배포", ChatMessage.USER)}
    assert [each.caused_by for each in messages] == ["", "", messages[0].id, ""]
    assert messages[0].create_time.ToJsonString() == "2025-01-15T09:30:00.000200Z"
    assert "direct messages: 2; --private" in notes[0]
    assert "such as slack-배포" in notes[1]


def test_private_conversations_come_only_on_request_and_in_rooms_of_their_own(read):
    assert [(each.room_id, each.text) for each in read(private=True)[4:]] == [
        ("private-slack-pay", "Raises"),
        ("private-slack-D1", "Lunch?"),
    ]
    with pytest.raises(FileError, match="without --room"):
        read(room_id="hr")


@pytest.mark.parametrize("top", ["", "Acme export/"])
def test_zip_gives_the_same_messages_though_it_does_not_flag_its_names(read, tmp_path, top):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, items in EXPORT.items():
            archive.writestr(top + name.replace("배포", "######"), json.dumps(items))
    path.write_bytes(path.read_bytes().replace(b"######", "배포".encode()))
    assert read(path, {}) == read()


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"text": "<!here> <#C2> <#C7|old> <!subteam^S1|@ops>"}, "@here #quiet #old @ops"),
        ({"text": "<https://a.example?x=1&amp;y=2|Plan>"}, "Plan (https://a.example?x=1&y=2)"),
        ({"text": "<mailto:a@a.example|a@a.example>"}, "a@a.example"),
        ({"text": "a &lt;@U1&gt; &amp;lt; cut \ud83d"}, "a <@U1> &lt; cut"),
        ({"text": "", "files": [{"name": "q3.pdf", "url_private": "?t=x"}]}, "[file: q3.pdf]"),
        ({"text": "Alert", "attachments": [{"title": "Disk", "text": "91%"}]}, "Alert\nDisk\n91%"),
        ({"attachments": [{"fields": [{"title": "Host", "value": "db-1"}]}]}, "Host: db-1"),
        ({"attachments": [{"blocks": [{"text": {"text": "Merged"}}]}]}, "Merged"),
        ({"text": "See", "attachments": [{"from_url": "u", "text": "A preview"}]}, "See"),
        ({"attachments": [{"from_url": "u", "is_share": True, "text": "Go"}]}, "> Shared: Go"),
        ({"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "Done"}}]}, "Done"),
    ],
)
def test_markup_becomes_plain_text(read, message, text):
    files = EXPORT | {"quiet/2025-01-15.json": [{"ts": QUESTION} | message]}
    assert read(files=files)[-1].text == text


def test_damaged_day_is_named_and_the_rest_imports(read, notes):
    assert len(read(files=EXPORT | {"배포/2025-01-16.json": "not messages"})) == 2
    assert "2025-01-16.json: it is damaged" in notes[-1]
