import pytest
from playwright.sync_api import expect

from hive.tools.v1.tools_pb2 import Execution
from hivecorp_testing.checks import eventually
from hivecorp_testing.model import call

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-inbox")]


def item(tab, title):
    return tab.get_by_role("article", name=title)


def press(item, name):
    item.get_by_role("button", name=name, exact=True).click()


def test_calls_and_plans_arrive_by_themselves_and_are_decided(hive, team, model, visit):
    tab = visit(hive)
    tab.shows("Nothing waits for you")
    tab.check()

    team.chat = [call("shell_exec", command="echo shipped")]
    hive.chat("Ship the fix", room_id="ops")
    tasks = [{"title": "정산 내보내기", "description": "<b>One</b> row each"}]
    team.chat = [call("sprint_start", goal="Billing export", tasks=tasks)]
    hive.chat("Plan the export", room_id="eng")
    command, plan = item(tab, "cto wants to run shell_exec"), item(tab, "cto proposes a plan")
    expect(command).to_contain_text("echo shipped")
    expect(command).to_contain_text("Ship the fix")
    expect(plan).to_contain_text("<b>One</b> row each")
    expect(tab.page).to_have_title("(2) Inbox · Hive")
    tab.check()

    plan.get_by_label("Reason").fill("테스트도 넣어 주세요")
    press(plan, "Deny")
    eventually(lambda: any("테스트도 넣어 주세요" in each.text for each in model.requests))
    expect(plan).to_be_hidden()
    press(command, "Approve")
    tab.shows("Nothing waits for you")
    [ran] = hive.call("ListExecutions", tool_name="shell_exec").executions
    eventually(lambda: "shipped" in hive.call("GetExecution", id=ran.id).output)
    assert not hive.call("ListSprints").sprints


def test_questions_are_answered_and_stuck_tasks_settled(start, team, visit):
    hive = start(task_max_attempts=1)
    team.attempts["Round VAT"] = [[call("ask_person", question="Half up, or to even?")], []]
    for title in ("Migrate", "Rename"):
        team.reviews[title] = [[call("task_review", approve=False, comment=f"{title} loses data")]]
    _, asking, accepted, cancelled = hive.plan("Round VAT", "Migrate", "Rename")
    for task in (asking, accepted, cancelled):
        hive.reaches(task, "NEEDS_PERSON")

    tab = visit(hive)
    question = item(tab, "developer has a question")
    expect(question).to_contain_text("Half up, or to even?")
    tab.shows("0 of 3 done")
    tab.check()
    question.get_by_label("Your answer").fill("Half up")
    tab.reload()
    press(question, "Answer")
    expect(question).to_be_hidden()
    hive.reaches(asking, "DONE")
    assert "Half up" in team.told("Round VAT")[-1].replace("Half up, or to even?", "")

    press(item(tab, "A task has stopped").filter(has_text="Migrate loses data"), "Accept")
    tab.keyboard.press("Control+Enter")  # which must not reach the form beneath, and retry it
    assert hive.state(accepted) == "NEEDS_PERSON"
    press(tab.dialog("Accept the work as it is?"), "Accept")
    eventually(lambda: hive.state(accepted) == "DONE")
    assert len(hive.call("GetTask", id=accepted.id).attempts) == 1
    press(item(tab, "A task has stopped").filter(has_text="Rename loses data"), "Cancel task")
    press(tab.dialog("Cancel this task?"), "Cancel task")
    tab.shows("Nothing waits for you")
    assert hive.state(cancelled) == "CANCELLED"


def test_a_schedule_that_was_paused_for_a_person_is_resumed(hive, visit):
    daily = {"room_id": "eng", "cron": "0 9 1 1 *", "text": "Post the stand-up"}
    schedule = hive.call("CreateSchedule", schedule=daily)
    hive.call("PauseWork", principal="local")
    tab = visit(hive)
    expect(item(tab, "A schedule is paused")).to_contain_text("Post the stand-up")
    tab.button("Resume").click()
    tab.shows("Nothing waits for you")
    assert not hive.call("GetSchedule", id=schedule.id).paused


def test_a_double_click_approves_one_call_whose_hidden_characters_are_shown(hive, visit):
    for command in ("echo \\u202eone", "echo two"):
        arguments = f'{{"command": "{command}"}}'
        hive.call("ExecuteTool", name="shell_exec", role="CTO", arguments_json=arguments)
    tab = visit(hive)
    tab.shows("echo \\u{202e}one")
    tab.button("Approve").first.hover()
    tab.mouse.down()
    tab.mouse.up()
    expect(tab.get_by_role("article")).to_have_count(1)
    expect(tab.get_by_role("article")).to_be_focused()
    tab.button("Approve").hover()
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)

    tab.button("Deny").click()
    tab.shows("Nothing waits for you")
    assert hive.call("ListExecutions").executions[0].state == Execution.DENIED
