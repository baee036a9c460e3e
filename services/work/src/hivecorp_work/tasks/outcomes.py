"""What a finished turn, check or merge does to its task. Each function is a part of a change."""

import json

import grpc

from hive.agent.v1.agent_pb2 import Turn
from hive.tools.v1.tools_pb2 import MergeWorkspaceResponse, SubmitWorkspaceResponse
from hive.work.v1.work_pb2 import Attempt, Review, Task
from hivecorp_runtime.db import sql
from hivecorp_work.board.state import Board, Outcome, end_attempt
from hivecorp_work.store import tasks
from hivecorp_work.tasks import messages
from hivecorp_work.text import both_ends, count, one_line

_OUTPUT_CHARACTERS = 8000
_REMARK_CHARACTERS = 4000
_REVIEWS_OF_ATTEMPT = 2
# The turn ran out of something that the next one has afresh.
TURN_LIMITS = ("STEP_LIMIT", "TOKEN_LIMIT", "TIME_LIMIT", "MAX_TOKENS")
_OUTAGE_CODES = (grpc.StatusCode.UNAVAILABLE.value[0], grpc.StatusCode.ABORTED.value[0])
# The last follows a restore, if the agent service's copy is newer and has this attempt's id.
_OUTAGE_REASONS = ("ORIGIN_UNREACHABLE", "MODEL_RATE_LIMITED", "REQUEST_ID_REUSED")


def check_commands(task: Task) -> list[str]:
    return [each for each in dict.fromkeys([task.repository_check, task.check_command]) if each]


def is_approved(task: Task) -> bool:
    attempt = task.attempts[-1]
    return bool(attempt.accepted_by) or any(r.verdict == Review.APPROVED for r in attempt.reviews)


def question_of(turn: Turn) -> str:
    """What an attempt's turn asked a person. Empty if it asked nothing."""
    asked = turn.outputs.get(messages.ASK_PERSON.name)
    return json.loads(asked)["question"].strip() if asked else ""


def attempt_ended(board: Board, task: Task, turn: Turn) -> None:
    question = question_of(turn)
    if question and turn.state != Turn.CANCELLED:
        question = both_ends(question, _REMARK_CHARACTERS)
        end_attempt(task, Attempt.ASKED)
        news = f"has a question from {task.agent_id}: {question}"
        board.move(task, Task.NEEDS_PERSON, question, news, Task.QUESTION)
    elif turn.state == Turn.COMPLETED:
        board.move(task, Task.CHECKING if task.repository_id else Task.IN_REVIEW)
    elif spent := board.spent_budget(task):
        board.stop_for_person(task, *spent)
    elif turn.error.reason in TURN_LIMITS:
        fall_short(board, task, Attempt.UNFINISHED, turn.error.message)
    elif _is_outage(turn):
        fall_short(board, task, Attempt.OUTAGE, turn.error.message)
    else:
        reason = f"its turn stopped: {turn.error.message}"
        board.stop_for_person(task, Task.FAILURE, reason, is_stuck=turn.stop_reason == "refusal")


def checked(board: Board, task: Task, work: SubmitWorkspaceResponse) -> None:
    attempt = task.attempts[-1]
    attempt.commit, attempt.tree = work.commit, work.tree
    task.base_commit = task.base_commit or work.base_commit
    if work.conflict:
        fall_short(board, task, Attempt.CONFLICT, work.conflict)
        return
    _record_check(task, work.passed, work.check_output)
    twin = _earlier_with_same_files(task)
    if not work.passed:
        fall_short(board, task, Attempt.CHECK_FAILED, "the check failed")
    # With no diff, the work is its report, which is new.
    elif twin and twin.outcome == Attempt.REJECTED and work.diff and not attempt.accepted_by:
        fall_short(board, task, Attempt.REJECTED, twin.reason)
    else:
        board.move(task, Task.IN_REVIEW)
        changes = messages.describe_changes(task, work)
        tasks.update(board.conn, board.company, task.id, changes=changes)


