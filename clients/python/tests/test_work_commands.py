"""hive tasks, sprints, schedules, work and inbox, against real services."""

import json
import re
import shlex
import subprocess
import threading
from functools import partial

import pytest

from hivecorp_agent import service as agent
from hivecorp_local.stack import LocalSettings
from hivecorp_memory import service as memory
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import Reply, call
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.programs import free_port
from hivecorp_testing.servers import running
from hivecorp_testing.stack import stack
from hivecorp_tools import service as tools

NEW_RULE = call("store_knowledge", type="RULE", content="No deploys on Friday")
PLAN = call(
    "sprint_start",
    goal="청구서 내보내기",
    tasks=[
        {"title": "형식 정하기", "description": "ASK about the format"},
        {"title": "Note the rule", "description": "RULE to store"},
    ],
)


def company(request):
    """Plans when asked to ship, does what a task's description says, and approves all work."""
    if request.step > 1:
        return "Finished."
    if "task_review" in request.tool_names:
        return call("task_review", approve=True, comment="Looks right")
    if "ask_person" not in request.tool_names:
        return PLAN if "Ship" in request.asked else "Noted."
    if "ASK about" in request.asked and "쉼표" not in request.asked:
        return call("ask_person", question="CSV or \x1b[2Jxlsx?")
    if "RULE to store" in request.asked:
        return NEW_RULE
    if "WRITE" in request.asked:
        return call("file_write", path="vat.py", content="RATE = 11\n")
    return "Finished."


def task_in(hive, task_id, state):
    def read():
        task = hive("tasks", "show", task_id, "--json").json
        return task["state"] == state and task

    return eventually(read)


def add_task(hive, *arguments):
    return hive("tasks", "add", *arguments, "--json").json["id"]


@pytest.fixture
def shop(hive, model, tmp_path, monkeypatch):
    origin = Origin(tmp_path / "origins", {"vat.py": "RATE = 10\n"})
    model.script = company
    with stack(data_dir=tmp_path / "data", shell="unsandboxed", **model.settings) as services:
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        hive("repos", "add", "shop", origin.url)
        yield services


@pytest.fixture
def release(model):
    """Agents stay at work until this is set. Name it after the stack, which waits for them."""
    event = threading.Event()
    model.script = lambda request: (
        company(request) if event.is_set() else Reply("Working", hold=event)
    )
    yield event
    event.set()


def test_plan_reads_as_a_plan_and_the_inbox_leads_to_the_report(hive, services, model):
    model.script = company
    shown = [hive("chat", "Ship the export by Friday", code=4).out]
    (plan,) = hive("inbox", "--json").json
    shown += [
        hive("inbox").out,
        hive("approvals", "list").out,
        hive("turns", "show").out,
        hive("turns", "watch", plan["turn"]["id"], code=4).out,
    ]
    for text in shown:
        assert re.search(r"│ Goal: 청구서 내보내기\n.*│ 1\. 형식 정하기\n", text, re.DOTALL)
    assert '"title"' not in hive("tools", "log", plan["execution"]["id"]).out.split("output")[0]
    hive(*plan["commands"][0].split()[1:])

    eventually(lambda: len(hive("inbox", "--json").json) == 2)
    approval, question = hive("inbox", "--json").json
    assert (approval["kind"], approval["task"]["title"]) == ("approval", "Note the rule")
    assert (question["kind"], question["task"]["title"]) == ("question", "형식 정하기")
    inbox = hive("inbox").out
    assert len(re.findall(r"sprint +청구서 내보내기\n", inbox)) == 2
    assert len(re.findall(r"request +\S+: Ship the export by Friday\n", inbox)) == 2
    assert inbox.count(plan["turn"]["id"]) == 2
    assert "xlsx?" in inbox
    assert "\x1b" not in inbox
    assert "Nothing waits" in hive("inbox", "--room", "elsewhere").err
    eventually(lambda: re.search(r"needs approval +Note the rule", hive("tasks", "list").out))

    assert "asks nothing" in hive("tasks", "answer", approval["task"]["id"], "yes", code=1).err
    hive(*approval["commands"][0].split()[1:])
    hive(*question["commands"][0].replace("TEXT", "쉼표로 구분").split()[1:])
    eventually(lambda: hive("sprints", "list", "--state", "closed", "--json").json)
    report = hive("sprints", "show", "--json").json["sprint"]["report"]
    assert report.strip() in hive("sprints", "show").out
    assert report.strip() in hive("sprints", "watch").out
    assert hive("tasks", "list").out.count("done, unchecked") == 2
    details = hive("tasks", "show", question["task"]["id"]).out
    story = ["unchecked", r"tokens, \$", "1: asked", "2: succeeded", "Looks right", "쉼표로 구분"]
    assert re.search(".*".join(story), details, re.DOTALL)


