"""Tasks in a repository: checked, reviewed and merged, with real git."""

import pytest

from hive.work.v1.work_pb2 import Task
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.model import Reply, call

CHECK = "sh tests/test_price.sh"
APPROVE = call("task_review", approve=True, comment="Good.")


def write(path, content):
    return call("file_write", path=path, content=content)


def shell(command):
    return call("shell_exec", command=command)


def reject(comment):
    return call("task_review", approve=False, comment=comment)


@pytest.fixture
def shop(hive, origin):
    hive.add_shop(origin, check_command=CHECK)
    return hive


@pytest.mark.parametrize(
    "mode", ["unsandboxed", pytest.param("sandbox", marks=pytest.mark.integration)]
)
def test_sprint_goes_from_a_chat_message_to_its_report(start, storage, team, model, origin, mode):
    hive = start(shell=mode, **storage)
    hive.add_shop(origin, check_command=CHECK)
    tasks = [
        {
            "title": "Export",
            "description": "Write export.csv",
            "check_command": "test -s export.csv",
        },
        {"title": "문서 작성", "description": "내보내기를 설명한다", "after": [1]},
    ]
    team.chat = [call("sprint_start", goal="Billing export", repository_id="shop", tasks=tasks)]
    team.attempts["Export"] = [[write("export.csv", "id,won\n"), "The columns are id and won."]]
    team.attempts["문서 작성"] = [[shell("cp export.csv 설명.md")]]

    paused = hive.chat("Ship the billing export by Friday", room_id="eng")[-1]
    assert "sprint_start" in model.requests[0].tool_names
    [approval] = paused.paused.approvals
    assert "2. 문서 작성\n   by developer, reviewed by cto, after 1" in approval.summary
    assert "Check: test -s export.csv" in approval.summary
    assert not hive.call("ListTasks").tasks
    assert hive.decide(paused.turn_id).finished.turn.reply == "Done."

    [sprint] = hive.call("ListSprints").sprints
    sprint = hive.closed(sprint)
    assert origin.read("설명.md") == "id,won"
    assert origin.git("log", "--format=%an: %s", "main..hive").splitlines() == [
        "developer: 문서 작성",
        "developer: Export",
    ]
    done = hive.call("ListTasks").tasks
    assert [(task.state, task.checked) for task in done] == [(Task.DONE, True)] * 2
    assert done[0].merged_commit == origin.git("rev-parse", "hive")
    assert done[0].source_turn_id == paused.turn_id

    [second_attempt], [first_review] = team.told("문서 작성"), team.told("Export", "task_review")
    assert "내보내기를 설명한다" in second_attempt
    assert "The columns are id and won." in second_attempt
    for part in ("Write export.csv", "+id,won", "$ test -s export.csv"):
        assert part in first_review

    unattended = [each for each in model.requests if "sprint_start" not in each.tool_names]
    assert sprint.usage.output_tokens == sum(each.usage["output_tokens"] for each in unattended)
    assert sprint.usage.output_tokens == sum(task.usage.output_tokens for task in done)
    assert "Done: 2 of 2 tasks" in sprint.report
    eventually(lambda: hive.said()[-1] == sprint.report)


def test_claimed_success_with_a_failing_check_stops_at_the_attempt_limit(shop, team, origin):
    team.attempts["Price"] = [[write("price.txt", f"free {n}\n"), "All pass!"] for n in range(9)]
    task = shop.add("Price", repository_id="shop", check_command="cat price.txt; false")
    shop.call("UpdateRepository", repository={"id": "shop", "check_command": "true"})
    task = shop.reaches(task, "NEEDS_PERSON")
    assert (task.cause, shop.outcomes(task)) == (Task.ATTEMPT_LIMIT, ["CHECK_FAILED"] * 3)
    assert "Attempt 2 fell short" in team.told("Price")[2]
    assert f"$ {CHECK}" in team.told("Price")[2], "the check is as it stood when approved"
    assert not team.told("Price", "task_review")
    assert origin.branches == ["main"]

    shop.call("UpdateRepository", repository={"id": "shop", "check_command": CHECK})
    task = shop.resolve(task, "ACCEPT")
    assert (task.state, task.checked) == (Task.DONE, False)
    assert "nothing was merged" in task.reason
    assert origin.branches == ["main"]


def test_same_files_twice_stop_a_task_and_a_retry_starts_afresh(shop, team, origin):
    team.attempts["Price"] = [[write("price.txt", "free\n")], [], [write("price.txt", "0\n")]]
    task = shop.reaches(shop.add("Price", repository_id="shop"), "NEEDS_PERSON")
    assert (task.cause, len(task.attempts)) == (Task.NO_PROGRESS, 2)

    shop.resolve(task, "RETRY", "Write it as a number")
    shop.reaches(task, "DONE")
    assert "Write it as a number" in team.told("Price")[2]
    assert origin.read("price.txt") == "0"


