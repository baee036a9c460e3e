import pytest
from playwright.sync_api import expect

from hivecorp_testing.model import Error

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-agents")]


def test_an_agent_is_added_edited_and_deleted(hive, visit):
    tab = visit(hive, "/agents", failing_calls=["CreateAgent", "GetAgent"])
    tab.shows("developer")
    tab.check()
    tab.button("New agent").click()
    tab.field("Id").fill("Support Desk")
    tab.field("Role").fill("Support")
    tab.field("Instructions").fill("존댓말로 답합니다.")
    keyboard = tab.context.new_cdp_session(tab.page)
    keyboard.send("Input.imeSetComposition", {"text": "ㅎ", "selectionStart": 1, "selectionEnd": 1})
    escape = {"type": "rawKeyDown", "key": "Escape", "windowsVirtualKeyCode": 27}
    keyboard.send("Input.dispatchKeyEvent", escape)  # drops the syllable, and not the form
    keyboard.send("Input.insertText", {"text": ""})
    tab.field("Tokens in a turn").fill("1.5")
    tab.button("Add agent").click()
    tab.shows("Tokens in a turn must be a whole number")
    tab.field("Tokens in a turn").fill("50,000")
    tab.button("Add agent").click()
    tab.shows("Hive can't take this as it is")
    tab.check()
    tab.field("Id").fill("support")
    tab.field("Id").press("Enter")

    expect(tab.get_by_role("dialog")).to_have_count(0)
    tab.go_back()  # doesn't bring the form back
    tab.get_by_role("link", name="support").click()
    expect(tab.dialog("support")).to_contain_text("존댓말로 답합니다.")
    tab.check()
    assert hive.call("GetAgent", id="support").limits.max_tokens == 50_000
    tab.link("Edit").click()
    tab.field("Instructions").fill("")
    tab.field("Tokens in a turn").fill("")
    tab.button("Save").click()
    expect(tab.dialog("Edit support")).to_be_hidden()
    agent = hive.call("GetAgent", id="support")
    assert (agent.role, agent.instructions, agent.limits.max_tokens) == ("Support", "", 0)

    tab.button("Delete the agent").click()
    assert hive.call("GetAgent", id="support")
    tab.button("Delete").click()
    expect(tab.get_by_role("link", name="support")).to_be_hidden()
    expect(tab.get_by_role("dialog")).to_have_count(0)
    assert [each.id for each in hive.call("ListAgents").agents] == ["cto", "developer", "pm"]


def test_a_stale_edit_is_caught_and_neither_version_is_lost(hive, visit):
    tab = visit(hive, "/agents?id=pm&edit=agent", failing_calls=["UpdateAgent"])
    tab.field("Instructions").fill("Mine")
    hive.call("UpdateAgent", agent={"id": "pm", "instructions": "Theirs", "description": "Plans"})
    tab.button("Save").click()
    tab.shows("Someone changed this while you edited it")
    tab.shows("Saved now: Theirs")
    expect(tab.field("Instructions")).to_have_value("Mine")
    assert hive.call("GetAgent", id="pm").instructions == "Theirs"

    tab.button("Keep my edits").click()
    tab.button("Save").click()
    expect(tab.dialog("Edit pm")).to_be_hidden()
    agent = hive.call("GetAgent", id="pm")
    assert (agent.instructions, agent.description) == ("Mine", "Plans")


def test_usage_shows_cost_and_outcomes_by_day(start, team, visit):
    hive = start()
    tab = visit(hive, "/usage")
    tab.shows("Nothing was used")
    tab.check()

    answered = hive.turn("Hello", room_id="eng")
    hive.call("RateTurn", turn_id=answered.id, verdict="GOOD")
    hive.turn("Hello", room_id="영업", agent_id="pm")
    team.chat = [Error(401)]
    hive.turn("Hello", room_id="eng")
    tab.reload()
    tab.shows("2 of 3 turns")
    tab.shows("1 of 1 rating")
    expect(tab.get_by_role("figure").first).to_contain_text("cto$")
    expect(tab.get_by_role("figure").last).to_contain_text("Answered2Hit a limit0Failed1")
    tab.check()

    outcomes = tab.get_by_role("slider", name="How turns ended")
    outcomes.press("Home")
    assert outcomes.get_attribute("aria-valuetext").endswith(": nothing")
    tab.link("#영업").click()
    tab.shows("1 of 1 turn")
    expect(tab.link("cto")).to_be_hidden()
