"""`sprint_start`: a plan, which the work service checks before a person is asked to approve it."""

from datetime import UTC, date, datetime, time, tzinfo

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.work_pb2 import PlannedTask, Sprint, StartSprintRequest
from hivecorp_runtime.errors import InvalidArgument, quoted
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin import board
from hivecorp_tools.sources.builtin.time_zone import company_zone
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation


def _request(call: ProposedCall, zone: tzinfo) -> StartSprintRequest:
    plan = call.arguments
    sprint = Sprint(
        room_id=call.room_id,
        goal=plan["goal"],
        max_tokens=int(plan.get("max_tokens", 0)),
        max_parallel=int(plan.get("max_parallel", 0)),
    )
    if plan.get("end_time"):
        sprint.end_time.FromDatetime(_read_time(plan["end_time"], zone))
    tasks = [
        PlannedTask(**task | {"after": [int(number) for number in task.get("after", [])]})
        for task in plan["tasks"]
    ]
    repository_id = plan.get("repository_id", call.repository_id)
    return StartSprintRequest(sprint=sprint, tasks=tasks, repository_id=repository_id)


def _read_time(text: str, zone: tzinfo) -> datetime:
    try:
        if len(text) <= len("2026-06-30"):
            return datetime.combine(date.fromisoformat(text), time(23, 59), zone)
        moment = datetime.fromisoformat(text)
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        raise InvalidArgument(
            f"end_time is {quoted(text)}; give a day or a time, as in 2026-06-30 or "
            "2026-06-30 18:00",
            reason="INVALID_TOOL_ARGUMENTS",
        ) from None


async def _complete_arguments(deps: Dependencies, call: ProposedCall) -> Json:
    """Spells out the defaults, so that what is approved is the whole of what will run."""
    zone = await company_zone(deps, call.caller)
    request = _request(call, zone)
    request.validate_only = True
    sprint = await board.call_work(deps, call, lambda stub: stub.StartSprint, request)
    tasks = [
        given | {name: getattr(task, name) for name in ("agent_id", "reviewer_id", "no_repository")}
        for given, task in zip(call.arguments["tasks"], sprint.planned_tasks, strict=True)
    ]
    return call.arguments | {
        "repository_id": request.repository_id,
        "tasks": tasks,
        "end_time": sprint.end_time.ToDatetime(zone).isoformat(" ", "seconds"),
        "max_tokens": sprint.max_tokens,
        "max_parallel": sprint.max_parallel,
        "roles": list(sprint.roles),
    }


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    request = _request(call, UTC)  # the approved end_time has its own offset
    request.sprint.source_turn_id, request.request_id = call.turn_id, call.execution_id
    sprint = await board.call_work(deps, call, lambda stub: stub.StartSprint, request)
    return (
        f"Sprint {sprint.id} has started. Hive runs its tasks, and posts their progress and a "
        "report in this room, so don't do them or wait for them yourself."
    )


_TASK = {
    "title": string_argument("One line.", minLength=1),
    "description": string_argument(
        "What to do, and how to tell that it is done. Its agent has not read this chat."
    ),
    "agent_id": string_argument("Who does it; developer if left out."),
    "reviewer_id": string_argument("Another agent, who reviews it; cto if left out."),
    "check_command": string_argument("A command that must pass, beside the repository's check."),
    "no_repository": {"type": "boolean", "description": "True if its result is only a report."},
    "after": {
        "type": "array",
        "items": {"type": "integer", "minimum": 1, "maximum": 10_000},
        "description": "The numbers, from 1, of earlier tasks in this list that it needs done.",
    },
}

TOOL = BuiltinTool(
    name="sprint_start",
    description=(
        "Plan a sprint, for work that takes several steps or should go on while people are away. "
        "A person approves the plan once. Agents then do its tasks side by side, and each is "
        "checked, reviewed and merged. Keep each task small enough to review."
    ),
    risk="WRITE",
    arguments={
        "goal": string_argument("What the sprint is for, in a sentence.", minLength=1),
        "repository_id": string_argument(
            "The repository that the tasks change; task_list names them. Code needs one."
        ),
        "tasks": {
            "type": "array",
            "minItems": 1,
            "items": {
                "type": "object",
                "properties": _TASK,
                "required": ["title"],
                "additionalProperties": False,
            },
        },
        "end_time": string_argument(
            "The deadline, if one was given: 2026-06-30 or 2026-06-30 18:00."
        ),
        "max_tokens": {
            "type": "integer",
            "minimum": 1,
            "maximum": 10**15,
            "description": "The budget, if one was given.",
        },
        "max_parallel": {
            "type": "integer",
            "minimum": 1,
            "maximum": 32,
            "description": "How many tasks at once.",
        },
        "roles": {"type": "array", "items": {"type": "string"}, "description": board.FILLED_IN},
    },
    required=["goal", "tasks"],
    first_grants={"CTO": Grant.ASK, "PM": Grant.ASK},
    run=_run,
    only_by_name=True,
    why_unavailable=(board.why_unavailable,),
    complete_arguments=_complete_arguments,
    always_asks=lambda _: True,
    why_beyond_approver=board.why_beyond_approver,
)
