"""Tool retrieval through gRPC, beside graph-tool-call and plain BM25.

Usage: tools.py DATA_DIR [--only quality|learning|speed|schemas]
"""

import argparse
import json
import math
import random
import re
import statistics
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from graph_tool_call import ToolGraph
from jsonschema import Draft202012Validator

from hivecorp_search.text import query_terms, terms
from hivecorp_testing.checks import eventually
from hivecorp_testing.data_sets import lines
from hivecorp_testing.processes import Process
from hivecorp_testing.registry import connected

# Each set with the k of its recall@k.
SETS = {"gitea": 5, "restbench-tmdb": 10, "toole-single": 5, "bfcl": 5}
# The library takes about half a second for a query on the largest set.
LIBRARY_QUERIES = {"gitea": 80, "restbench-tmdb": 99, "toole-single": 200, "bfcl": 60}
TIMED_QUERIES, TIMED_LIBRARY_QUERIES = 150, 30
RECORDED_QUERIES, TIMED_USES = 700, 100_000
KUBERNETES_TASKS = [
    "show the logs of the web pod",
    "list the pods in the default namespace",
    "create a pod that runs nginx",
    "delete the crashing pod",
    "update the config map",
    "scale the replication controller to 3",
    "which nodes are in the cluster?",
    "create a service for the web app",
    "remove the old secret",
    "describe the persistent volume claim",
]


class Bench:
    """One service with default settings. Each source has a role of its own, of the same name."""

    def __init__(self, data, registry):
        self.data, self.registry, self._added = data, registry, set()

    def queries(self, name):
        return lines(self.data / name / "queries.jsonl")

    def catalog(self, name):
        (path,) = [
            p for n in ("tools.json", "openapi.json") if (p := self.data / name / n).exists()
        ]
        return json.loads(path.read_text())

    def add(self, name, catalog=None, role=None):
        if name in self._added:
            return
        catalog = catalog or self.catalog(name)
        if isinstance(catalog, dict):
            source = {"openapi": {"document": json.dumps(catalog)}}
        else:
            tools = [
                {
                    "name": t["name"],
                    "description": t["description"],
                    "input_schema_json": json.dumps(t["input_schema"]),
                }
                for t in catalog
            ]
            source = {"inline": {"tools": tools}}
        self.registry.CreateSource(source={"id": name} | source)
        self.registry.grant(role or name, f"{name}__*")
        self._added.add(name)

    def find(self, task, role, k=5):
        return [
            each.tool
            for each in self.registry.RetrieveForTask(task=task, role=role, top_k=k).results
        ]

    def search(self, role):
        """As a function from a task to operations."""
        return lambda task, k: [tool.operation for tool in self.find(task, role, k)]

    def wait_for_vectors(self):
        eventually(
            lambda: (
                time.sleep(0.5) or not self.registry.RetrieveForTask(task="a").pending_embeddings
            ),
            1800,
        )
        # Nothing is pending either when the model has failed, and the figures would be by words.
        assert self.registry.RetrieveForTask(task="прочитай страницу").results[0].score


@contextmanager
def bench(data):
    with (
        tempfile.TemporaryDirectory() as folder,
        Process("hive-tools", data_dir=folder, log_level="error", rate_limit=0) as process,
        connected(process.address) as registry,
    ):
        yield Bench(data, registry)


def library(catalog):
    """Plain use of graph-tool-call, as a function from a task to operations."""
    graph = ToolGraph()
    if isinstance(catalog, dict):
        graph.ingest_openapi(catalog)
    else:
        graph.add_tools(catalog)

    def operation(tool):
        route = tool.metadata
        return f"{route['method'].upper()} {route['path']}" if "path" in route else tool.name

    return lambda task, k=5: [operation(tool) for tool in graph.retrieve(task, top_k=k)]


