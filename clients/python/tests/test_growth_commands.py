"""hive growth, against real services."""

import os
import pty
import re
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from rich.cells import cell_len

from hive.work.v1 import growth_pb2
from hivecorp_agent import service as agent
from hivecorp_local.stack import LocalSettings
from hivecorp_memory import service as memory
from hivecorp_testing.git import Origin
from hivecorp_testing.growth import finished_tasks, solve_if
from hivecorp_testing.manual import code_blocks
from hivecorp_testing.model import Reply, call
from hivecorp_testing.processes import BIN, environment
from hivecorp_testing.servers import running
from hivecorp_testing.stack import stack
from hivecorp_testing.tokens import SECRET, token
from hivecorp_testing.work import Team, Work, propose
from hivecorp_tools import service as tools
from hivecorp_work import service as work

LESSON = "가격은 언제나 원 단위로 적고, 부가세가 포함되었는지도 함께 밝힌다 \x1b[2J in every quote"


@pytest.fixture
def on_terminal(hive, monkeypatch):
    """Runs a command on a terminal of that width, and checks that all but commands fit."""

    def run(columns, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys.stdout, "isatty", lambda: True)
            patch.setenv("NO_COLOR", "1")
            patch.setenv("COLUMNS", str(columns))
            out = hive(*arguments).out
        assert "\x1b" not in out
        assert all(cell_len(line) <= columns for line in out.splitlines() if "$ hive" not in line)
        return out

    return run


def run_suggested(hive, text, containing=""):
    """Runs each command that the text suggests, and returns what they print."""
    commands = [each for each in re.findall(r"\$ hive (.*)", text) if containing in each]
    assert commands, text
    return "".join(hive(*shlex.split(each)).out for each in commands)


def test_own_proposals_are_applied_undone_and_rejected(hive, services, on_terminal):
    assert "hive growth find" in hive("growth").err
    [commands] = code_blocks("docs/cli.md", "sh", "hive growth propose")
    for line in commands.splitlines():
        hive(*shlex.split(line)[1:])
    limit, line, lesson = (each["id"] for each in hive("growth", "--json").json["proposals"])
    assert [each["id"] for each in hive("growth", "list", "-r", "demo", "--json").json] == [lesson]
    assert "--text" in hive("growth", "apply", limit, "--text", "90", code=1).err
    assert "--comment has" in hive("growth", "reject", limit, "-m", "x" * 2001, code=1).err
    assert "has had no trial" in hive("growth", "watch", limit, code=1).err

    applied = hive("growth", "apply", lesson, "--text", "-", stdin=LESSON)
    assert "원 단위로" in run_suggested(hive, applied.out, "memories")
    assert "applied already" in hive("growth", "apply", lesson).err
    hive("growth", "undo", lesson, "-m", "너무 이르다")
    shown = on_terminal(50, "growth", "show", lesson)
    assert re.search("asked twice.*Applied by.*Reverted by.*너무 이르다", shown, re.DOTALL)
    assert "every quote" in on_terminal(50, "growth", "list", "--state", "reverted")

    hive("agents", "update", "developer", "--description", "Writes code")
    assert f"hive growth reject {line}" in hive("growth", "apply", line, code=1).err
    run_suggested(hive, hive("growth", "show", line).out, "reject")
    assert [each["id"] for each in hive("growth", "--json").json["proposals"]] == [limit]


def test_inbox_ends_with_the_proposals_that_one_may_decide_on(hive, model, tmp_path, monkeypatch):
    model.script = [call("store_knowledge", type="RULE", content="No deploys on Friday")]
    with stack(data_dir=tmp_path, auth_secret=SECRET, **model.settings) as services:
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        monkeypatch.setenv("HIVE_TOKEN", token(rooms=["*"], roles=["*"], approve=True))
        for_admins = hive("growth", "propose", "limit", "cto", "max-steps=7")
        assert "Only an admin" in for_admins.err
        assert "apply" not in for_admins.out
        for number in range(6):
            hive("growth", "propose", "lesson", f"Lesson {number}")
        hive("chat", "Make it a rule", code=4)

        items = hive("inbox", "--json").json
        assert [item["kind"] for item in items] == ["approval"] + ["proposal"] * 6
        assert re.search("on Friday.*Lesson 5.*Lesson 1.*see all", hive("inbox").out, re.DOTALL)
        for command in items[-1]["commands"]:
            assert "Lesson 0" in hive(*command.split()[1:]).out
        assert hive("inbox", "--json").json == items


def test_inbox_works_against_a_work_service_without_growth(hive, tmp_path, monkeypatch, model):
    settings = LocalSettings(port=0, embedder="none", data_dir=tmp_path, **model.settings)

    @asynccontextmanager
    async def open_board(here):
        async with work.open_service(here) as service:
            kept = {d: s for d, s in service.servicers.items() if d.file != growth_pb2.DESCRIPTOR}
            yield replace(service, servicers=kept)

    def open_all(address):
        names = ("memory_address", "tools_address", "agent_address")
        here = settings.model_copy(update=dict.fromkeys(names, address))
        return [*(each.open_service(here) for each in (memory, tools, agent)), open_board(here)]

    with running(settings, open_all) as address:
        monkeypatch.setenv("HIVE_ADDRESS", address)
        hive("tasks", "list")
        hive("growth", "list", code=1)
        assert hive("inbox").err == "Nothing waits.\n"


