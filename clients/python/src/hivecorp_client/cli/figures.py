"""Prints how the agents did: tables and charts by week, and each change's before and after."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from hive.work.v1.growth_pb2 import Figures, GetMetricsRequest, Metrics, Rate
from hivecorp_client.cli.output import (
    echo,
    echo_wrapped,
    format_dollars,
    format_time,
    hint,
    line_width,
    shorten,
)

_BARS = "▁▂▃▄▅▆▇█"
_GAP = "  "
_RATES = {
    "first check": "first_check_passes",
    "rework": "rework",
    "rated good": "good_ratings",
    "hit limit": "limits_reached",
}
_HOW_TO_GET_FIGURES = "They come from turns and tasks: hive chat"


@dataclass(frozen=True)
class Measure:
    label: str
    text: Callable[[Figures], str]
    """Empty if there is nothing to count."""
    value: Callable[[Figures], float]
    top: float | None = None
    """The value of a full bar; by default, the highest week's."""


def format_rate(rate: Rate) -> str:
    """Such as "75% (3/4)". Only none is 0%, and only all is 100%."""
    if not rate.total:
        return ""
    percent = round(100 * rate.count / rate.total)
    if 0 < rate.count < rate.total:
        percent = min(max(percent, 1), 99)
    return f"{percent}% ({rate.count}/{rate.total})"


def _rate_measure(label: str, field: str) -> Measure:
    return Measure(
        label,
        lambda figures: format_rate(getattr(figures, field)),
        lambda figures: getattr(figures, field).share,
        top=1,
    )


def _format_waits(figures: Figures) -> str:
    seconds = figures.wait_seconds
    if not figures.waits:
        return ""
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} h ({figures.waits})"
    time = f"{seconds / 60:.0f} min" if seconds >= 60 else f"{seconds:.0f} s"
    return f"{time} ({figures.waits})"


def _format_cost(figures: Figures) -> str:
    if figures.HasField("cost_per_task_usd"):
        return format_dollars(figures.cost_per_task_usd)
    return f"{figures.tokens_per_task:,} tokens" if figures.tasks_done else ""


def _measures(periods: Sequence[Figures]) -> list[Measure]:
    """Those that have something to show in any of the periods."""
    # One chart can't mix dollars with tokens.
    is_priced = all(each.HasField("cost_per_task_usd") for each in periods if each.tasks_done)
    cost_field = "cost_per_task_usd" if is_priced else "tokens_per_task"
    measures = [
        Measure("done", lambda each: f"{each.tasks_done or ''}", lambda each: each.tasks_done),
        *(_rate_measure(label, field) for label, field in _RATES.items()),
        Measure("waited", _format_waits, lambda each: each.wait_seconds),
        Measure("cost/task", _format_cost, lambda each: getattr(each, cost_field)),
    ]
    return [measure for measure in measures if any(map(measure.text, periods))]


def add_up(weeks: Sequence[Metrics.Week]) -> Figures:
    parts = [week.figures for week in weeks]
    total = Figures(
        tasks_done=sum(each.tasks_done for each in parts),
        waits=sum(each.waits for each in parts),
        wait_seconds=sum(each.wait_seconds for each in parts),
    )
    for field in _RATES.values():
        getattr(total, field).count = sum(getattr(each, field).count for each in parts)
        getattr(total, field).total = sum(getattr(each, field).total for each in parts)
    if busy := [each for each in parts if each.tasks_done]:
        tokens = sum(each.tokens_per_task * each.tasks_done for each in busy)
        total.tokens_per_task = round(tokens / total.tasks_done)
        if all(each.HasField("cost_per_task_usd") for each in busy):
            dollars = sum(each.cost_per_task_usd * each.tasks_done for each in busy)
            total.cost_per_task_usd = dollars / total.tasks_done
    return total


def echo_agent_totals(metrics: Metrics) -> None:
    since = metrics.totals[0].first_day
    if not metrics.weeks:
        return hint(f"No figures since {since}.\n{_HOW_TO_GET_FIGURES}")
    echo(f"Since {since}", "bold")
    _echo_periods("agent", {agent: add_up(weeks) for agent, weeks in _by_agent(metrics).items()})
    hint("By week, with charts: hive growth metrics")


