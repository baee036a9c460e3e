import gzip
import itertools
import ssl
from ipaddress import ip_address
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from pydantic import ValidationError

from hivecorp_testing.registry import Answer, WebServer, state
from hivecorp_testing.tokens import SECRET
from hivecorp_tools.http import client, pages
from hivecorp_tools.http.hosts import HostPolicy
from hivecorp_tools.settings import ToolsSettings

HTML = (("content-type", "text/html"),)
PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1
224.0.0.1 255.255.255.255 198.18.0.1 :: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1
::127.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


def fetch(registry, url, **more):
    return registry.run("web_fetch", {"url": url} | more, "PM")


def redirect(url):
    return Answer(status=302, headers=(("location", url),))


@pytest.fixture
def browser(start):
    return start(web_private_hosts="127.0.0.1")


@pytest.mark.parametrize("address", PRIVATE.split())
def test_address_rule_refuses_all_that_is_not_public(address):
    assert not HostPolicy([], "").allows("site.example", ip_address(address))


def test_address_rule_allows_the_public_and_what_the_operator_lists():
    policy = HostPolicy(["10.1.0.0/16", "*.corp.example", "192.168.0.5"], "")
    for host, address, allowed in [
        ("a", "93.184.216.34", True),
        ("a", "2606:4700::1111", True),
        ("a", "::ffff:10.1.2.3", True),
        ("a", "10.2.0.1", False),
        ("Wiki.corp.example.", "10.2.0.1", True),
        ("corp.example.other.example", "10.2.0.1", False),
        ("a", "192.168.0.5", True),
        ("a", "192.168.0.6", False),
    ]:
        assert policy.allows(host, ip_address(address)) == allowed, (host, address)


def test_sources_reach_private_addresses_by_default_only_without_authentication():
    def allows(address, **settings):
        return HostPolicy(ToolsSettings(**settings).source_hosts, "").allows(
            "a", ip_address(address)
        )

    assert allows("127.0.0.1")
    assert allows("10.0.0.8")
    assert not allows("169.254.169.254")
    assert not allows("10.0.0.8", auth_secret=SECRET)
    assert allows("10.0.0.8", auth_secret=SECRET, source_private_hosts="a.example, 10.0.0.0/8")
    with pytest.raises(ValidationError, match="no scheme or port"):
        ToolsSettings(web_private_hosts="http://wiki:8080")


def test_fetch_refuses_loopback_by_default_however_it_is_spelled(registry, api):
    for host in ("127.0.0.1", "localhost", "2130706433"):
        result = fetch(registry, f"http://{host}:{api.port}/")
        assert state(result) == "FAILED"
        assert "HIVE_WEB_PRIVATE_HOSTS" in result.output
    assert "http://" in fetch(registry, "file:///notes.txt").output
    assert not api.requests


def test_fetch_checks_every_redirect(start, api, other_api):
    registry = start(web_private_hosts="localhost")
    api.answer = lambda r: {"/": redirect("/next"), "/next": redirect(other_api.url)}[r.target]
    result = fetch(registry, f"http://localhost:{api.port}/")
    assert "HIVE_WEB_PRIVATE_HOSTS" in result.output
    assert [request.headers["host"] for request in api.requests] == [f"localhost:{api.port}"] * 2
    assert not other_api.requests


def test_certificate_is_checked_against_the_name_though_the_address_is_pinned(
    start, monkeypatch, tmp_path
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(client, "_tls", client._tls.__wrapped__)
    registry = start(web_private_hosts="localhost,127.0.0.1")
    with WebServer(lambda _: "hello", tls=context) as server:
        assert fetch(registry, f"https://localhost:{server.port}/").output == "hello"
        assert (
            "CERTIFICATE_VERIFY_FAILED"
            in fetch(registry, f"https://127.0.0.1:{server.port}/").output
        )


def test_fetch_returns_the_readable_text_and_its_links(browser, api):
    page = """<html><head><meta charset="euc-kr"><title>공지</title><style>p {}</style></head>
    <nav><a href="/">Home</a></nav><h1>Release</h1><script>var a = "<p>";</script>
    <p>Ships <b>on</b>
       Monday &amp; no <a href="later">later</a>.<ul><li>one<li>two</ul><pre>if a:
    b</pre>"""
    api.answer = lambda _: Answer(
        gzip.compress(page.encode("cp949")), headers=(*HTML, ("content-encoding", "gzip"))
    )
    assert fetch(browser, f"{api.url}/news/today").output == (
        "공지\n# Release\nShips on Monday & no later.\n- one\n- two\nif a:\n    b\n"
        f"\nLinks:\nlater: {api.url}/news/later"
    )


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("windows-949", "cp949", "똠방각하 공지"),
        ("EUC-KR", "cp949", "똠방각하 공지"),
        ("ks_c_5601-1987", "cp949", "똠방각하 공지"),
        ("MS949", "cp949", "똠방각하 공지"),
        ("x-sjis", "cp932", "お知らせ①"),
        ("iso-8859-1", "cp1252", "“café” €5"),
        ("utf-16", "utf-16", "공지"),
        ("iso-8859-1", "utf-8-sig", "공지"),
        ("no-such-charset", "utf-8", "공지"),
    ],
)
def test_page_and_api_response_are_read_in_their_declared_charset(
    browser, api, openapi, label, codec, text
):
    headers = (("content-type", f"text/plain; charset={label}"),)
    api.answer = lambda _: Answer(text.encode(codec), headers=headers)
    browser.add_api("x", openapi({"GET /notice": {"operationId": "notice"}}), api.url)
    assert fetch(browser, api.url).output == text
    assert browser.run("x__notice").output == text


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("if a <b then c " * 8000, "if a"),
        ("<div>" * 100_000 + "deep", "deep"),
        ("<p><b><i>word" * 3000, "\n".join(["word"] * 3000)),
        ("<div><nav><nav><div>menu</nav>menu</nav><p>text", "text"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a | b |\nc |"),
        ("<p>" + "한글  &amp;\n" * 1000, " ".join(["한글 &"] * 1000)),
        ("", "(no text)"),
    ],
    ids=["stray <", "deep", "unclosed", "unclosed in a menu", "table", "long text", "empty"],
)
def test_fetch_reads_broken_markup_as_a_browser_does(browser, api, page, text):
    api.answer = lambda _: Answer(page, headers=HTML)
    assert fetch(browser, api.url).output == text


