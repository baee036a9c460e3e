import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from hive.memory.v1 import memory_pb2 as memory
from hive.work.v1 import work_pb2 as work
from hivecorp_testing.checks import eventually, refused
from hivecorp_testing.cluster import cluster
from hivecorp_testing.embeddings import EmbeddingServer
from hivecorp_testing.model import ScriptedModel, call
from hivecorp_testing.programs import free_port
from hivecorp_testing.stack import Stubs

PRIVATE = "tangerine"


@contextmanager
def collector():
    """An OTLP collector: its URL, and the (service, span) pairs that it has received."""
    spans = []

    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, context):
            for batch in request.resource_spans:
                resource = {each.key: each.value.string_value for each in batch.resource.attributes}
                received = (span for scope in batch.scope_spans for span in scope.spans)
                spans.extend((resource["service.name"], span) for span in received)
            return trace_service_pb2.ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(2))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}", spans
    finally:
        server.stop(0)


def read_metrics(process):
    with urllib.request.urlopen(f"http://127.0.0.1:{process.settings['metrics_port']}") as page:
        return page.read().decode()


def finish_task(hive, model):
    model.script = [PRIVATE, call("task_review", approve=True, comment=PRIVATE), PRIVATE]
    new = {"room_id": "eng", "title": PRIVATE, "description": PRIVATE, "state": "TODO"}
    request = work.GetTaskRequest(id=hive.work.CreateTask(work.CreateTaskRequest(task=new)).id)
    eventually(lambda: hive.work.GetTask(request).state == work.Task.DONE)
    return hive.work.GetTask(request)


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """What four processes told of one turn, one refusal and one task."""
    calls = [call("knowledge_search", query=PRIVATE), call("file_read", path=f"{PRIVATE}.txt")]
    with (
        collector() as (endpoint, spans),
        EmbeddingServer() as embeddings,
        ScriptedModel([calls, f"It is {PRIVATE}."]) as model,
        cluster(
            each=lambda: {"metrics_port": free_port()},
            work=True,
            data_dir=tmp_path_factory.mktemp("data"),
            embedder=embeddings.url,
            otlp_endpoint=endpoint,
            log_level="debug",
            **model.settings,
        ) as services,
        Stubs(**services.addresses) as hive,
    ):
        turn = hive.turn(f"what of the {PRIVATE}?")
        with refused("NOT_FOUND"):
            hive.memory.GetMemory(memory.GetMemoryRequest(id=PRIVATE))
        metrics = "".join(map(read_metrics, services.everyone[:3]))
        task = finish_task(hive, model)
        metrics += read_metrics(*services.processes["work"])
        # A clean stop also sends the spans that are still buffered.
        assert [process.stop() for process in reversed(services.everyone)] == [0, 0, 0, 0]
        logs = {name: process.log for name, [process] in services.processes.items()}
    return SimpleNamespace(turn=turn, task=task, spans=spans, metrics=metrics, logs=logs)


def test_one_trace_follows_a_turn_through_the_services_and_the_model(observed):
    turn, spans = observed.turn, observed.spans
    trace = [(service, span) for service, span in spans if span.trace_id.hex() == turn.trace_id]
    assert {service for service, _ in trace} == {"hive-agent", "hive-memory", "hive-tools"}
    names = [span.name.rpartition("/")[2] for _, span in trace]
    assert {"Chat", "AssembleContext", "RetrieveForTask", "ExecuteTool", "SearchMemories"} <= {
        *names
    }
    assert sum(turn.model in name for name in names) == 2
    ids = {span.span_id for _, span in trace}
    assert [span.name for _, span in trace if span.parent_span_id not in ids] == [
        "hive.agent.v1.AgentService/Chat"
    ]


def test_a_tasks_id_finds_the_traces_of_its_attempt_and_its_review(observed):
    steps = {
        span.trace_id
        for service, span in observed.spans
        if (service, span.name) == ("hive-work", "task step")
        and {each.key: each.value.string_value for each in span.attributes}["hive.task"]
        == observed.task.id
    }
    model_calls = [
        span.trace_id
        for _, span in observed.spans
        if span.trace_id in steps and observed.turn.model in span.name
    ]
    assert (len(model_calls), len(set(model_calls))) == (3, 2)


def test_metrics_cover_calls_tokens_tools_indexes_and_tasks(observed):
    turn, metrics = observed.turn, observed.metrics
    samples = [s for family in text_string_to_metric_families(metrics) for s in family.samples]

    def total(name, **labels):
        found = [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]
        assert found, name
        return sum(found)

    assert total("hive_rpc_calls_total", method="GetMemory", code="NOT_FOUND") == 1
    assert total("hive_rpc_seconds_count", method="Chat") == 1
    assert total("hive_model_tokens_total", kind="output") == turn.usage.output_tokens
    assert total("hive_tool_outcomes_total", state="SUCCEEDED") == 1
    assert total("hive_tool_outcomes_total", state="FAILED") == 1
    assert total("hive_embedding_backlog") >= 0
    assert total("hive_index_cache_bytes") > 0
    assert total("hive_task_moves_total", state="DONE") == 1
    assert total("hive_work_jobs_running") >= 0


def test_logs_are_json_with_the_trace_id(observed):
    for service, log in observed.logs.items():
        ids = {json.loads(line).get("trace_id") for line in log.splitlines()} - {None}
        assert ids if service == "work" else observed.turn.trace_id in ids, service


def test_nobodys_text_is_in_logs_traces_or_metrics(observed):
    assert PRIVATE in observed.turn.reply
    assert PRIVATE in observed.task.attempts[0].report
    assert PRIVATE not in str([observed.spans, observed.metrics, observed.logs])
