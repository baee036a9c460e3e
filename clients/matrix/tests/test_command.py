"""Settings, identities and the command itself."""

import json
import signal
import subprocess

import jwt
import pytest

from hivecorp_matrix.member_client import sign_token
from hivecorp_matrix.settings import MatrixSettings, describe
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.programs import free_port
from hivecorp_testing.tokens import SECRET

USERS = {
    "@lead:example.org": {"roles": ["*"], "approve": True, "user": "ops-lead", "company": "acme"},
    "@ci:example.org": None,
    "*:example.org": {"roles": ["PM"], "company": "acme"},
}
SETTINGS = MatrixSettings(
    homeserver="http://127.0.0.1", access_token="a", users=USERS, HIVE_AUTH_SECRET=SECRET
)


def claims(user_id, room_id="!ops:example.org"):
    signed = sign_token(SETTINGS, SETTINGS.member(user_id), room_id)
    found = jwt.decode(signed, SECRET, ["HS256"], audience="hive")
    return [found.get(name) for name in ("sub", "company", "roles", "rooms", "approve", "admin")]


def test_each_person_gets_a_token_of_their_own_for_one_room():
    room = ["!ops:example.org"]
    assert claims("@lead:example.org") == ["ops-lead", "acme", ["*"], room, True, None]
    assert claims("@pm:example.org") == ["@pm:example.org", "acme", ["PM"], room, False, None]


def test_room_id_is_never_taken_for_a_pattern():
    assert claims("@lead:example.org", "!*:example.org")[3] == []


@pytest.mark.parametrize(
    "user_id", ["@ci:example.org", "@lead:other.org", "@a:sub.example.org", "@a:b:example.org"]
)
def test_anyone_else_is_a_guest(user_id):
    assert SETTINGS.member(user_id) is None


@pytest.fixture
def start(tmp_path):
    def start(*arguments, **settings):
        defaults = {
            "address": f"127.0.0.1:{free_port()}",
            "auth_secret": SECRET,
            "matrix_homeserver": f"http://127.0.0.1:{free_port()}",
            "matrix_access_token": "the-token\n",
            "matrix_users": json.dumps(USERS),
            "matrix_data_dir": tmp_path,
        }
        return subprocess.Popen(
            [BIN / "hive-matrix", *arguments],
            env=environment(**defaults | settings),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


def test_help_explains_every_setting(start):
    output = " ".join(start("--help").communicate()[0].split())
    for variable, _, meaning in describe():
        assert variable in output
        assert meaning and meaning[:20] in output


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"matrix_homeserver": None}, "HIVE_MATRIX_HOMESERVER: Field required"),
        ({"matrix_users": "@lead:example.org"}, "HIVE_MATRIX_USERS: it must be JSON"),
        ({"matrix_users": '{"lead": {"roles": []}}'}, 'write "lead" as "@name:example.org"'),
        ({"matrix_users": '{"@a:b": {"roles": [], "aprove": true}}'}, "@a:b: aprove: Extra"),
        ({"auth_secret": None}, "names a company, but without authentication"),
        ({"auth_secret": "too-short"}, "HIVE_AUTH_SECRET: "),
        ({"matrix_data_dir": f"{__file__}/state"}, "HIVE_MATRIX_DATA_DIR must be a writable"),
    ],
)
def test_bad_setting_is_named(start, settings, message):
    process = start(**settings)
    output = process.communicate()[0]
    assert process.returncode == 1
    assert message in output
    assert not any(word in output for word in ("Traceback", "the-token", "too-short"))


def test_absent_homeserver_is_waited_for_and_sigterm_ends_the_wait(start):
    with start() as process:
        line = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "the homeserver is away" in line
        assert process.wait() == 0
