"""An idle board, dispatch, tasks side by side and a long history. It needs no data."""

import argparse
import datetime
import itertools
import queue
import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import psutil
import sqlalchemy as sa

from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hive.work.v1 import work_pb2 as pb
from hive.work.v1.work_pb2 import Task, WorkEvent
from hivecorp_runtime.db import sql
from hivecorp_testing.checks import eventually
from hivecorp_testing.git import Origin
from hivecorp_testing.model import Reply, ScriptedModel, call
from hivecorp_testing.postgres import Postgres
from hivecorp_testing.processes import Process
from hivecorp_testing.stack import Stubs
from hivecorp_work.store import tables

ROOM = "eng"
ROUNDS = 41
MODEL_SECONDS = 5
FEW, MANY = 1000, 100_000


class Board:
    """One room of a hive-local. A task's description tells the model what to do."""

    def __init__(self, local, hive, model):
        self.local, self.hive, self.model = local, hive, model
        self.first_calls = queue.SimpleQueue()
        """When the model got the first request of each turn but a review."""
        self._files = itertools.count()
        model.script = self._answer

    def _answer(self, request):
        if "task_review" in request.tool_names:
            return call("task_review", approve=True, comment="Good") if request.step == 1 else "Ok."
        if request.step > 1:
            return "Done."
        self.first_calls.put(time.time())
        calls = {
            "[ask]": call("ask_person", question="Which one?"),
            "[run]": call("shell_exec", command="true"),
            "[write]": call("file_write", path=f"{next(self._files)}.txt", content="Done."),
        }
        content = next((each for mark, each in calls.items() if mark in request.asked), "Done.")
        return Reply(content, delay=MODEL_SECONDS if "[slow]" in request.asked else 0)

    def add(self, **fields):
        task = {"room_id": ROOM, "title": "Count the stock"} | fields
        return self.hive.work.CreateTask(pb.CreateTaskRequest(task=task))

    def start_sprint(self, tasks, max_parallel=0, **fields):
        sprint = {"room_id": ROOM, "goal": "Measure", "max_parallel": max_parallel}
        planned = [{"title": "Count the stock"} | each for each in tasks]
        request = pb.StartSprintRequest(sprint=sprint, tasks=planned, **fields)
        return self.hive.work.StartSprint(request)

    def tasks(self, **filters):
        return self.hive.work.ListTasks(pb.ListTasksRequest(room_id=ROOM, **filters)).tasks

    @contextmanager
    def until(self, is_last):
        """After the block, waits for such an event. Polling would take a core from Hive."""
        events = self.hive.work.WatchWork(pb.WatchWorkRequest(room_id=ROOM))
        next(events)
        yield
        for event in events:
            assert event.kind != WorkEvent.NEEDS_PERSON, event.text
            if is_last(event):
                events.cancel()
                return
        raise TimeoutError("the work did not end while the board was watched")

    def run_sprint(self, tasks, **fields):
        """Its tasks, oldest first, and the seconds from its start to its report."""
        with self.until(lambda event: event.kind == WorkEvent.REPORT):
            started = time.perf_counter()
            sprint = self.start_sprint(tasks, **fields)
        seconds = time.perf_counter() - started
        done = self.tasks(sprint_id=sprint.id, state=Task.DONE)
        assert len(done) == len(tasks)
        return done[::-1], seconds

    def time_task(self):
        """The seconds from starting a task to its model call. It returns once the task is done."""
        with self.until(lambda event: event.task_state == Task.DONE):
            started = time.time()
            self.add(state=Task.TODO)
        return self.first_calls.get() - started

    def time_chat(self):
        started = time.time()
        self.hive.turn(
            "Count the stock", agent_id="developer", room_id=ROOM, thread_id=str(started)
        )
        return self.first_calls.get() - started


