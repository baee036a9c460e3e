"""`schedule_create`: a message that an agent will get at set times. It always asks."""

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.work_pb2 import CreateScheduleRequest, Schedule
from hivecorp_client.days import zone_named
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.json_values import Json
from hivecorp_tools.sources.builtin import board
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ProposedCall, ToolInvocation


def _schedule(call: ProposedCall) -> Schedule:
    return Schedule(
        room_id=call.room_id,
        cron=call.arguments["cron"],
        text=call.arguments["text"],
        agent_id=call.arguments.get("agent_id", call.author),
    )


def _first_run(schedule: Schedule) -> str:
    moment = schedule.next_run_time.ToDatetime(zone_named(schedule.time_zone))
    return f"{moment:%A %Y-%m-%d %H:%M} ({schedule.time_zone})"


async def _complete_arguments(deps: Dependencies, call: ProposedCall) -> Json:
    request = CreateScheduleRequest(schedule=_schedule(call), validate_only=True)
    schedule = await board.call_work(deps, call, lambda stub: stub.CreateSchedule, request)
    return call.arguments | {
        "cron": schedule.cron,
        "agent_id": schedule.agent_id,
        "first_run": _first_run(schedule),
        "roles": [schedule.agent_role],
    }


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    request = CreateScheduleRequest(schedule=_schedule(call), request_id=call.execution_id)
    request.schedule.source_turn_id = call.turn_id
    schedule = await board.call_work(deps, call, lambda stub: stub.CreateSchedule, request)
    return f"Schedule {schedule.id} is set, and first runs on {_first_run(schedule)}."


TOOL = BuiltinTool(
    name="schedule_create",
    description=(
        "Have an agent get a message in this room again and again at set times, such as for a "
        "daily standup. A person approves it."
    ),
    risk="WRITE",
    arguments={
        "cron": string_argument(
            "Five cron fields in the company's time zone, such as 0 9 * * MON-FRI.", minLength=1
        ),
        "text": string_argument("What the agent is asked to do each time.", minLength=1),
        "agent_id": string_argument("Who gets it; you if left out."),
        "first_run": string_argument(board.FILLED_IN),
        "roles": {"type": "array", "items": {"type": "string"}, "description": board.FILLED_IN},
    },
    required=["cron", "text"],
    first_grants=dict.fromkeys(board.ROLES, Grant.ASK),
    run=_run,
    only_by_name=True,
    why_unavailable=(board.why_unavailable,),
    complete_arguments=_complete_arguments,
    always_asks=lambda _: True,
    why_beyond_approver=board.why_beyond_approver,
)