def test_task_that_fails_its_check_shows_why_and_can_be_mended(hive, shop):
    options = ["-d", "WRITE", "--repo", "shop", "--check", "echo 세율 오류; false"]
    task_id = add_task(hive, "Raise the rate", *options)
    hive("tasks", "start", task_id)
    task_in(hive, task_id, "NEEDS_PERSON")
    assert re.search(r"check failed\n.*│ 세율 오류", hive("tasks", "show", task_id).out, re.DOTALL)
    assert "+RATE = 11" in hive("tasks", "diff", task_id).out
    assert f"hive tasks retry {task_id}" in hive("inbox").out

    hive("tasks", "edit", task_id, "--check", "grep 11 vat.py")
    hive("tasks", "retry", task_id, "-m", "The check was wrong")
    task_in(hive, task_id, "DONE")
    assert re.search(r"state +done\n", hive("tasks", "show", task_id).out)
    assert "not in the backlog" in hive("tasks", "start", task_id, code=1).err
    assert "+RATE = 11" in hive("tasks", "diff", task_id).out


def test_piped_board_prints_plain_lines_up_to_the_report(hive, services, release):
    hive(
        "sprints", "start", "Two steps", "--task", "첫째\nIn detail", "--task", "둘째", "--in-order"
    )
    first, second = hive("sprints", "show", "--json").json["tasks"]
    assert (first["description"], second["blocked_by"]) == ("In detail", [first["id"]])

    command = [BIN / "hive", "sprints", "watch"]
    start = partial(subprocess.Popen, stdout=subprocess.PIPE, encoding="utf-8")
    env = environment(address=services.address)
    with start(command, env=env) as plain, start([*command, "--json"], env=env) as as_json:
        assert plain.stdout.readline() == "Two steps\n"
        assert len(json.loads(as_json.stdout.readline())["tasks"]) == 2
        release.set()
        lines, events = plain.stdout.read(), list(map(json.loads, as_json.stdout))
    assert (plain.returncode, as_json.returncode) == (0, 0)
    assert "\x1b" not in lines
    assert "in review: 둘째\n" in lines
    assert events[-1]["kind"] == "REPORT"
    assert lines.rstrip().endswith(events[-1]["text"].strip().splitlines()[-1])