def test_retrospectives_lesson_is_tried_applied_and_measured(
    hive, model, tmp_path, monkeypatch, on_terminal
):
    team, release = Team(model), threading.Event()
    with (
        stack(data_dir=tmp_path / "data", shell="unsandboxed", **model.settings) as services,
        Work(services.address) as board,
    ):
        monkeypatch.setenv("HIVE_ADDRESS", services.address)
        board.add_shop(Origin(tmp_path / "origins", {"README": "Shop\n"}))
        tasks = finished_tasks(board, team, 5)
        verdicts = [call("task_review", approve=each, comment="Won?") for each in (False, True)]
        team.reviews["Quote"] = [[verdict] for verdict in verdicts]
        team.retrospective = [propose("Give prices in won.")]
        [proposal] = board.retrospective(board.plan("Quote")[0])
        shown = hive("growth", "show", proposal.id).out
        assert "A model wrote this" in shown
        assert "Won?" in run_suggested(hive, shown, "tasks show")

        for task in tasks:
            team.attempts[task.title] = [[Reply("Working", hold=release)]]
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        command = [BIN / "hive", "growth", "trial", proposal.id]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, env=environment(address=services.address), **pipes) as trial:
            assert "prices in won" in trial.stdout.readline()
            trial.send_signal(signal.SIGINT)
            assert f"hive growth watch {proposal.id}" in trial.stderr.read()
        assert trial.returncode == 130
        assert "--cancel" in hive("growth", "trial", proposal.id, code=1).err
        assert "is stopped" in hive("growth", "trial", proposal.id, "--cancel").out
        release.set()
        assert "stopped it" in hive("growth", "watch", proposal.id, code=1).out

        solve_if(team, tasks, lambda request: "prices in won" in request.text)
        followed = hive("growth", "trial", proposal.id, "--max-tokens", 900_000).out
        assert sorted(re.findall(r"failed +passed +Job (\d)", followed)) == list("12345")
        assert re.search(r"\nBetter.*\nUsed [\d,]+ of 900,000 tokens, \$", followed)
        runs = on_terminal(50, "growth", "show", proposal.id, "--all")
        assert run_suggested(hive, runs, "turns show").count("for a trial") == 10
        turns = hive("turns", "list", "--isolated", "--limit", 99).out
        assert set(re.findall(r"completed +(trial|retrospective) ", turns)) == {
            "trial",
            "retrospective",
        }

        run_suggested(hive, followed, "apply")
        figures = on_terminal(50, "growth", "metrics", "--weeks", 53)
        assert re.search(r"first check +·*█·? +100% \(5/5\)\nrework +·*▂·? +17% \(1/6\)", figures)
        assert re.search(r"\nchanges +1\n.*\[1\] Learn.*\ndone +6 +-\n", figures, re.DOTALL)
        assert re.search(r"developer +6 +100% \(5/5\)", on_terminal(50, "growth"))
        assert "No figures" in hive("growth", "metrics", "--room", "elsewhere").err


def test_answer_comes_from_a_file_or_a_terminal_and_memories_are_shown_together(
    hive, services, tmp_path, on_terminal
):
    for question in ["What is our refund policy?", "사무실 주차 요금은 얼마인가요?"] * 3:
        services.turn(question)
    for won in ("10,000", "15,000"):
        hive("memories", "add", f"야근 식대는 1인당 하루 {won}원까지 지원한다.", "--type", "rule")
    found = hive("growth", "find", "--json").json
    refund, parking, meals = (
        next(each["id"] for each in found if word in each["title"])
        for word in ("refund", "주차", "식대")
    )
    assert "still open" in hive("growth", "find").err

    assert re.search(r"10,000.*│.*15,000", on_terminal(80, "growth", "show", meals))
    stacked = on_terminal(50, "growth", "show", meals)
    assert re.search(r"Older.*10,000.*\n  Newer.*15,000", stacked, re.DOTALL)

    assert "--text" in hive("growth", "apply", parking, stdin="Another script's input", code=2).err
    (path := tmp_path / "answer.txt").write_bytes(
        "하루 5,000원입니다.\r\n직원은 무료".encode("cp949")
    )
    applied = hive("growth", "apply", parking, "--file", path, "--json").json
    assert applied["change"]["answer"]["content"] == "하루 5,000원입니다.\n직원은 무료"

    keyboard, terminal = pty.openpty()
    os.write(keyboard, "Within 14 days.\n\n전액 환불\n\x04".encode())
    command, env = [BIN / "hive", "growth", "apply", refund], environment(address=services.address)
    typed = subprocess.run(
        command, env=env, stdin=terminal, capture_output=True, encoding="utf-8", check=True
    )
    os.close(keyboard)
    os.close(terminal)
    assert "refund policy" in typed.stderr
    assert "Within 14 days.\n\n전액 환불" in run_suggested(hive, typed.stdout)
