"""The first page of a list costs the same however much is stored.

The cost is counted, not timed: the statements of a call are run again, and the database says how
many steps or rows they took.
"""

from itertools import batched

import sqlalchemy as sa

from hive.agent.v1.agent_pb2 import Turn
from hive.memory.v1.memory_pb2 import Memory
from hive.tools.v1.tools_pb2 import Execution
from hive.work.v1.work_pb2 import Task
from hivecorp_agent.store import tables as agent
from hivecorp_memory.store import tables as memory
from hivecorp_tools.store import tables as tools
from hivecorp_work.store import tables as work

FEW, MANY = 400, 4000
HR = {"room_id": "hr"}
NEWEST = {"newest_first": True}
# Most of them ask for what is rare and old, which a scan from the newest row would find last.
LISTS = [
    ("ListMemories", NEWEST),
    ("ListMemories", NEWEST | HR),
    ("ListMemories", NEWEST | {"room_id": "busy"}),
    ("ListMemories", NEWEST | {"types": ["KNOWLEDGE"]}),
    ("ListMemories", {"supersedes": "m1", "show_archived": True}),
    ("ListMessages", NEWEST | HR),
    ("ListMessages", NEWEST | HR | {"thread_id": "pay"}),
    ("ListMessages", NEWEST | HR | {"thread_id": "busy"}),
    ("ListThreads", HR),
    ("ListRooms", {}),
    ("ListTurns", {}),
    ("ListTurns", HR),
    ("ListTurns", HR | {"thread_id": ""}),
    ("ListTurns", HR | {"thread_id": "busy"}),
    ("ListTurns", {"state": "AWAITING_APPROVAL"}),
    ("ListExecutions", {}),
    ("ListExecutions", {"state": "AWAITING_APPROVAL"}),
    ("ListTasks", {}),
    ("ListTasks", HR),
    ("ListTasks", {"open_only": True}),
]
# For each list, its table, and what makes a copy of one of its rows the nth newer one.
COPIES = {
    "ListMemories": (
        memory.memories,
        lambda n: {"id": f"m{n}", "position": 100 + n, "room_id": "busy", "type": Memory.LESSON},
    ),
    "ListMessages": (
        memory.messages,
        lambda n: {"id": f"m{n}", "sequence": 100 + n, "thread_id": "busy"},
    ),
    "ListThreads": (
        memory.thread_spans,
        lambda n: {"thread_id": f"t{n}", "first_sequence": 100 + n, "last_sequence": 100 + n},
    ),
    "ListRooms": (memory.rooms, lambda n: {"id": f"r{n}"}),
    "ListTurns": (
        agent.turns,
        lambda n: {"id": f"z{n:06}", "thread_id": "busy", "state": Turn.COMPLETED},
    ),
    "ListExecutions": (
        tools.executions,
        lambda n: {"id": f"z{n:06}", "state": Execution.SUCCEEDED, "lapse_time": None},
    ),
    "ListTasks": (work.tasks, lambda n: {"id": f"z{n:06}", "state": Task.DONE}),
}


def statements_of(company, name, fields):
    """Makes the call, and returns each query that it ran, with its engine and parameters."""
    queries = []

    def keep(conn, cursor, statement, parameters, *_):
        if f"FROM {COPIES[name][0].name} " in statement and company.name in str(parameters):
            queries.append((conn.engine, statement, parameters))

    sa.event.listen(sa.Engine, "before_cursor_execute", keep)
    try:
        company.api.call(name, fields, company.admin)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", keep)
    assert queries, name
    return queries


def rows_read(plan):
    own = (plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)) * plan["Actual Loops"]
    return own + sum(map(rows_read, plan.get("Plans", [])))


def cost(engine, statement, parameters):
    with engine.connect() as conn:
        if engine.name == "postgresql":
            # Reading all of a table this small would be cheap, and is not what is asked here.
            conn.exec_driver_sql("SET LOCAL enable_seqscan = off; SET LOCAL random_page_cost = 1")
            explain = f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}"
            plan = conn.exec_driver_sql(explain, parameters).scalar()[0]["Plan"]
            return rows_read(plan)
        steps = []
        driver = conn.connection.driver_connection
        driver.set_progress_handler(lambda: steps.append(1), 10)
        conn.exec_driver_sql(statement, parameters).all()
        driver.set_progress_handler(None, 0)
        return len(steps)


def add_copies(company, numbers):
    for name, (table, changes) in COPIES.items():
        engine, *_ = statements_of(company, name, company.examples[name].fields)[0]
        with engine.connect() as conn:
            first = table.select().filter_by(company=company.name).order_by(*table.primary_key)
            row = conn.execute(first.limit(1)).one()._asdict()
        for batch in batched(numbers, 1000):
            with engine.begin() as conn:
                if engine.name == "sqlite":  # Hive's connections leave this to their user
                    conn.exec_driver_sql("BEGIN IMMEDIATE")
                conn.execute(table.insert(), [row | changes(n) for n in batch])
        if engine.name == "postgresql":
            with engine.begin() as conn:
                conn.exec_driver_sql(f"ANALYZE {table.name}")


def test_first_page_costs_no_more_with_ten_times_as_many_rows(new_company):
    def costs():
        return [sum(cost(*each) for each in statements_of(company, *call)) for call in LISTS]

    company = new_company()
    company.everything()  # waits until nothing more is written to the room
    add_copies(company, range(FEW))
    with_few = costs()
    add_copies(company, range(FEW, MANY))
    grown = {
        f"{call}": (few, many)
        for call, few, many in zip(LISTS, with_few, costs(), strict=True)
        if many > 1.5 * few + 10
    }
    assert not grown
