"""What holds on every screen: tokens, keys, languages, and a connection that comes and goes."""

import re
import time

import jwt
import pytest
from playwright.sync_api import expect

from hivecorp_testing.browser import CONSOLE_DIR, PHONE
from hivecorp_testing.gateway import GatewayProcess
from hivecorp_testing.relay import Relay
from hivecorp_testing.tokens import SECRET, bearer, token

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-frame")]

SCREENS = {
    "i": ("Inbox", "받은 요청"),
    "c": ("Chat", "대화"),
    "b": ("Board", "보드"),
    "m": ("Memory", "기억"),
    "t": ("Tools", "도구"),
    "a": ("Agents", "에이전트"),
    "g": ("Growth", "성장"),
    "u": ("Usage", "사용량"),
}


def _user(request):
    given = request.headers["authorization"].removeprefix("Bearer ")
    return jwt.decode(given, SECRET, ["HS256"], audience="hive")["sub"]


def screen_link(tab, name):
    return tab.get_by_role("banner").get_by_role("link", name=name)


def test_every_screen_is_reached_by_keys_and_by_its_own_address(hive, visit):
    tab = visit(hive)
    tab.shows("Nothing waits for you")
    for key, (name, _) in SCREENS.items():
        tab.get_by_role("main").focus()
        tab.keyboard.type(f"g{key}")
        expect(tab.page).to_have_title(f"{name} · Hive")
        tab.reload()
        expect(tab.page).to_have_title(f"{name} · Hive")
        expect(tab.get_by_role("heading", level=1)).to_have_count(1)
        expect(tab.get_by_role("dialog")).to_have_count(0)

    tab.keyboard.press("Control+k")
    tab.check()
    tab.keyboard.type("agen")
    tab.keyboard.press("Enter")
    tab.shows("developer")
    tab.keyboard.type("jj")
    tab.keyboard.press("Enter")
    expect(tab.dialog("developer")).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("link", name="developer")).to_be_focused()
    tab.goto("/nowhere")
    tab.shows("No screen has this address")


def test_it_follows_the_browser_until_a_person_chooses(hive, visit):
    tab = visit(hive, locale="ko-KR", color_scheme="dark", viewport=PHONE)

    def is_dark():
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    for _, name in SCREENS.values():
        screen_link(tab, name).click()
        expect(tab.page).to_have_title(f"{name} · Hive")
    assert is_dark()
    tab.get_by_role("button", name="설정").click()
    tab.field("테마").select_option("light")
    tab.field("언어").select_option("en")
    expect(tab.dialog("Preferences")).to_be_visible()
    tab.check()
    tab.emulate_media(color_scheme="dark")
    tab.reload()
    expect(tab.page).to_have_title("Usage · Hive")
    assert tab.locator("html").get_attribute("lang") == "en"
    assert not is_dark()


def test_a_token_is_asked_for_and_decides_what_is_offered(start, visit):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(admin=True)
    for room in ("eng", "board-room"):
        command = f'{{"command": "echo {room}"}}'
        hive.call(
            "ExecuteTool", name="shell_exec", role="CTO", room_id=room, arguments_json=command
        )
    tab = visit(hive, failing_calls=["GetCaller"])
    tab.shows("Sign in to Hive")
    tab.check()
    tab.field("Token").fill("not-a-token")
    tab.button("Sign in").click()
    tab.shows("Hive didn't accept this token")
    tab.field("Token").fill(f" Bearer {token(rooms=['eng'], roles=['CTO'])} ")
    tab.button("Sign in").click()

    tab.shows("echo eng")
    tab.shows("Your token can't approve")
    expect(tab.get_by_role("article")).to_have_count(1)
    expect(tab.button("Approve")).to_have_count(0)
    for name, _ in SCREENS.values():  # a call that is refused would be logged, and fail the test
        screen_link(tab, name).click()
        expect(tab.page).to_have_title(f"(1) {name} · Hive")
        expect(tab.locator(".loading")).to_have_count(0)
    screen_link(tab, "Agents").click()
    expect(tab.get_by_role("main").get_by_role("link")).to_have_count(1)
    expect(tab.button("New agent")).to_have_count(0)

    tab.failing_calls.add("*")
    tab.get_by_role("button", name="Preferences").click()
    tab.button("Sign out").click()
    tab.shows("Sign in to Hive")
    assert tab.evaluate("localStorage.getItem('hive.token')") is None


