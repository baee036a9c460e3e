"""Several keys, OAuth, and the values that Hive fills in for the model."""

import base64
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest

from hivecorp_testing.checks import refused
from hivecorp_testing.registry import Answer, WebServer, state, tools_service
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_tools.definitions import ImportLimits
from hivecorp_tools.importing.openapi import import_openapi

SECRETS = {"first": "first-s3cret/+", "second": "second-s3cret"}
OAUTH = {"kind": "OAUTH_CLIENT", "secret": "first", "client_id": "hive:1"}
FORM = "application/x-www-form-urlencoded"


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "secrets").mkdir()
    for name, value in SECRETS.items():
        (folder / f"secrets/default.{name}").write_text(value)
    return folder


@pytest.fixture(scope="module")
def service(data_dir):
    with tools_service(data_dir=data_dir) as registry:
        yield registry


@pytest.fixture
def registry(service):
    yield service
    if any(source.id == "x" for source in service.ListSources().sources):
        service.DeleteSource(id="x")


@pytest.fixture
def issuer():
    """A token endpoint that grants access-1, access-2 and so on."""
    numbers = itertools.count(1)
    with WebServer() as server:
        server.grant = {"token_type": "Bearer", "expires_in": 3600}
        server.answer = lambda _: server.grant | {"access_token": f"access-{next(numbers)}"}
        yield server


@pytest.fixture
def plain(openapi):
    return openapi({"GET /read": {"operationId": "read"}, "POST /write": {"operationId": "write"}})


def with_token_url(document, url):
    flows = {"clientCredentials": {"tokenUrl": url, "scopes": {}}}
    return document | {"components": {"securitySchemes": {"o": {"type": "oauth2", "flows": flows}}}}


def parameter(name, place, required=True, **schema):
    return {"name": name, "in": place, "required": required, "schema": {"type": "string"} | schema}


def key(secret, **place):
    return {"kind": "API_KEY", "secret": secret} | place


def echo(request):
    return f"{request.target}\n{request.headers}\n{request.body.decode()}"


def arguments_of(registry, name):
    return list(json.loads(registry.GetTool(name=name).input_schema_json)["properties"])


def assert_no_secret_is_stored(data_dir):
    for file in data_dir.glob("tools.db*"):
        assert b"s3cret" not in file.read_bytes()
        assert b"access-1" not in file.read_bytes()


def test_api_that_needs_two_keys_gets_both_and_the_model_neither(registry, plain, api, data_dir):
    schemes = {
        "api": {"type": "apiKey", "in": "header", "name": "X-Api-Key"},
        "app": {"type": "apiKey", "in": "header", "name": "X-App-Key"},
    }
    document = plain | {
        "components": {"securitySchemes": schemes},
        "security": [{"api": [], "app": []}],
    }
    with refused("INVALID_ARGUMENT", "header:X-Api-Key, header:X-App-Key"):
        registry.add_api("x", document, api.url, credentials=[key("first"), key("second")])
    half = registry.add_api("x", document, api.url, credential=key("first"))
    assert "also needs a key in header:X-App-Key" in half.warnings[0]

    both = [key("second", header="X-App-Key"), key("first")]
    whole = registry.UpdateSource(source={"id": "x", "credentials": both})
    assert (whole.has_credential, whole.warnings, whole.credentials) == (True, [], [])
    api.answer = echo
    assert registry.run("x__read").output.count("[redacted]") == 2
    assert [api.last.headers[name] for name in ("x-api-key", "x-app-key")] == [*SECRETS.values()]
    assert_no_secret_is_stored(data_dir)


def test_binding_with_one_credential_is_still_the_released_one(plain):
    """Stored tools have this binding, and their waiting calls are tied to its hash."""
    credential = {"credentials": [key("first", query="key")], "headers": {}}
    limits = ImportLimits(64, 2, 4096)
    source = import_openapi("x", json.dumps(plain), "http://a", credential, "http://a", {}, limits)
    assert source.tools[0].binding_json == (
        '{"kind":"openapi","server":"http://a","method":"GET","path":"/read","parameters":[],'
        '"credential":{"kind":"API_KEY","secret":"first","query":"key","home":"http://a"}}'
    )


