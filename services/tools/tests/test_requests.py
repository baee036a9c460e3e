"""What an imported API really receives, and what comes back of its answer."""

import base64
import email
import gzip
import itertools
import json

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.programs import free_port
from hivecorp_testing.registry import Answer, WebServer, state
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.definitions import ImportLimits
from hivecorp_tools.importing.openapi import import_openapi
from hivecorp_tools.sources.openapi.requests import build_request

KEY = "s3cret/key+0123"
LIST, MAP = ["a b", "c,d"], {"r": 1, "g": True}


@pytest.fixture
def plain(openapi):
    return openapi({"GET /read": {"operationId": "read"}, "POST /write": {"operationId": "write"}})


@pytest.fixture
def secrets(tmp_path):
    folder = tmp_path / "data/secrets"
    folder.mkdir(parents=True)
    (folder / "default.shop").write_text(f"{KEY}\n")
    return folder


def test_each_awkward_operation_sends_the_right_request(registry, documents, api):
    registry.add_api("x", documents["awkward"], f"{api.url}/v1/")
    names = {tool.operation: name for name, tool in registry.tools(source_id="x").items()}
    members = [{"team": {"members": []}}]
    for operation, arguments, target, body in [
        (
            "GET /teams/{team-id}",
            {"team-id": "7", "filter_since": "2026-03-01", "ids": [1, 2]},
            "/teams/7?filter%5Bsince%5D=2026-03-01&ids=1&ids=2",
            "",
        ),
        (
            "GET /teams/{team-id}",
            {"team-id": "7", "filter[since]": "x"},
            "/teams/7?filter%5Bsince%5D=x",
            "",
        ),
        (
            "PUT /teams/{team-id}",
            {"team-id": "7", "members": members},
            "/teams/7",
            '{"members":[{"team":{"members":[]}}]}',
        ),
        ("POST /payments", {"body": {"card": "카드"}}, "/payments", '{"card":"카드"}'),
        (
            "PATCH /labels/{id}",
            {"id": "a", "body": {"id": 2, "country": "NO"}},
            "/labels/a",
            "id=2&country=NO",
        ),
        ("GET /reports/daily", {}, "/reports/daily", ""),
        ("GET /reports/weekly", {}, "/reports/weekly", ""),
        ("POST /bulk", {"body": members}, "/bulk", '[{"team":{"members":[]}}]'),
    ]:
        assert state(registry.run(names[operation], arguments)) == "SUCCEEDED"
        sent = api.last
        assert (sent.method, sent.target, sent.body.decode()) == (
            operation.split()[0],
            f"/v1{target}",
            body,
        )
        kind = "x-www-form-urlencoded" if "PATCH" in operation else "json"
        assert sent.headers["content-type"] == (f"application/{kind}" if body else None)


def test_integers_stay_exact_and_a_path_argument_stays_one_segment(registry, openapi, api):
    parameters = [
        {"name": n, "in": "query", "schema": {"type": "integer"}} for n in ("page", "ticket")
    ]
    parameters.append({"name": "X-Note", "in": "header", "schema": {"type": "string"}})
    body = {"content": {"application/json": {"schema": {"properties": {"n": {"type": "integer"}}}}}}
    operation = {"operationId": "a", "parameters": parameters, "requestBody": body}
    registry.add_api("x", openapi({"POST /files/{name}": operation}), api.url)
    big = 9007199254740993
    registry.run("x__a", {"name": "a/../b?x=1", "page": 3, "ticket": big, "n": big, "X-Note": "hi"})
    assert api.last.target == f"/files/a%2F..%2Fb%3Fx%3D1?page=3&ticket={big}"
    assert (api.last.body, api.last.headers["x-note"]) == (b'{"n":%d}' % big, "hi")
    for arguments in ({"name": ".."}, {"name": ""}, {"name": "a", "X-Note": "a\r\nX-Admin: 1"}):
        assert state(registry.run("x__a", arguments)) == "FAILED"
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("place", "declared", "value", "sent"),
    [
        ("query", {}, LIST, "?v=a%20b&v=c%2Cd"),
        ("query", {}, MAP, "?r=1&g=true"),
        ("query", {}, 3.0, "?v=3"),
        ("query", {"explode": False}, LIST, "?v=a%20b,c%2Cd"),
        ("query", {"explode": False}, MAP, "?v=r,1,g,true"),
        ("query", {"style": "spaceDelimited"}, [1, 2], "?v=1%202"),
        ("query", {"style": "pipeDelimited"}, [1, 2], "?v=1%7C2"),
        ("query", {"style": "deepObject"}, MAP, "?v%5Br%5D=1&v%5Bg%5D=true"),
        ("query", {"content": {"application/json": {}}}, {"r": 1}, "?v=%7B%22r%22%3A1%7D"),
        ("query", {"collectionFormat": "multi"}, [1, 2], "?v=1&v=2"),
        ("path", {}, [1, 2], "1,2"),
        ("path", {}, 0, "0"),
        ("path", {"explode": True}, MAP, "r=1,g=true"),
        ("path", {"style": "label", "explode": True}, [1, 2], ".1.2"),
        ("path", {"style": "matrix"}, [1, 2], ";v=1,2"),
        ("path", {"style": "matrix", "explode": True}, [1, 2], ";v=1;v=2"),
        ("header", {}, [1, "a b"], "1,a b"),
        ("cookie", {}, "a;b", "v=a%3Bb"),
    ],
)
def test_parameter_is_sent_in_its_declared_style(openapi, place, declared, value, sent):
    route = "GET /{v}" if place == "path" else "GET /"
    document = json.dumps(openapi({route: {"parameters": [{"name": "v", "in": place} | declared]}}))
    (tool,) = import_openapi("x", document, "http://a", {}, "", {}, ImportLimits(64, 1, 4096)).tools
    url, headers, _ = build_request(json.loads(tool.binding_json), {"v": value}, {})
    header = headers.get("v") or headers.get("cookie", b"")
    assert url.removeprefix("http://a/") + header.decode() == sent


