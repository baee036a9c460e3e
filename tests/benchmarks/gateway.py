"""A search as JSON over HTTP, against the same search over gRPC. It needs no data."""

import argparse
import http.client
import json
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from functools import partial

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_search.settings import DEFAULT_MODEL
from hivecorp_testing.checks import eventually
from hivecorp_testing.data_sets import COMPANY, lines
from hivecorp_testing.gateway import MEMORY, GatewayProcess
from hivecorp_testing.processes import Process
from hivecorp_testing.programs import free_port
from hivecorp_testing.stack import Stubs

ROUNDS = 5


def over_grpc(hive, query):
    found = hive.memory.SearchMemories(pb.SearchMemoriesRequest(query=query))
    return [result.memory.id for result in found.results]


def over_http(connection, query):
    body = json.dumps({"query": query}).encode()
    connection.request(
        "POST", MEMORY + "SearchMemories", body, {"content-type": "application/json"}
    )
    response = connection.getresponse()
    assert response.status == 200, response.read()
    return [result["memory"]["id"] for result in json.load(response).get("results", [])]


def store_company(hive, embedder):
    new = [
        {key: each[key] for key in ("type", "title", "content")}
        for each in lines(COMPANY / "memories.jsonl")
    ]
    hive.memory.BatchCreateMemories(pb.BatchCreateMemoriesRequest(memories=new))

    def is_embedded():
        state = hive.memory.GetEmbedder(pb.GetEmbedderRequest()).state
        found = hive.memory.SearchMemories(pb.SearchMemoriesRequest(query="x"))
        return state == pb.Embedder.READY and not found.pending_embeddings

    if embedder != "none":
        eventually(is_embedded, seconds=900)


def median_milliseconds(searches):
    """The ways take turns in a random order, so that whatever else slows one slows them all."""
    times = defaultdict(list)
    order = random.Random(0)
    queries = [each["query"] for each in lines(COMPANY / "queries.jsonl")]
    for round_ in range(ROUNDS):
        for query in queries:
            for way in order.sample(list(searches), len(searches)):
                # Each is a new text, as a user's would be, so no cache has its embedding.
                text = f"{query} {order.randrange(10**6)}"
                began = time.perf_counter()
                searches[way](text)
                if round_:  # the first warms up
                    times[way].append((time.perf_counter() - began) * 1000)
    assert len({tuple(search(queries[0])) for search in searches.values()}) == 1
    return {way: statistics.median(each) for way, each in times.items()}


def measure(embedder):
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        Process("hive-local", data_dir=folder, embedder=embedder, web_port=port) as local,
        GatewayProcess(local.address) as gateway,
        Stubs(local.address) as hive,
        closing(http.client.HTTPConnection("127.0.0.1", port)) as inside,
        closing(http.client.HTTPConnection("127.0.0.1", gateway.settings["web_port"])) as apart,
    ):
        store_company(hive, embedder)
        return median_milliseconds(
            {
                "grpc": partial(over_grpc, hive),
                "inside": partial(over_http, inside),
                "apart": partial(over_http, apart),
            }
        )


def main():
    embedders = {"default": DEFAULT_MODEL, "none": "none"}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="ignored; `make bench` gives it to every benchmark")
    parser.add_argument("--embedder", choices=embedders, help="by default, both")
    arguments = parser.parse_args()
    print(f"\n## The median search of {len(lines(COMPANY / 'memories.jsonl'))} memories\n")
    print("| embedder | gRPC | HTTP, in hive-local | HTTP, through hive-gateway |")
    print("| --- | --- | --- | --- |")
    for name in [arguments.embedder] if arguments.embedder else embedders:
        times = measure(embedders[name])
        grpc = times.pop("grpc")
        cells = [f"{each:.1f} ms, {each / grpc:.2f} times" for each in times.values()]
        print(f"| {name} | {grpc:.1f} ms | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
