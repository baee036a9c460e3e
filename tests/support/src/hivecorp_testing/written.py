"""Counting what the agent service, running in this process, sends to its database."""

from collections import Counter
from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def bytes_written():
    """Yields the size of every inserted or updated text and blob, by table. For SQLite."""
    counted = Counter()

    def count(conn, cursor, statement, parameters, context, executemany):
        words = statement.split()
        if conn.engine.url.database.endswith("agent.db") and words[0] in ("INSERT", "UPDATE"):
            table = words[2] if words[0] == "INSERT" else words[1]
            for row in parameters if executemany else [parameters]:
                counted[table] += sum(len(each) for each in row if hasattr(each, "__len__"))

    sa.event.listen(sa.Engine, "before_cursor_execute", count)
    try:
        yield counted
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", count)
