"""Prints what each service's process uses, from which the chart's resources are set. Linux only."""

import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

from hive.memory.v1 import memory_pb2 as memory
from hive.tools.v1 import tools_pb2 as tools
from hive.work.v1 import work_pb2 as work
from hivecorp_client import Hive
from hivecorp_testing.checks import eventually
from hivecorp_testing.cluster import cluster
from hivecorp_testing.model import ScriptedModel, call

MEMORIES, TOOLS, TURNS, TASKS, AT_ONCE = 2_000, 500, 200, 100, 20

_random = random.Random(0)
_TOPICS = (
    "deploy invoice customer refund release database backup budget hire contract review launch "
    "outage password roadmap meeting vendor order shipment price report 배포 고객 환불 예산 회의"
)


def sentence(words=15):
    return " ".join(
        [*_random.choices(_TOPICS.split(), k=words), f"item{_random.randrange(50_000)}"]
    )


def mib(process, field):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) // 1024


def cpu_ms(process):
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")


def script(request):
    if "task_review" in request.tool_names and request.step == 1:
        return call("task_review", approve=True, comment=sentence())
    return call("knowledge_search", query=sentence(4)) if request.step == 1 else sentence(100)


def fill(hive):
    for batch in batched(range(MEMORIES), 1000):
        memories = [memory.Memory(content=sentence()) for _ in batch]
        hive.memory.BatchCreateMemories(memory.BatchCreateMemoriesRequest(memories=memories))
    declared = [tools.Tool(name=f"tool{number}", description=sentence()) for number in range(TOOLS)]
    source = tools.Source(id="many", inline=tools.InlineSource(tools=declared))
    hive.tools.CreateSource(tools.CreateSourceRequest(source=source))


def wait_for_vectors(hive):
    search = memory.SearchMemoriesRequest(query="deploy")
    retrieve = tools.RetrieveForTaskRequest(task="deploy")
    embedder = memory.GetEmbedderRequest()
    eventually(lambda: hive.memory.GetEmbedder(embedder).state == memory.Embedder.READY, 600)
    eventually(lambda: not hive.tools.RetrieveForTask(retrieve).pending_embeddings, 900)
    eventually(lambda: not hive.memory.SearchMemories(search).pending_embeddings, 900)


def run_tasks(hive):
    for number in range(TASKS):
        task = {"room_id": f"room{number % AT_ONCE}", "title": sentence(5), "state": "TODO"}
        hive.work.CreateTask(work.CreateTaskRequest(task=task))
    while hive.work.ListTasks(work.ListTasksRequest(open_only=True, page_size=1)).tasks:
        time.sleep(1)


def main():
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(script, record=False))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        running = cluster(work=True, data_dir=folder, embedder=None, **model.settings)
        services = stack.enter_context(running)
        hive = stack.enter_context(Hive(**services.addresses))

        def row(title, measure):
            print(f"| {title} |", *(f"{measure(each):.0f} |" for each in services.everyone))

        print("| | memory | tools | agent | work |\n| --- | ---: | ---: | ---: | ---: |")
        wait_for_vectors(hive)
        hive.ask("first", sentence())
        row("MiB after one turn", lambda each: mib(each, "VmRSS"))
        fill(hive)
        wait_for_vectors(hive)
        before = {each: cpu_ms(each) for each in services.everyone}
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(lambda turn: hive.ask(f"room{turn % AT_ONCE}", sentence()), range(TURNS)))
        row("CPU ms a turn", lambda each: (cpu_ms(each) - before[each]) / TURNS)
        before = {each: cpu_ms(each) for each in services.everyone}
        run_tasks(hive)
        row("CPU ms a task", lambda each: (cpu_ms(each) - before[each]) / TASKS)
        row("MiB at the peak", lambda each: mib(each, "VmHWM"))


if __name__ == "__main__":
    main()
