"""What the tools for a room's board share: the way to the work service, and who gets them."""

from collections.abc import Callable

import grpc
from google.protobuf.message import Message

from hive.work.v1 import work_pb2_grpc
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.errors import FailedPrecondition
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.settings import ToolsSettings
from hivecorp_tools.sources.protocol import ProposedCall

ROLES = ("CTO", "Developer", "PM")
FILLED_IN = "Leave it out; Hive fills it in."
# Long enough for a restart, since a person's approval is spent once the tool has run.
_RETRY_SECONDS = 25


async def why_unavailable(settings: ToolsSettings) -> str:
    if settings.work_address:
        return ""
    return "there is no work service; run hive-work, and set HIVE_WORK_ADDRESS"


async def call_work[Request: Message, Response](
    deps: Dependencies,
    call: ProposedCall,
    method: Callable[
        ["work_pb2_grpc.WorkServiceAsyncStub"], grpc.aio.UnaryUnaryMultiCallable[Request, Response]
    ],
    request: Request,
) -> Response:
    assert deps.work, "the tool does not declare why_unavailable"
    if not call.room_id:
        raise FailedPrecondition("a board belongs to a room; call this tool from one")
    stub = work_pb2_grpc.WorkServiceStub(deps.work.channel)
    return await deps.work.call(method(stub), request, call.caller, retry_seconds=_RETRY_SECONDS)


def why_beyond_approver(call: ProposedCall, approver: Caller) -> str:
    """The work will run for its approver, in the `roles` that were added to the arguments."""
    if lacking := [role for role in call.arguments["roles"] if not approver.may_act_as(role)]:
        return f"this work would act for you as {', '.join(lacking)}, which your token may not"
    return ""