def review_ended(board: Board, task: Task, turn: Turn) -> None:
    reviews = task.attempts[-1].reviews
    given = turn.outputs.get(messages.TASK_REVIEW.name)
    if given and turn.state != Turn.CANCELLED:
        verdict, review = json.loads(given), reviews[-1]
        review.verdict = Review.APPROVED if verdict["approve"] else Review.REJECTED
        review.comment = both_ends(verdict["comment"].strip(), _REMARK_CHARACTERS)
        if review.verdict == Review.REJECTED:
            reason = f"{task.reviewer_id} sent it back: {review.comment}"
            fall_short(board, task, Attempt.REJECTED, reason)
        else:
            board.save_task(task)
            board.wake(task)
    elif spent := board.spent_budget(task):
        board.stop_for_person(task, *spent)
    elif len(reviews) < _REVIEWS_OF_ATTEMPT and turn.state != Turn.CANCELLED:
        board.save_task(task)
        board.wake(task, sql.from_now(board.settings.outage_wait(2) if _is_outage(turn) else 0))
    else:
        why = f" ({turn.error.message})" if turn.error.message else ""
        reason = f"{task.reviewer_id} gave no verdict{why}; review the work, and accept or retry"
        is_stuck = turn.state == Turn.COMPLETED or turn.error.reason in TURN_LIMITS
        board.stop_for_person(task, Task.FAILURE, reason, is_stuck=is_stuck)


def merged(board: Board, task: Task, response: MergeWorkspaceResponse) -> None:
    if response.check_output or not response.passed:
        _record_check(task, response.passed, response.check_output)
    if response.passed:
        task.merged_commit = response.commit
        finish(board, task, f"merged into {response.merge_branch} as {response.commit[:12]}")
    else:
        reason = (
            f"the check passed on this work alone, but fails with what {response.merge_branch} has "
            f"gained since; run `git fetch` and `git merge origin/{response.merge_branch}` to see"
        )
        fall_short(board, task, Attempt.CHECK_FAILED, reason)


def finish(board: Board, task: Task, result: str = "") -> None:
    """For work that is approved, and merged if there is any to merge."""
    attempt = task.attempts[-1]
    task.checked = attempt.check.passed
    facts = [
        "checked" if task.checked else "unchecked",
        f"accepted by {attempt.accepted_by}"
        if attempt.accepted_by
        else f"reviewed by {task.reviewer_id}",
        result,
    ]
    reason = ", ".join(filter(None, facts))
    end_attempt(task, Attempt.SUCCEEDED)
    board.move(task, Task.DONE, reason, f"is done: {reason}.")


def fall_short(board: Board, task: Task, outcome: Outcome, reason: str) -> None:
    """Sends the task back to its agent, unless this is where the loop must end."""
    attempt, repeats = task.attempts[-1], _earlier_with_same_files(task)
    end_attempt(task, outcome, reason)
    task.failures += 1
    reason = one_line(reason, 1000)
    if attempt.accepted_by:
        cure = "retry it, or accept it again to close it unmerged"
        board.stop_for_person(task, Task.FAILURE, f"it can't be merged; {cure}. Cause: {reason}")
    elif repeats:
        why = f"{task.agent_id} handed in the same files twice, and {reason}"
        board.stop_for_person(task, Task.NO_PROGRESS, why, is_stuck=True)
    elif task.failures >= board.settings.task_max_attempts:
        why = f"{count(task.failures, 'attempt')} fell short; in the last, {reason}"
        board.stop_for_person(task, Task.ATTEMPT_LIMIT, why, is_stuck=outcome != Attempt.OUTAGE)
    else:
        why = f"attempt {attempt.number} fell short: {reason}"
        board.move(task, Task.TODO, why, f"goes back to {task.agent_id}; {why}")


def _record_check(task: Task, passed: bool, output: str) -> None:
    attempt = task.attempts[-1]
    attempt.ClearField("check")
    if commands := check_commands(task):
        attempt.check.passed, attempt.check.output = passed, both_ends(output, _OUTPUT_CHARACTERS)
        attempt.check.commands.extend(commands)


def _earlier_with_same_files(task: Task) -> Attempt | None:
    """Among the attempts that fell short since a person last started the task."""
    *earlier, attempt = task.attempts
    latest_first = [each for each in reversed(earlier) if each.reason][: task.failures]
    return next((each for each in latest_first if attempt.tree and each.tree == attempt.tree), None)


def _is_outage(turn: Turn) -> bool:
    return turn.error.code in _OUTAGE_CODES or turn.error.reason in _OUTAGE_REASONS