def test_sprint_is_changed_paused_and_closed_and_its_tasks_decided_on(hive, services, release):
    assert "has no backlog" in hive("sprints", "start", "Goal", "--backlog", code=1).err
    first = add_task(hive, "First")
    second = add_task(hive, "Second", "--after", first)
    assert "no repository" in hive("tasks", "diff", first, code=1).err
    sprint_id = hive("sprints", "start", "Goal", "--backlog", "--json").json["id"]
    hive("sprints", "edit", sprint_id, "--no-retrospective")
    assert re.search(r"retrospective +off", hive("sprints", "show").out)
    assert not hive("sprints", "edit", sprint_id, "--retrospective", "--json").json[
        "skip_retrospective"
    ]

    end = hive("sprints", "show", "--json").json["sprint"]["end_time"][:10]
    edited = hive("sprints", "edit", sprint_id, "--ends", f"{end} 18:00", "--parallel", 1, "--json")
    assert (edited.json["end_time"], edited.json["max_parallel"]) == (f"{end}T18:00:00Z", 1)
    assert "2026-06-30" in hive("sprints", "edit", sprint_id, "--ends", "friday", code=2).err
    assert hive("sprints", "pause", sprint_id).out.endswith("is paused\n")
    assert hive("sprints", "resume", sprint_id).out.endswith("is active\n")
    assert "Second" in hive("sprints", "close", sprint_id).out

    assert task_in(hive, second, "BACKLOG")["blocked_by"] == [first]
    assert hive("tasks", "edit", second, "--after", "", "--json").json["blocked_by"] == []
    hive("tasks", "cancel", first)
    assert [task["id"] for task in hive("tasks", "list", "--open", "--json").json] == [second]
    hive("tasks", "accept", second)
    task_in(hive, second, "DONE")


def test_admin_lists_and_pauses_what_one_person_started(hive, services, release):
    assert "cron" in hive("schedules", "add", "every day", "Standup", code=1).err
    schedule = hive("schedules", "add", "0 9 1 1 *", "-", "--json", stdin="새해 계획\n").json
    assert (
        "-02-01 09:30 UTC" in hive("schedules", "edit", schedule["id"], "--cron", "30 9 1 2 *").out
    )
    hive("schedules", "pause", schedule["id"])
    assert re.search(r"paused +cto: 새해 계획", hive("schedules", "list").out)
    assert hive("inbox", "--json").json == []
    hive("schedules", "resume", schedule["id"])
    started = hive("sprints", "start", "Goal", "--task", "Inside", "--no-retrospective", "--json")
    assert started.json["skip_retrospective"]
    add_task(hive, "Outside", "--start")

    user = schedule["principal"]
    assert re.search("Goal.*Outside.*새해", hive("work", "list", user).out, re.DOTALL)
    assert not any(hive("work", "list", "nobody", "--json").json.values())
    assert hive("work", "pause", user).out == "Paused 1 sprint, 1 schedule and 1 other task\n"
    kinds = [item["kind"] for item in hive("inbox", "--json").json]
    assert kinds == ["stuck_task", "paused_schedule"]
    hive("schedules", "delete", schedule["id"])
    assert "No schedules" in hive("schedules", "list").err


def test_the_manuals_commands_run(hive, shop, release):
    [commands] = code_blocks("docs/cli.md", "sh", "hive sprints start")
    for line in commands.splitlines():
        if "watch" not in line:
            hive(*shlex.split(line)[1:])
    assert len(hive("sprints", "show", "--json").json["tasks"]) == 2


def test_without_a_work_service_the_inbox_and_the_doctor_still_work(
    hive, model, tmp_path, monkeypatch
):
    settings = LocalSettings(port=0, embedder="none", data_dir=tmp_path, **model.settings)

    def open_three(address):
        here = settings.model_copy(update={"memory_address": address, "tools_address": address})
        return [service.open_service(here) for service in (memory, tools, agent)]

    with running(settings, open_three) as address:
        monkeypatch.setenv("HIVE_ADDRESS", address)
        assert re.search(r"skipped +work +not installed", hive("doctor").out)
        assert "run `hive-work`" in hive("tasks", "list", code=1).err
        assert hive("growth", code=1).err == hive("tasks", "list", code=1).err
        model.script = [NEW_RULE]
        hive("chat", "Make it a rule", code=4)
        inbox = hive("inbox")
        assert re.search(r"No deploys on Friday.*request +\S+: Make it a rule", inbox.out, re.S)
        assert inbox.err == ""

        monkeypatch.setenv("HIVE_WORK_ADDRESS", f"127.0.0.1:{free_port()}")
        partly = hive("inbox", code=3)
        assert partly.out == inbox.out
        assert "HIVE_WORK_ADDRESS" in partly.err
        assert re.search(r"failed +work", hive("doctor", "--no-probe", code=1).out)
