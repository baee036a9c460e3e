"""What docs/security.md says of tokens and secrets, beyond who may call which RPC."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from hive.agent.v1.agent_pb2 import ResumeTurnRequest
from hive.memory.v1.memory_pb2 import ListRoomsRequest
from hivecorp_client.cli import main
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.auth.tokens import Tokens
from hivecorp_runtime.serving import admission
from hivecorp_runtime.settings import ServerSettings
from hivecorp_testing.checks import refused
from hivecorp_testing.model import call
from hivecorp_testing.registry import WebServer
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, token

OTHER_SECRET = SECRET[::-1]


@pytest.fixture
def start(tmp_path):
    with ExitStack() as opened:
        yield lambda **given: opened.enter_context(stack(data_dir=tmp_path, shell="off", **given))


def header(value):
    return [("authorization", f"Bearer {value}")]


def list_rooms(hive, value):
    return hive.memory.ListRooms(ListRoomsRequest(), metadata=header(value))


def claims_of(value):
    return jwt.decode(value, options={"verify_signature": False})


def test_token_needs_its_four_claims_and_the_audience_that_is_set(start):
    hive = start(auth_secret=SECRET, auth_audience="staging")
    claims = claims_of(token(aud="staging"))
    list_rooms(hive, jwt.encode(claims, SECRET))
    for name in ("sub", "company", "aud", "exp"):
        without = {key: value for key, value in claims.items() if key != name}
        with refused("UNAUTHENTICATED", name):
            list_rooms(hive, jwt.encode(without, SECRET))
    with refused("UNAUTHENTICATED", "Audience"):
        list_rooms(hive, token())


@pytest.mark.parametrize(("flags", "seconds"), [([], 30 * 86_400), (["--expires", "15m"], 900)])
def test_commands_token_lasts_30_days_unless_told_otherwise(flags, seconds, monkeypatch, capsys):
    monkeypatch.setenv("HIVE_AUTH_SECRET", SECRET)
    before = int(time.time())
    with pytest.raises(SystemExit):
        main(["token", "create", "me", "--json", *flags])
    expiry = claims_of(json.loads(capsys.readouterr().out)["token"])["exp"]
    assert before <= expiry - seconds <= time.time()


def test_services_token_lasts_two_minutes_and_takes_the_service_secret(start):
    def signed(**secrets):
        return Tokens(ServerSettings(**secrets)).on_behalf_of(Caller("dev", "acme"), "tools")

    secrets = {"auth_secret": SECRET, "service_secret": OTHER_SECRET}
    hive, before = start(**secrets), int(time.time())
    list_rooms(hive, signed(**secrets))
    assert before <= claims_of(signed(**secrets))["exp"] - 120 <= time.time()
    with refused("UNAUTHENTICATED", "Signature"):
        list_rooms(hive, signed(auth_secret=SECRET))


def test_providers_new_key_is_fetched_and_its_old_one_is_dropped(start, monkeypatch):
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("old", "new")}
    current = "old"

    def answer(_):
        public = jwt.algorithms.ECAlgorithm.to_jwk(keys[current].public_key(), as_dict=True)
        return {"jwks_uri": f"{provider.url}/keys", "keys": [public | {"kid": current}]}

    def signed(name):
        return jwt.encode(claims_of(token(iss=provider.url)), keys[name], "ES256", {"kid": name})

    with WebServer(answer) as provider:
        hive = start(oidc_issuer=provider.url, service_secret=SECRET)
        list_rooms(hive, signed("old"))
        current = "new"
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + 31)
        monkeypatch.setattr(jwt.jwks_client, "time", later)
        list_rooms(hive, signed("new"))
        with refused("UNAUTHENTICATED"):
            list_rooms(hive, signed("old"))


def test_neither_the_askers_nor_the_approvers_token_is_stored(start, model, tmp_path):
    hive = start(auth_secret=SECRET, **model.settings)
    model.script = [call("store_knowledge", content="Use tabs", type="RULE"), "Stored."]
    asker, approver = token(), token(sub="ops-lead", approve=True)
    paused = hive.chat("remember this", metadata=header(asker))[-1]
    yes = {"execution_id": paused.paused.approvals[0].execution_id, "decision": "APPROVE"}
    request = ResumeTurnRequest(turn_id=paused.turn_id, decisions=[yes])
    *_, last = hive.agent.ResumeTurn(request, metadata=header(approver))
    assert last.finished.turn.reply == "Stored."
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("*.db*"))
    assert b"ops-lead" in stored
    for value in (asker, approver):
        assert value.rpartition(".")[2].encode() not in stored


def test_user_has_100_calls_a_second_in_bursts_of_200(start, monkeypatch):
    now = 0
    monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=lambda: now))
    hive, value = start(auth_secret=SECRET), token()
    for allowed in (200, 100):
        for _ in range(allowed):
            list_rooms(hive, value)
        with refused("RESOURCE_EXHAUSTED", "HIVE_RATE_LIMIT"):
            list_rooms(hive, value)
        now += 1
