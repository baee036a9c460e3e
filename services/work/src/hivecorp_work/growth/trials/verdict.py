"""What a trial's pairs show, by an exact one-sided sign test at the 5% level.

Runs don't become void at random: a long one is cut sooner, and may be the one that was failing. So
a verdict must hold however the void runs would have ended.
"""

from collections.abc import Iterable
from math import comb

from hive.work.v1.growth_pb2 import Trial
from hivecorp_client.usage import add_usage, total_tokens
from hivecorp_work.text import count

Run = Trial.Run

LEAST_TASKS = 5
"""With fewer, even a win on every task could be chance."""
_LEVEL = 0.05


def runs_of(pair: Trial.Pair) -> tuple[Run, Run]:
    return pair.without_change, pair.with_change


def has_result(run: Run) -> bool:
    return run.outcome in (Run.PASSED, Run.FAILED)


def recount(trial: Trial) -> None:
    """Sets the trial's totals from its runs."""
    outcomes = [(pair.without_change.outcome, pair.with_change.outcome) for pair in trial.pairs]
    trial.wins = outcomes.count((Run.FAILED, Run.PASSED))
    trial.losses = outcomes.count((Run.PASSED, Run.FAILED))
    trial.ClearField("usage")
    for pair in trial.pairs:
        for run in runs_of(pair):
            add_usage(trial.usage, run.usage)


def decide(trial: Trial) -> None:
    """Sets the verdict, its p-value and its reason. Call it once, when no more will be run."""
    begun = [runs_of(pair) for pair in trial.pairs if _has_begun(pair)]
    if trial.wins >= trial.losses:
        leading, trial.p_value = Trial.BETTER, _chance_of_lead(begun)
    else:
        leading, trial.p_value = Trial.WORSE, _chance_of_lead(runs[::-1] for runs in begun)
    trial.verdict = leading if trial.p_value <= _LEVEL else Trial.NOT_ENOUGH_EVIDENCE

    whole = sum(all(map(has_result, runs)) for runs in begun)
    name = Trial.Verdict.Name(trial.verdict).replace("_", " ").capitalize()
    trial.reason = (
        f"{name}: of {count(whole, 'pair')}, {trial.wins} passed only with the change and "
        f"{trial.losses} only without it (p = {trial.p_value:.2g})."
    )
    if cut := len(begun) - whole:
        trial.reason += f" The test assumes the worst of {count(cut, 'pair')} with a void run."


def _has_begun(pair: Trial.Pair) -> bool:
    """Until the model has answered in a pair, the change can have had no effect on it."""
    return any(has_result(run) or total_tokens(run.usage) for run in runs_of(pair))


def _chance_of_lead(pairs: Iterable[tuple[Run, Run]]) -> float:
    """That of the second runs over the first, with each void run taken for its worst outcome."""
    passes = [(first.outcome != Run.FAILED, last.outcome == Run.PASSED) for first, last in pairs]
    ahead, behind = passes.count((False, True)), passes.count((True, False))
    tosses = ahead + behind
    return sum(comb(tosses, heads) for heads in range(ahead, tosses + 1)) / (1 << tosses)
