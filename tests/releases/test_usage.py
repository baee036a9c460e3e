"""The day's total that release 0.1.0 counted is kept, with no price made up for it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hive.agent.v1.agent_pb2 import ListUsageRequest
from hivecorp_testing.stack import stack


def test_released_totals_are_listed_at_an_unknown_price(tmp_path):
    with closing(sqlite3.connect(tmp_path / "agent.db")) as database:
        database.executescript((Path(__file__).parent / "0.1.0/agent.sql").read_text())
        [(tokens,)] = database.execute("SELECT tokens FROM spending")
    with stack(data_dir=tmp_path) as hive:
        [row] = hive.agent.ListUsage(ListUsageRequest()).daily_usages
    assert row.total_tokens == row.unpriced_tokens == tokens > 0
    assert not row.usage.HasField("cost_usd")
