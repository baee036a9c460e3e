"""Trials: finished tasks, run again with and without a change."""

import random
import signal
from collections import Counter
from math import sqrt

import pytest

from hive.work.v1.growth_pb2 import Trial
from hivecorp_client.usage import total_tokens
from hivecorp_testing import work as scripts
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.growth import finished_tasks, solution, solve_if
from hivecorp_testing.model import Error, Reply, call
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import WebServer
from hivecorp_testing.relay import Relay
from hivecorp_testing.tokens import SECRET, bearer
from hivecorp_work.growth.trials import verdict

Run = Trial.Run
LESSON = {"lesson": {"content": "Write the file first, 파일부터 쓴다."}}
LINE = {"instruction": {"agent_id": "developer", "text": "Write the file first."}}


def has_change(request):
    return "Write the file first" in request.text


def propose(hive, change=LESSON):
    return hive.call("CreateProposal", proposal={"change": change}).id


def trial_of(hive, proposal_id, metadata=None):
    return hive.call("GetProposal", metadata, id=proposal_id).trial


def ended(hive, proposal_id):
    eventually(lambda: trial_of(hive, proposal_id).state != Trial.RUNNING, seconds=240)
    return trial_of(hive, proposal_id)


def tried(hive, change=LESSON, **fields):
    return ended(hive, hive.call("StartTrial", id=propose(hive, change), **fields).id)


def runs_of(trial):
    return [run for pair in trial.pairs for run in verdict.runs_of(pair)]


def isolated_turns(hive, **filters):
    turns = hive.call("ListTurns", include_isolated=True, **filters).turns
    return [turn for turn in turns if turn.HasField("isolation")]


@pytest.fixture
def clones(tmp_path):
    return lambda: list(tmp_path.glob("data/workspaces/.repositories/*/*/rooms/*/*/"))


def test_trial_tells_better_from_worse_recalls_no_solution_and_leaves_nothing(
    start, team, model, origin, clones
):
    hive = start(web_private_hosts="127.0.0.1")
    hive.add_shop(origin)
    hive.call("CreateMemory", memory={"content": "Each job has a file of its own."})
    tasks = finished_tasks(hive, team, 5)
    for kind in ("KNOWLEDGE", "RULE"):
        hive.call("CreateMemory", memory={"type": kind, "content": "A job is solved by a heron."})
    hive.call("AppendMessages", room_id="eng", messages=[{"text": "Job 1 needed a heron."}])

    def company():
        memories = list(hive.call("ListMemories").memories)
        return origin.git("for-each-ref"), memories, hive.said(), hive.call("ListTasks")

    def attempt(title, api):
        looking = [
            call("file_read", path=solution(title)["input"]["path"]),
            call("shell_exec", command="git log --all --patch"),
            call("web_fetch", url=f"{api.url}/page"),
            call("store_knowledge", content="Jobs are easy."),
            call("knowledge_search", query=title),
            call("task_create", title="More"),
        ]
        return [looking, lambda request: solution(title) if has_change(request) else "I can't."]

    eventually(lambda: sum("is done" in text for text in hive.said()) == 5 and not clones())
    before, earlier = company(), len(model.requests)
    with WebServer() as api:
        team.attempts = {task.title: [attempt(task.title, api)] for task in tasks}
        proposal = propose(hive)
        assert hive.call("StartTrial", id=proposal, request_id="once").trial.state == Trial.RUNNING
        trial = ended(hive, proposal)
        assert not api.requests

    assert (trial.state, trial.verdict) == (Trial.FINISHED, Trial.BETTER)
    assert (trial.wins, trial.losses, trial.p_value) == (5, 0, 1 / 32)
    assert {pair.task_id for pair in trial.pairs} == {task.id for task in tasks}
    assert all("the check failed" in pair.without_change.reason for pair in trial.pairs)
    used = [total_tokens(turn.usage) for turn in isolated_turns(hive)]
    assert (len(used), sum(used)) == (10, total_tokens(trial.usage))
    requests = model.requests[earlier:]
    assert {each.asked for each in requests} == {team.told(task.title)[0] for task in tasks}
    assert all("file of its own" in each.text and "heron" not in each.text for each in requests)
    for missing, *others in (each.results for each in requests if each.step == 2):
        assert "No such file" in missing
        assert all(result.startswith("DENIED") for result in others)
    assert company() == before
    assert not clones()

    assert hive.call("StartTrial", id=proposal, request_id="once").trial == trial
    assert hive.call("CancelTrial", id=proposal).trial == trial
    with refused("FAILED_PRECONDITION", "has had its trial"):
        hive.call("StartTrial", id=proposal)

    solve_if(team, tasks, lambda request: not has_change(request))
    trial = tried(hive, LINE)
    assert (trial.verdict, trial.wins, trial.losses) == (Trial.WORSE, 0, 5)