def bm25(tools):
    """Stemmed BM25 over each tool's operation and description."""
    texts = {tool.operation: terms(f"{tool.operation} {tool.description}") for tool in tools}
    usual = statistics.mean(map(len, texts.values()))
    postings = defaultdict(dict)
    for operation, words in texts.items():
        for word, count in Counter(words).items():
            postings[word][operation] = count * 2.2 / (count + 0.3 + 0.9 * len(words) / usual)

    def search(task, k):
        scores = Counter()
        for having in (postings[word] for word in query_terms(task)):
            idf = math.log(1 + (len(texts) - len(having) + 0.5) / (len(having) + 0.5))
            scores.update({operation: idf * weight for operation, weight in having.items()})
        return [operation for operation, _ in scores.most_common(k)]

    return search


def recalls(search, queries, k):
    found = (set(search(query["query"], k)) for query in queries)
    return [
        len(f & set(q["expected"])) / len(set(q["expected"]))
        for f, q in zip(found, queries, strict=True)
    ]


def milliseconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return (time.perf_counter() - started) * 1000


def table(heading, rows):
    for row in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def quality(hive):
    for name in SETS:
        hive.add(name)
    plain, rows = {}, []
    for name, k in SETS.items():  # while the service is embedding
        queries = hive.queries(name)
        sample = random.Random(0).sample(
            range(len(queries)), min(LIBRARY_QUERIES[name], len(queries))
        )
        plain[name] = (
            sample,
            recalls(library(hive.catalog(name)), [queries[at] for at in sample], k),
        )
    hive.wait_for_vectors()
    for name, k in SETS.items():
        queries, (sample, theirs) = hive.queries(name), plain[name]
        ours = recalls(hive.search(name), queries, k)
        words = recalls(bm25(hive.registry.tools(source_id=name).values()), queries, k)
        alike = statistics.mean(ours[at] for at in sample)
        beside = f"{statistics.mean(theirs):.3f} (Hive {alike:.3f}, {len(sample)} queries)"
        measure = f"{name} recall@{k}, {len(queries)} queries"
        figures = [f"{statistics.mean(each):.3f}" for each in (ours, ours[1::2], words)]
        rows.append([measure, *figures, beside])
    # The constants were fitted on the first, third, fifth... query of each set.
    table(["measure", "Hive", "on the other half", "BM25", "library, on a sample"], rows)

    queries, rows = hive.queries("gitea"), []
    for category in ("plain", "everyday", "korean", "all"):
        chosen = [at for at, each in enumerate(queries) if category in ("all", each["category"])]
        rows.append([category])
        for places in (chosen, [at for at in chosen if at % 2]):
            some = [queries[at] for at in places]
            means = [statistics.mean(recalls(hive.search("gitea"), some, k)) for k in (5, 20)]
            rows[-1].append(f"{means[0]:.3f}, {means[1]:.3f} ({len(some)} queries)")
    table(["gitea", "recall@5, recall@20", "on the other half"], rows)


def learning(hive):
    """Run it last, as its uses change what is found."""
    name = "toole-single"
    hive.add(name)
    hive.wait_for_vectors()
    queries = hive.queries(name)
    recorded, asked = queries[:RECORDED_QUERIES], queries[RECORDED_QUERIES:]
    before = statistics.mean(recalls(hive.search(name), asked, 5))
    names = {tool.operation: tool.name for tool in hive.registry.tools(source_id=name).values()}
    for query in recorded:
        used = [names[operation] for operation in query["expected"]]
        hive.registry.RecordToolUse(task=query["query"], tool_names=used, role=name)
    hive.wait_for_vectors()
    after = statistics.mean(recalls(hive.search(name), asked, 5))
    measure = f"{name} recall@5 on the last {len(asked)} queries"
    table(
        ["measure", "before", f"after {len(recorded)} uses"],
        [[measure, f"{before:.3f}", f"{after:.3f}"]],
    )


def made_up_tools(catalog, count):
    """Short tools in the real ones' vocabulary, so that a task's words hit them as often."""
    words = re.findall(r"[a-z]{3,}", " ".join(tool["description"] for tool in catalog))
    chance = random.Random(0)
    return [
        {
            "name": f"{'_'.join(chance.sample(words, 2))}_{number}",
            "description": " ".join(chance.sample(words, 5)),
            "input_schema": {"type": "object", "properties": {}},
        }
        for number in range(count)
    ]


