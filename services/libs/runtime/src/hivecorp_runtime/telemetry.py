"""Logs, traces and metrics for one process."""

import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import prometheus_client
import structlog
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from structlog.typing import EventDict, Processor

from hivecorp_runtime.errors import StartupError
from hivecorp_runtime.settings import ProcessSettings

CALL_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)
"""The seconds at which histograms of calls divide."""

_tracer = trace.get_tracer("hive")


def span(
    name: str, kind: trace.SpanKind = trace.SpanKind.INTERNAL, parent: Context | None = None
) -> AbstractContextManager[trace.Span]:
    """A span that records no exception by itself, since those may quote a user's text."""
    return _tracer.start_as_current_span(
        name, parent, kind, record_exception=False, set_status_on_exception=False
    )


@contextmanager
def telemetry(settings: ProcessSettings, process: str) -> Iterator[None]:
    configure_logs(settings)
    # The provider is there without an exporter too, so that logs always have a trace id.
    provider = TracerProvider(resource=Resource.create({"service.name": process}))
    if settings.otlp_endpoint:
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter

        exporter = OTLPSpanExporter(settings.otlp_endpoint, timeout=5)
        provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    if settings.metrics_port is not None:
        try:
            prometheus_client.start_http_server(settings.metrics_port, settings.host.strip("[]"))
        except OSError as error:
            raise StartupError(f"HIVE_METRICS_PORT can't be listened on: {error}") from None
    try:
        yield
    finally:
        provider.shutdown()


def logs_as_text(settings: ProcessSettings) -> bool:
    return settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())


def configure_logs(settings: ProcessSettings) -> None:
    """Logs go to standard error. Pass what may quote a user as `text=`, which is dropped."""
    shared: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _add_trace_id,
        structlog.processors.format_exc_info if settings.log_text else _drop_text,
    ]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())
        if logs_as_text(settings)
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=shared))
    # Libraries stay at WARNING: below it they log URLs and request bodies.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: logging.getLogger("hive"),
    )
    logging.getLogger("hive").setLevel(logging.DEBUG)


def _add_trace_id(_: object, __: str, event: EventDict) -> EventDict:
    context = trace.get_current_span().get_span_context()
    if context.is_valid:
        event["trace_id"] = trace.format_trace_id(context.trace_id)
    return event


def _drop_text(_: object, __: str, event: EventDict) -> EventDict:
    """Leaves an exception its type and its frames, but not its message."""
    event.pop("text", None)
    error = event.pop("exc_info", None)
    if error is True:
        error = sys.exception()
    elif isinstance(error, tuple):
        error = error[1]
    if isinstance(error, BaseException):
        frames = "".join(traceback.format_tb(error.__traceback__))
        event["exception"] = f"{frames}{type(error).__qualname__}"
    return event