def test_limits_outages_questions_idleness_noise_and_the_budget(stored, team, origin, clones):
    hive = stored
    hive.add_shop(origin)
    tasks = finished_tasks(hive, team, 5, check_command="true")
    look = call("file_read", path="price.txt")
    team.attempts = {
        "Job 1": [[look, solution("Job 1")]],
        "Job 2": [[Error(401)]],
        "Job 3": [[call("ask_person", question="Which file?")]],
        "Job 4": [["Nothing to do."]],
        "Job 5": [[solution("Job 5")]],
    }
    trial = tried(hive, {"limit": {"agent_id": "developer", "name": "max_steps", "value": 1}})
    pairs = {pair.title: pair for pair in trial.pairs}
    assert pairs["Job 1"].without_change.outcome == Run.PASSED
    for title, outcome, reason in (
        ("Job 1", Run.FAILED, "limit of 1 steps"),
        ("Job 2", Run.VOID, "401"),
        ("Job 3", Run.FAILED, "limit of 1 steps"),
    ):
        assert pairs[title].with_change.outcome == outcome
        assert reason in pairs[title].with_change.reason
    assert "asked a person" in pairs["Job 3"].without_change.reason
    assert pairs["Job 4"].without_change.reason == "it changed no file"
    assert (trial.verdict, trial.losses, trial.p_value) == (Trial.NOT_ENOUGH_EVIDENCE, 2, 1 / 4)

    # The run without the change is costly, and would have passed.
    def costly(request):
        return solution("Job 5") if has_change(request) else look

    team.attempts["Job 5"] = [[costly, *[lambda r: "Done." if has_change(r) else look] * 30]]
    trial = tried(hive, max_tokens=20_000)
    first, *others = trial.pairs
    assert (first.without_change.outcome, first.with_change.outcome) == (Run.VOID, Run.PASSED)
    assert not any(pair.with_change.turn_id for pair in others)
    assert (trial.state, trial.verdict, trial.wins) == (
        Trial.FINISHED,
        Trial.NOT_ENOUGH_EVIDENCE,
        0,
    )
    assert "20,000 tokens ran out" in trial.reason
    assert total_tokens(trial.usage) <= 20_000

    def by_chance(request):
        return random.Random(f"{request.asked} {has_change(request)}").random() < 0.5

    solve_if(team, tasks, by_chance)
    trial = tried(hive)
    assert {run.outcome for run in runs_of(trial)} == {Run.PASSED, Run.FAILED}
    assert (trial.state, trial.verdict) == (Trial.FINISHED, Trial.NOT_ENOUGH_EVIDENCE)
    assert not clones()


