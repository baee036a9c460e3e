"""The console's board: tasks, their diffs, sprints and schedules."""

import re
import threading

import pytest
from playwright.sync_api import expect

from hive.work.v1.work_pb2 import Sprint, Task
from hivecorp_testing.browser import PHONE
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import Reply, call
from hivecorp_testing.tokens import SECRET, bearer, token

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("console-board")]


@pytest.fixture
def origin(tmp_path):
    files = {"price.txt": "won\n100\n", "old name.md": "# Shop\n", "gone.txt": "x\n"}
    return Origin(tmp_path / "origins", files)


def write(path, content):
    return call("file_write", path=path, content=content)


def card(tab, column, title):
    return tab.get_by_role("region", name=column).get_by_role("link", name=title)


def group(within, name):
    return within.get_by_role("group", name=name, exact=True)


def test_sprint_moves_to_done_through_a_failed_check_and_shows_its_work(hive, team, origin, visit):
    hive.add_shop(origin, check_command="grep -x '[0-9]*' price.txt || ! echo 숫자가 아닙니다")
    working, reviewing = threading.Event(), threading.Event()
    team.attempts["Raise the price"] = [
        [write("price.txt", "won\nfree\n"), Reply("All pass!", hold=working)],
        [
            write("price.txt", "won\n120\n"),
            write("문서/가격 안내.md", "<b>120원</b>\n"),
            "**Mended**",
        ],
    ]
    approve = call("task_review", approve=True, comment="A number at last.")
    team.reviews["Raise the price"] = [[Reply(approve, hold=reviewing)]]
    notes = {"title": "Announce it", "after": [1], "no_repository": True}
    sprint, task, _ = hive.plan("Raise the price", notes, repository_id="shop")
    tab = visit(hive, f"/board?sprint={sprint.id}")
    tab.evaluate("window.neverReloaded = true")

    expect(card(tab, "In progress", "Raise the price")).to_contain_text("Running")
    expect(card(tab, "To do", "Announce it")).to_contain_text("After Raise the price")
    tab.shows("0 of 2 done")
    working.set()
    expect(card(tab, "In progress", "Raise the price")).to_contain_text("In reviewAttempt 2")
    tab.check()
    reviewing.set()
    expect(card(tab, "Done", "Announce it")).to_contain_text("Unchecked")
    expect(card(tab, "Done", "Raise the price")).not_to_contain_text("Unchecked")
    tab.shows("It closed because all its tasks have ended")
    tab.shows(re.compile(r"\$0\.\d+ spent"))
    assert tab.evaluate("window.neverReloaded")

    card(tab, "Done", "Raise the price").click()
    first, second = group(tab, "Attempt 1"), group(tab, "Attempt 2")
    expect(second).to_contain_text(re.compile("Mended.*Passed.*120.*Approved.*A number at", re.S))
    review = hive.get(task).attempts[1].reviews[0]
    timeline = second.get_by_role("link", name="Timeline").last
    expect(timeline).to_have_attribute("href", re.compile(f"turn={review.turn_id}"))
    first.get_by_text("Check failed").click()
    expect(first.locator("pre")).to_contain_text(re.compile(r"\$ grep.*\n숫자가 아닙니다", re.S))
    tab.check()

    tab.link("Diff").click()
    tab.shows(f"Merged as {origin.git('rev-parse', 'hive')[:12]}")
    expect(group(tab, "price.txt").get_by_role("deletion")).to_have_text("100")
    expect(group(tab, "price.txt").get_by_role("insertion")).to_have_text("120")
    expect(group(tab, "문서/가격 안내.md").get_by_role("insertion")).to_have_text("<b>120원</b>")
    tab.check()


