"""Plans, and the work that follows them, through a real Synapse."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from hive.agent.v1.agent_pb2 import Rating
from hive.tools.v1.tools_pb2 import CreateRepositoryRequest
from hive.work.v1 import work_pb2 as work
from hive.work.v1.work_pb2 import Task
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import call
from hivecorp_testing.tokens import token

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("matrix")]


def script(attempt, chat=lambda _: "Noted.", approve=True):
    """The model's part in attempts, in reviews, and in all other turns."""

    def answer(request):
        if "task_review" in request.tool_names:
            verdict = call("task_review", approve=approve, comment="Seen.")
            return verdict if request.step == 1 else "Reviewed."
        return attempt(request) if "ask_person" in request.tool_names else chat(request)

    return answer


def start_task(office, room, title, hive=None):
    task = Task(room_id=room, title=title, description=title, state=Task.TODO)
    return (hive or office.hive).work.CreateTask(work.CreateTaskRequest(task=task)).id


def task(office, task_id):
    return office.hive.work.GetTask(work.GetTaskRequest(id=task_id))


def finish_task(office, room, title, hive=None):
    request = work.GetTaskRequest(id=start_task(office, room, title, hive))
    eventually(lambda: (hive or office.hive).work.GetTask(request).state == Task.DONE)


def news(office, room):
    events = office.hive.items(work.ListWorkEventsRequest(room_id=room, news_only=True))
    return [event.text for event in events][::-1]


def test_sprint_goes_from_a_message_to_its_merge_and_its_report(office):
    origin = Origin(office.folder / "origin", {"README": "A shop."})
    repository = {"id": "shop", "url": origin.url, "check_command": "test -s export.txt"}
    office.hive.tools.CreateRepository(CreateRepositoryRequest(repository=repository))
    export = {"title": "Write the export", "description": "Invoices, one a line."}
    fifty = [{"title": f"Part {n}", "description": f"{'청구서 ' * 200}end {n}"} for n in range(50)]

    def plan(request):
        if request.step == 1 or "One task is enough" in request.results[0]:
            tasks = fifty if request.step == 1 else [export]
            return call("sprint_start", goal="Billing export", repository_id="shop", tasks=tasks)
        return "We are on it."

    def attempt(request):
        if request.step > 1:
            return "My own words."
        if "세미콜론" in request.text:
            return call("file_write", path="export.txt", content="a;b")
        return call("ask_person", question="Which separator?")

    office.model.script = script(attempt, plan)
    room = office.group()
    message = office.lead.say(room, "Plan a sprint: ship the billing export", to=office.bot)
    office.reply(room, message, "React with")
    parts = office.replies(room, message)
    shown = "".join(part["content"]["body"] for part in parts)
    assert len(parts) > 1 and '"description"' not in shown
    assert all(each["description"] in shown for each in fifty)
    office.lead.react(room, parts[0]["event_id"], "✅")
    office.reply(room, message, "react to the last part")
    office.reply(room, office.pm.reply(room, parts[0]["event_id"], "No way"), "may not decide")
    office.lead.reply(room, parts[0]["event_id"], "One task is enough")
    office.lead.react(room, office.post(room, export["description"]), "✅")

    question = office.post(room, "Which separator?")
    office.reply(room, office.pm.reply(room, question, "Tabs"), "may not answer")
    office.stop_bot()
    office.lead.reply(room, question, "세미콜론")
    office.start_bot()
    request = work.ListSprintsRequest(state=work.Sprint.CLOSED)
    (sprint,) = eventually(lambda: list(office.hive.items(request)))
    office.post(room, sprint.report)

    (done,) = office.hive.items(work.ListTasksRequest())
    assert (done.state, done.merged_commit) == (Task.DONE, origin.git("rev-parse", "hive"))
    assert origin.read("export.txt") == "a;b"
    assert [(each.principal, each.text) for each in done.comments] == [(office.lead.id, "세미콜론")]
    posts = [e for e in office.lead.events(room, office.bot) if "m.relates_to" not in e["content"]]
    assert [
        post["content"]["body"].removesuffix("\n\nReply to this message to answer.")
        for post in posts
    ] == news(office, room)


@pytest.mark.parametrize("office", [None], indirect=True)
def test_only_the_open_question_takes_an_answer(office):
    office.users[office.pm.id]["roles"] = ["*"]
    office.stop_bot()
    office.start_bot()

    def attempt(request):
        if request.step > 1 or "Monday" in request.text:
            return "That is all."
        return call("ask_person", question="When?" if "Seoul" in request.text else "Where?")

    office.model.script = script(attempt)
    room = office.group()
    task_id = start_task(office, room, "Book the offsite")
    where = office.post(room, "Where?")
    office.lead.react(room, where, "❌")
    office.reply(room, where, "Reply to the question")
    office.reply(room, office.guest.reply(room, where, "Paris"), "don't take requests")
    thread = {"rel_type": "m.thread", "event_id": where, "is_falling_back": True}
    office.pm.say(room, "Seoul", relation=thread | {"m.in_reply_to": {"event_id": where}})
    when = office.post(room, "When?")
    office.reply(room, office.lead.reply(room, where, "Busan"), "has stopped again")
    office.lead.reply(room, when, "Monday")
    eventually(lambda: task(office, task_id).state == Task.DONE)
    office.reply(room, office.lead.reply(room, when, "Tuesday"), "is now DONE")
    assert [comment.text for comment in task(office, task_id).comments] == ["Seoul", "Monday"]