def echo_metrics(metrics: Metrics, request: GetMetricsRequest) -> None:
    since, by_agent = metrics.totals[0].first_day, _by_agent(metrics)
    place = f" in room {request.room_id}" if request.room_id else ""
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    for number, mark in enumerate(metrics.marks, 1):
        numbers[mark.first_day].append(number)
    if by_agent:
        who = "All agents" if len(by_agent) > 1 else next(iter(by_agent))
        echo_wrapped(shorten(f"{who}{place}, by week since {since}"), style="bold")
        _echo_charts(metrics.totals, numbers)
        echo()
        _echo_weeks(metrics.totals, numbers)
    else:
        whose = f" for {request.agent_id}" if request.agent_id else ""
        is_filtered = request.agent_id or request.room_id
        cure = "Check the name, or give more --weeks." if is_filtered else _HOW_TO_GET_FIGURES
        hint(f"No figures{whose}{place} since {since}.\n{cure}")
    if len(by_agent) > 1:
        for agent, weeks in by_agent.items():
            echo(f"\n{shorten(agent)}", "bold")
            _echo_weeks(weeks, {})
    for number, mark in enumerate(metrics.marks, 1):
        _echo_mark(number, mark)
    if metrics.marks:
        echo()
        caution = "Before and after are up to 14 days each, in which other things changed too."
        echo_wrapped(caution, style="dim")


def _by_agent(metrics: Metrics) -> dict[str, list[Metrics.Week]]:
    weeks = defaultdict(list)
    for week in metrics.weeks:
        weeks[week.agent_id].append(week)
    return dict(sorted(weeks.items()))


def _echo_charts(weeks: Sequence[Metrics.Week], numbers: Mapping[str, list[int]]) -> None:
    """A bar for each of the latest weeks that fit, and beside them the whole period's figure."""
    total, measures = add_up(weeks), _measures([week.figures for week in weeks])
    label_width = max(map(len, _RATES))
    text_width = max((len(measure.text(total)) for measure in measures), default=0)
    shown = weeks[-max(line_width() - label_width - text_width - 2 * len(_GAP), 4) :]
    for measure in measures:
        top = measure.top or max(measure.value(week.figures) for week in shown) or 1
        bars = "".join(_bar(measure, week.figures, top) for week in shown)
        echo(_GAP.join([measure.label.ljust(label_width), bars, measure.text(total)]))
    marks = "".join(_mark_sign(numbers.get(week.first_day, [])) for week in shown)
    if marks.strip():
        echo(_GAP.join(["changes".ljust(label_width), marks]).rstrip(), "cyan")
    if len(shown) < len(weeks):
        echo(f"The bars begin at {shown[0].first_day}.", "dim")


def _bar(measure: Measure, figures: Figures, top: float) -> str:
    if not measure.text(figures):
        return "·"
    return _BARS[round(measure.value(figures) / top * (len(_BARS) - 1))]


def _mark_sign(numbers: Sequence[int]) -> str:
    sign = "".join(map(str, numbers)) or " "
    return sign if len(sign) == 1 else "+"


def _echo_weeks(weeks: Sequence[Metrics.Week], numbers: Mapping[str, list[int]]) -> None:
    periods = {}
    for week in weeks:
        if changes := numbers.get(week.first_day):
            span = f"{changes[0]}-{changes[-1]}" if len(changes) > 1 else changes[0]
            periods[f"{week.first_day} [{span}]"] = week.figures
        elif _measures([week.figures]):
            periods[week.first_day] = week.figures
    _echo_periods("week", periods)


def _echo_mark(number: int, mark: Metrics.Mark) -> None:
    echo()
    echo_wrapped(f"[{number}] {shorten(mark.title)}", style="bold")
    undone = f", reverted {format_time(mark.revert_time)}" if mark.HasField("revert_time") else ""
    echo(mark.proposal_id, "dim")
    echo_wrapped(f"applied {format_time(mark.apply_time)}{undone}", style="dim")
    if measures := _measures([mark.before, mark.after]):
        sides = {"BEFORE": mark.before, "AFTER": mark.after}
        columns = [[name, *_cells(measures, [figures])] for name, figures in sides.items()]
        _echo_columns(["", *(measure.label for measure in measures)], columns)


def _echo_periods(heading: str, periods: Mapping[str, Figures]) -> None:
    rows = list(periods.values())
    columns = [[measure.label.upper(), *_cells([measure], rows)] for measure in _measures(rows)]
    _echo_columns([heading.upper(), *map(shorten, periods)], columns)


def _cells(measures: Sequence[Measure], periods: Sequence[Figures]) -> list[str]:
    return [measure.text(figures) or "-" for measure in measures for figures in periods]


def _echo_columns(names: Sequence[str], columns: Sequence[Sequence[str]]) -> None:
    """A table that cuts no figure: the columns that don't fit go in another, with `names` again."""

    def width(column: Sequence[str]) -> int:
        return max(map(cell_len, column))

    tables = [[names]]
    for column in columns:
        taken = sum(width(each) + len(_GAP) for each in tables[-1])
        if len(tables[-1]) > 1 and taken + width(column) > line_width():
            tables.append([names])
        tables[-1].append(column)
    for table in tables:
        if table is not tables[0]:
            echo()
        widths = list(map(width, table))
        for number, row in enumerate(zip(*table, strict=True)):
            echo(_GAP.join(map(set_cell_size, row, widths)).rstrip(), "" if number else "dim")