def test_diff_of_odd_files_and_of_two_megabytes_is_drawn_in_portions(hive, team, origin, visit):
    hive.add_shop(origin)
    script = r"""
        git mv 'old name.md' '새 이름.md'; rm gone.txt; printf '\0\1' > logo.png
        printf 'won\n-- 7\n' > price.txt; printf '++ x\342\200\256' > 'a "b".txt'
        seq 400000 > 힣.csv"""
    stop = call("ask_person", question="Go on?")
    team.attempts["Tidy"] = [[call("shell_exec", command=script), stop]]
    task = hive.reaches(hive.add("Tidy", repository_id="shop"), "NEEDS_PERSON")
    origin.push({"price.txt": "won\n8\n"})
    hive.call("OpenWorkspace", repository_id="shop", room_id="eng", thread_id=task.id)
    tab = visit(hive, f"/board?task={task.id}&view=diff")

    tab.shows("6 files")
    tab.shows("It conflicts with newer work")
    tab.shows("only the first 2 MB")
    expect(group(tab, "price.txt")).to_contain_text(re.compile(r"Conflict\+1 −1.*2−100.*2\+-- 7"))
    expect(group(tab, "새 이름.md")).to_contain_text("old name.md → 새 이름.md")
    expect(group(tab, "gone.txt")).to_contain_text("Deleted")
    expect(group(tab, "logo.png")).to_contain_text("A binary file")
    expect(group(tab, 'a "b".txt').get_by_role("insertion")).to_have_text(r"++ x\u{202e}")
    lines = group(tab, "힣.csv").locator("ins")
    expect(lines).to_have_count(399)
    tab.get_by_role("button", name="Show more lines").click()
    expect(lines.last).to_have_text("2399")
    tab.button("Collapse all").click()
    expect(lines).to_have_count(0)


def test_task_is_added_edited_started_and_settled_in_its_drawer(hive, team, visit):
    blocker = hive.add("Pick a format", state="BACKLOG")
    team.attempts["인보이스 내보내기"] = [
        [call("ask_person", question="CSV or Excel?")],
        [call("shell_exec", command="echo exported")],
    ]
    tab = visit(hive, "/board?room=eng", failing_calls=["UpdateTask"])
    tab.button("New task").click()
    tab.field("Title").fill("인보이스 내보내기")
    tab.get_by_role("checkbox", name="Pick a format").check()
    tab.field("Budget in tokens").fill("lots")
    tab.button("Add to backlog").click()
    tab.shows("The budget must be a whole number")
    tab.check()
    tab.reload()
    tab.field("Budget in tokens").fill("2,000,000")
    tab.button("Add to backlog").click()
    card(tab, "Backlog", "인보이스").click()
    task = hive.call("ListTasks").tasks[0]
    assert (task.blocked_by, task.max_tokens) == ([blocker.id], 2_000_000)

    tab.link("Edit").click()
    tab.get_by_role("checkbox", name="Pick a format").uncheck()
    hive.edit(task, description="One row for each invoice.")
    tab.button("Keep my edits").click()
    tab.button("Save").click()
    expect(tab.dialog("Edit task")).to_be_hidden()
    expect(tab.dialog("인보이스")).not_to_contain_text("Pick a format")
    tab.button("Start").click()
    tab.field("Your answer").fill("CSV로 해 주세요")
    tab.button("Answer").click()
    tab.shows("developer wants to run shell_exec")
    tab.button("Approve").click()
    task = hive.reaches(task, "DONE")
    assert (task.description, task.blocked_by) == ("One row for each invoice.", [])
    tab.shows("CSV로 해 주세요")

    tab.button("Close").click()
    card(tab, "Backlog", "Pick a format").click()
    tab.button("Cancel task").click()
    tab.dialog("Cancel this task?").get_by_role("button", name="Cancel task").click()
    hive.reaches(blocker, "CANCELLED")
    tab.button("Move to backlog").click()
    eventually(lambda: hive.state(blocker) == "BACKLOG")


def test_sprint_is_planned_paused_edited_and_closed(hive, team, visit):
    team.attempts["Research"] = [[call("ask_person", question="Which market?")]]
    old = hive.add("Old idea", state="BACKLOG")
    tab = visit(hive, "/board/sprints?room=eng", ["StartSprint"], timezone_id="Asia/Seoul")
    tab.shows("No sprints yet")
    tab.button("New sprint").click()
    tab.field("Goal").fill("일본 출시")
    for number, title in enumerate(["Never mind", "Research", "Write it up"], 1):
        group(tab, f"Task {number}").get_by_label("Title").fill(title)
        tab.button("Add a task").click()
    group(tab, "Task 3").get_by_label("Waits for task 2").check()
    group(tab, "Task 3").get_by_label("Agent").select_option("cto")
    group(tab, "Task 1").get_by_label("Remove this task").click()
    tab.get_by_role("checkbox", name="Old idea").check()
    tab.field("Repository").fill("nowhere")
    tab.shows('no repository "nowhere"')
    tab.field("Repository").fill("")
    tab.field("Tasks at once").fill("2")
    tab.get_by_label("Skip the retrospective").check()
    tab.shows(re.compile("3 tasks, 2 at once, until .* 200M tokens"))
    tab.check()
    tab.button("Start sprint").click()

    expect(card(tab, "Needs a person", "Research")).to_contain_text("Which market?")
    [sprint] = hive.call("ListSprints").sprints
    writing, research, taken = hive.call("ListTasks", sprint_id=sprint.id).tasks
    assert (writing.blocked_by, writing.reviewer_id) == ([research.id], "developer")
    assert taken.id == old.id
    assert sprint.skip_retrospective
    tab.button("Pause").click()
    tab.shows("Paused")
    tab.link("Edit sprint").click()
    tab.field("Budget in tokens").fill("5 000 000")
    tab.get_by_label("Skip the retrospective").uncheck()
    day = sprint.end_time.ToDatetime().date()
    tab.field("End, in your time").fill(f"{day}T18:00")
    tab.button("Save").click()
    tab.shows("of 5M tokens")
    sprint = hive.call("GetSprint", id=sprint.id)
    assert (sprint.state, sprint.end_time.ToJsonString()) == (Sprint.PAUSED, f"{day}T09:00:00Z")
    assert not sprint.skip_retrospective
    tab.button("Resume").click()
    tab.shows("Active")
    hive.reaches(old, "DONE")
    tab.button("Close sprint").click()
    tab.dialog("Close this sprint").get_by_role("button", name="Close sprint").click()
    tab.shows("Not done, and back in the backlog")
    tab.link("Sprints").click()
    expect(tab.get_by_role("row", name="일본 출시")).to_contain_text("1 of 3 done")