def test_fetch_gives_up_on_markup_that_would_take_minutes(browser, api, monkeypatch):
    monkeypatch.setattr(pages, "_MAX_CPU_SECONDS", 0.5)
    page = "<p>The start.</p>" + "<span>" * 300_000 + "</em>" * 400_000
    api.answer = lambda _: Answer(page, headers=HTML)
    assert fetch(browser, api.url).output == (
        "The start.\n[The page goes on, but its markup is too broken to read further.]"
    )


@pytest.mark.parametrize(
    ("answer", "saying"),
    [
        (Answer("<h1>Gone away</h1>", 404, HTML), "HTTP 404 Not Found\n# Gone away"),
        (Answer(b"\x89PNG\0\0", headers=(("content-type", "image/png"),)), "image/png"),
        (redirect("/"), "TooManyRedirects"),
        (redirect("ftp://localhost/x"), "must be a URL that begins with http"),
        (None, "RemoteProtocolError"),
    ],
)
def test_fetch_says_what_went_wrong(browser, api, answer, saying):
    api.answer = lambda _: answer
    result = fetch(browser, api.url)
    assert state(result) == "FAILED"
    assert saying in result.output


def test_fetch_stops_reading_a_page_without_end(browser, api):
    api.answer = lambda _: itertools.repeat(b"word " * 10_000)
    result = fetch(browser, api.url)
    assert (state(result), result.truncated) == ("SUCCEEDED", True)


def test_search_asks_searxng(start, api):
    api.answer = lambda _: {
        "results": [{"title": "Hive", "url": "https://a.example", "content": "Bees"}]
    }
    result = start(searxng_url=api.url).run("web_search", {"query": "벌 & hive"})
    assert result.output == "Hive\nhttps://a.example\nBees"
    sent = urlsplit(api.last.target)
    assert (sent.path, parse_qs(sent.query)) == (
        "/search",
        {"q": ["벌 & hive"], "format": ["json"]},
    )


def test_search_asks_brave_with_its_key_and_names_the_cure_for_a_refusal(start, api):
    registry = start(brave_url=api.url, brave_api_key="dummy-key")
    hit = {"title": "Hive", "url": "https://a.example", "description": "<strong>Bees</strong> live"}
    api.answer = lambda _: {"web": {"results": [hit]}}
    assert registry.run("web_search", {"query": "hive"}).output.endswith("Bees live")
    assert api.last.headers["x-subscription-token"] == "dummy-key"
    api.answer = lambda _: Answer({"error": "dummy-key is wrong"}, 422)
    failed = registry.run("web_search", {"query": "hive"})
    assert "HIVE_BRAVE_API_KEY" in failed.output
    assert "dummy-key" not in failed.output


def test_search_whose_engines_all_failed_is_a_failure_with_their_reasons(start, api):
    registry = start(searxng_url=api.url)
    down = [["brave", "Suspended: too many requests"], ["duckduckgo", "CAPTCHA"]]
    api.answer = lambda _: {"results": [], "unresponsive_engines": down}
    failed = registry.run("web_search", {"query": "hive"})
    assert state(failed) == "FAILED"
    assert "brave: Suspended: too many requests; duckduckgo: CAPTCHA" in failed.output

    api.answer = lambda _: {"results": [{"title": "Hive"}], "unresponsive_engines": down}
    assert state(registry.run("web_search", {"query": "hive"})) == "SUCCEEDED"
    api.answer = lambda _: {"results": [], "unresponsive_engines": []}
    assert registry.run("web_search", {"query": "hive"}).output == "No results."


def test_query_is_shortened_to_braves_50_words_and_400_characters(start, api):
    registry = start(brave_url=api.url, brave_api_key="dummy-key")
    words = [f"w{number}" for number in range(60)]
    for query, sent in [("\n".join(words), " ".join(words[:50])), ("벌" * 500, "벌" * 400)]:
        result = registry.run("web_search", {"query": query})
        assert parse_qs(urlsplit(api.last.target).query)["q"] == [sent]
        assert f"shortened to: {sent})" in result.output
