"""Who may call the web port, and the console's files."""

import base64
import json

import pytest
from google.rpc import error_details_pb2

from hivecorp_gateway.settings import GatewaySettings
from hivecorp_runtime.serving.command import load_settings
from hivecorp_testing.checks import eventually
from hivecorp_testing.gateway import AGENT, MEMORY, TOOLS, connect, envelope, envelopes, web_client
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, token

INDEX = "<!doctype html><title>Hive</title>"
SCRIPT = "console.log('콘솔');\n" * 200
PATHS = ["/", "/assets/app-1a2b.js", "/mcp", MEMORY + "GetCaller"]


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "console"
    (folder / "assets").mkdir(parents=True)
    (folder / "index.html").write_text(INDEX)
    (folder / "assets/app-1a2b.js").write_text(SCRIPT)
    (folder / ".hidden").write_text("private")
    (folder.parent / "outside.txt").write_text("private")
    return folder


@pytest.fixture(scope="module")
def hive(tmp_path_factory, console):
    with stack(
        web=True,
        data_dir=tmp_path_factory.mktemp("hive"),
        console_dir=console,
        auth_secret=SECRET,
        rate_limit=5,
        web_hosts="Hive.example.com, *.hive.test",
        web_origins="https://app.example.com:443/",
    ) as hive:
        yield hive


@pytest.fixture
def web(hive, request):
    """Each test is a user of its own, so that none spends another's rate."""
    with web_client(hive.url, token(sub=request.node.name)) as client:
        yield client


def get_caller(web, **headers):
    return web.post(MEMORY + "GetCaller", json={}, headers=headers)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("localhost:9999", "http://localhost:9999"),
        ("[::1]:8420", "http://[::1]:8420"),
        ("192.0.2.7:8420", "http://192.0.2.7:8420"),
        ("hive.example.com", "https://hive.example.com"),
        ("HIVE.example.com:443", "https://hive.example.com"),
        ("a.hive.test:8443", "https://a.hive.test:8443"),
    ],
)
def test_own_pages_may_call_through_a_tunnel_or_an_ingress(web, host, origin):
    response = get_caller(web, host=host, origin=origin)
    assert response.status_code == 200
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize(
    "host",
    ["other.test", "localhost.other.test", "127.0.0.1.other.test:8420", "a@localhost", ""],
)
def test_unknown_host_is_refused_on_every_path_but_the_probe(web, host):
    headers = {"host": host, "origin": f"http://{host}"}
    for path in PATHS:
        for method in ("GET", "POST"):
            response = web.request(method, path, headers=headers)
            assert response.status_code == 403
            assert "HIVE_WEB_HOSTS" in response.json()["message"]
    assert web.get("/healthz", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "origin", ["https://other.test", "null", "http://127.0.0.1:1", "http://app.example.com", ""]
)
def test_other_sites_are_refused_on_every_path(web, origin):
    headers = {"origin": origin, "access-control-request-method": "POST"}
    for path in PATHS:
        for method in ("OPTIONS", "GET", "POST"):
            response = web.request(method, path, headers=headers)
            assert response.status_code == 403
            assert "HIVE_WEB_ORIGINS" in response.json()["message"]
            assert "access-control-allow-origin" not in response.headers


def test_hidden_origin_passes_only_if_the_browser_vouches_for_it(web):
    for site, status in {"same-origin": 200, "same-site": 403, "cross-site": 403}.items():
        assert get_caller(web, origin="null", **{"sec-fetch-site": site}).status_code == status


def test_listed_origin_gets_its_preflight_and_can_read_errors(web):
    origin = "https://app.example.com"
    asking = {
        "origin": origin,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization,content-type",
    }
    preflight = web.options(MEMORY + "GetCaller", headers=asking)
    assert preflight.status_code == 204
    assert preflight.headers["access-control-allow-headers"] == "authorization,content-type"
    refused = get_caller(web, origin=origin, authorization="")
    for response in (preflight, get_caller(web, origin=origin), refused):
        assert response.headers["access-control-allow-origin"] == origin
        assert "origin" in response.headers["vary"]
    assert "www-authenticate" in refused.headers["access-control-expose-headers"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HIVE_WEB_HOSTS", "https://hive.example.com"),
        ("HIVE_WEB_HOSTS", "hive.example.com:443"),
        ("HIVE_WEB_ORIGINS", "app.example.com"),
        ("HIVE_WEB_ORIGINS", "*"),
        ("HIVE_CONSOLE_DIR", "no-such-folder"),
        ("HIVE_CONSOLE_DIR", "docs"),
    ],
)
def test_setting_that_could_never_match_is_refused_at_start(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SystemExit, match=variable):
        load_settings("hive-gateway", GatewaySettings)


