"""The Growth screen, and proposals in the inbox."""

import json
import re

import pytest
from playwright.sync_api import expect

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.growth_pb2 import Proposal
from hivecorp_testing.browser import PHONE
from hivecorp_testing.git import Origin
from hivecorp_testing.growth import finished_tasks, solve_if
from hivecorp_testing.model import call
from hivecorp_testing.tokens import SECRET, bearer, token
from hivecorp_testing.work import propose

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-growth")]

WRITE = {"name": "file_write", "arguments_json": json.dumps({"path": "a.txt", "content": "a"})}


def add(hive, reason="", **change):
    return hive.call("CreateProposal", proposal={"change": change, "reason": reason})


def decide_calls(hive, times, decision="APPROVE"):
    for _ in range(times):
        waiting = hive.call("ExecuteTool", role="Support", room_id="eng", **WRITE)
        hive.call("ResolveExecution", id=waiting.id, decision=decision)


def press(part, name):
    part.get_by_role("button", name=name, exact=True).click()


def test_a_lesson_is_proposed_reworded_applied_and_undone(hive, visit):
    tab = visit(hive, "/growth", failing_calls=["ApplyProposal", "RevertProposal"])
    tab.shows("No proposal waits")
    tab.keyboard.press("c")
    tab.field("Lesson").fill("<b>Quote</b> prices in won\u202e")
    tab.field("Room").fill("sales")
    tab.field("Room").dispatch_event("keydown", {"key": "Enter", "ctrlKey": True, "keyCode": 229})
    tab.check()
    assert not hive.call("ListProposals").proposals
    tab.keyboard.press("Control+Enter")

    drawer = tab.dialog("A lesson for #sales")
    expect(drawer).to_contain_text("<b>Quote</b> prices in won\\u{202e}")
    expect(drawer).to_contain_text("in #sales only")
    press(drawer, "Apply")
    form = tab.dialog("Apply this proposal?")
    expect(form).to_contain_text("It has characters that don't show")
    tab.field("Wording").fill("가격은 원화로 안내한다")
    tab.route("**/ApplyProposal", lambda route: route.abort(), times=1)
    press(form, "Apply")
    tab.shows("Hive isn't answering")
    tab.reload()
    press(form, "Apply")
    drawer.get_by_role("link", name="Open the memory").click()
    tab.link("Open the proposal").click()
    [memory] = hive.call("ListMemories", room_id="sales").memories
    assert memory.content == "가격은 원화로 안내한다"

    hive.call("UpdateMemory", memory={"id": memory.id, "content": "Quote in dollars"})
    press(drawer, "Undo")
    undo = tab.dialog("Undo this change?")
    tab.field("Why (optional)").fill("We sell abroad")
    press(undo, "Undo")
    expect(undo.get_by_role("alert")).to_contain_text("Quote in dollars")
    expect(undo.get_by_role("alert")).to_contain_text("change it by hand")
    tab.check()
    hive.call("UpdateMemory", memory={"id": memory.id, "content": memory.content})
    press(undo, "Undo")
    expect(drawer.get_by_role("listitem").last).to_contain_text("We sell abroad")
    assert hive.call("GetMemory", id=memory.id).archived
    expect(drawer.get_by_role("button", name=re.compile("Apply|Undo"))).to_have_count(0)

    tab.keyboard.press("Escape")
    tab.button("Undone").click()
    tab.reload()
    expect(tab.get_by_role("list", name="Proposals")).to_contain_text("가격은 원화로 안내한다")


