"""The zone in which a tool reads and shows dates."""

from datetime import tzinfo

from hive.memory.v1.memory_pb2 import GetCompanySettingsRequest
from hive.memory.v1.memory_pb2_grpc import MemoryServiceStub
from hivecorp_client.days import zone_named
from hivecorp_runtime.auth.identity import Caller
from hivecorp_tools.dependencies import Dependencies


async def company_zone(deps: Dependencies, caller: Caller) -> tzinfo:
    stub = MemoryServiceStub(deps.memory.channel)
    settings = await deps.memory.call(stub.GetCompanySettings, GetCompanySettingsRequest(), caller)
    return zone_named(settings.time_zone)
