"""hive usage"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from hive.agent.v1.agent_pb2 import DailyUsage, ListUsageRequest
from hivecorp_client.cli.options import Json, connect
from hivecorp_client.cli.output import echo, echo_json, echo_list, format_dollars, hint

type Group = tuple[str, list[DailyUsage]]


def usage(
    days: Annotated[
        int, typer.Option(min=1, max=36_500, help="How many UTC days, up to today.")
    ] = 30,
    room: Annotated[str, typer.Option(help="Only this room's.")] = "",
    agent: Annotated[str, typer.Option(help="Only this agent's.")] = "",
    as_json: Json = False,
) -> None:
    """Total the tokens and their cost by day, by agent and by room."""
    first_day = (datetime.now(UTC).date() - timedelta(days - 1)).isoformat()
    request = ListUsageRequest(first_day=first_day, room_id=room, agent_id=agent, page_size=1000)
    rows = list(connect().items(request))
    if as_json:
        return echo_json(rows)
    if not rows:
        return hint(f"Nothing was used since {first_day}.")

    _echo_totals("day", _grouped(rows, lambda row: row.day))
    by_agent = _grouped(rows, lambda row: row.agent_id or "(not recorded)")
    _echo_totals("agent", sorted(by_agent, key=_size, reverse=True))
    by_room = _grouped(rows, lambda row: row.room_id or "(purged or not recorded)")
    _echo_totals("room", sorted(by_room, key=_size, reverse=True))
    echo(f"Since {first_day}: {_tokens(rows)} tokens, cost {_cost(rows)}")
    if unpriced := sum(row.unpriced_tokens for row in rows):
        hint(f"{unpriced:,} tokens had no known price. HIVE_MODEL_PRICES prices later calls.")


def _grouped(rows: Sequence[DailyUsage], name_of: Callable[[DailyUsage], str]) -> list[Group]:
    groups = defaultdict(list)
    for row in rows:
        groups[name_of(row)].append(row)
    return list(groups.items())


def _size(group: Group) -> tuple[float, int]:
    _, rows = group
    return sum(row.priced_cost_usd for row in rows), sum(row.total_tokens for row in rows)


def _echo_totals(heading: str, groups: Sequence[Group]) -> None:
    columns: dict[str, Callable[[Group], object]] = {
        heading: lambda group: group[0],
        "tokens": lambda group: _tokens(group[1]),
        "cost": lambda group: _cost(group[1]),
    }
    echo_list(groups, False, "", **columns)
    echo()


def _tokens(rows: Sequence[DailyUsage]) -> str:
    return f"{sum(row.total_tokens for row in rows):,}"


def _cost(rows: Sequence[DailyUsage]) -> str:
    dollars = sum(row.priced_cost_usd for row in rows)
    if not any(row.unpriced_tokens for row in rows):
        return format_dollars(dollars)
    return f"{format_dollars(dollars)} + unknown" if dollars else "unknown"