def test_a_finding_links_to_its_evidence_and_says_when_it_is_stale_or_gone(hive, visit):
    hive.call("CreateGrant", grant={"role": "Support", "tool_pattern": "file_*"})
    decide_calls(hive, 10)
    tab = visit(hive, "/growth", failing_calls=["ApplyProposal", "GetProposal"])
    tab.button("Find now").click()
    tab.shows("Found 1 new proposal")
    tab.get_by_role("link", name="Let Support run file_write unasked").click()
    drawer = tab.dialog("Let Support run file_write unasked")
    expect(drawer.get_by_role("listitem")).to_have_count(10)
    expect(tab.button("Start a trial")).to_have_count(0)
    tab.check()
    drawer.get_by_role("listitem").first.click()
    expect(tab.dialog("file_write")).to_contain_text("Decided by")
    tab.go_back()

    press(drawer, "Apply")
    decide_calls(hive, 1, "DENY")
    form = tab.dialog("Apply this proposal?")
    press(form, "Apply")
    expect(form.get_by_role("alert")).to_contain_text("A person has denied a call of file_write.")
    expect(form.get_by_role("alert")).to_contain_text("Find now")
    hive.call("FindProposals")
    press(form, "Apply")
    expect(form.get_by_role("alert")).to_contain_text("withdrawn meanwhile")
    press(form, "Cancel")
    tab.shows("This proposal was withdrawn")

    tab.goto("/tools/grants?edit=new&role=Support&pattern=*")
    tab.field("Highest risk").select_option(label="Reads and writes")
    tab.field("Approval").select_option(label="Runs unasked")
    tab.shows("Some calls will still ask")
    tab.field("Approval").select_option(label="Waives asking")
    expect(tab.get_by_text("Some calls will still ask")).to_have_count(0)
    previewed = tab.locator(".tools-covered:has([data-access=runs]) .number").inner_text()
    tab.button("Add").click()
    expect(tab.get_by_role("table", name="Grants")).to_contain_text("Waives asking")
    tools = hive.call("ListTools", role="Support").tools
    assert int(previewed) == sum(each.approval == Grant.ALLOW for each in tools) == len(tools)


def test_an_older_memory_is_retired_and_a_question_answered(hive, visit):
    older, newer = (f"Refunds are accepted within {days} days of delivery." for days in (14, 30))
    retired = hive.call("CreateMemory", memory={"content": older})
    hive.call("CreateMemory", memory={"content": newer})
    question = "What is the wifi password for the guest network?"
    for number in range(5):
        hive.turn(question, room_id=f"room-{number}")
    hive.call("FindProposals")

    tab = visit(hive)
    press(tab.get_by_role("article", name="Retire an older memory"), "Apply")
    sides = tab.dialog("Apply this proposal?").locator(".proposal-pair > *")
    expect(sides).to_contain_text([re.compile(f"Older.*{older}"), re.compile(f"Newer.*{newer}")])
    tab.keyboard.press("Control+Enter")
    expect(tab.get_by_role("article")).to_have_count(1)
    assert hive.call("GetMemory", id=retired.id).archived

    tab.link("Open").click()
    tab.link(question).first.click()
    expect(tab.dialog("Timeline")).to_contain_text(question)
    tab.go_back()
    tab.button("Write the answer").click()
    tab.field("Your answer").fill("프런트에 문의")
    [proposal] = hive.call("ListProposals", state="OPEN").proposals
    hive.call("ApplyProposal", id=proposal.id, text="It is on the door.")
    tab.button("Store the answer").click()
    tab.shows("local applied it meanwhile, in other words")
    expect(tab.field("Your answer")).to_have_value("프런트에 문의")