@contextmanager
def open_board(postgres, **settings):
    with ExitStack() as stack:
        enter = stack.enter_context
        settings["data_dir"] = enter(tempfile.TemporaryDirectory())
        settings["database_url"] = postgres and enter(postgres.database())
        model = enter(ScriptedModel())
        local = enter(Process("hive-local", **settings, **model.settings))
        hive = enter(Stubs(local.address))
        ask = memory.GetEmbedderRequest()
        eventually(lambda: hive.memory.GetEmbedder(ask).state != memory.Embedder.LOADING, 900)
        probe = tools.RetrieveForTaskRequest(task="anything")
        eventually(lambda: not hive.tools.RetrieveForTask(probe).pending_embeddings, 900)
        yield Board(local, hive, model)
        local.stop()


def row(measure, figure):
    print(f"| {measure} | {figure} |", flush=True)


def medians_by_turns(*measures):
    """In milliseconds, after a round to warm up."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS + 1)]
    return [statistics.median(seconds) * 1000 for seconds in zip(*rounds[1:], strict=True)]


def idle(postgres, arguments):
    with open_board(postgres) as board:
        for _ in range(50):
            board.add()
        board.start_sprint([{"description": "[ask]"}, {"after": [1]}])
        board.start_sprint([{"description": "[run]"}, {"after": [1]}])
        paused = board.start_sprint([{"description": "[ask]"}])
        month = (datetime.date.today().month + 5) % 12 + 1
        schedule = {"room_id": ROOM, "cron": f"0 9 1 {month} *", "text": "Plan the half year"}
        board.hive.work.CreateSchedule(pb.CreateScheduleRequest(schedule=schedule))
        eventually(lambda: len(board.tasks(state=Task.NEEDS_PERSON)) == 2)
        eventually(lambda: any(task.waiting_turn_id for task in board.tasks()))
        board.hive.work.PauseSprint(pb.PauseSprintRequest(id=paused.id))

        process = psutil.Process(board.local.popen.pid)
        before, calls = board.tasks(), len(board.model.requests)
        process.cpu_percent()
        time.sleep(arguments.idle_seconds)
        cpu = process.cpu_percent()
        assert board.tasks() == before
        row(
            f"model calls in {arguments.idle_seconds:,} idle seconds, with 3 open sprints, 2 "
            "questions, an approval, 2 blocked tasks, a schedule and a backlog of 50",
            len(board.model.requests) - calls,
        )
        row("the CPU of all four services meanwhile", f"{cpu:.1f}% of a core")


def dispatch(postgres, _):
    with open_board(postgres) as board:
        task, chat = medians_by_turns(board.time_task, board.time_chat)
        chain, _ = board.run_sprint([{"after": [n] if n else []} for n in range(ROUNDS + 1)])
        calls = [board.first_calls.get() for _ in chain]
        ready = [each.attempts[-1].end_time.ToMicroseconds() / 1e6 for each in chain[:-1]]
        next_task = statistics.median(b - a for a, b in zip(ready, calls[1:], strict=True)) * 1000
    for event, median in (("starting a task", task), ("a blocker's end", next_task)):
        row(
            f"from {event} to the turn's first model call (median)",
            f"{median:.0f} ms; {median / chat:.1f} times a chat's ({chat:.0f} ms)",
        )


def parallel(postgres, _):
    with open_board(postgres) as board, tempfile.TemporaryDirectory() as folder:
        origin = Origin(folder, {"README.md": "A shop"})
        repository = {"id": "shop", "url": origin.url, "check_command": "test -s README.md"}
        board.hive.tools.CreateRepository(tools.CreateRepositoryRequest(repository=repository))
        board.time_task()
        cases = {
            f"8 tasks of a {MODEL_SECONDS}-second model call, four at once against one": ("", ""),
            "the same, each checked and merged into one repository": ("[write]", "shop"),
        }
        for measure, (mark, repository_id) in cases.items():
            tasks = [{"description": f"[slow] {mark}"}] * 8
            one, four = (
                board.run_sprint(tasks, max_parallel=places, repository_id=repository_id)[1]
                for places in (1, 4)
            )
            row(measure, f"{one / four:.1f} times faster ({four:.1f} s, {one:.1f} s)")


def open_engine(settings):
    if not settings["database_url"]:
        return sa.create_engine(f"sqlite:///{Path(settings['data_dir']) / 'work.db'}")
    url = sa.make_url(settings["database_url"]).set(drivername="postgresql+psycopg")
    return sa.create_engine(url, connect_args={"options": "-c search_path=hive_work"})


def copy_finished_task(conn, count):
    """Copies the one DONE task and its events, until there are that many."""
    task_row = conn.execute(tables.tasks.select().filter_by(state=Task.DONE)).one()._asdict()
    event_rows = [each._asdict() for each in conn.execute(tables.events.select())]
    sequences = itertools.count(max(each["sequence"] for each in event_rows) + 1)
    event_rows = [each for each in event_rows if each["event"].task_id == task_row["id"]]

    def copy(message, **fields):
        copied = type(message)(**fields)
        return type(message).FromString(message.SerializeToString() + copied.SerializeToString())

    for batch in itertools.batched(range(count - 1), 2000):
        tasks, events = [], []
        for task_id in (sql.new_id("task") for _ in batch):
            tasks.append(task_row | {"id": task_id, "task": copy(task_row["task"], id=task_id)})
            for each, sequence in zip(event_rows, sequences, strict=False):
                event = copy(each["event"], task_id=task_id, sequence=sequence)
                events.append(each | {"sequence": sequence, "event": event})
        conn.execute(tables.tasks.insert(), tasks)
        conn.execute(tables.events.insert(), events)
    conn.execute(tables.sequences.update().values(last_sequence=next(sequences) - 1))


def fill(board, count):
    """The open tasks are the oldest, so that a scan by age would pass all the others first."""
    for _ in range(20):
        board.add()
    board.time_task()
    board.local.stop()
    engine = open_engine(board.local.settings)
    with engine.begin() as conn:
        copy_finished_task(conn, count)
        assert conn.scalar(sa.select(sa.func.count()).select_from(tables.tasks)) == count + 20
    if engine.name == "postgresql":  # or autovacuum would do it during the measurement
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as conn:
            conn.execute(sa.text("VACUUM ANALYZE"))
    engine.dispose()
    board.local.start()


def history(postgres, _):
    def time_page(board, length, **filters):
        started = time.perf_counter()
        assert len(board.tasks(**filters)) == length
        return time.perf_counter() - started

    measures = {
        "the board's first page": lambda board: time_page(board, 100),
        "its open tasks": lambda board: time_page(board, 20, open_only=True),
        "from starting a task to its model call": Board.time_task,
    }
    # With no embedder, whose time would hide that of the board.
    with (
        open_board(postgres, embedder="none") as few,
        open_board(postgres, embedder="none") as many,
    ):
        fill(few, FEW)
        fill(many, MANY)
        for name, measure in measures.items():
            small, large = medians_by_turns(partial(measure, few), partial(measure, many))
            row(
                f"{name}, with {MANY:,} finished tasks against {FEW:,}",
                f"{large / small:.2f} times ({large:.1f} ms, {small:.1f} ms)",
            )


def main():
    parts = {part.__name__: part for part in (idle, dispatch, parallel, history)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="ignored; `make bench` gives it to every benchmark")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="by default, both")
    parser.add_argument("--idle-seconds", type=int, default=120, help="3600 for a whole hour")
    arguments = parser.parse_args()
    for database, server in {"SQLite": nullcontext, "PostgreSQL": Postgres}.items():
        if arguments.database not in (None, database.lower()):
            continue
        if server is Postgres and not shutil.which("initdb"):
            print("\nPostgreSQL was not measured, as initdb is not on PATH; run .ci/install.")
            continue
        print(f"\n## Work on {database}\n\n| measure | figure |\n| --- | --- |")
        with server() as postgres:
            for name, part in parts.items():
                if arguments.only in (None, name):
                    part(postgres, arguments)


if __name__ == "__main__":
    main()