def record_made_up_uses(hive, role, catalog):
    words = re.findall(r"[a-z]{3,}", " ".join(tool["description"] for tool in catalog))
    names = list(hive.registry.tools(role=role))

    def record(number):
        chance = random.Random(number)
        task = " ".join(chance.sample(words, 8))
        hive.registry.RecordToolUse(
            task=task, tool_names=[chance.choice(names)], role=role, room_id="uses"
        )

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(record, range(TIMED_USES)))


def speed(data):
    """On a service of its own, which holds nothing but the tools that are counted."""
    with bench(data) as hive, ThreadPoolExecutor(1) as thread:
        catalog = hive.catalog("bfcl")[:1000]
        tasks = [
            query["query"] for query in random.Random(1).sample(hive.queries("bfcl"), TIMED_QUERIES)
        ]
        hive.add("small", catalog, "ops")
        plain = library(catalog)
        plain(tasks[0])
        hive.wait_for_vectors()

        def timed(some):
            return [milliseconds(hive.find, task, "ops") for task in some]

        timed(tasks[:10])
        small, theirs, step = [], [], TIMED_QUERIES // TIMED_LIBRARY_QUERIES
        for at in range(0, TIMED_QUERIES, step):
            small += timed(tasks[at : at + step])
            theirs.append(milliseconds(plain, tasks[at]))

        adding, meanwhile = (
            thread.submit(hive.add, "large", made_up_tools(catalog, 9000), "ops"),
            [],
        )
        while not adding.done():
            meanwhile += timed([tasks[len(meanwhile) % len(tasks)]])
        adding.result()
        hive.wait_for_vectors()
        timed(tasks[:10])
        large = timed(tasks)

        record_made_up_uses(hive, "ops", catalog)
        hive.wait_for_vectors()
        timed(tasks[:10])
        used = statistics.median(timed(tasks))
        # Recording takes long, and a machine's speed drifts, so the baseline is taken again.
        hive.registry.PurgeExecutions(room_id="uses")
        timed(tasks[:10])
        unused = statistics.median(timed(tasks))

    small, theirs, large, during = map(statistics.median, (small, theirs, large, meanwhile))
    rows = [
        [
            "median retrieval at 1,000 tools",
            f"{small:.1f} ms, {theirs / small:.1f} times faster than the library's {theirs:.0f} ms",
        ],
        ["the same at 10,000 tools", f"{large:.1f} ms, {large / small:.2f} times slower"],
        [f"that, after {TIMED_USES:,} uses", f"{used:.1f} ms, {used / unused:.2f} times slower"],
        [
            "the same while those 9,000 are added",
            f"{during:.1f} ms; the slowest of {len(meanwhile)} took {max(meanwhile):.0f} ms",
        ],
    ]
    table(["measure", "figure"], rows)


def schemas(hive):
    def size(tools):
        return sum(len((t.name + t.description + t.input_schema_json).encode()) for t in tools)

    hive.add("k8s", json.loads((hive.data / "specs/k8s_core_v1.json").read_text()))
    tools = list(hive.registry.tools(source_id="k8s").values())
    for tool in tools:
        Draft202012Validator.check_schema(json.loads(tool.input_schema_json))
    hive.wait_for_vectors()
    shares = [size(hive.find(task, "k8s")) / size(tools) for task in KUBERNETES_TASKS]
    figure = f"{statistics.mean(shares):.1%} on average and {max(shares):.1%} at most"
    figure += f", of {size(tools) / 1e6:.2f} MB"
    rows = [
        ["Kubernetes operations imported with valid schemas", len(tools)],
        [f"bytes sent for a task, {len(shares)} tasks", figure],
    ]
    table(["measure", "figure"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["quality", "learning", "speed", "schemas"])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Retrieving over")  # the library is measured at its defaults
    parts = [
        part for part in (quality, schemas, learning) if arguments.only in (None, part.__name__)
    ]
    if parts:
        with bench(arguments.data) as hive:
            for part in parts:
                part(hive)
    if arguments.only in (None, "speed"):
        speed(arguments.data)


if __name__ == "__main__":
    main()
