"""The one call that this service makes to the work service."""

from hive.work.v1 import work_pb2, work_pb2_grpc
from hivecorp_runtime.api.peers import Peer
from hivecorp_runtime.auth.identity import Caller

_PURGE_SECONDS = 240


class WorkClient:
    def __init__(self, peer: Peer) -> None:
        self._call = peer.call
        self._stub = work_pb2_grpc.WorkServiceStub(peer.channel)

    async def purge_work(self, caller: Caller, room_id: str) -> None:
        request = work_pb2.PurgeWorkRequest(room_id=room_id)
        await self._call(self._stub.PurgeWork, request, caller, seconds=_PURGE_SECONDS)
