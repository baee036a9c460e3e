"""What a tool may show of the company's memory.

The caller may see more rooms and roles than the call's, but the whole room will read the answer.
"""

from collections.abc import Sequence

from hive.memory.v1.memory_pb2 import GetMemoryRequest, Memory
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_runtime.errors import NotFound, PermissionDenied
from hivecorp_tools.dependencies import Dependencies
from hivecorp_tools.sources.protocol import ProposedCall
from hivecorp_tools.store.grants import EVERY_ROLE


async def visible_memory(deps: Dependencies, call: ProposedCall, memory_id: str) -> Memory | None:
    """The memory, if it is known in the call's room and to its role."""
    stub = MemoryServiceStub(deps.memory.channel)
    try:
        memory = await deps.memory.call(stub.GetMemory, GetMemoryRequest(id=memory_id), call.caller)
    except (NotFound, PermissionDenied):
        return None
    is_visible = memory.room_id in ("", call.room_id) and role_may_see(call.role, memory.roles)
    return memory if is_visible else None


def role_may_see(role: str, item_roles: Sequence[str]) -> bool:
    if not role or not item_roles or EVERY_ROLE in item_roles:
        return True
    return role.casefold() in [each.casefold() for each in item_roles]