def test_the_inbox_has_what_a_person_may_decide_after_what_blocks_work(start, team, visit):
    hive = start(auth_secret=SECRET)
    hive.metadata = bearer(admin=True)
    team.reviews["Round VAT"] = [
        [call("task_review", approve=False, comment="Round half up.")],
        [call("task_review", approve=True, comment="Good.")],
    ]
    team.retrospective = [propose("Round VAT half up.")]
    sprint, _ = hive.plan("Round VAT")
    [lesson] = hive.retrospective(sprint)
    limit = add(hive, "It digs deep", limit={"agent_id": "cto", "name": "max_steps", "value": 90})
    hive.call("ExecuteTool", name="shell_exec", role="CTO", arguments_json='{"command": "ls"}')

    tab = visit(hive, token=token(rooms=["eng"], roles=["*"]))
    items = tab.get_by_role("article")
    expect(items).to_contain_text(["wants to run shell_exec", "Round VAT half up."])
    expect(items).to_have_count(2)
    expect(items.last).to_contain_text("A model wrote this")
    expect(items.last).to_contain_text("It went wrong.")
    expect(tab.page).to_have_title("(1) Inbox · Hive")
    tab.check()
    items.last.get_by_role("link", name="Open").click()
    tab.shows("Someone who may approve can start one")
    tab.dialog("A lesson for #eng").get_by_role("link", name="Round VAT").click()
    expect(tab.dialog("Round VAT")).to_contain_text("Sent back")

    tab.goto(f"/chat?room=eng&thread={sprint.id}")  # where the retrospective's turn ran
    expect(tab.get_by_role("log").locator(".empty")).to_be_visible()

    tab.goto("/")
    press(items.last, "Reject")
    tab.field("Why (optional)").fill("세금은 버림")
    press(tab.dialog("Reject this proposal?"), "Reject")
    expect(items).to_have_count(1)
    [decision] = hive.call("GetProposal", id=lesson.id).decisions
    assert (decision.state, decision.comment) == (Proposal.REJECTED, "세금은 버림")
    tab.goto(f"/growth?id={limit.id}")
    tab.shows("Your token can't make this change")
    expect(tab.button("Apply")).to_have_count(0)

    admin = visit(hive, token=token(admin=True), locale="ko-KR", viewport=PHONE)
    item = admin.get_by_role("article", name="cto의 한도 변경")
    expect(item).to_contain_text("턴당 모델 호출: 기본값 → 90")
    press(item, "적용")
    press(admin.dialog("이 제안을 적용할까요?"), "적용")
    expect(item).to_have_count(0)
    assert hive.call("GetAgent", id="cto").limits.max_steps == 90


def test_a_trial_is_followed_to_its_verdict_and_the_change_is_marked(
    hive, team, gate, tmp_path, visit
):
    lesson = add(hive, lesson={"content": "Write the file first."})
    tab = visit(hive, "/growth/figures", failing_calls=["StartTrial"])
    tab.shows("Nothing was done in this period")
    tab.goto(f"/growth?id={lesson.id}&edit=trial")
    tab.field("Tasks, at most").fill("5")
    tab.button("Start").click()
    tab.shows("A trial needs 5 tasks")

    hive.add_shop(Origin(tmp_path / "origin", {"README": "A shop"}))
    tasks = finished_tasks(hive, team, 5)
    solve_if(team, tasks, lambda request: gate.wait() and "Write the file first." in request.text)
    tab.button("Start").click()
    tab.shows("0 of 10 runs have ended")
    tab.button("Stop the trial").click()
    press(tab.dialog("Stop this trial?"), "Stop the trial")
    expect(tab.locator(".notice.tone-neutral")).to_contain_text("Not enough evidence")

    gate.set()
    tab.button("Start another trial").click()
    tab.button("Start").click()
    tab.shows("Of 5 tasks, 5 passed only with the change, 0 only without it")
    pairs = tab.get_by_role("table", name="Pairs")
    expect(pairs.get_by_role("cell")).to_contain_text(["Failed", "Passed"] * 5)
    expect(tab.button("Start another trial")).to_have_count(0)
    tab.button("Why").first.click()
    expect(pairs).to_contain_text("Without the change")
    tab.check()
    pairs.get_by_role("cell").last.get_by_role("link").click()
    expect(tab.dialog("Timeline")).to_contain_text("This turn was kept apart")

    hive.call("ApplyProposal", id=lesson.id)
    tab.goto("/growth/figures?weeks=4&agent=developer")
    chart = tab.get_by_role("slider", name="Passed at the first check")
    chart.press("Home")
    expect(chart).to_have_attribute("aria-valuetext", re.compile(": No figure$"))
    expect(chart.locator(".chart-sign")).to_have_text("1")
    expect(tab.get_by_role("row", name="Before")).to_contain_text("100% 5 of 5")
    expect(tab.get_by_role("row", name="After")).not_to_contain_text("%")
    expect(tab.get_by_role("table", name="By agent and week")).to_contain_text("100%")
    tab.check()
    tab.link("A lesson for the company").click()
    expect(tab.dialog("A lesson for the company")).to_contain_text("Better with the change")
