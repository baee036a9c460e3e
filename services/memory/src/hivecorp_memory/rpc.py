"""The RPCs. Each checks who is asking, or hands that on, and runs one function of the logic."""

from google.protobuf.empty_pb2 import Empty

from hive.memory.v1 import memory_pb2 as pb
from hivecorp_memory import transfer
from hivecorp_memory.context import assemble as context
from hivecorp_memory.learning import feedback as learning
from hivecorp_memory.learning import upkeep
from hivecorp_memory.records import company, links, memories, rooms
from hivecorp_memory.search import shelving
from hivecorp_memory.search.excerpts import echo
from hivecorp_memory.search.messages import search
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.api.request_ids import RequestIds
from hivecorp_runtime.api.validation import required
from hivecorp_runtime.auth.identity import Caller
from hivecorp_runtime.db.database import Database
from hivecorp_search.shelves import Shelves


class MemoryServicer:
    def __init__(
        self,
        settings: MemorySettings,
        database: Database,
        shelves: Shelves,
        request_ids: RequestIds,
    ) -> None:
        self._settings = settings
        self._db = database
        self._shelves = shelves
        self._request_ids = request_ids

    async def CreateMemory(self, request: pb.CreateMemoryRequest, caller: Caller) -> pb.Memory:
        made = await self._db.write(
            memories.create, self._shelves, self._request_ids, request, caller
        )
        return made[0]

    async def BatchCreateMemories(
        self, request: pb.BatchCreateMemoriesRequest, caller: Caller
    ) -> pb.BatchCreateMemoriesResponse:
        made = await self._db.write(
            memories.create, self._shelves, self._request_ids, request, caller
        )
        return pb.BatchCreateMemoriesResponse(memories=echo(made))

    async def GetMemory(self, request: pb.GetMemoryRequest, caller: Caller) -> pb.Memory:
        return await self._db.read(memories.get, caller, request.id)

    async def UpdateMemory(self, request: pb.UpdateMemoryRequest, caller: Caller) -> pb.Memory:
        return await self._db.write(memories.update, self._shelves, request, caller)

    async def DeleteMemory(self, request: pb.DeleteMemoryRequest, caller: Caller) -> Empty:
        await self._db.write(memories.delete, caller, request.id)
        await self._db.scrub()
        return Empty()

    async def ListMemories(
        self, request: pb.ListMemoriesRequest, caller: Caller
    ) -> pb.ListMemoriesResponse:
        return await self._db.read(memories.list_page, request, caller)

    async def SearchMemories(
        self, request: pb.SearchMemoriesRequest, caller: Caller
    ) -> pb.SearchMemoriesResponse:
        return await search.memories(self._db, self._shelves, request, caller)

    async def LinkMemories(self, request: pb.LinkMemoriesRequest, caller: Caller) -> pb.Link:
        return await self._db.write(links.link, request.link, caller)

    async def ListLinks(self, request: pb.ListLinksRequest, caller: Caller) -> pb.ListLinksResponse:
        return await self._db.read(links.list_page, request, caller)

    async def UnlinkMemories(self, request: pb.UnlinkMemoriesRequest, caller: Caller) -> Empty:
        await self._db.write(links.unlink, request, caller)
        return Empty()

    async def RecordUse(self, request: pb.RecordUseRequest, caller: Caller) -> Empty:
        await self._db.write(learning.record, self._request_ids, request, caller)
        return Empty()

    async def RecordFeedback(self, request: pb.RecordFeedbackRequest, caller: Caller) -> Empty:
        await self._db.write(learning.record, self._request_ids, request, caller)
        return Empty()

    async def Consolidate(
        self, request: pb.ConsolidateRequest, caller: Caller
    ) -> pb.ConsolidateResponse:
        caller.require_admin("run upkeep")
        storing = not request.validate_only
        return await upkeep.run(self._db, self._settings, caller.company, storing=storing)

    async def AppendMessages(
        self, request: pb.AppendMessagesRequest, caller: Caller
    ) -> pb.AppendMessagesResponse:
        made = await self._db.write(rooms.append, self._shelves, self._request_ids, request, caller)
        return pb.AppendMessagesResponse(messages=echo(made))

    async def GetMessage(self, request: pb.GetMessageRequest, caller: Caller) -> pb.ChatMessage:
        return await self._db.read(rooms.get, caller, request.id)

    async def DeleteMessage(self, request: pb.DeleteMessageRequest, caller: Caller) -> Empty:
        await self._db.write(rooms.delete_message, caller, request.id)
        await self._db.scrub()
        return Empty()

    async def ListMessages(
        self, request: pb.ListMessagesRequest, caller: Caller
    ) -> pb.ListMessagesResponse:
        return await self._db.read(rooms.list_messages, request, caller)

    async def SearchMessages(
        self, request: pb.SearchMessagesRequest, caller: Caller
    ) -> pb.SearchMessagesResponse:
        return await search.messages(self._db, self._shelves, self._settings, request, caller)

    async def ListRooms(self, request: pb.ListRoomsRequest, caller: Caller) -> pb.ListRoomsResponse:
        return await self._db.read(rooms.list_rooms, request, caller)

    async def DeleteRoom(self, request: pb.DeleteRoomRequest, caller: Caller) -> Empty:
        caller.require_admin("delete a room")
        await self._db.write(
            rooms.delete_room, caller.company, required(request.room_id, "room_id")
        )
        self._shelves.forget(shelving.room_key(caller.company, request.room_id))
        await self._db.scrub()
        return Empty()

    async def AssembleContext(
        self, request: pb.AssembleContextRequest, caller: Caller
    ) -> pb.AssembleContextResponse:
        return await context.assemble(self._db, self._shelves, self._settings, request, caller)

    async def GetEmbedder(self, request: pb.GetEmbedderRequest, caller: Caller) -> pb.Embedder:
        embedder = self._shelves.embedder
        # An endpoint's URL may hold a key, and the detail may name the operator's hosts and paths.
        model = self._settings.embedder
        return pb.Embedder(
            state=pb.Embedder.State.Value(embedder.state.name),
            model=self._settings.embedder_model if "://" in model else model,
            detail=embedder.detail if caller.admin else "",
        )

    async def GetCompanySettings(
        self, request: pb.GetCompanySettingsRequest, caller: Caller
    ) -> pb.CompanySettings:
        return await self._db.read(company.get, caller.company, self._settings.time_zone)

    async def UpdateCompanySettings(
        self, request: pb.UpdateCompanySettingsRequest, caller: Caller
    ) -> pb.CompanySettings:
        caller.require_admin("change the company's settings")
        return await self._db.write(
            company.update, caller.company, self._settings.time_zone, request
        )

    async def ExportRecords(
        self, request: pb.ExportRecordsRequest, caller: Caller
    ) -> pb.ExportRecordsResponse:
        caller.require_admin("export the company's records")
        return await self._db.read(transfer.export_page, request, caller)

    async def ImportRecords(
        self, request: pb.ImportRecordsRequest, caller: Caller
    ) -> pb.ImportRecordsResponse:
        caller.require_admin("import records")
        transaction = self._db.read if request.validate_only else self._db.write
        return await transaction(transfer.import_records, self._shelves, request, caller)