def test_giving_one_credential_again_does_not_move_the_others(registry, plain, api, other_api):
    first, second = key("first", header="A"), key("second", query="b")
    registry.add_api("x", plain, api.url, credential=first, credentials=[second])
    moved = {"id": "x", "openapi": {"base_url": other_api.url}}
    with refused("INVALID_ARGUMENT", "is bound to"):
        registry.UpdateSource(source=moved | {"fixed_headers": {"From": "a"}})
    registry.UpdateSource(source=moved | {"credential": first})
    registry.run("x__read")
    assert (other_api.last.target, other_api.last.headers["a"]) == ("/read", SECRETS["first"])


@pytest.mark.parametrize(
    "declared",
    [
        parameter("Api-Version", "header", default="2025-09-03"),
        parameter("Api-Version", "header", enum=["2025-09-03"]),
        parameter("Api-Version", "header", required=False, default="2025-09-03"),
    ],
)
def test_version_header_is_sent_without_the_models_help(registry, openapi, api, declared):
    operation = {"operationId": "read", "parameters": [{"$ref": "#/components/parameters/v"}]}
    document = openapi({"GET /a": operation}, components={"parameters": {"v": declared}})
    registry.add_api("x", document, api.url)
    assert arguments_of(registry, "x__read") == []
    registry.run("x__read")
    assert api.last.headers.get_all("api-version") == ["2025-09-03"]

    registry.run("x__read", {"Api-Version": "2022-06-28"})  # as a program had to before
    assert api.last.headers.get_all("api-version") == ["2022-06-28"]
    registry.UpdateSource(source={"id": "x", "fixed_headers": {"api-version": "2026-01-01"}})
    registry.run("x__read")
    assert api.last.headers.get_all("api-version") == ["2026-01-01"]


def test_default_stands_in_for_a_header_but_not_for_a_forgotten_argument(registry, openapi, api):
    parameters = [
        parameter("X-Region", "header", default="us", enum=["us", "eu"]),
        parameter("api-version", "query", default="7.1"),
        parameter("account", "query", default="example"),
    ]
    operation = {"operationId": "a", "parameters": parameters}
    registry.add_api("x", openapi({"GET /a": operation}), api.url)
    with refused("INVALID_ARGUMENT", "'account' is a required"):
        registry.run("x__a")
    for given, region in (({}, "us"), ({"X-Region": "eu"}, "eu")):
        registry.run("x__a", {"account": "7"} | given)
        assert api.last.target == "/a?api-version=7.1&account=7"
        assert api.last.headers["x-region"] == region


def test_versioned_accept_prefixed_key_and_sender_are_all_sent(registry, openapi, api):
    versioned = "application/vnd.pager+json;version=2"
    parameters = [
        parameter("Accept", "header", default=versioned),
        parameter("Content-Type", "header", enum=["application/json"]),
        parameter("From", "header", format="email"),
    ]
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "Authorization"}}
    operations = {"POST /incidents": {"operationId": "a", "parameters": parameters}}
    source = registry.add_api(
        "x",
        openapi(operations, components={"securitySchemes": schemes}),
        api.url,
        credential=key("first", prefix="Token token="),
        fixed_headers={"from": "ops@acme.example"},
    )
    assert source.fixed_headers == {"from": "ops@acme.example"}
    assert arguments_of(registry, "x__a") == []
    registry.run("x__a")
    assert [api.last.headers.get_all(name) for name in ("accept", "authorization", "from")] == [
        [versioned],
        [f"Token token={SECRETS['first']}"],
        ["ops@acme.example"],
    ]


