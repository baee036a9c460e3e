"""`task_list`: the room's board and its latest news, or one task, as text for a model."""

from collections.abc import Iterable
from datetime import tzinfo

from google.protobuf.timestamp_pb2 import Timestamp

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1 import work_pb2 as pb
from hivecorp_client.usage import total_tokens
from hivecorp_runtime.errors import quoted
from hivecorp_runtime.tasks import gather
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.sources.builtin import board
from hivecorp_tools.sources.builtin.time_zone import company_zone
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation
from hivecorp_tools.workspaces.calls import repositories_of_room

_TASKS, _SPRINTS, _SCHEDULES, _EVENTS = 60, 5, 10, 40
_LINE_CHARACTERS = 300


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    if task_id := call.arguments.get("id"):
        return await _describe_task(deps, call, task_id)
    room = call.room_id
    of_tasks = pb.ListTasksRequest(room_id=room, open_only=True, page_size=_TASKS)
    of_sprints = pb.ListSprintsRequest(room_id=room, page_size=_SPRINTS)
    of_schedules = pb.ListSchedulesRequest(room_id=room, page_size=_SCHEDULES)
    of_events = pb.ListWorkEventsRequest(room_id=room, news_only=True, page_size=_EVENTS)
    tasks, sprints, schedules = await gather(
        board.call_work(deps, call, lambda stub: stub.ListTasks, of_tasks),
        board.call_work(deps, call, lambda stub: stub.ListSprints, of_sprints),
        board.call_work(deps, call, lambda stub: stub.ListSchedules, of_schedules),
    )
    news, zone, repositories = await gather(
        board.call_work(deps, call, lambda stub: stub.ListWorkEvents, of_events),
        company_zone(deps, call.caller),
        deps.database.read(repositories_of_room, call.caller.company, room),
    )
    more = ", the newest of more" if tasks.next_page_token else ""
    sections = {
        "Repositories": repositories,
        "Latest sprints": [_sprint_line(each, zone) for each in sprints.sprints],
        f"Open tasks{more}": [_task_line(each) for each in tasks.tasks],
        "Schedules": [_schedule_line(each) for each in schedules.schedules],
        "What changed, newest first": [
            f"{_time(each.create_time, zone)} {each.text}" for each in news.events
        ],
    }
    return "\n".join(_section(heading, lines) for heading, lines in sections.items())


async def _describe_task(deps: Dependencies, call: ToolInvocation, task_id: str) -> str:
    request = pb.GetTaskRequest(id=task_id)
    task = await board.call_work(deps, call, lambda stub: stub.GetTask, request)
    if task.room_id != call.room_id:  # the caller may enter it, but this whole room would read it
        raise ToolFailure(f"There is no task {quoted(task_id)} on this room's board.")
    parts = [_task_line(task), task.description]
    if task.attempts:
        last = task.attempts[-1]
        parts += [f"Attempt {last.number} reported:", last.report or "(nothing yet)"]
        parts += [f"Its reviewer said: {each.comment}" for each in last.reviews if each.comment]
    return "\n\n".join(filter(None, parts))


def _section(heading: str, lines: Iterable[str]) -> str:
    items = [f"- {' '.join(line.split())[:_LINE_CHARACTERS]}" for line in lines]
    return "\n".join([f"{heading}:", *items]) if items else f"{heading}: none"


def _task_line(task: pb.Task) -> str:
    line = f"[{task.id}] {pb.Task.State.Name(task.state)}, {task.agent_id}: {task.title}"
    return f"{line} ({task.reason})" if task.reason else line


def _sprint_line(sprint: pb.Sprint, zone: tzinfo) -> str:
    return (
        f"{pb.Sprint.State.Name(sprint.state)}, {sprint.done_count} of {sprint.task_count} done, "
        f"{total_tokens(sprint.usage):,} of {sprint.max_tokens:,} tokens, "
        f"deadline {_time(sprint.end_time, zone)}: {sprint.goal}"
    )


def _schedule_line(schedule: pb.Schedule) -> str:
    paused = ", paused" if schedule.paused else ""
    return f"{schedule.cron}{paused}, {schedule.agent_id}: {schedule.text}"


def _time(moment: Timestamp, zone: tzinfo) -> str:
    return f"{moment.ToDatetime(zone):%a %Y-%m-%d %H:%M}"


TOOL = BuiltinTool(
    name="task_list",
    description=(
        "Show this room's board: its repositories, sprints, open tasks and schedules, and what "
        "changed lately. Use it for a standup or a status report, and before you plan a sprint."
    ),
    risk="READ",
    arguments={"id": string_argument("A task, to read its description and its latest report.")},
    required=[],
    first_grants=dict.fromkeys(board.ROLES, Grant.ALLOW),
    run=_run,
    only_by_name=True,
    why_unavailable=(board.why_unavailable,),
)
