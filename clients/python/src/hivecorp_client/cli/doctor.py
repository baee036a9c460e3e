"""hive doctor"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

import grpc
import typer

from hive.agent.v1 import agent_pb2
from hive.memory.v1 import memory_pb2
from hive.tools.v1 import tools_pb2
from hive.work.v1 import work_pb2
from hivecorp_client import Hive, HiveError
from hivecorp_client.cli import exit_codes
from hivecorp_client.cli.options import Json
from hivecorp_client.cli.output import Style, echo, echo_json
from hivecorp_client.errors import NO_WORK_SERVICE

type Status = Literal["ok", "warning", "failed", "skipped"]
type Outcome = tuple[Status, str]

_STYLES: dict[Status, Style] = {
    "ok": "green",
    "warning": "yellow",
    "failed": "red",
    "skipped": "dim",
}
_SERVICE_SECONDS = 5
_BOARD_TOOL = "task_list"
ADDRESS_IS_MISSING = "the agents have a work service, but this command needs HIVE_WORK_ADDRESS"


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str


def doctor(
    probe: Annotated[
        bool, typer.Option(help="Ask the model for one token, to see that it answers.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Check the services, the model, the embedder, the sandbox and git.

    Each problem comes with its cure. It exits with 1 if a check failed; a warning is something
    that Hive works without.
    """
    hive = Hive(patience=0)
    findings: dict[str, Finding] = {}
    # Each check has a name, and perhaps a service whose own check must have passed.
    checks: list[tuple[str, str, Callable[[], Outcome]]] = [
        ("memory", "", lambda: _check_service(hive, "memory")),
        ("tools", "", lambda: _check_service(hive, "tools")),
        ("agent", "", lambda: _check_service(hive, "agent")),
        ("model", "agent", lambda: _check_model(hive, probe)),
        ("embedder", "memory", lambda: _check_embedder(hive)),
        ("sandbox", "tools", lambda: _check_builtin(hive, "shell_exec")),
        ("git", "tools", lambda: _check_git(hive)),
        ("web search", "tools", lambda: _check_builtin(hive, "web_search")),
        ("work", "agent", lambda: _check_work(hive)),
    ]
    for name, service, check in checks:
        if service and findings[service].status != "ok":
            finding = Finding(name, "skipped", f"needs the {service} service")
        else:
            try:
                finding = Finding(name, *check())
            except HiveError as error:
                finding = Finding(name, "failed", error.message)
        findings[name] = finding
        if not as_json:
            echo(f"{finding.status:8}", _STYLES[finding.status], end=" ")
            echo(f"{name:11} {finding.detail}")
    if as_json:
        echo_json([asdict(finding) for finding in findings.values()])
    if any(finding.status == "failed" for finding in findings.values()):
        raise typer.Exit(exit_codes.FAILED)


def _check_service(hive: Hive, service: str) -> Outcome:
    """A real read, which tries the address, TLS, the token and the database at once."""
    if service == "memory":
        hive.memory.ListRooms(memory_pb2.ListRoomsRequest(page_size=1), timeout=_SERVICE_SECONDS)
    elif service == "tools":
        hive.tools.ListGrants(tools_pb2.ListGrantsRequest(page_size=1), timeout=_SERVICE_SECONDS)
    else:
        hive.agent.ListAgents(agent_pb2.ListAgentsRequest(page_size=1), timeout=_SERVICE_SECONDS)
    return "ok", f"answers at {hive.addresses[service]}"


def _check_work(hive: Hive) -> Outcome:
    try:
        hive.work.ListSprints(work_pb2.ListSprintsRequest(page_size=1), timeout=_SERVICE_SECONDS)
    except HiveError as error:
        if error.reason != NO_WORK_SERVICE or hive.work_address != hive.addresses["agent"]:
            raise
        if agents_have_work_service(hive):
            return "warning", ADDRESS_IS_MISSING
        return "skipped", "not installed; tasks, sprints, schedules and growth need `hive-work`"
    answers = f"answers at {hive.work_address}"
    if (tool := _board_tool(hive)) and tool.unavailable_reason:
        return "warning", f"{answers}, but agents can't use it: {tool.unavailable_reason}"
    return "ok", answers


def agents_have_work_service(hive: Hive) -> bool:
    tool = _board_tool(hive)
    return tool is not None and not tool.unavailable_reason


def _board_tool(hive: Hive) -> tools_pb2.Tool | None:
    try:
        return hive.tools.GetTool(
            tools_pb2.GetToolRequest(name=_BOARD_TOOL), timeout=_SERVICE_SECONDS
        )
    except HiveError:
        return None


def _check_model(hive: Hive, probe: bool) -> Outcome:
    try:
        model = hive.agent.CheckModel(agent_pb2.CheckModelRequest(probe=probe))
    except HiveError as error:
        if not (probe and error.code is grpc.StatusCode.PERMISSION_DENIED):
            raise
        return _check_model(hive, probe=False)  # only an admin may spend the token
    if model.problem:
        return "failed", model.problem
    if model.reachable:
        return "ok", f"{model.model} answers"
    return "ok", f"{model.model} is configured, and not tried"


def _check_embedder(hive: Hive) -> Outcome:
    embedder = hive.memory.GetEmbedder(memory_pb2.GetEmbedderRequest())
    match embedder.state:
        case embedder.READY:
            return "ok", f"{embedder.model} is ready"
        case embedder.OFF:
            return "warning", "search goes by words alone; unset HIVE_EMBEDDER to search by meaning"
        case embedder.LOADING:
            return "warning", f"search goes by words until it has loaded: {embedder.detail}"
    return "failed", embedder.detail or "it can't be loaded; an admin's `hive doctor` says why"


def _check_git(hive: Hive) -> Outcome:
    """The tools service's own git, which this builtin needs as every repository does."""
    status, detail = _check_builtin(hive, "repository_setup")
    if status == "ok":
        return status, "agents can work in repositories"
    return status, f"for repositories: {detail}"


def _check_builtin(hive: Hive, name: str) -> Outcome:
    tools = hive.items(tools_pb2.ListToolsRequest(source_id="builtin"))
    tool = next((tool for tool in tools if tool.name == name), None)
    if tool is None:
        return "skipped", f"your roles have no {name}; check with an admin's token"
    if tool.disabled:
        return "warning", f"{name} is turned off; `hive tools update {name} --enable` turns it on"
    if tool.unavailable_reason:
        return "warning", tool.unavailable_reason
    return "ok", f"{name} can run"