@pytest.mark.parametrize(
    "credential",
    [
        {"secret": "first"},
        key("first"),
        key("first", parameter="token"),
        key("first", header="token"),
    ],
)
def test_token_parameter_is_filled_wherever_it_is_declared(registry, api, data_dir, credential):
    def operation(name, place, *others):
        token = {"name": "token", "in": place, "required": True, "type": "string"}
        return {"operationId": name, "consumes": [FORM], "parameters": [token, *others]}

    text = {"name": "text", "in": "formData", "type": "string"}
    paths = {
        "/chat.post": {"post": operation("header", "header", text)},
        "/emoji.list": {"get": operation("query", "query")},
        "/emoji.add": {"post": operation("form", "formData", text)},
        "/auth.test": {"post": operation("alone", "formData")},
    }
    registry.add_api("x", {"swagger": "2.0", "paths": paths}, api.url, credential=credential)
    assert not any(
        "token" in tool.input_schema_json for tool in registry.tools(source_id="x").values()
    )
    api.answer = echo
    outputs = [registry.run(f"x__{name}", {"text": "a&token=b"}) for name in ("header", "form")]
    outputs += [registry.run(f"x__{name}", {"token": "own"}) for name in ("query", "alone")]
    header, form, query, alone = api.requests
    assert header.headers.get_all("token") == [SECRETS["first"]]
    assert parse_qsl(form.body.decode()) == [("text", "a&token=b"), ("token", SECRETS["first"])]
    assert query.target == "/emoji.list?token=first-s3cret%2F%2B"
    assert alone.body == b"token=first-s3cret%2F%2B"
    assert all("[redacted]" in each.output and "s3cret" not in str(each) for each in outputs)
    assert_no_secret_is_stored(data_dir)


def test_token_that_only_a_few_operations_take_stays_an_argument(registry, openapi, api):
    invitation = {"operationId": "invitation", "parameters": [parameter("token", "query")]}
    document = openapi({"GET /invitation": invitation, "GET /a": {}})
    registry.add_api("x", document, api.url, credential={"secret": "first"})
    registry.run("x__invitation", {"token": "abc"})
    assert api.last.target == "/invitation?token=abc"


def test_token_parameter_goes_to_no_other_host(registry, openapi, api, other_api):
    token = {"parameters": [parameter("token", "query")]}
    operations = {
        "GET /a": token | {"operationId": "home"},
        "GET /b": token | {"operationId": "away", "servers": [{"url": other_api.url}]},
    }
    document = openapi(operations, servers=[{"url": api.url}])
    registry.add_api("x", document, credential={"secret": "first"})
    api.answer = lambda r: Answer(status=302, headers=(("location", other_api.url + r.target),))
    registry.run("x__home")
    registry.run("x__away")
    assert [request.target for request in other_api.requests] == ["/a", "/b"]
    assert not any("s3cret" in echo(request) for request in other_api.requests)


def test_fixed_arguments_leave_the_schema_and_cannot_be_overridden(registry, openapi, api):
    def posting(name, schema):
        body = {"required": True, "content": {"application/json": {"schema": schema}}}
        return {"operationId": name, "requestBody": body}

    fields = {"team": {"type": "integer"}, "title": {"type": "string"}}
    issue = {"properties": fields, "required": ["team", "title"]}
    operations = {
        "POST /orgs/{org}/issues": posting("flat", issue),
        "POST /either": posting("either", {"oneOf": [issue, {"required": ["copy_of"]}]}),
        "GET /issues": {"operationId": "list", "parameters": [parameter("team", "query")]},
    }
    fixed = {"org": "a/b 회사", "team": "7"}
    registry.add_api("x", openapi(operations), api.url, fixed_arguments=fixed)
    assert not any(
        "team" in tool.input_schema_json for tool in registry.tools(source_id="x").values()
    )

    assert registry.run("x__flat", {"title": "a"}).arguments_json == '{"title": "a"}'
    assert api.last.target == "/orgs/a%2Fb%20%ED%9A%8C%EC%82%AC/issues"
    assert json.loads(api.last.body) == {"title": "a", "team": 7}
    registry.run("x__either", {"body": {"title": "a", "team": 8}})
    assert json.loads(api.last.body) == {"title": "a", "team": 7}
    registry.run("x__list")
    assert api.last.target == "/issues?team=7"
    with refused("INVALID_ARGUMENT", "'org' was unexpected"):
        registry.run("x__flat", {"title": "a", "org": "rival"})

    with refused("INVALID_ARGUMENT", "'team' must be of type integer"):
        registry.UpdateSource(source={"id": "x", "fixed_arguments": {"team": "seven"}})
    assert not registry.SyncSource(id="x").last_sync.ListFields()
    registry.UpdateSource(source={"id": "x"}, update_mask={"paths": ["fixed_arguments"]})
    assert arguments_of(registry, "x__flat") == ["org", "team", "title"]


