"""The console in Chromium: its first load, and its lists when they are long. It needs no data."""

import argparse
import itertools
import random
import statistics
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from playwright.sync_api import expect
from work import ROOM, fill, open_board

from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hivecorp_memory.store import tables as memory
from hivecorp_runtime.db import sql
from hivecorp_testing.browser import CONSOLE_DIR, Tab, chromium
from hivecorp_testing.programs import free_port
from hivecorp_tools.store import tables as tools

FEW, MANY = 100, 100_000
OPEN_TASKS = 20  # `fill` adds them to the finished ones
TALK = "talk"
TEXT = "**Deploys** go out on Tuesday, after the checks pass. 배포는 검사가 끝난 뒤 화요일에 한다."
SCREENS = [
    "/",
    f"/chat?room={TALK}",
    f"/board?room={ROOM}",
    "/memory",
    "/memory?id=m2",
    "/tools",
    "/tools/audit",
    "/agents",
    "/growth",
    "/growth/figures",
    "/usage",
]
# For each list: its address, its rows, and the RPC that reads them.
LISTS = {
    "memories": ("/memory", "main [data-item]", "ListMemories"),
    "a room's messages": (f"/chat?room={TALK}", "main article", "ListMessages"),
    "tasks": (f"/board?room={ROOM}", "main [data-item]", "ListTasks"),
    "tools by role": ("/tools", "main [data-item]", "ListTools"),
    "the audit log": ("/tools/audit", "main [data-item]", "ListExecutions"),
}
# It is asked before each frame is drawn.
TIMES_ONCE_SHOWN = """([rows, rpc]) => {
    const calls = performance.getEntriesByType("resource").filter(({name}) => name.endsWith(rpc));
    if (!calls.length || document.querySelectorAll(rows).length < 20) return false;
    return [performance.now(), Math.max(...calls.map((each) => each.duration))];
}"""


def copy_row(conn, table, count, changes, **where):
    """Copies a row until there are that many. `changes` makes a copy the nth one."""
    stored = conn.execute(table.select().filter_by(**where)).all()
    row = stored[-1]._asdict()
    for batch in itertools.batched(range(len(stored) + 1, count + 1), 2000):
        conn.execute(table.insert(), [row | changes(number) for number in batch])
    assert conn.scalar(sa.select(sa.func.count()).select_from(table).filter_by(**where)) == count


@contextmanager
def database(board, name):
    engine = sa.create_engine(f"sqlite:///{Path(board.local.settings['data_dir']) / name}.db")
    with engine.begin() as conn:
        yield conn
    engine.dispose()


@contextmanager
def company(count):
    """The URL of a hive-local that has that many items in each list."""
    port = free_port()
    # With no embedder, whose work in the background would be measured too.
    settings = {"embedder": "none", "web_port": port, "console_dir": CONSOLE_DIR, "rate_limit": 0}
    with open_board(None, **settings) as board:
        hive = board.hive
        hive.memory.CreateMemory(
            memory_pb2.CreateMemoryRequest(memory={"title": "Deploys", "content": TEXT})
        )
        hive.memory.AppendMessages(
            memory_pb2.AppendMessagesRequest(room_id=TALK, messages=[{"text": TEXT}])
        )
        hive.tools.ExecuteTool(
            tools_pb2.ExecuteToolRequest(
                role="CTO", name="knowledge_search", arguments_json='{"query": "deploys"}'
            )
        )
        source = {"id": "api", "inline": {"tools": [{"name": "get", "description": TEXT}]}}
        hive.tools.CreateSource(tools_pb2.CreateSourceRequest(source=source))
        grant = {"role": "CTO", "tool_pattern": "api__*"}
        hive.tools.CreateGrant(tools_pb2.CreateGrantRequest(grant=grant))
        fill(board, count - OPEN_TASKS)
        board.local.stop()
        with database(board, "memory") as conn:
            copy_row(conn, memory.memories, count, lambda n: {"id": f"m{n}", "position": n})
            said = {"room_id": TALK}
            copy_row(conn, memory.messages, count, lambda n: {"id": f"m{n}", "sequence": n}, **said)
            room = memory.rooms.update().filter_by(id=TALK)
            conn.execute(room.values(message_count=count, last_sequence=count))
        with database(board, "tools") as conn:
            copy_row(conn, tools.executions, count, lambda _: {"id": sql.new_id("exec")})
            copy_row(conn, tools.tools, count, lambda n: {"name": f"api__{n}"}, source_id="api")
        board.local.start()
        yield f"http://127.0.0.1:{port}"


def first_load(browser, url, address):
    """The bytes, with headers, of the console's own files and of the answers to its calls."""
    tab = Tab(browser, url)
    finished = []
    tab.on("requestfinished", lambda request: finished.append(request))
    with closing(tab.context):
        tab.goto(address)
        expect(tab.locator("main h1")).to_be_attached()
        expect(tab.locator(".loading")).to_have_count(0)
        tab.wait_for_timeout(1000)  # for the font, and whatever else the rows ask for
        sizes = defaultdict(int)
        for request in list(finished):
            size = request.sizes()
            sizes[request.method] += size["responseHeadersSize"] + size["responseBodySize"]
    assert not tab.problems, tab.problems
    return sizes["GET"], sizes["POST"]


def report_first_loads(browser, url):
    print(f"\n## The first load, with an empty cache and {FEW} items in each list\n")
    print("| address | the console, compressed | the data that it reads |\n| --- | --- | --- |")
    loads = {address: first_load(browser, url, address) for address in SCREENS}
    loads["the largest"] = map(max, zip(*loads.values(), strict=True))
    for address, (files, data) in loads.items():
        print(f"| {address} | {files / 1000:.0f} kB | {data / 1000:.0f} kB |", flush=True)


def open_list(tab, address, rows, rpc):
    """The milliseconds from asking for the address to its rows, and those of its slowest call."""
    tab.goto(address, wait_until="commit")
    times = tab.wait_for_function(TIMES_ONCE_SHOWN, arg=[rows, rpc]).json_value()
    tab.goto("about:blank")  # or it would go on polling during the other's turn
    return times


def report_lists(browser, urls, rounds):
    """The two take turns in a random order, so that whatever else slows one slows both."""
    print(f"\n## Opening a list of {MANY:,} items against {FEW}, the median of {rounds}\n")
    print("| list | until its rows are on screen | its call alone |\n| --- | --- | --- |")
    tabs = {count: Tab(browser, url) for count, url in urls.items()}
    order = random.Random(0)
    for name, where in LISTS.items():
        times = defaultdict(list)
        for _ in range(rounds + 1):
            for count in order.sample(list(tabs), len(tabs)):
                times[count].append(open_list(tabs[count], *where))
        # The first round fills the browser's cache.
        small, large = (
            map(statistics.median, zip(*times[count][1:], strict=True)) for count in (FEW, MANY)
        )
        cells = [
            f"{many / few:.2f} times ({many:.0f} ms, {few:.0f} ms)"
            for few, many in zip(small, large, strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="ignored; `make bench` gives it to every benchmark")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()
    with company(FEW) as few, company(MANY) as many, chromium() as browser:
        report_first_loads(browser, few)
        report_lists(browser, {FEW: few, MANY: many}, arguments.rounds)


if __name__ == "__main__":
    main()
