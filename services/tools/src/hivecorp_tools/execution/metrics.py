"""The Prometheus metrics of executions."""

from prometheus_client import Counter, Gauge, Histogram

from hive.tools.v1.tools_pb2 import Execution
from hivecorp_tools.sources.builtin.source import BUILTINS
from hivecorp_tools.store.executions import ExecutionState

OUTCOMES = Counter("hive_tool_outcomes", "Executions that ended.", ["tool", "state"])
SECONDS = Histogram(
    "hive_tool_seconds",
    "How long tools ran.",
    ["tool"],
    buckets=(0.01, 0.05, 0.25, 1, 2.5, 5, 15, 60, 300),
)
RUNNING = Gauge("hive_tools_running", "Tools that this replica is running.")


def tool_label(tool_name: str) -> str:
    """Imported tools share one label, because their names are unbounded and a company's own."""
    return tool_name if tool_name in BUILTINS else "imported"


def count_outcome(tool_name: str, state: ExecutionState) -> None:
    OUTCOMES.labels(tool_label(tool_name), Execution.State.Name(state)).inc()