def test_access_token_is_fetched_once_and_never_shown(registry, plain, api, issuer, data_dir):
    credential = OAUTH | {"scopes": ["read", "write"], "audience": "shop"}
    registry.add_api("x", with_token_url(plain, f"{issuer.url}/t"), api.url, credential=credential)
    api.answer = echo
    with ThreadPoolExecutor(4) as pool:
        outputs = [each.output for each in pool.map(registry.run, ["x__read", "x__write"] * 2)]

    (asked,) = issuer.requests
    basic = base64.b64encode(b"hive%3A1:first-s3cret%2F%2B").decode()
    assert (asked.target, asked.headers["authorization"]) == ("/t", f"Basic {basic}")
    assert asked.body == b"grant_type=client_credentials&scope=read+write&audience=shop"
    assert {request.headers["authorization"] for request in api.requests} == {"Bearer access-1"}
    assert all("Bearer [redacted]" in output for output in outputs)
    assert not any("s3cret" in echo(request) for request in api.requests)
    assert_no_secret_is_stored(data_dir)


def test_expired_access_token_is_renewed(registry, plain, api, issuer):
    issuer.grant = {"expires_in": "0"}
    registry.add_api("x", plain, api.url, credential=OAUTH | {"token_url": issuer.url})
    registry.run("x__write")
    registry.run("x__write")
    assert [each.headers["authorization"][-1] for each in api.requests] == ["1", "2"]


def test_after_a_401_a_read_is_repeated_once_and_a_post_never(registry, plain, api, issuer):
    def tokens_sent(name):
        api.requests.clear()
        result = registry.run(name)
        assert "access-" not in result.output
        return state(result), [each.headers["authorization"][-1] for each in api.requests]

    revoked = {"1"}
    api.answer = lambda r: Answer(
        echo(r), 401 if r.headers["authorization"][-1] in revoked else 200
    )
    registry.add_api("x", plain, api.url, credential=OAUTH | {"token_url": issuer.url})
    assert tokens_sent("x__read") == ("SUCCEEDED", ["1", "2"])
    revoked = {"2"}
    assert tokens_sent("x__write") == ("FAILED", ["2"])
    assert tokens_sent("x__write") == ("SUCCEEDED", ["3"])
    revoked = set("345")
    assert tokens_sent("x__read") == ("FAILED", ["3", "4"])


def test_token_endpoint_that_reads_only_the_form_is_served(registry, plain, api):
    def answer(request):
        form = dict(parse_qsl(request.body.decode()))
        if request.target != "/v1/token":
            return echo(request)
        is_known = (form.get("client_id"), form.get("client_secret")) == (
            "hive:1",
            SECRETS["first"],
        )
        return {"access_token": "granted"} if is_known else Answer({"error": "invalid_client"}, 401)

    api.answer = answer
    scheme = {"type": "oauth2", "flow": "application", "tokenUrl": "/v1/token"}
    document = {"swagger": "2.0", "paths": plain["paths"], "securityDefinitions": {"o": scheme}}
    registry.add_api("x", document, api.url, credential=OAUTH)
    assert state(registry.run("x__read")) == "SUCCEEDED"
    assert api.last.headers["authorization"] == "Bearer granted"