def test_an_expired_token_is_named_and_typed_text_outlives_it(start, visit):
    hive = start(auth_secret=SECRET)
    tab = visit(hive, "/agents?id=pm&edit=agent", token=token(admin=True), failing_calls=["*"])
    tab.field("Instructions").fill("Typed before it expired")

    # The same token as an hour from now, without the wait.
    expired = {"authorization": f"Bearer {token(admin=True, exp=int(time.time()) - 60)}"}
    tab.route("**/hive.*/*", lambda r: r.continue_(headers=r.request.headers | expired))
    tab.button("Save").dispatch_event("click")
    expect(tab.dialog("Sign in again")).to_contain_text("Your token has expired")
    tab.unroute_all(behavior="wait")
    tab.field("Token").fill(token(admin=True, jti="another"))
    tab.button("Sign in").click()

    expect(tab.dialog("Sign in again")).to_be_hidden()
    tab.button("Save").click()
    expect(tab.dialog("Edit pm")).to_be_hidden()
    saved = hive.call("GetAgent", bearer(admin=True), id="pm")
    assert saved.instructions == "Typed before it expired"

    # What one person left unsent is not sent for the next, who signs in from another tab.
    tab.goto("/chat?room=eng")
    tab.route("**/Chat", lambda route: route.abort())
    tab.field("Message").fill("The first person's")
    tab.field("Message").press("Enter")
    tab.shows("Sending: The first person's")
    other = tab.context.new_page()
    other.goto("/icon.svg")
    other.evaluate("next => localStorage.setItem('hive.token', next)", token(sub="second"))
    other.close()
    sent = []
    tab.on("request", lambda request: request.url.endswith("/Chat") and sent.append(request))
    tab.shows("second")
    tab.unroute_all(behavior="wait")
    expect(tab.field("Message")).to_have_value("")
    tab.field("Message").fill("The second person's")
    tab.field("Message").press("Enter")
    expect(tab.get_by_role("log")).to_contain_text("The second person's")
    second = [each for each in sent if _user(each) == "second"]
    assert second and not any(b"first person" in each.post_data_buffer for each in second)


def test_a_write_whose_answer_was_lost_is_stored_once(hive, visit):
    tab = visit(hive, "/agents?add=agent", failing_calls=["CreateAgent"])

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    tab.route("**/CreateAgent", lose_the_answer, times=1)
    tab.field("Id").fill("support")
    tab.field("Role").fill("Support")
    tab.button("Add agent").click()
    tab.shows("Hive isn't answering")
    assert hive.call("GetAgent", id="support")
    tab.reload()
    tab.button("Add agent").click()
    expect(tab.dialog("New agent")).to_be_hidden()  # and not "This exists already"

    # An edit that did arrive is not taken for someone else's.
    tab.failing_calls.add("UpdateAgent")
    tab.goto("/agents?id=support&edit=agent")
    tab.route("**/UpdateAgent", lose_the_answer, times=1)
    tab.field("Description").fill("Answers customers")
    tab.button("Save").click()
    expect(tab.dialog("support").first).to_contain_text("Answers customers")
    tab.button("Save").click()
    expect(tab.dialog("Edit support")).to_be_hidden()


def test_it_catches_up_after_the_gateway_was_away_and_needs_no_work_service(hive, visit):
    with (
        Relay(hive.address) as tools,
        GatewayProcess(
            hive.address, tools_address=tools.address, console_dir=CONSOLE_DIR
        ) as gateway,
    ):
        tab = visit(gateway, failing_calls=["*"])
        tab.shows("Nothing waits for you")
        expect(tab.get_by_role("alert")).to_have_count(0)
        gateway.stop()
        tab.shows("The connection to Hive is lost")
        hive.call("ExecuteTool", name="shell_exec", role="CTO", arguments_json='{"command": "ls"}')
        gateway.start(wait=False)
        tab.shows("wants to run shell_exec")
        expect(tab.get_by_text("The connection to Hive is lost")).to_be_hidden()

        tab.route("**/*", lambda route: route.abort())
        screen_link(tab, "Agents").click()
        tab.shows("Its files didn't arrive")
        tab.shows("The connection to Hive is lost")
        tab.unroute_all(behavior="wait")
        tab.shows("developer")
        tab.problems[:] = [each for each in tab.problems if "/assets/" not in each]

        screen_link(tab, "Growth").click()
        expect(tab.get_by_role("alert")).to_contain_text("work service")
        expect(tab.button("Propose")).to_have_count(0)
        screen_link(tab, "Inbox").click()
        tab.shows("wants to run shell_exec")
        tools.__exit__()
        tab.shows("Part of Hive isn't answering")
