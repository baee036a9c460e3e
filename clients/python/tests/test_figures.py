"""The sums and rates that `hive growth` works out itself."""

import pytest

from hive.work.v1.growth_pb2 import Metrics, Rate
from hivecorp_client.cli.figures import add_up, format_rate


def week(**figures):
    return Metrics.Week(figures=figures)


def test_only_none_is_0_percent_and_only_all_is_100():
    shown = [format_rate(Rate(count=count, total=1000)) for count in (0, 1, 999, 1000)]
    assert shown == ["0% (0/1000)", "1% (1/1000)", "99% (999/1000)", "100% (1000/1000)"]


def test_cost_over_weeks_is_weighted_by_tasks_and_an_unknown_price_is_not_zero():
    weeks = [
        week(tasks_done=3, cost_per_task_usd=1),
        week(),
        week(tasks_done=1, cost_per_task_usd=5),
    ]
    assert add_up(weeks).cost_per_task_usd == pytest.approx(2)
    total = add_up([*weeks, week(tasks_done=1, tokens_per_task=500)])
    assert (total.HasField("cost_per_task_usd"), total.tokens_per_task) == (False, 100)
