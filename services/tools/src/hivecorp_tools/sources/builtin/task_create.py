"""`task_create`: a task for the room's backlog. Only a person starts it."""

from hive.tools.v1.tools_pb2 import Grant
from hive.work.v1.work_pb2 import CreateTaskRequest, Task
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.builtin import board
from hivecorp_tools.sources.builtin.tool import BuiltinTool, string_argument
from hivecorp_tools.sources.protocol import ToolInvocation


async def _run(deps: Dependencies, call: ToolInvocation) -> str:
    task = Task(
        room_id=call.room_id,
        title=call.arguments["title"],
        description=call.arguments.get("description", ""),
        repository_id=call.repository_id,
        source_turn_id=call.turn_id,
    )
    request = CreateTaskRequest(task=task, request_id=call.execution_id)
    task = await board.call_work(deps, call, lambda stub: stub.CreateTask, request)
    return f"Task {task.id} is in the backlog. Nobody works on it until a person starts it."


TOOL = BuiltinTool(
    name="task_create",
    description="Add a task to this room's backlog, for work that should be done later.",
    risk="WRITE",
    arguments={
        "title": string_argument("One line.", minLength=1),
        "description": string_argument("What to do, written to be understood on its own."),
    },
    required=["title"],
    first_grants=dict.fromkeys(board.ROLES, Grant.ALLOW),
    run=_run,
    only_by_name=True,
    why_unavailable=(board.why_unavailable,),
)
