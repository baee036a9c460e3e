"""Prints a trial: its pairs, its cost and its verdict."""

from collections.abc import Iterable

from hive.work.v1.growth_pb2 import Trial
from hivecorp_client.cli.output import (
    Style,
    echo,
    echo_quoted,
    echo_wrapped,
    enum_name,
    format_time,
    line_width,
    shorten,
)
from hivecorp_client.cli.work_text import echo_commands, spending

PAIR_HEADING = "  WITHOUT  WITH    TASK"

_VERDICT_STYLES: dict[int, Style] = {Trial.BETTER: "green", Trial.WORSE: "red"}
_PAIR_STYLES: dict[tuple[int, int], Style] = {
    (Trial.Run.FAILED, Trial.Run.PASSED): "green",
    (Trial.Run.PASSED, Trial.Run.FAILED): "red",
}


def has_ended(pair: Trial.Pair) -> bool:
    return bool(pair.without_change.outcome and pair.with_change.outcome)


def echo_trial(trial: Trial, whole: bool) -> None:
    started = f"Trial by {shorten(trial.principal)}, {format_time(trial.create_time)}"
    echo_wrapped(started, style="bold")
    echo(PAIR_HEADING, "dim")
    for pair in trial.pairs:
        echo_pairs([pair])
        if whole:
            _echo_runs(pair)
    echo_verdict(trial)


def echo_pairs(pairs: Iterable[Trial.Pair]) -> None:
    for pair in pairs:
        before, after = pair.without_change, pair.with_change
        outcomes = f"  {_outcome(before):7}  {_outcome(after):6}  "
        title = pair.title if pair.task_id else "(closed to you)"
        line = outcomes + shorten(title, max(line_width() - len(outcomes), 10))
        echo(line, _PAIR_STYLES.get((before.outcome, after.outcome), ""))


def _outcome(run: Trial.Run) -> str:
    return enum_name(run, "outcome") or ("begun" if run.turn_id else "-")


def _echo_runs(pair: Trial.Pair) -> None:
    if pair.task_id:
        echo_commands([f"hive tasks show {pair.task_id}"])
    for label, run in [("without", pair.without_change), ("with", pair.with_change)]:
        if run.turn_id or run.reason:
            echo_wrapped(f"{label} the change: {spending(run.usage, 0)}", "  ", "dim")
            echo_quoted(run.reason)
        if run.turn_id:
            echo_commands([f"hive turns show {run.turn_id}"])
    echo()


def echo_verdict(trial: Trial) -> None:
    so_far = f"Running: {trial.wins} passed only with the change, and {trial.losses} only without."
    echo_wrapped(
        shorten(trial.reason or so_far, 1000), "", _VERDICT_STYLES.get(trial.verdict, "bold")
    )
    echo_wrapped(f"Used {spending(trial.usage, trial.max_tokens)}")