def test_schedule_shows_its_next_run_and_is_paused_edited_and_deleted(hive, visit):
    hive.call("UpdateCompanySettings", settings={"time_zone": "Asia/Seoul"})
    tab = visit(hive, "/board/schedules?room=eng", failing_calls=["CreateSchedule"])
    tab.button("New schedule").click()
    tab.field("Message").fill("주간 보고를 써 주세요")
    tab.field("Cron line").fill("every friday")
    tab.shows("it needs 5 fields")
    tab.field("Repeat").select_option("0 17 * * FRI")
    tab.shows(re.compile(r"Next run: .*5:00\sPM \(Asia/Seoul\)"))
    tab.button("Add schedule").click()
    row = tab.get_by_role("listitem").filter(has_text="주간 보고")
    expect(row).to_contain_text("Every Friday at 5:00")
    tab.check()

    tab.button("Pause").click()
    expect(row).to_contain_text("Paused")
    tab.button("Edit").click()
    tab.field("Cron line").fill("*/20 3 * * *")
    tab.button("Save").click()
    expect(row).to_contain_text("*/20 3 * * *")
    tab.button("Resume").click()
    expect(row).to_contain_text("Asia/Seoul")
    [schedule] = hive.call("ListSchedules").schedules
    assert (schedule.cron, schedule.paused) == ("*/20 3 * * *", False)
    tab.button("Delete").click()
    tab.dialog("Delete this schedule?").get_by_role("button", name="Delete").click()
    tab.shows("No schedules yet")
    assert not hive.call("ListSchedules").schedules


def test_member_on_a_phone_pages_its_own_room_and_is_offered_only_what_it_may_do(
    start, origin, visit
):
    hive = start(auth_secret=SECRET, rate_limit=0, repository_paths=origin.url)
    hive.metadata = bearer(admin=True)
    hive.add_shop(origin)
    hive.add("Salaries", room_id="hr", state="BACKLOG")
    for number in range(30):
        hive.add(f"Idea {number}", state="BACKLOG", repository_id="" if number else "shop")
    member = token(roles=["PM"], rooms=["eng"])
    tab = visit(hive, "/board", token=member, viewport=PHONE, locale="ko-KR")

    cards = group(tab, "백로그").get_by_role("link")
    expect(cards).to_have_count(25)
    tab.button("더 보기").click()
    expect(cards).to_have_count(30)
    with tab.expect_response("**/GetWorkspace"):
        cards.last.click()
    expect(tab.dialog("Idea 0").get_by_role("link", name="수정")).to_be_visible()
    expect(tab.dialog("Idea 0").get_by_role("button")).to_have_count(1)  # which closes it
    expect(tab.link("변경 내용")).to_have_count(0)
    tab.button("닫기").click()

    tab.button("새 작업").click()
    tab.field("제목").fill("환불 정책")
    expect(tab.field("바로 시작")).to_have_count(0)
    tab.button("백로그에 추가").click()
    expect(cards.first).to_contain_text("환불 정책")
    added = hive.call("ListTasks").tasks[0]
    assert (added.room_id, added.state) == ("eng", Task.BACKLOG)
    tab.link("스프린트").click()
    tab.shows("아직 스프린트가 없습니다")
    expect(tab.button("새 스프린트")).to_have_count(0)