def test_tasks_that_pass_alone_and_break_together_are_not_both_merged(hive, team, origin, gate):
    hive.add_shop(origin, check_command="if [ -e a ] && [ -e b ]; then echo clash; exit 1; fi")
    for name in "ab":
        team.attempts[name] = [[write(name, name)], []]
        team.reviews[name] = [[Reply(APPROVE, hold=gate)]]
    _, *tasks = hive.plan("a", "b", repository_id="shop")
    for task in tasks:
        assert hive.reaches(task, "IN_REVIEW").attempts[0].check.passed
    gate.set()

    eventually(lambda: {hive.state(task) for task in tasks} == {"DONE", "NEEDS_PERSON"})
    [stuck] = hive.call("ListTasks", state="NEEDS_PERSON").tasks
    assert "clash" in team.told(stuck.title)[1]
    assert {"a", "b"} - set(origin.git("ls-tree", "--name-only", "hive").split()) == {stuck.title}


def test_conflict_goes_back_to_its_agent_who_resolves_it(shop, team, origin, gate):
    settle = [shell("git fetch -q && git merge origin/hive"), write("price.txt", "115\n")]
    team.attempts["Raise"] = [[write("price.txt", "110\n")], settle]
    team.reviews["Raise"] = [[Reply(APPROVE, hold=gate)]]
    team.attempts["Fee"] = [[write("price.txt", "105\n")]]
    task = shop.reaches(shop.add("Raise", repository_id="shop"), "IN_REVIEW")
    shop.reaches(shop.add("Fee", repository_id="shop"), "DONE")
    gate.set()

    task = shop.reaches(task, "DONE")
    assert shop.outcomes(task) == ["CONFLICT", "SUCCEEDED"]
    assert "settle the conflict in price.txt" in team.told("Raise")[1]
    assert "-105\n+115" in team.told("Raise", "task_review")[1]
    assert origin.read("price.txt") == "115"


def test_conflict_markers_are_never_handed_in(shop, team, origin, gate):
    merge = shell("git fetch -q && git merge origin/main")
    team.attempts["Raise"] = [[write("price.txt", "110\n"), Reply("Done.", hold=gate)], [merge]]
    task = shop.add("Raise", repository_id="shop")
    eventually(lambda: team.told("Raise"))
    origin.push({"price.txt": "90\n"})
    gate.set()
    task = shop.reaches(task, "NEEDS_PERSON")
    assert shop.outcomes(task) == ["CONFLICT"] * 3
    assert "conflict markers in price.txt" in task.reason


def test_review_sees_changed_tests_and_its_verdict_is_of_one_commit(shop, team, origin):
    weaken = [write("tests/test_price.sh", "true\n"), write("tests/test_new.sh", "true\n")]
    team.attempts["Price"] = [weaken, [shell("git checkout origin/main tests/test_price.sh")]]
    tamper = shell("echo 1 >price.txt; git commit -qam 'By the reviewer'")
    team.reviews["Price"] = [[reject("Put the test back")], [tamper, APPROVE]]
    task = shop.reaches(shop.add("Price", repository_id="shop"), "DONE")

    first, second = team.told("Price", "task_review")
    assert "see that none got weaker: tests/test_price.sh\n" in first
    assert "existing tests" not in second
    assert "Put the test back" in team.told("Price")[1]
    assert shop.outcomes(task) == ["REJECTED", "SUCCEEDED"]
    assert origin.git("rev-parse", "hive") == task.attempts[1].commit
    assert origin.read("price.txt") == "100"


def test_person_accepts_what_a_reviewer_keeps_refusing(shop, team, origin):
    team.attempts["Price"] = [[write("price.txt", "1\n")]]
    team.reviews["Price"] = [[reject("Too cheap")]]
    task = shop.reaches(shop.add("Price", repository_id="shop"), "NEEDS_PERSON")
    assert (task.cause, len(team.told("Price", "task_review"))) == (Task.NO_PROGRESS, 1)

    shop.resolve(task, "ACCEPT")
    task = shop.reaches(task, "DONE")
    assert task.checked and "accepted by local" in task.reason
    assert origin.read("price.txt") == "1"
    with refused("FAILED_PRECONDITION", "is done"):
        shop.resolve(task, "CANCEL")


def test_rejected_push_waits_for_a_person_and_then_needs_no_new_attempt(shop, team, origin):
    hook = origin.hook("pre-receive", "echo protected branch >&2; exit 1")
    team.attempts["Price"] = [[write("price.txt", "1\n")]]
    task = shop.reaches(shop.add("Price", repository_id="shop"), "NEEDS_PERSON")
    assert "protected branch" in task.reason
    hook.unlink()
    shop.resolve(task, "ACCEPT")
    assert len(shop.reaches(task, "DONE").attempts) == 1
    assert origin.read("price.txt") == "1"


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_stop_that_comes_after_the_push_leaves_the_task_done(shop, team, origin, how):
    origin.hook("post-receive", "sleep 60")
    team.attempts["Price"] = [[write("price.txt", "1\n")]]
    sprint, task = shop.plan("Price", repository_id="shop")
    eventually(lambda: "hive" in origin.branches)
    if how == "cancel":
        shop.resolve(task, "CANCEL")
    else:
        shop.call("CloseSprint", id=sprint.id)
    eventually(lambda: shop.state(task) == "DONE")
    assert shop.get(task).merged_commit == origin.git("rev-parse", "hive")
    assert 'Correction: "Price"' in shop.closed(sprint).report