def test_swagger_2_sends_to_its_own_host_with_bodies_forms_and_files(registry, api):
    def operation(name, *parameters):
        return {"post": {"operationId": name, "parameters": list(parameters)}}

    tags = {"name": "tags", "type": "array", "items": {"type": "string"}}
    pet = {"name": "pet", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Pet"}}
    document = {
        "swagger": "2.0",
        "host": f"127.0.0.1:{api.port}",
        "basePath": "/v2",
        "schemes": ["http"],
        "definitions": {"Pet": {"type": "object", "properties": {"name": {"type": "string"}}}},
        "paths": {
            "/pets": operation("add", pet, tags | {"in": "query"}),
            "/form": operation("form", tags | {"in": "formData", "required": True}),
            "/upload": operation("upload", {"name": "notes", "in": "formData", "type": "file"}),
        },
    }
    registry.add_api("x", document)
    registry.run("x__add", {"name": "Rex", "tags": ["a", "b"]})
    assert (api.last.target, api.last.body) == ("/v2/pets?tags=a,b", b'{"name":"Rex"}')
    registry.run("x__form", {"tags": ["a&", "b"]})
    assert api.last.body == b"tags=a%26,b"
    registry.run("x__upload", {"notes": "text"})
    heading = f"content-type: {api.last.headers['content-type']}\r\n\r\n".encode()
    (part,) = email.message_from_bytes(heading + api.last.body).get_payload()
    assert (part.get_filename(), part.get_payload()) == ("notes", "text")


def test_source_without_an_address_can_be_searched_and_says_why_it_cannot_run(registry, plain):
    assert "base_url" in registry.add_api("x", plain).warnings[0]
    assert registry.find("read")[0] == "x__read"
    with refused("FAILED_PRECONDITION", "base_url"):
        registry.run("x__read")


@pytest.mark.parametrize(
    ("credential", "expected"),
    [
        ({}, f"Bearer {KEY}"),
        ({"kind": "BASIC"}, f"Basic {base64.b64encode(KEY.encode()).decode()}"),
        ({"kind": "API_KEY", "header": "X-Key"}, f"X-Key: {KEY}"),
        ({"kind": "API_KEY", "query": "key"}, "key=s3cret%2Fkey%2B0123"),
        ({"kind": "API_KEY"}, f"X-Documented: {KEY}"),
    ],
)
def test_credential_is_sent_but_never_shown_stored_or_redirected(
    registry, plain, api, other_api, secrets, credential, expected
):
    def everything(request):
        return f"{request.target}\n{request.headers}"

    schemes = {"a": {"type": "apiKey", "in": "header", "name": "X-Documented"}}
    document = plain | {"components": {"securitySchemes": schemes}}
    source = registry.add_api("x", document, api.url, credential=credential | {"secret": "shop"})
    assert source.has_credential
    assert not source.HasField("credential")

    for status in (200, 401):
        api.answer = lambda request, status=status: Answer(everything(request), status)
        output = registry.run("x__read").output
        assert expected in everything(api.last)
        assert "[redacted]" in output
        assert "s3cret" not in output
        assert expected not in output
    assert not any(b"s3cret" in file.read_bytes() for file in secrets.parent.glob("tools.db*"))

    api.answer = lambda r: Answer(status=307, headers=(("location", other_api.url + r.target),))
    assert registry.run("x__read").output == '{"ok": true}'
    assert "s3cret" not in everything(other_api.last)
    assert "authorization" not in other_api.last.headers
    assert "HTTP 307" in registry.run("x__write").output
    assert len(other_api.requests) == 1


def test_secret_that_straddles_the_size_limit_is_not_half_shown(start, plain, api, secrets):
    registry = start(max_output_bytes=1024)
    registry.add_api("x", plain, api.url, credential={"secret": "shop"})
    for padding in range(985, 995, 3):
        api.answer = lambda _, padding=padding: "x" * padding + KEY * 1000
        assert "s3c" not in registry.run("x__read").output


def test_credential_stays_with_its_host_until_it_is_given_again(
    registry, plain, api, other_api, monkeypatch
):
    monkeypatch.setenv("HIVE_SECRET_MY_SHOP", KEY)
    credential = {"secret": "my-shop"}
    registry.add_api("x", plain, api.url, credential=credential)
    moved = {"id": "x", "openapi": {"base_url": other_api.url}}
    with refused("INVALID_ARGUMENT", "is bound to"):
        registry.UpdateSource(source=moved)
    registry.UpdateSource(source=moved | {"credential": credential})
    registry.run("x__read")
    assert other_api.last.headers["authorization"] == f"Bearer {KEY}"
    registry.UpdateSource(source={"id": "x"}, update_mask={"paths": ["credential"]})
    registry.run("x__read")
    assert "authorization" not in other_api.last.headers


def test_company_cannot_use_anothers_secret_or_the_operators(
    start, plain, api, secrets, monkeypatch
):
    monkeypatch.setenv("HIVE_SECRET_SHOP", KEY)
    (secrets / "acme.shop").write_text(KEY)
    registry = start(auth_secret=SECRET, source_private_hosts="127.0.0.1")
    for company in ("rival", "./acme", "acme"):
        assert not api.requests
        admin = registry.calling_as(bearer(company=company, admin=True))
        admin.add_api("x", plain, api.url, credential={"secret": "shop"})
        assert ("is not set" in admin.run("x__read").output) == (company != "acme")
    assert api.last.headers["authorization"] == f"Bearer {KEY}"


def test_with_authentication_a_source_cannot_reach_private_addresses(start, plain, api):
    admin = start(auth_secret=SECRET).calling_as(bearer(admin=True))
    admin.add_api("x", plain, api.url)
    assert "HIVE_SOURCE_PRIVATE_HOSTS" in admin.run("x__read").output
    with refused("FAILED_PRECONDITION", "HIVE_SOURCE_PRIVATE_HOSTS"):
        admin.add("y", mcp={"url": api.url})
    assert not api.requests


@pytest.mark.parametrize(
    ("answer", "outcome", "saying"),
    [
        (
            Answer({"error": "no stock"}, 422),
            "FAILED",
            'HTTP 422 Unprocessable Entity\n{"error": "no stock"}',
        ),
        (Answer("", 503, (("retry-after", "1"),)), "FAILED", "retry-after: 1"),
        (None, "FAILED", "It may have had its effect"),
        (Answer("", 504), "FAILED", "It may have had its effect"),
        (Answer(status=204), "SUCCEEDED", "HTTP 204 No Content"),
        (
            Answer(b"\0\1", headers=(("content-type", "image/png"),)),
            "SUCCEEDED",
            "2 bytes of image/png",
        ),
    ],
)
def test_apis_answer_is_readable_and_a_write_is_never_retried(
    registry, plain, api, answer, outcome, saying
):
    registry.add_api("x", plain, api.url)
    api.answer = lambda _: answer
    result = registry.run("x__write")
    assert (state(result), len(api.requests)) == (outcome, 1)
    assert saying in result.output


def test_api_that_is_down_fails_without_doubt_about_the_effect(registry, plain):
    registry.add_api("x", plain, f"http://127.0.0.1:{free_port()}")
    result = registry.run("x__write")
    assert "ConnectError" in result.output
    assert "may have" not in result.output


def test_endless_or_inflating_answer_is_cut_while_it_is_read(registry, plain, api):
    registry.add_api("x", plain, api.url)
    bomb = Answer(
        itertools.repeat(gzip.compress(b"a" * 10**7)), headers=(("content-encoding", "gzip"),)
    )
    for answer in (itertools.repeat("가".encode() * 1000), bomb):
        api.answer = lambda _, answer=answer: answer
        result = registry.run("x__read")
        assert (state(result), result.truncated) == ("SUCCEEDED", True)
        assert "\ufffd" not in result.output


def test_long_answer_shows_its_true_end(registry, plain, api):
    registry.add_api("x", plain, api.url)
    api.answer = lambda _: {"items": ["order"] * 100_000, "next": "cursor-77"}
    assert "cursor-77" in registry.run("x__read").output


def test_cookie_from_one_call_does_not_reach_the_next(registry, plain):
    with WebServer(lambda _: Answer("ok", headers=(("set-cookie", "session=1"),))) as api:
        registry.add_api("x", plain, api.url)
        registry.run("x__read")
        registry.run("x__read")
    assert [request.headers["cookie"] for request in api.requests] == [None, None]