def test_token_decides_who_calls(web):
    mine = {"authorization": f"Bearer {token(sub='a', company='globex', rooms=['ops'])}"}
    assert get_caller(web, **mine).json()["company"] == "globex"
    denied = web.post(MEMORY + "ListMessages", json={"room_id": "hr"}, headers=mine)
    assert (denied.status_code, denied.json()["code"]) == (403, "permission_denied")


@pytest.mark.parametrize(
    ("authorization", "reason"),
    [
        ("", "TOKEN_MISSING"),
        ("Bearer nonsense", "TOKEN_INVALID"),
        ("Bearer 토큰".encode(), "TOKEN_INVALID"),
        (f"Bearer {token(exp=1)}", "TOKEN_EXPIRED"),
    ],
    ids=["missing", "nonsense", "korean", "expired"],
)
def test_bad_token_gets_a_challenge(web, authorization, reason):
    headers = {"authorization": authorization}
    for path in (MEMORY + "GetCaller", AGENT + "Chat"):
        response = web.post(path, json={}, headers=headers)
        assert (response.status_code, response.json()["reason"]) == (401, reason)
        assert response.headers["www-authenticate"].startswith("Bearer ")
    headers["content-type"] = "application/connect+json"
    _, outcome = envelopes(web.post(AGENT + "Chat", content=envelope(b""), headers=headers).content)
    assert outcome["error"]["reason"] == reason


@pytest.mark.parametrize("path", [TOOLS + "CreateSource", "/mcp"])
def test_long_body_without_a_token_is_refused_before_its_end(hive, path):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with connect(hive.url) as client:
        client.sendall(f"{head}Content-Length: 30000000\r\n\r\n".encode() + b" " * 20_000)
        assert client.recv(12) == b"HTTP/1.1 401"


def test_rate_limit_says_when_to_try_again(web):
    def over_the_limit():
        responses = (get_caller(web) for _ in range(50))
        return next((each for each in responses if each.status_code == 429), None)

    response = eventually(over_the_limit)
    assert (response.json()["reason"], response.headers["retry-after"]) == ("RATE_LIMITED", "1")
    [retry] = (d for d in response.json()["details"] if d["type"] == "google.rpc.RetryInfo")
    delay = error_details_pb2.RetryInfo.FromString(base64.b64decode(retry["value"] + "=="))
    assert delay.retry_delay.ToMilliseconds() <= 200


def test_every_response_has_the_security_headers(web):
    api = [get_caller(web), get_caller(web, host="other.test"), web.post(AGENT + "Chat", json={})]
    api += [web.get("/healthz"), web.post("/mcp", json={}), web.get("/assets/missing.js")]
    for response in [*api, web.get("/"), web.get("/assets/app-1a2b.js")]:
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["x-frame-options"] == "DENY"
        assert response.headers["x-content-type-options"] == "nosniff"
        assert response.headers["referrer-policy"] == "no-referrer"
    assert {response.headers["cache-control"] for response in api} == {"no-store"}


def test_assets_are_compressed_and_kept_for_good(web):
    response = web.get("/assets/app-1a2b.js")
    assert response.text == SCRIPT
    assert response.headers["content-type"].startswith("text/javascript")
    assert int(response.headers["content-length"]) < len(SCRIPT) / 10
    assert "immutable" in response.headers["cache-control"]
    plain = web.get("/assets/app-1a2b.js", headers={"accept-encoding": "identity"})
    assert "content-encoding" not in plain.headers


def test_index_is_read_again_at_each_load(web, console):
    first = web.get("/")
    assert first.headers["cache-control"] == "no-store"
    known = {"if-none-match": first.headers["etag"]}
    (console / "index.html").write_text(INDEX + "new")
    assert web.get("/", headers=known).text == INDEX + "new"


@pytest.mark.parametrize(
    "path",
    [
        "/board",
        "/chat?room=%21ops%3Aexample.org",
        "/chat?room=a%2Fb.js",
        "/memory/%00",
        "/a/" + "한" * 900,
    ],
    ids=["plain", "matrix", "slash", "null", "long"],
)
def test_consoles_own_addresses_get_the_index(web, path):
    for accept in ("text/html,*/*;q=0.8", "*/*"):
        assert web.get(path, headers={"accept": accept}).text.startswith(INDEX)


@pytest.mark.parametrize(
    "path",
    ["/assets/gone.js", "/assets/", "/%00.js", "/favicon.ico", "/.well-known/openid-configuration"],
)
def test_missing_file_is_not_answered_with_a_page(web, path):
    assert web.get(path).status_code == 404


def test_nothing_outside_the_console_is_served(hive, console):
    outside = console.parent / "outside.txt"
    for path in ("/../outside.txt", "/assets/..%2F..%2Foutside.txt", f"/{outside}", "/.hidden"):
        with connect(hive.url) as client, client.makefile("rb") as reader:
            request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
            client.sendall(request.encode())
            head, _, body = reader.read().partition(b"\r\n\r\n")
        assert body.startswith(INDEX.encode()) or json.loads(body)["code"] == "not_found", head