def test_cancel_during_the_merges_check_merges_nothing(hive, team, origin, tmp_path):
    once, twice = tmp_path / "once", tmp_path / "twice"
    check = f"if [ -e {once} ]; then touch {twice}; sleep 60; fi; touch {once}"
    hive.add_shop(origin, check_command=check)
    team.attempts["Price"] = [[write("price.txt", "1\n")]]
    task = hive.add("Price", repository_id="shop")
    eventually(twice.exists)
    hive.resolve(task, "CANCEL")

    hive.call("UpdateRepository", repository={"id": "shop", "check_command": "true"})
    team.attempts["Next"] = [[write("next.txt", "1\n")]]
    hive.reaches(hive.add("Next", repository_id="shop"), "DONE")
    assert (hive.state(task), origin.read("price.txt")) == ("CANCELLED", "100")


def test_task_that_changes_nothing_is_checked_and_reviewed_and_pushes_nothing(shop, team, origin):
    team.reviews["Look into it"] = [[reject("Say more")], [APPROVE]]
    task = shop.reaches(shop.add("Look into it", repository_id="shop"), "DONE")
    assert "It changed no file." in team.told("Look into it", "task_review")[0]
    assert (task.checked, task.merged_commit, origin.branches) == (True, "", ["main"])


def test_setup_that_a_person_approved_also_serves_the_check_and_the_merge(hive, team, origin):
    origin.push({"needs.txt": "old\n"})
    hive.add_shop(
        origin, setup_command="cp needs.txt has.txt", check_command="cmp needs.txt has.txt"
    )
    team.attempts["Upgrade"] = [
        [write("needs.txt", "new\n"), call("repository_setup", reason="A newer library")]
    ]
    task = hive.add("Upgrade", repository_id="shop")
    hive.decide(eventually(lambda: hive.get(task).waiting_turn_id))
    hive.reaches(task, "DONE")
    assert origin.read("needs.txt") == "new"


def test_plan_for_code_may_have_tasks_that_only_report(shop, team):
    shop.call("UpdateRepository", repository={"id": "shop", "check_command": "false"})
    tasks = [{"title": "Notes", "agent_id": "pm"}, {"title": "Survey", "no_repository": True}]
    team.chat = [call("sprint_start", goal="Learn", repository_id="shop", tasks=tasks)]
    paused = shop.chat("plan it", room_id="eng")[-1]
    assert paused.paused.approvals[0].summary.count("in no repository, so unchecked") == 2
    shop.decide(paused.turn_id)
    assert shop.closed(shop.call("ListSprints").sprints[0]).done_count == 2
    with refused("FAILED_PRECONDITION", "lacks file_read"):
        shop.add("Notes", agent_id="pm", repository_id="shop")


def test_untidy_clone_is_committed_or_goes_back_to_its_agent(shop, team, origin):
    nested = shell("git init -q lib && cd lib && touch a && git add a && git commit -qm a")
    locked = shell("rm -rf lib/.git; touch .git/index.lock; git config commit.gpgSign true")
    team.attempts["# 정리; $(id)"] = [[nested], [locked]]
    task = shop.reaches(shop.add("# 정리; $(id)", repository_id="shop"), "DONE")
    assert "lib is a repository of its own" in task.attempts[0].reason
    assert origin.git("show", "--name-only", "--format=%s", "hive") == "# 정리; $(id)\n\nlib/a"


@pytest.mark.parametrize("meddling", ["git checkout -q HEAD~1; touch mine.txt", "rm -rf .git"])
def test_what_a_reviewer_does_in_the_clone_is_undone(shop, team, origin, meddling):
    team.attempts["Two"] = [[write("one.txt", "1")], [write("two.txt", "2")]]
    team.reviews["Two"] = [[shell(meddling), reject("And the second")], [APPROVE]]
    shop.reaches(shop.add("Two", repository_id="shop"), "DONE")
    assert origin.git("diff", "--name-only", "main", "hive").split() == ["one.txt", "two.txt"]


def test_accepting_after_a_wrong_check_was_corrected_merges_the_work(shop, team, origin):
    team.attempts["File"] = [[write("a.txt", "a")]]
    task = shop.add("File", repository_id="shop", check_command="tset -e a.txt")
    shop.edit(shop.reaches(task, "NEEDS_PERSON"), check_command="test -e a.txt")
    shop.resolve(task, "ACCEPT")
    assert shop.reaches(task, "DONE").checked and origin.read("a.txt") == "a"
    assert not shop.edit(task, check_command="false").checked