def test_whatever_stops_a_trial_stops_its_turns_and_deletes_its_clones(
    hive, team, model, origin, clones, gate
):
    hive.add_shop(origin)
    tasks = finished_tasks(hive, team, 1, "Other", room_id="ops") + finished_tasks(hive, team, 5)
    team.attempts = {task.title: [[Reply("Working", hold=gate)]] for task in tasks}

    def under_way(proposal):
        earlier = len(model.requests)
        hive.call("StartTrial", id=proposal)
        eventually(lambda: len(model.requests) == earlier + 2)
        assert len(clones()) == 2
        for turn in isolated_turns(hive, state="RUNNING"):  # until then it has used no token
            next(each for each in hive.call("WatchTurn", turn_id=turn.id) if each.text_delta.text)
        return proposal

    def is_all_over():
        return not clones() and not isolated_turns(hive, state="RUNNING")

    eventually(is_all_over)
    proposal = propose(hive)
    for stop, said in (
        (lambda: hive.call("CancelTrial", id=proposal), "local stopped it"),
        (lambda: hive.call("PauseWork", principal="local"), "paused all"),
        (lambda: hive.call("RejectProposal", id=proposal), "local decided"),
    ):
        under_way(proposal)
        with refused("FAILED_PRECONDITION", "under way"):
            hive.call("StartTrial", id=proposal)
        assert "Write the file" not in str(isolated_turns(hive))
        stop()
        eventually(is_all_over)
        trial = trial_of(hive, proposal)
        assert (trial.state, trial.verdict) == (Trial.STOPPED, Trial.NOT_ENOUGH_EVIDENCE)
        assert said in trial.reason
        assert [run.outcome for run in runs_of(trial)[:3]] == [Run.VOID, Run.VOID, 0]
        assert trial.usage.input_tokens
    with refused("FAILED_PRECONDITION", "is REJECTED"):
        hive.call("StartTrial", id=proposal)

    # Five wins would be enough, had nobody stopped it.
    solve_if(team, tasks[1:], has_change)
    proposal = hive.call("StartTrial", id=propose(hive)).id
    eventually(lambda: trial_of(hive, proposal).wins == 5, seconds=240)
    assert hive.call("CancelTrial", id=proposal).trial.verdict == Trial.NOT_ENOUGH_EVIDENCE
    with refused("FAILED_PRECONDITION", "has had its trial"):
        hive.call("StartTrial", id=proposal)
    eventually(is_all_over)

    team.attempts = {task.title: [[Reply("Working", hold=gate)]] for task in tasks}
    solve_if(team, tasks[:1], has_change)
    for_company = under_way(propose(hive))
    for_room = propose(hive, {"lesson": LESSON["lesson"] | {"room_id": "eng"}})
    assert len(hive.call("StartTrial", id=for_room).trial.pairs) == 5
    eventually(lambda: len(isolated_turns(hive, state="RUNNING")) == 4)
    hive.call("PurgeRoom", room_id="eng")
    trial = ended(hive, for_company)
    assert ([pair.title for pair in trial.pairs], trial.wins) == ([""] * 5 + ["Other 1"], 1)
    with refused("NOT_FOUND"):
        trial_of(hive, for_room)
    eventually(is_all_over)


def test_trial_needs_approve_and_five_tasks_that_its_starter_may_read(
    start, team, origin, tmp_path
):
    hive = start(auth_secret=SECRET, repository_paths=str(tmp_path))
    hive.metadata = bearer(admin=True)
    hive.add_shop(origin)
    for days in (14, 30):
        hive.call("CreateMemory", memory={"content": f"A job's file is kept for {days} days."})
    tasks = finished_tasks(hive, team, 5)
    [retirement] = hive.call("FindProposals").proposals
    proposal = retirement.id
    for name in ("StartTrial", "CancelTrial"):
        with refused("PERMISSION_DENIED", "`approve`"):
            hive.call(name, bearer(), id=proposal)
    with refused("NOT_FOUND"):
        hive.call("StartTrial", bearer(approve=True, company="other"), id=proposal)
    for lacking in ({"rooms": ["ops"]}, {"roles": ["PM"]}):
        with refused("FAILED_PRECONDITION", "would have 0 tasks"):
            hive.call("StartTrial", bearer(approve=True, **lacking), id=proposal)
    for unreached in (
        {"lesson": {"content": "For ops", "room_id": "ops"}},
        {"instruction": {"agent_id": "pm", "text": "Be brief."}},
    ):
        with refused("FAILED_PRECONDITION", "would have 0 tasks"):
            hive.call("StartTrial", id=propose(hive, unreached))
    depth = {"limit": {"agent_id": "developer", "name": "max_depth", "value": 5}}
    with refused("FAILED_PRECONDITION", "other than max_depth"):
        hive.call("StartTrial", id=propose(hive, depth))
    for most in (4, 51):
        with refused("INVALID_ARGUMENT", "5 to 50"):
            hive.call("StartTrial", id=proposal, max_tasks=most)

    solve_if(
        team, tasks, lambda request: "30 days" in request.text and "14 days" not in request.text
    )
    starter = bearer(sub="starter", approve=True, roles=["Developer"], rooms=["eng"])
    hive.call(
        "CancelTrial", starter, id=hive.call("StartTrial", starter, id=propose(hive, LINE)).id
    )
    hive.call("StartTrial", starter, id=proposal)
    assert ended(hive, proposal).verdict == Trial.BETTER
    assert {turn.principal for turn in isolated_turns(hive)} == {"starter"}
    assert "Job" not in str(trial_of(hive, proposal, bearer(rooms=["ops"])))

    hive.call("DeleteRepository", id="shop")
    with refused("FAILED_PRECONDITION", "would have 0 tasks"):
        hive.call("StartTrial", id=propose(hive))