def test_stuck_tasks_and_unattended_calls_are_decided_by_an_approver(office):
    def attempt(request):
        if "Count the files" not in request.asked:
            return "Done, honestly."
        if request.step == 1:
            return call("shell_exec", command="echo first")
        return call("shell_exec", command="echo $((6*7))") if request.step == 2 else "Counted."

    office.model.script = script(attempt, approve=False)
    room = office.group()
    counting = start_task(office, room, "Count the files")
    first = office.post(room, "echo first")
    office.pm.react(room, first, "✅")
    office.reply(room, first, "may not decide")
    office.lead.reply(room, first, "Use arithmetic")
    second = office.post(room, "echo $((6*7))")
    office.reply(room, office.lead.reply(room, first, "Or not"), "no longer waits")
    office.lead.react(room, second, "✅")
    office.post(room, "echo first", 2)
    results = [request.results[0] for request in office.model.requests if request.results]
    assert "Use arithmetic" in results[0] and "42" in results[1]
    assert "Counted." not in office.said(room)
    office.hive.work.ResolveTask(work.ResolveTaskRequest(id=counting, decision="CANCEL"))

    task_id = start_task(office, room, "Name the product")
    stuck = office.post(room, "needs a person")
    office.pm.react(room, stuck, "✅")
    office.reply(room, stuck, "may not decide")
    office.lead.react(room, stuck, "👍")
    office.reply(room, office.lead.reply(room, stuck, "cancel it?"), "changed nothing")
    office.lead.reply(room, stuck, "retry: think of birds")
    again = office.post(room, "needs a person", 2)
    assert "think of birds" in office.model.requests[-1].text
    office.lead.react(room, stuck, "❌")
    office.reply(room, stuck, "has stopped again")
    office.lead.react(room, again, "✅")
    eventually(lambda: task(office, task_id).state == Task.DONE)
    assert task(office, task_id).attempts[-1].accepted_by == office.lead.id


def test_each_event_is_posted_once_and_only_in_its_own_room(office):
    office.model.script = script(lambda _: "Done.")
    office.users[office.guest.id] = {"roles": ["*"], "company": "other"}
    room, encrypted = office.room(), office.room()
    office.stop_bot()
    finish_task(office, room, "Before the bot")
    old = len(news(office, room))
    office.start_bot(matrix_data_dir=(state := office.folder / "new"))
    office.catch_up(room)
    megolm = {"algorithm": "m.megolm.v1.aes-sha2"}
    office.lead.call("PUT", "rooms", encrypted, "state", "m.room.encryption", body=megolm)
    office.post(encrypted, "This room is encrypted")
    office.stop_bot()
    office.stop_hive()
    shutil.copytree(office.folder / "hive", office.folder / "backup")
    office.start_hive()

    finish_task(office, encrypted, "A secret")
    finish_task(office, room, "While the bot was down")
    finish_task(office, room, "Of others", office.hive.with_token(token(company="other")))
    finish_task(office, "demo", "Not in Matrix")
    office.start_bot(matrix_data_dir=state)
    office.post(room, "While the bot was down")
    office.stop_bot()
    office.start_bot(matrix_data_dir=state)
    expected = news(office, room)[old:]
    eventually(lambda: office.said(room)[1:] == expected)

    office.stop_hive()
    shutil.rmtree(office.folder / "hive")
    (office.folder / "backup").rename(office.folder / "hive")
    office.start_hive()
    finish_task(office, room, "After the restore")
    expected += news(office, room)[old:]
    eventually(lambda: office.said(room)[1:] == expected)
    assert len(office.said(encrypted)) == 1  # that it can't work there


def test_schedule_is_approved_in_words_and_its_reply_is_posted(office, monkeypatch):
    create = call("schedule_create", cron="0 9 * * *", text="Write the standup")
    office.model.script = [create, "Scheduled.", "**All** is well."]
    room = office.room()
    message = office.lead.say(room, "Create a schedule for a daily standup")
    prompt = office.reply(room, message, "Write the standup")
    assert "{" not in prompt["content"]["body"]
    office.lead.reply(room, prompt["event_id"], "승인")
    office.reply(room, message, "Scheduled.")

    monkeypatch.setattr(sql, "now", lambda: int((time.time() + 86_400) * 1e6))
    office.lead.react(room, office.post(room, "**cto:**\n\n**All** is well."), "👍")
    eventually(lambda: office.turns(room)[-1].rating.verdict == Rating.GOOD)


def test_without_a_work_service_the_bot_answers_and_is_quiet(office):
    calls = []

    class NoMethods(grpc.GenericRpcHandler):
        def service(self, details):
            calls.append(details.method)

    server = grpc.server(ThreadPoolExecutor(1), [NoMethods()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        office.stop_bot()
        office.start_bot(work_address=f"127.0.0.1:{port}")
        eventually(lambda: calls)
        assert office.ask(office.room(), "hello") == "Noted."
        assert '"warning"' not in office.log
    finally:
        server.stop(0)