def test_refused_client_fails_with_the_cause_and_sends_no_call(
    registry, plain, api, issuer, other_api
):
    registry.add_api("x", plain, api.url, credential=OAUTH | {"token_url": issuer.url})
    for answer, saying in [
        (
            lambda r: Answer({"error": "invalid_client", "error_description": echo(r)}, 400),
            "HTTP 400 (invalid_client",
        ),
        (lambda _: "<html>Sign in</html>", "HTTP 200 (no access_token)"),
        (lambda _: Answer(status=307, headers=(("location", other_api.url),)), "HTTP 307"),
        (lambda _: None, "the request failed"),
    ]:
        issuer.answer = answer
        output = registry.run("x__write").output
        assert "was not sent" in output
        assert saying in output
        assert "s3cret" not in output
    assert api.requests == other_api.requests == []


def test_updated_document_cannot_move_the_client_secret(registry, plain, api, issuer, other_api):
    registry.add_api("x", with_token_url(plain, other_api.url), api.url, credential=OAUTH)
    registry.SyncSource(id="x")
    moved = {"id": "x", "openapi": {"document": json.dumps(with_token_url(plain, issuer.url))}}
    with refused("INVALID_ARGUMENT", f"is bound to {other_api.url}"):
        registry.UpdateSource(source=moved)
    registry.UpdateSource(source=moved | {"credential": OAUTH})
    assert state(registry.run("x__read")) == "SUCCEEDED"
    assert (len(issuer.requests), other_api.requests) == (1, [])


def test_token_url_obeys_the_host_policy(start, plain, api, issuer, tmp_path):
    (tmp_path / "acme.first").write_text(SECRETS["first"])
    registry = start(auth_secret=SECRET, source_private_hosts="localhost", secrets_dir=tmp_path)
    admin = registry.calling_as(bearer(company="acme", admin=True))
    document = with_token_url(plain, issuer.url)
    admin.add_api("x", document, f"http://localhost:{api.port}", credential=OAUTH)
    output = admin.run("x__read").output
    assert '"127.0.0.1"' in output
    assert "HIVE_SOURCE_PRIVATE_HOSTS" in output
    assert issuer.requests == api.requests == []


@pytest.mark.parametrize(
    ("fields", "saying"),
    [
        ({"credentials": [{"secret": "a"}, {"secret": "b"}]}, "two values would go in the header"),
        ({"credential": key("a", header="K"), "fixed_headers": {"k": "1"}}, "two values"),
        ({"credential": {"secret": "a", "prefix": "Token "}}, "needs a `header`"),
        ({"credential": {"secret": "a", "client_id": "b"}}, "only for the kind OAUTH_CLIENT"),
        ({"credential": OAUTH}, "--token-url"),
        ({"credential": OAUTH | {"token_url": "ftp://127.0.0.1"}}, "token_url must be"),
        ({"credential": OAUTH | {"client_id": ""}}, "--client-id"),
        ({"credential": key("a", parameter="tokn")}, "'tokn' to fill in"),
        ({"fixed_headers": {"Authorization": "Bearer a"}}, "send it as a credential"),
        ({"fixed_headers": {"Host": "a"}}, "sets Host itself"),
        ({"fixed_headers": {"From": "a\r\nX-Admin: 1"}}, "one line"),
        ({"fixed_headers": {"A b": "c"}}, "name of a header"),
        ({"fixed_arguments": {"ownr": "acme"}}, "'ownr' to fill in"),
    ],
)
def test_bad_credential_or_fixed_value_is_refused_with_its_cure(
    registry, plain, api, fields, saying
):
    with refused("INVALID_ARGUMENT", saying):
        registry.add_api("x", plain, api.url, **fields)