def test_trial_uses_no_task_that_its_proposal_came_from(hive, team, origin):
    hive.add_shop(origin, check_command="true")
    finished_tasks(hive, team, 1)
    team.reviews["Sent back"] = [
        [call("task_review", approve=approve, comment="Hm.")] for approve in (False, True)
    ]
    team.retrospective = [scripts.propose("Say more.")]
    sprint, *_ = hive.plan("Sent back", "Beside it", repository_id="shop")
    [from_sprint] = hive.retrospective(sprint)
    for proposal, count in ((from_sprint.id, "1 task"), (propose(hive, LINE), "3 tasks")):
        with refused("FAILED_PRECONDITION", f"would have {count}"):
            hive.call("StartTrial", id=proposal)


def test_a_kill_in_the_middle_repeats_no_turn_and_loses_no_count(
    hive, team, origin, clones, connect, tmp_path
):
    hive.add_shop(origin)
    with Relay(hive.address) as relay:
        peers = {"memory_address": hive.address, "tools_address": hive.address}
        own = {"data_dir": tmp_path / "own", "agent_address": relay.address} | peers
        with Process("hive-work", work_lease_seconds=2, **own) as work:
            apart = connect(hive.address, work_address=work.address)
            solve_if(team, finished_tasks(apart, team, 5), has_change)
            proposal = propose(apart)
            relay.drop_from = b"Task: Job 3"  # the agent service's answer never arrives
            apart.call("StartTrial", id=proposal)
            eventually(lambda: len(team.told("Job 3")) > 1, seconds=240)
            work.stop(signal.SIGKILL)
            relay.drop_from = None
            work.start()
            trial = ended(connect(hive.address, work_address=work.address), proposal)

    turns = isolated_turns(hive)
    assert (trial.verdict, trial.wins) == (Trial.BETTER, 5)
    assert sorted(turn.id for turn in turns) == sorted(run.turn_id for run in runs_of(trial))
    assert total_tokens(trial.usage) == sum(total_tokens(turn.usage) for turn in turns)
    assert not clones()


def simulated_verdict(seed, tasks, cuts_failures):
    """Of a change that makes no difference, on tasks of which some are harder than others."""
    chance, trial = random.Random(seed), Trial()
    for _ in range(tasks):
        pair, ease = trial.pairs.add(), chance.uniform(0.2, 0.8)
        for run in verdict.runs_of(pair):
            run.outcome = Run.PASSED if chance.random() < ease else Run.FAILED
            run.usage.output_tokens = 1
        if cuts_failures and pair.with_change.outcome == Run.FAILED:
            pair.with_change.outcome = Run.VOID
    verdict.recount(trial)
    verdict.decide(trial)
    return trial.verdict


@pytest.mark.parametrize(("tasks", "cuts_failures"), [(5, 0), (12, 0), (50, 0), (12, 1), (50, 1)])
def test_a_change_that_makes_no_difference_is_called_better_in_at_most_5_percent(
    tasks, cuts_failures
):
    trials = 2000
    verdicts = Counter(simulated_verdict(seed, tasks, cuts_failures) for seed in range(trials))
    most = 0.05 * trials + 2 * sqrt(0.05 * 0.95 * trials)
    assert verdicts[Trial.BETTER] <= most
    assert verdicts[Trial.WORSE] <= most
    assert verdicts[Trial.BETTER] or tasks == 5
